use std::any::Any;
use std::sync::{Arc, Weak};

use candle_core::{Device, Result, Tensor};
use ndarray::Array2;
use nodewise_graph::{FeatureView, Features, SparseMatrix};
use nodewise_kernels::{
    Activation, Dropout, Norm, Precision, activate, cast, first_rows, linear, project_dense, project_sparse,
    propagate_dense,
};

use crate::input::cache::Cache;
use crate::{Error, Meter};

/// A row per node, as a layer's input: any tensor, or the nodes' own features.
///
/// Features allow savings that a tensor does not. Sparse ones stay sparse through dropout and the
/// first weight matrix, and dense ones are propagated over a graph only once, from where they are stored.
/// Cloning is cheap.
#[derive(Debug, Clone)]
pub struct NodeRows {
    pub(crate) rows: Rows,
    precision: Precision,
}

#[derive(Debug, Clone)]
pub(crate) enum Rows {
    Computed(Tensor),
    Dense(DenseRows),
    Sparse(SparseRows),
}

/// What tells some features from any others, without keeping them alive.
pub(crate) type Identity = Weak<dyn Any + Send + Sync>;

/// The first `rows` of some dense features, which stay where they are until an op needs them as a tensor.
#[derive(Debug, Clone)]
pub(crate) struct DenseRows {
    source: Arc<DenseSource>,
    rows: usize,
}

#[derive(Debug)]
struct DenseSource {
    features: Features,
    /// The node of each row.
    nodes: Vec<u32>,
    /// Whether the rows lie in memory in this order, where the CPU can multiply them as they are.
    in_place: bool,
    /// The most first rows that were needed so far.
    top: Cache<Precision, Tensor>,
    device: Device,
}

impl DenseRows {
    /// operator · rows.
    pub fn propagate(&self, operator: &SparseMatrix, precision: Precision) -> Result<Tensor> {
        propagate_dense(operator, &self.source.features, self.nodes(), precision)?
            .to_device(&self.source.device)
    }

    fn nodes(&self) -> &[u32] {
        &self.source.nodes[..self.rows]
    }

    fn copy(&self) -> Result<Tensor> {
        let matrix = self.source.features.dense_rows(self.nodes()).map_err(Error::from)?;
        let shape = matrix.dim();
        Tensor::from_vec(matrix.into_raw_vec_and_offset().0, shape, &self.source.device)
    }

