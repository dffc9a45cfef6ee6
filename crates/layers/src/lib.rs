//! Graph neural network layers for candle.
//!
//! A layer holds parameters only. It takes them from a candle `VarBuilder`, and is given the graph
//! on each call, as a [`Block`] of a [`PreparedGraph`].
//!
//! ```
//! use candle_core::{Device, Tensor};
//! use candle_nn::Optimizer;
//! use nodewise_graph::{Direction, Graph};
//! use nodewise_layers::{Adam, AdamSettings, GcnConv, GraphLayer, Parameters, Pass, PreparedGraph};
//!
//! let graph = PreparedGraph::new(Graph::from_edges(3, &[(0, 1), (1, 2)], Direction::Undirected)?);
//! let x = Tensor::new(&[[1f32, 0.], [0., 1.], [1., 1.]], &Device::Cpu)?.into();
//! let parameters = Parameters::new(7);
//! let layer = GcnConv::new(2, 4, parameters.builder(&Device::Cpu))?;
//! let mut adam = Adam::new(parameters.variables(), AdamSettings::default())?;
//!
//! let loss = || layer.forward(&x, &graph.whole(), &mut Pass::evaluation())?.sqr()?.mean_all();
//! let before = loss()?.to_scalar::<f32>()?;
//! adam.backward_step(&loss()?)?;
//! assert!(loss()?.to_scalar::<f32>()? < before);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod convolution;
mod dense;
mod error;
mod input;
mod training;

use candle_core::{Result, Tensor};
pub use convolution::cheb::ChebConv;
pub use convolution::diffusion::DiffusionConv;
pub use convolution::fast_gcn::FastGcnConv;
pub use convolution::gat::{GatConv, GatSettings};
pub use convolution::gcn::GcnConv;
pub use convolution::generalised::{Aggregation, GenConv};
pub use convolution::sage::{Aggregator, SageConv};
pub use convolution::san::SanConv;
pub use dense::jump::{Jump, LayerAttention};
pub use dense::linear::Linear;
pub use dense::norm::{NormKind, NormLayer};
pub use error::Error;
pub use input::edge_attention::{AttentionWeight, EdgeAttention};
#[doc(hidden)]
pub use input::meter::Meter;
pub use input::node_rows::NodeRows;
pub use input::prepared::{Block, PreparedGraph, sum_of_powers};
use nodewise_kernels::{Activation, Dropout, Norm, activate};
pub use training::adam::{Adam, AdamSettings};
pub use training::outline::Outline;
pub use training::parameters::{Parameters, Weights, glorot};
pub use training::pass::Pass;
pub use training::pyg::pyg_builder;

/// A layer that gives each target of a block a new row, from the rows of its sources.
pub trait GraphLayer: Send + Sync {
    /// # Shapes
    /// `x` has a row for each of the block's sources; any further rows are not used. The result has
    /// a row for each of its targets.
    fn forward(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor>;

    /// How far it reaches. Past one hop, `x` has a row for each source of `block.outward(hops - 1)`.
    fn hops(&self) -> usize {
        1
    }

    /// Whether a prediction gives a node the same row in its neighbourhood as in the whole graph.
    fn is_local(&self) -> bool {
        true
    }

    /// The weights of each round of attention that a prediction from `x` would use; none by default.
    fn attention(&self, _x: &NodeRows, _block: &Block) -> Result<Vec<EdgeAttention>> {
        Ok(Vec::new())
    }

    /// The layer in two halves, if its messages are narrower than its input. A prediction in chunks then computes each
    /// source's message once, and fetches less for each edge.
    fn in_halves(&self) -> Option<&dyn MessageLayer> {
        None
    }
}

/// A layer of one hop, as what each source sends and what each target makes of that.
pub trait MessageLayer: Send + Sync {
    /// The message of each row of `x`.
    fn send(&self, x: &NodeRows) -> Result<Tensor>;

    /// The layer's result in a prediction, from the `messages` of the block's sources and the `own` rows of its
    /// targets.
    fn receive(&self, messages: &NodeRows, own: &NodeRows, block: &Block) -> Result<Tensor>;
}

/// Lets a stack hold layers of several kinds.
impl GraphLayer for Box<dyn GraphLayer> {
    fn forward(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        self.as_ref().forward(x, block, pass)
    }

    fn hops(&self) -> usize {
        self.as_ref().hops()
    }

    fn is_local(&self) -> bool {
        self.as_ref().is_local()
    }

    fn attention(&self, x: &NodeRows, block: &Block) -> Result<Vec<EdgeAttention>> {
        self.as_ref().attention(x, block)
    }

    fn in_halves(&self) -> Option<&dyn MessageLayer> {
        self.as_ref().in_halves()
    }
}

/// An activation by itself.
fn activated(x: &Tensor, activation: Activation) -> Result<Tensor> {
    activate(x, Norm::None, activation, Dropout::NONE)
}
