use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;

use crate::{Block, GraphLayer, Linear, MessageLayer, NodeRows, Pass};

/// The graph convolution of [Kipf and Welling (2017)]: Â·X·W + b, with Â = D̃^-½·(A + I)·D̃^-½.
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
/// let layer = GcnConv::new(1, 1, vb)?;
///
/// let graph = PreparedGraph::new(Graph::from_edges(2, &[(0, 1)], Direction::Undirected)?);
/// let x = Tensor::new(&[[1f32], [3.]], &Cpu)?.into();
/// let y = layer.forward(&x, &graph.whole(), &mut Pass::evaluation())?;
/// // Every entry of Â is ½.
/// assert_eq!(to_vec2_round(&y, 4)?, [[5.], [5.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [Kipf and Welling (2017)]: https://arxiv.org/abs/1609.02907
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

    fn in_halves(&self) -> Option<&dyn MessageLayer> {
        self.0.narrows().then_some(self)
    }
}

impl MessageLayer for GcnConv {
    fn send(&self, x: &NodeRows) -> Result<Tensor> {
        x.project(self.0.weight(), None)
    }

    fn receive(&self, messages: &NodeRows, _: &NodeRows, block: &Block) -> Result<Tensor> {
        block.sum(Normalisation::Symmetric, messages, self.0.bias())
    }
}
