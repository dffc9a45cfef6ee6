use candle_nn::VarBuilder;
use nodewise_layers::{Aggregator, NormKind, SageConv};
use serde::{Deserialize, Serialize};

use crate::{Architecture, Model, Residual, Result, Shape, Stack};

/// GraphSAGE (Hamilton et al. 2017): a stack of [`SageConv`] with ReLU.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sage {
    /// The number of layers.
    pub layers: usize,
    /// The columns of each hidden layer.
    pub width: usize,
    /// How a node sums up its sources.
    pub aggregator: Aggregator,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate of the hidden layers.
    pub dropout: f32,
    /// The share of the edges that each training step leaves out (DropEdge).
    pub edge_dropout: f32,
    /// The norm of the hidden layers.
    pub norm: NormKind,
    /// The way around each layer.
    pub residual: Residual,
    /// Whether a linear map after the last layer gives the logits.
    pub linear_head: bool,
}

impl Default for Sage {
    fn default() -> Self {
        Self {
            layers: 2,
            width: 64,
            aggregator: Aggregator::Mean,
            input_dropout: 0.5,
            dropout: 0.5,
            edge_dropout: 0.0,
            norm: NormKind::None,
            residual: Residual::None,
            linear_head: false,
        }
    }
}

#[typetag::serde(name = "sage")]
impl Architecture for Sage {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self {
            layers,
            width,
            aggregator,
            input_dropout,
            dropout,
            edge_dropout,
            norm,
            residual,
            linear_head,
        } = *self;
        let stack = Stack {
            layers,
            width,
            input_dropout,
            dropout,
            edge_dropout,
            norm,
            residual,
            linear_head,
            ..Stack::default()
        };
        stack.build(shape, vb, |plan, vb| {
            SageConv::with_aggregator(plan.inputs, width, plan.outputs, aggregator, vb)
        })
    }

    fn hops(&self) -> Option<usize> {
        // A neighbourhood renumbers the nodes, which would change the order that the LSTM reads them in.
        self.norm.reach(self.layers).filter(|_| self.aggregator != Aggregator::Lstm)
    }

    fn takes_weights(&self) -> bool {
        matches!(self.aggregator, Aggregator::Mean | Aggregator::Gcn)
    }

    fn trains_on_every_node(&self) -> bool {
        self.norm.trains_on_every_node() || self.edge_dropout > 0.0
    }
}