    /// Never handed out, so nothing can change it.
    fn shared(&self, precision: Precision) -> Result<Tensor> {
        let is_enough = |top: &Tensor| top.dims()[0] >= self.rows;
        let copy = || cast(&self.copy()?, precision).map(Meter::kept);
        first_rows(&self.source.top.get(precision, is_enough, copy)?, self.rows)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct SparseRows {
    matrix: SparseMatrix,
    /// Applied when the rows are used.
    pending: Dropout,
    /// The matrix cut to each height asked for, so that each cut keeps its transpose between steps.
    tops: Arc<Cache<usize, SparseMatrix>>,
    device: Device,
}

impl SparseRows {
    fn new(matrix: SparseMatrix, device: &Device) -> Self {
        Self { matrix, pending: Dropout::NONE, tops: Arc::new(Cache::new()), device: device.clone() }
    }

    /// The rows with the pending dropout applied.
    fn settled(&self) -> Self {
        if self.pending.is_none() {
            return self.clone();
        }
        let mut position = 0;
        let matrix = self.matrix.map(|_, _, value| {
            position += 1;
            value * self.pending.factor(position - 1)
        });
        Self::new(matrix, &self.device)
    }

    fn first(&self, rows: usize) -> Result<Self> {
        let cut = || Ok(self.matrix.corner(rows, self.matrix.columns()).map_err(Error::from)?);
        let counted = |cut: &SparseMatrix| Meter::count(|meter| meter.feature_entries += cut.values().len());
        let matrix = if rows < self.matrix.rows() {
            self.tops.get(rows, |_| true, || cut().inspect(counted))
        } else {
            cut()
        }?;
        Ok(Self { matrix, ..self.clone() })
    }
}

impl NodeRows {
    /// Features as the input of layers on a device.
    pub fn from_features(features: &Features, device: &Device) -> Result<Self> {
        match features.view() {
            FeatureView::Dense(_) => Self::of_nodes(features, (0..features.nodes() as u32).collect(), device),
            FeatureView::Sparse(matrix) => {
                Ok(Self::of(Rows::Sparse(SparseRows::new(matrix.clone(), device))))
            }
        }
    }

    /// The rows of the listed nodes, in that order. Dense ones are copied only as far as a layer needs.
    pub fn of_nodes(features: &Features, nodes: Vec<u32>, device: &Device) -> Result<Self> {
        if let FeatureView::Sparse(_) = features.view() {
            return Self::from_features(&features.select(&nodes).map_err(Error::from)?, device);
        }
        if let Some(&node) = nodes.iter().find(|&&node| node as usize >= features.nodes()) {
            return Err(
                Error::from(nodewise_graph::Error::NodeOutOfRange { node, nodes: features.nodes() }).into()
            );
        }
        let in_place =
            device.is_cpu() && features.bytes() > 0 && nodes.iter().copied().eq(0..nodes.len() as u32);
        let source = DenseSource {
            features: features.clone(),
            nodes,
            in_place,
            top: Cache::new(),
            device: device.clone(),
        };
        Ok(Self::of(Rows::Dense(DenseRows { rows: source.nodes.len(), source: source.into() })))
    }

    fn of(rows: Rows) -> Self {
        Self { rows, precision: Precision::F32 }
    }

    /// The same rows, from which layers compute in `precision`: a result of [enough columns](Precision::for_width)
    /// is a tensor of that type. Rows that are made of a tensor start in its own precision.
    #[must_use]
    pub fn in_precision(&self, precision: Precision) -> Self {
        Self { precision, ..self.clone() }
    }

    /// The precision that layers compute in.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// The precision of a tensor that holds these rows.
    pub(crate) fn stored_precision(&self) -> Result<Precision> {
        Ok(self.precision.for_width(self.dims()?.1))
    }

    /// A `matrix` that was computed from these rows, in the precision that suits its width.
    pub(crate) fn result(&self, matrix: &Tensor) -> Result<Tensor> {
        cast(matrix, self.precision.for_width(matrix.dim(1)?)).map(Meter::seen)
    }

    /// `None` unless these are features as they were given, or their first rows.
    pub(crate) fn identity(&self) -> Option<Identity> {
        match &self.rows {
            Rows::Dense(dense) => Some(Arc::downgrade(&dense.source) as _),
            Rows::Sparse(sparse) if sparse.pending.is_none() => Some(Arc::downgrade(&sparse.tops) as _),
            _ => None,
        }
    }

    /// The numbers of rows and of columns.
    pub fn dims(&self) -> Result<(usize, usize)> {
        match &self.rows {
            Rows::Computed(tensor) => tensor.dims2(),
            Rows::Dense(dense) => Ok((dense.rows, dense.source.features.width())),
            Rows::Sparse(sparse) => Ok((sparse.matrix.rows(), sparse.matrix.columns())),
        }
    }

    /// Where the rows are.
    pub fn device(&self) -> &Device {
        match &self.rows {
            Rows::Computed(tensor) => tensor.device(),
            Rows::Dense(dense) => &dense.source.device,
            Rows::Sparse(sparse) => &sparse.device,
        }
    }

    /// The rows after a draw of dropout.
    pub fn dropout(&self, dropout: Dropout) -> Result<Self> {
        let dropped = |rows: &Tensor| {
            activate(rows, Norm::None, Activation::Identity, dropout).map(Meter::seen).map(Rows::Computed)
        };
        let rows = match &self.rows {
            _ if dropout.is_none() => self.rows.clone(),
            Rows::Computed(tensor) => dropped(tensor)?,
            Rows::Dense(dense) => dropped(&dense.shared(self.stored_precision()?)?)?,
            Rows::Sparse(sparse) => Rows::Sparse(SparseRows { pending: dropout, ..sparse.settled() }),
        };
        Ok(Self { rows, ..*self })
    }

    /// The first `rows` rows.
    pub fn first(&self, rows: usize) -> Result<Self> {
        let rows = match &self.rows {
            Rows::Computed(tensor) => Rows::Computed(first_rows(tensor, rows)?),
            Rows::Dense(dense) if rows > dense.rows => {
                let (what, found) = ("rows or more", dense.rows);
                return Err(Error::from(nodewise_graph::Error::Size { what, expected: rows, found }).into());
            }
            Rows::Dense(dense) => Rows::Dense(DenseRows { rows, ..dense.clone() }),
            Rows::Sparse(sparse) => Rows::Sparse(sparse.first(rows)?),
        };
        Ok(Self { rows, ..*self })
    }

    /// rows · weight + addend, as [`linear`] defines it.
    pub fn project(&self, weight: &Tensor, addend: Option<&Tensor>) -> Result<Tensor> {
        match &self.rows {
            Rows::Computed(tensor) => linear(tensor, weight, addend),
            Rows::Dense(DenseRows { source, rows }) if source.in_place => {
                project_dense(&source.features, *rows, self.precision, weight, addend)
            }
            Rows::Dense(dense) => linear(&dense.shared(self.stored_precision()?)?, weight, addend),
            Rows::Sparse(sparse) => project_sparse(&sparse.matrix, sparse.pending, weight, addend),
        }
        .and_then(|product| self.result(&product))
    }

    /// A copy of the rows on the host, sparse if they are.
    pub fn to_features(&self) -> Result<Features> {
        let features = match &self.rows {
            Rows::Computed(tensor) => {
                let values = cast(tensor, Precision::F32)?.flatten_all()?.to_vec1()?;
                let values = Array2::from_shape_vec(self.dims()?, values);
                Features::dense(values.expect("a tensor has as many values as its shape"))
            }
            Rows::Dense(dense) => dense.source.features.select(dense.nodes()),
            Rows::Sparse(sparse) => Features::sparse(sparse.settled().matrix),
        };
        Ok(features.map_err(Error::from)?)
    }

    /// The rows as a dense tensor. Features are copied, so prefer [`Self::project`] in a training step.
    pub fn to_tensor(&self) -> Result<Tensor> {
        match &self.rows {
            Rows::Computed(tensor) => return Ok(Meter::see(tensor).clone()),
            Rows::Dense(dense) => dense.copy(),
            Rows::Sparse(sparse) => Tensor::from_vec(
                sparse.settled().matrix.to_dense().into_raw_vec_and_offset().0,
                self.dims()?,
                &sparse.device,
            ),
        }
        .and_then(|copy| self.result(&copy))
    }
}

impl From<Tensor> for NodeRows {
    fn from(tensor: Tensor) -> Self {
        Self { precision: Precision::of(&tensor), rows: Rows::Computed(Meter::seen(tensor)) }
    }
}

impl From<&Tensor> for NodeRows {
    fn from(tensor: &Tensor) -> Self {
        tensor.clone().into()
    }
}
