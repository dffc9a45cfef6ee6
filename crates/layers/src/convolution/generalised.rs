use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;
use nodewise_kernels::{Activation, blend, first_rows, propagate};
use serde::{Deserialize, Serialize};

use crate::{Block, Error, GraphLayer, Linear, Meter, NodeRows, Pass, activated};

/// Softmax scores count as equal beyond this, so that neither eˣ nor its square overflows.
const HIGHEST_SCORE: f64 = 40.0;

/// A family of aggregators that runs from the mean toward the maximum as its exponent grows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aggregation {
    /// In each column, Σ mⱼ·softmax(t·m)ⱼ, for an exponent t from 0 to 8.
    #[default]
    Softmax,
    /// In each column, mean(mⱼᵖ)^(1/p), for an exponent p from 1 to 8.
    PowerMean,
}

/// DeeperGCN's generalised aggregation (Li et al. 2020): (xᵢ + aggregate(ReLU(xⱼ)))·W + b, over the
/// sources j of i. In a weighted graph, an edge of weight 2 counts as two edges.
///
/// Both aggregators are built from weighted means, so no tensor has a row per edge.
///
/// # Parameters
/// `weight` is `[inputs, outputs]` and `bias` is `[outputs]`.
#[derive(Debug, Clone)]
pub struct GenConv {
    map: Linear,
    aggregation: Aggregation,
    exponent: f64,
}

impl GenConv {
    /// A layer from `inputs` to `outputs` columns.
    pub fn new(
        inputs: usize,
        outputs: usize,
        aggregation: Aggregation,
        exponent: f32,
        vb: VarBuilder,
    ) -> Result<Self> {
        let lowest = if aggregation == Aggregation::Softmax { 0.0 } else { 1.0 };
        if !(lowest..=8.0).contains(&exponent) {
            return Err(Error::Setting(format!("exponent must be from {lowest} to 8; got {exponent}")).into());
        }
        Ok(Self { map: Linear::new(inputs, outputs, vb)?, aggregation, exponent: exponent.into() })
    }
}

impl GraphLayer for GenConv {
    fn forward(&self, x: &NodeRows, block: &Block, _: &mut Pass) -> Result<Tensor> {
        let (x, operator) = (x.first(block.sources())?.to_tensor()?, block.operator(Normalisation::Mean)?);
        let messages = activated(&x, Activation::Relu)?;
        Meter::hold(5, &messages);
        // The floor keeps a quotient, a root and their gradients finite where the mean is 0.
        let mean = |rows: &Tensor, floor: f32| {
            propagate(&operator, rows, Some(&Tensor::full(floor, x.dim(1)?, x.device())?))
        };
        let heard = match self.aggregation {
            Aggregation::Softmax => {
                let headroom = activated(&messages.affine(-self.exponent, HIGHEST_SCORE)?, Activation::Relu)?;
                let weights = headroom.affine(-1.0, HIGHEST_SCORE)?.exp()?;
                (mean(&(&weights * &messages)?, 0.0)? / mean(&weights, 1e-12)?)?
            }
            Aggregation::PowerMean => {
                mean(&messages.powf(self.exponent)?, 1e-30)?.powf(self.exponent.recip())?
            }
        };
        self.map.apply(&blend(&[(1.0, &first_rows(&x, block.targets())?), (1.0, &heard)])?.into())
    }
}
