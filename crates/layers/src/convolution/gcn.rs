use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;

use crate::{Block, GraphLayer, Linear, NodeRows, Pass};

/// The graph convolution of Kipf and Welling (2017): Â·X·W + b, with Â = D̃^-½·(A + I)·D̃^-½.
///
/// # Parameters
/// `weight` is `[inputs, outputs]` and `bias` is `[outputs]`.
#[derive(Debug, Clone)]
pub struct GcnConv(Linear);

impl GcnConv {
    /// A convolution with a bias.
    pub fn new(inputs: usize, outputs: usize, vb: VarBuilder) -> Result<Self> {
        Linear::new(inputs, outputs, vb).map(Self)
    }
}

impl From<Linear> for GcnConv {
    /// The convolution with this map's W and b.
    fn from(map: Linear) -> Self {
        Self(map)
    }
}

impl GraphLayer for GcnConv {
    fn forward(&self, x: &NodeRows, block: &Block, _: &mut Pass) -> Result<Tensor> {
        block.convolve(Normalisation::Symmetric, x, self.0.weight(), self.0.bias())
    }
}
