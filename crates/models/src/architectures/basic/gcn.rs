use candle_nn::VarBuilder;
use nodewise_layers::{GcnConv, NormKind};
use serde::{Deserialize, Serialize};

use crate::{Architecture, Model, Residual, Result, Shape, Stack};

/// The graph convolutional network of Kipf and Welling (2017): a stack of [`GcnConv`] with ReLU.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gcn {
    /// The number of layers.
    pub layers: usize,
    /// The columns of each hidden layer.
    pub width: usize,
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

impl Default for Gcn {
    fn default() -> Self {
        Self {
            layers: 2,
            width: 16,
            input_dropout: 0.5,
            dropout: 0.5,
            edge_dropout: 0.0,
            norm: NormKind::None,
            residual: Residual::None,
            linear_head: false,
        }
    }
}

#[typetag::serde(name = "gcn")]
impl Architecture for Gcn {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self { layers, width, input_dropout, dropout, edge_dropout, norm, residual, linear_head } = *self;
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
        stack.build(shape, vb, |plan, vb| GcnConv::new(plan.inputs, plan.outputs, vb))
    }

    fn hops(&self) -> Option<usize> {
        self.norm.reach(self.layers)
    }

    fn trains_on_every_node(&self) -> bool {
        self.norm.trains_on_every_node() || self.edge_dropout > 0.0
    }
}
