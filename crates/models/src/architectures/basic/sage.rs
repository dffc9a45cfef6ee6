use candle_nn::VarBuilder;
use nodewise_layers::{Aggregator, NormKind, SageConv};

use crate::model::stack::stack_settings;
use crate::{Architecture, Model, Residual, Result, Shape};

stack_settings! {
    /// GraphSAGE ([Hamilton et al. 2017]): a stack of [`SageConv`] with ReLU.
    ///
    /// [Hamilton et al. 2017]: https://arxiv.org/abs/1706.02216
    pub struct Sage {
        /// The columns of each hidden layer.
        pub width: usize,
        /// How a node sums up its sources.
        pub aggregator: Aggregator,
    }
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
        self.as_stack().build(shape, vb, |plan, vb| {
            SageConv::with_aggregator(plan.inputs, self.width, plan.outputs, self.aggregator, vb)
        })
    }

    fn hops(&self) -> Option<usize> {
        // A neighbourhood renumbers the nodes, which would change the order that the LSTM reads them in.
        self.norm.reach(self.layers).filter(|_| self.aggregator != Aggregator::Lstm)
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(if self.aggregator == Aggregator::Lstm { 0 } else { self.width })
    }

    fn takes_weights(&self) -> bool {
        matches!(self.aggregator, Aggregator::Mean | Aggregator::Gcn)
    }

    fn trains_on_every_node(&self) -> bool {
        self.norm.trains_on_every_node() || self.edge_dropout > 0.0
    }
}
