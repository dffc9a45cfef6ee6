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
