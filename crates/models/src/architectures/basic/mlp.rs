use candle_nn::VarBuilder;
use nodewise_layers::{Linear, NormKind};
use serde::{Deserialize, Serialize};

use crate::{Architecture, Model, Residual, Result, Shape, Stack};

/// A multilayer perceptron. It uses no edge, so it shows what the graph adds.
///
/// H ← dropout(ReLU(norm(H·W + b))) in each hidden layer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mlp {
    /// The number of layers.
    pub layers: usize,
    /// The columns of each hidden layer.
    pub width: usize,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate of the hidden layers.
    pub dropout: f32,
    /// The norm of the hidden layers.
    pub norm: NormKind,
    /// The way around each layer.
    pub residual: Residual,
}

impl Default for Mlp {
    fn default() -> Self {
        Self {
            layers: 2,
            width: 64,
            input_dropout: 0.5,
            dropout: 0.5,
            norm: NormKind::None,
            residual: Residual::None,
        }
    }
}

#[typetag::serde(name = "mlp")]
impl Architecture for Mlp {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self { layers, width, input_dropout, dropout, norm, residual } = *self;
        let stack = Stack { layers, width, input_dropout, dropout, norm, residual, ..Stack::default() };
        stack.build(shape, vb, |plan, vb| Linear::new(plan.inputs, plan.outputs, vb))
    }

    fn hops(&self) -> Option<usize> {
        self.norm.reach(0)
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(if self.layers > 1 { self.width } else { 0 })
    }

    fn trains_on_every_node(&self) -> bool {
        self.norm.trains_on_every_node()
    }
}
