use candle_nn::VarBuilder;
use nodewise_layers::{GcnConv, NormKind};

use crate::model::stack::stack_settings;
use crate::{Architecture, Model, Residual, Result, Shape};

stack_settings! {
    /// The graph convolutional network of [Kipf and Welling (2017)]: a stack of [`GcnConv`] with ReLU.
    ///
    /// H ← dropout(ReLU(norm(Â·H·W + b))) in each hidden layer.
    ///
    /// [Kipf and Welling (2017)]: https://arxiv.org/abs/1609.02907
    pub struct Gcn {
        /// The columns of each hidden layer.
        pub width: usize,
    }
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
        self.as_stack().build(shape, vb, |plan, vb| GcnConv::new(plan.inputs, plan.outputs, vb))
    }

    fn hops(&self) -> Option<usize> {
        self.norm.reach(self.layers)
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(self.width)
    }

    fn trains_on_every_node(&self) -> bool {
        self.norm.trains_on_every_node() || self.edge_dropout > 0.0
    }
}
