use std::fs::File;
use std::sync::Arc;

use ndarray::{ArcArray2, Array2, ArrayView2, Axis, CowArray, Ix2};

use crate::SparseMatrix;
use crate::error::{Error, Result, expect_indexable, expect_size};
use crate::mapped::Mapped;
use crate::sparse::share;

/// Below this share of non-zeros, a sparse product beats a dense one.
const SPARSE_BELOW: f64 = 0.2;
/// The bytes of a file that are checked at a time. A smaller file stays in memory once it is checked.
const CHECKED_BYTES: usize = 1 << 21;

/// A finite row of numbers per node, dense or sparse, in memory or in a file. Cloning shares the storage.
#[derive(Debug, Clone)]
pub struct Features(Storage);

#[derive(Debug, Clone)]
enum Storage {
    Dense(ArcArray2<f32>),
    /// With the most bytes that a read may map at once.
    Mapped(Arc<Mapped>, usize),
    Sparse(SparseMatrix),
}

/// [`Features`] as they are stored.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FeatureView<'a> {
    /// Nodes × features, in row-major order.
    Dense(ArrayView2<'a, f32>),
    /// Nodes × features.
    Sparse(&'a SparseMatrix),
}

impl Features {
    /// Checks and takes a nodes × features matrix.
    pub fn dense(matrix: Array2<f32>) -> Result<Self> {
        check_dense(0, matrix.view())?;
        Ok(Self::row_major(matrix))
    }

    /// Checks and maps a file that holds nodes × features `f32` values from byte `offset` to its end,
    /// row by row, in this machine's byte order. The system reads its pages as they are needed.
    ///
    /// # Safety
    /// No process may write to the file or shorten it while these features or their clones live.
    /// [`FeatureFile`](crate::FeatureFile) is the safe way.
    #[allow(unsafe_code)]
    pub unsafe fn mapped(file: File, offset: u64, shape: (usize, usize)) -> Result<Self> {
        expect_indexable("nodes", shape.0)?;
        expect_indexable("features", shape.1)?;
        let features = Self(Storage::Mapped(Mapped::new(file, offset, shape)?.into(), usize::MAX));
        let mut checked = Ok(());
        features.clone().in_windows(CHECKED_BYTES).for_each_part(|first, values| {
            let rows = (values.len().checked_div(shape.1).unwrap_or(0), shape.1);
            let part = ArrayView2::from_shape(rows, values).expect("a part holds whole rows");
            checked = checked.clone().and_then(|()| check_dense(first, part));
        })?;
        checked.map(|()| features)
    }

    /// Makes each [read](Self::dense_rows) of a mapped file go through it in order, with at most about
    /// `bytes` of it in memory at a time. That suits few, large reads. Other features stay as they are.
    pub fn in_windows(self, bytes: usize) -> Self {
        match self.0 {
            Storage::Mapped(mapped, _) => Self(Storage::Mapped(mapped, bytes)),
            _ => self,
        }
    }

    /// The memory that the values take. Those in a mapped file take none that the system cannot reclaim.
    pub fn bytes(&self) -> usize {
        match &self.0 {
            Storage::Dense(dense) => dense.len() * size_of::<f32>(),
            Storage::Mapped(..) => 0,
            Storage::Sparse(sparse) => {
                2 * size_of_val(sparse.values()) + size_of_val(sparse.pattern().offsets())
            }
        }
    }

    /// Shows `visit` the dense values in consecutive parts, each with the number of its first row. Only a file that
    /// is read [in windows](Self::in_windows) has several.
    pub fn for_each_part(&self, mut visit: impl FnMut(usize, &[f32])) -> Result<()> {
        match &self.0 {
            Storage::Mapped(mapped, window) if *window < size_of_val(mapped.values()) => {
                let rows = (window / size_of::<f32>() / mapped.width).max(1);
                for first in (0..mapped.nodes).step_by(rows) {
                    mapped.visit(first..mapped.nodes.min(first + rows), |values| visit(first, values))?;
                }
            }
            _ => visit(0, self.to_dense().as_slice().expect("features are row-major")),
        }
        Ok(())
    }

    /// Checks and takes a sparse nodes × features matrix.
    pub fn sparse(matrix: SparseMatrix) -> Result<Self> {
        let places = matrix.pattern().coordinates().map(|(node, column)| (node as usize, column as usize));
        check_finite(places.zip(matrix.values().iter().copied()))?;
        Ok(Self(Storage::Sparse(matrix)))
    }

    fn row_major(matrix: Array2<f32>) -> Self {
        let matrix =
            if matrix.is_standard_layout() { matrix } else { matrix.as_standard_layout().into_owned() };
        Self(Storage::Dense(matrix.into_shared()))
    }

    /// The same values, stored in whichever way trains faster.
    pub fn compact(self) -> Result<Self> {
        let limit = SPARSE_BELOW * self.nodes() as f64 * self.width() as f64;
        Ok(match self.view() {
            FeatureView::Dense(dense)
                if (dense.fold(0usize, |count, &value| count + usize::from(value != 0.0)) as f64) < limit =>
            {
                Self(Storage::Sparse(SparseMatrix::from_dense(dense)?))
            }
            FeatureView::Sparse(sparse) if sparse.values().len() as f64 >= limit => {
                Self::row_major(sparse.to_dense())
            }
            _ => self,
        })
    }

    /// The number of rows.
    pub fn nodes(&self) -> usize {
        match self.view() {
            FeatureView::Dense(dense) => dense.nrows(),
            FeatureView::Sparse(sparse) => sparse.rows(),
        }
    }

    /// The number of features per node.
    pub fn width(&self) -> usize {
        match self.view() {
            FeatureView::Dense(dense) => dense.ncols(),
            FeatureView::Sparse(sparse) => sparse.columns(),
        }
    }

    /// The matrix as it is stored.
    pub fn view(&self) -> FeatureView<'_> {
        match &self.0 {
            Storage::Dense(dense) => FeatureView::Dense(dense.view()),
            Storage::Mapped(mapped, _) => FeatureView::Dense(
                ArrayView2::from_shape((mapped.nodes, mapped.width), mapped.values())
                    .expect("the file was as long as its shape"),
            ),
            Storage::Sparse(sparse) => FeatureView::Sparse(sparse),
        }
    }

    /// The matrix with its zeros written out; borrowed if it is stored so.
    pub fn to_dense(&self) -> CowArray<'_, f32, Ix2> {
        match self.view() {
            FeatureView::Dense(dense) => dense.into(),
            FeatureView::Sparse(sparse) => sparse.to_dense().into(),
        }
    }

    /// The non-zeros of the matrix; shared if it is stored so.
    pub fn to_sparse(&self) -> Result<SparseMatrix> {
        match self.view() {
            FeatureView::Dense(dense) => SparseMatrix::from_dense(dense),
            FeatureView::Sparse(sparse) => Ok(sparse.clone()),
        }
    }

    /// Each row scaled to sum 1, as is usual for a bag of words. Negative values are refused.
    pub fn with_unit_rows(&self) -> Result<Self> {
        let negative = |value: &f32| *value < 0.0;
        match self.view() {
            FeatureView::Sparse(sparse) if !sparse.values().iter().any(negative) => {
                Ok(Self(Storage::Sparse(sparse.with_unit_rows())))
            }
            FeatureView::Dense(dense) if !dense.iter().any(negative) => {
                let mut scaled = dense.to_owned();
                for mut row in scaled.rows_mut() {
                    let total = row.iter().copied().map(f64::from).sum();
                    row.mapv_inplace(|value| share(value, total));
                }
                Ok(Self::row_major(scaled))
            }
            _ => Err(Error::Setting("rows with negative features cannot be scaled to sum 1".into())),
        }
    }

    /// The rows of the listed nodes, in that order.
    pub fn select(&self, nodes: &[u32]) -> Result<Self> {
        Ok(match self.view() {
            FeatureView::Dense(_) => Self::row_major(self.dense_rows(nodes)?),
            FeatureView::Sparse(sparse) => Self(Storage::Sparse(sparse.select_rows(nodes)?)),
        })
    }

    /// The rows of all the parts, one part after another. The result is sparse if any part is.
    pub fn stack(parts: &[Self]) -> Result<Self> {
        let width = parts.first().map_or(0, Self::width);
        parts.iter().try_for_each(|part| expect_size("features in every part", width, part.width()))?;
        if parts.iter().any(|part| matches!(part.0, Storage::Sparse(_))) {
            let parts = parts.iter().map(Self::to_sparse).collect::<Result<Vec<_>>>()?;
            let rows = parts.iter().flat_map(|part| (0..part.rows()).map(|row| part.row(row)));
            return Ok(Self(Storage::Sparse(SparseMatrix::from_rows(width, rows)?)));
        }
        let mut stacked = Array2::zeros((0, width));
        for part in parts {
            stacked
                .append(Axis(0), part.to_dense().view())
                .map_err(|cause| Error::Setting(cause.to_string()))?;
        }
        Ok(Self::row_major(stacked))
    }
}

impl PartialEq for Features {
    fn eq(&self, other: &Self) -> bool {
        self.view() == other.view()
    }
}

/// `rows` are those from node `first` on.
fn check_dense(first: usize, rows: ArrayView2<f32>) -> Result<()> {
    // The fold has no early exit, so it is vectorised; the search runs only on a fault.
    if rows.fold(true, |finite, value| finite & value.is_finite()) {
        return Ok(());
    }
    check_finite(rows.indexed_iter().map(|((row, column), &value)| ((first + row, column), value)))
}

fn check_finite(mut cells: impl Iterator<Item = ((usize, usize), f32)>) -> Result<()> {
    match cells.find(|(_, value)| !value.is_finite()) {
        Some(((node, column), value)) => Err(Error::Feature { node, column, value }),
        None => Ok(()),
    }
}
