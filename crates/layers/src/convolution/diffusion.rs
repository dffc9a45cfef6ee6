use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;
use nodewise_graph::diffusion::Diffusion;

use crate::{Block, Error, GraphLayer, Linear, NodeRows, Pass};

/// A convolution over a restart-walk [`Diffusion`]: P·X·W + b, with the kept entries of each row of P
/// scaled to sum 1. It needs the whole graph.
///
/// Any other layer runs over a diffusion if it is given a block of
/// [`PreparedGraph::diffused`](crate::PreparedGraph::diffused).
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
/// # use nodewise_graph::{Direction, Graph, diffusion::Diffusion};
/// # use nodewise_layers::*;
/// let weights = [
///     ("weight".into(), Tensor::new(&[[2f32]], &Cpu)?),
///     ("bias".into(), Tensor::new(&[1f32], &Cpu)?),
/// ];
/// let vb = VarBuilder::from_tensors(weights.into(), DType::F32, &Cpu);
/// let layer = DiffusionConv::new(1, 1, Diffusion { restart: 0.5, steps: 1, ..Diffusion::default() }, vb)?;
///
/// let graph = PreparedGraph::new(Graph::from_edges(2, &[(0, 1)], Direction::Undirected)?);
/// let x = Tensor::new(&[[1f32], [3.]], &Cpu)?.into();
/// let y = layer.forward(&x, &graph.whole(), &mut Pass::evaluation())?;
/// // A walk ends where it began three times in four.
/// assert_eq!(to_vec2_round(&y, 4)?, [[4.], [6.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct DiffusionConv {
    map: Linear,
    diffusion: Diffusion,
}

impl DiffusionConv {
    /// A layer from `inputs` to `outputs` columns.
    pub fn new(inputs: usize, outputs: usize, diffusion: Diffusion, vb: VarBuilder) -> Result<Self> {
        diffusion.check().map_err(Error::from)?;
        Ok(Self { map: Linear::new(inputs, outputs, vb)?, diffusion })
    }
}

impl GraphLayer for DiffusionConv {
    fn forward(&self, x: &NodeRows, block: &Block, _: &mut Pass) -> Result<Tensor> {
        let diffused = block.graph().diffused(&self.diffusion)?.whole();
        diffused.convolve(Normalisation::Mean, x, self.map.weight(), self.map.bias())
    }
}
