mod consistency;
mod lasso;

use candle_core::Tensor;
use candle_nn::VarBuilder;
use consistency::Consistency;
pub use lasso::GrandLasso;
use nodewise_graph::{Normalisation, SparseMatrix};
use nodewise_kernels::{Activation, Dropout, Norm, activate, blend, project_sparse};
use nodewise_layers::{Linear, NormKind, NormLayer, Pass, sum_of_powers};
use serde::{Deserialize, Serialize};

use crate::error::{expect_count, expect_share};
use crate::model::stack::MOST_LAYERS;
use crate::{Architecture, Batch, Batching, Input, Model, Output, Reader, Result, Shape, Sweep, Training};

/// GRAND ([Feng et al. 2020]): drops whole feature rows, averages Â⁰ … Â^K of the rest, and gives that to
/// an MLP. Each step draws several such views, and pulls them toward their sharpened mean on every node.
///
/// Without batch norm, the first linear map comes before the propagation, which then moves `width` columns
/// and not one per feature. So the features' own dropout comes before it too. The default is the paper's recipe for Cora.
///
/// [Feng et al. 2020]: https://arxiv.org/abs/2005.11079
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grand {
    /// K, the highest power of Â.
    pub steps: usize,
    /// The columns of the hidden layer.
    pub width: usize,
    /// The share of the feature rows that a view drops.
    pub node_dropout: f32,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate of the hidden layer.
    pub dropout: f32,
    /// Whether the propagated features and the hidden layer are standardised, as in the recipe for Pubmed.
    /// Each view then propagates the features themselves, as a dense matrix.
    pub batch_norm: bool,
    /// The views in a step.
    pub views: usize,
    /// The weight of the consistency loss.
    pub consistency: f32,
    /// The temperature that sharpens the views' mean.
    pub temperature: f32,
}

impl Default for Grand {
    fn default() -> Self {
        Self {
            steps: 8,
            width: 32,
            node_dropout: 0.5,
            input_dropout: 0.5,
            dropout: 0.5,
            batch_norm: false,
            views: 4,
            consistency: 1.0,
            temperature: 0.5,
        }
    }
}

impl Grand {
    fn consistency(&self) -> Consistency {
        Consistency { views: self.views, weight: self.consistency, temperature: self.temperature }
    }
}

#[typetag::serde(name = "grand")]
impl Architecture for Grand {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        shape.target().expect_one_class("grand")?;
        expect_count("steps", self.steps, MOST_LAYERS)?;
        expect_share("node_dropout", self.node_dropout)?;
        expect_share("input_dropout", self.input_dropout)?;
        self.consistency().check()?;
        let standardise = |width, dropout, name| {
            NormLayer::new(width, NormKind::Batch, Activation::Identity, dropout, vb.pp(name))
        };
        let norms = || -> Result<_> {
            Ok([
                standardise(shape.features, self.input_dropout, "input_norm")?,
                standardise(self.width, self.dropout, "norm")?,
            ])
        };
        Dropout::check(self.dropout)?;
        Ok(Box::new(Network {
            first: Linear::new(shape.features, self.width, vb.pp("first"))?,
            norms: self.batch_norm.then(norms).transpose()?,
            head: Linear::new(self.width, shape.classes, vb.pp("head"))?,
            settings: *self,
        }))
    }

    fn hops(&self) -> Option<usize> {
        Some(self.steps)
    }

    fn batching(&self) -> Batching {
        Batching::WithRandomNodes
    }

    fn trains_on_every_node(&self) -> bool {
        true
    }

    fn training(&self) -> Training {
        Training { epochs: 2000, patience: Some(200), ..Training::default() }
    }
}

struct Network {
    first: Linear,
    /// Of the propagated features, and of the hidden layer.
    norms: Option<[NormLayer; 2]>,
    head: Linear,
    settings: Grand,
}

impl Network {
    /// It averages the powers, and scales as dropping rows without rescaling does.
    fn scale(&self) -> f32 {
        (1.0 - self.settings.node_dropout) / (self.settings.steps + 1) as f32
    }

    /// The scale as a diagonal matrix.
    fn row_scales(&self, input: &Input) -> Result<SparseMatrix> {
        let (rows, scale) = (input.graph.within(self.settings.steps), self.scale());
        Ok(SparseMatrix::from_rows(rows, (0..rows as u32).map(|row| [(row, scale)]))?)
    }

    fn view(&self, input: &Input, row_scales: &SparseMatrix, pass: &mut Pass) -> Result<Output> {
        let (Grand { steps, node_dropout, input_dropout, .. }, graph) = (self.settings, &input.graph);
        let (x, draw) = (input.features.first(graph.within(steps))?, pass.dropout(node_dropout)?);
        let kept = |x: &Tensor, bias| project_sparse(row_scales, draw, x, bias);
        let spread = |x: &Tensor, own: &Tensor| sum_of_powers(graph, Normalisation::Symmetric, steps, x, own);
        let mean = match &self.norms {
            None => {
                let projected =
                    x.dropout(pass.dropout(input_dropout)?)?.project(self.first.weight(), None)?;
                spread(&kept(&projected, None)?, &kept(&projected, self.first.bias())?)?
            }
            Some(_) => {
                if draw.is_none() {
                    blend(&[(1.0 - node_dropout, &graph.smoothed(&x, Normalisation::Symmetric, steps)?)])?
                } else {
                    let kept = kept(&x.to_tensor()?, None)?;
                    spread(&kept, &kept)?
                }
            }
        };
        self.classify(&mean, pass)
    }

    /// From the mean of the powers: with batch norm that of the features, and else that of their first map.
    fn classify(&self, mean: &Tensor, pass: &mut Pass) -> Result<Output> {
        let relu = |h: &Tensor, dropout| activate(h, Norm::None, Activation::Relu, dropout);
        let h = match &self.norms {
            None => relu(mean, pass.dropout(self.settings.dropout)?)?,
            Some([input_norm, norm]) => {
                let h = self.first.apply(&input_norm.forward(mean, pass)?.into())?;
                norm.forward(&relu(&h, Dropout::NONE)?, pass)?
            }
        };
        Output::of_head(&self.head, h)
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.view(input, &self.row_scales(input)?, pass)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let (steps, maps_first) = (self.settings.steps, self.norms.is_none());
        let x = match maps_first {
            true => sweep.rowwise(steps, |x| Ok(x.project(self.first.weight(), None)?))?,
            false => sweep.features(),
        };
        let sum = sweep.sum_of_powers(&x, Normalisation::Symmetric, steps)?;
        Ok(Box::new(move |nodes| {
            let mean = blend(&[(self.scale(), &sum.rows(nodes)?)])?;
            let biased = self.first.bias().filter(|_| maps_first).map(|bias| mean.broadcast_add(bias));
            self.classify(&biased.transpose()?.unwrap_or(mean), &mut Pass::evaluation())
        }))
    }

    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let row_scales = self.row_scales(batch.input())?;
        let view = || Ok(self.view(batch.input(), &row_scales, pass)?.logits);
        self.settings.consistency().loss(view, |logits| batch.loss(logits))
    }
}
