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

/// DeeperGCN's generalised aggregation ([Li et al. 2020]): (xᵢ + aggregate(ReLU(xⱼ)))·W + b, over the
/// sources j of i. In a weighted graph, an edge of weight 2 counts as two edges.
///
/// Both aggregators are built from weighted means, so no tensor has a row per edge.
///
/// # Parameters
/// `weight` is `[inputs, outputs]` and `bias` is `[outputs]`.
///
/// # Shapes
/// `[sources, inputs]` → `[targets, outputs]`.
///
/// # Example
/// ```
/// # use candle_core::{DType, Device::Cpu, Tensor, test_utils::to_vec2_round};
/// # use candle_nn::VarBuilder;
/// # use nodewise_graph::{Direction, Graph};
/// # use nodewise_layers::*;
/// let weights = [
///     ("weight".into(), Tensor::new(&[[2f32]], &Cpu)?),
///     ("bias".into(), Tensor::new(&[1f32], &Cpu)?),
/// ];
/// let vb = VarBuilder::from_tensors(weights.into(), DType::F32, &Cpu);
/// let layer = GenConv::new(1, 1, Aggregation::Softmax, 1.0, vb)?;
///
/// let graph = PreparedGraph::new(Graph::from_edges(2, &[(0, 1)], Direction::Undirected)?);
/// let x = Tensor::new(&[[1f32], [3.]], &Cpu)?.into();
/// let y = layer.forward(&x, &graph.whole(), &mut Pass::evaluation())?;
/// // (1 + 3)·2 + 1 at either end.
/// assert_eq!(to_vec2_round(&y, 4)?, [[9.], [9.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [Li et al. 2020]: https://arxiv.org/abs/2006.07739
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
