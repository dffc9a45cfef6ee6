use candle_nn::VarBuilder;
use nodewise_layers::ChebConv;
use serde::{Deserialize, Serialize};

use crate::error::expect_count;
use crate::model::stack::MOST_LAYERS;
use crate::{Architecture, Model, Result, Shape, Stack};

/// ChebNet ([Defferrard et al. 2016]), sized as by [Kipf and Welling (2017)]: a stack of [`ChebConv`] with ReLU.
///
/// [Defferrard et al. 2016]: https://arxiv.org/abs/1606.09375
/// [Kipf and Welling (2017)]: https://arxiv.org/abs/1609.02907
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cheb {
    /// The number of layers.
    pub layers: usize,
    /// The columns of each hidden layer.
    pub width: usize,
    /// The degree of each layer's polynomial, which is the hops that it reaches.
    pub order: usize,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate of the hidden layers.
    pub dropout: f32,
}

impl Default for Cheb {
    fn default() -> Self {
        Self { layers: 2, width: 16, order: 2, input_dropout: 0.5, dropout: 0.5 }
    }
}

#[typetag::serde(name = "cheb")]
impl Architecture for Cheb {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self { layers, width, order, input_dropout, dropout } = *self;
        expect_count("layers × order", layers.saturating_mul(order), MOST_LAYERS)?;
        let stack = Stack { layers, width, input_dropout, dropout, ..Stack::default() };
        stack.build(shape, vb, |plan, vb| ChebConv::new(plan.inputs, plan.outputs, order, vb))
    }

    fn hops(&self) -> Option<usize> {
        Some(self.layers.saturating_mul(self.order))
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(self.width)
    }
}
