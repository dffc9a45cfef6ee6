use candle_nn::VarBuilder;
use nodewise_kernels::{Activation, Attention};
use nodewise_layers::{GatConv, GatSettings, NormKind};

use crate::model::stack::stack_settings;
use crate::{Architecture, Error, LayerPlan, Model, Residual, Result, Shape, Stack, Training};

stack_settings! {
    /// The graph attention network of [Veličković et al. (2018)]: a stack of [`GatConv`] with ELU.
    ///
    /// [Veličković et al. (2018)]: https://arxiv.org/abs/1710.10903
    pub struct Gat {
        /// The heads of each hidden layer, side by side.
        pub heads: usize,
        /// The heads of the last layer, averaged.
        pub output_heads: usize,
        /// The columns of each hidden head.
        pub width: usize,
        /// The dropout rate of the attention weights.
        pub attention_dropout: f32,
    }
}

impl Default for Gat {
    fn default() -> Self {
        Self {
            layers: 2,
            heads: 8,
            output_heads: 1,
            width: 8,
            input_dropout: 0.6,
            dropout: 0.6,
            attention_dropout: 0.6,
            edge_dropout: 0.0,
            norm: NormKind::None,
            residual: Residual::None,
            linear_head: false,
        }
    }
}

impl Gat {
    pub(super) fn stack(&self) -> Result<Stack> {
        if self.linear_head && self.output_heads != 1 {
            return Err(Error::Setting(
                "output_heads has no use with linear_head; change one of them".into(),
            ));
        }
        Ok(Stack {
            width: self.heads.saturating_mul(self.width),
            activation: Activation::Elu,
            ..self.as_stack()
        })
    }

    pub(super) fn layer(&self, plan: LayerPlan) -> GatSettings {
        let (heads, width) =
            if plan.gives_logits { (self.output_heads, plan.outputs) } else { (self.heads, self.width) };
        GatSettings { heads, width, average: plan.gives_logits, dropout: self.attention_dropout }
    }
}

#[typetag::serde(name = "gat")]
impl Architecture for Gat {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        self.stack()?.build(shape, vb, |plan, vb| GatConv::new(plan.inputs, self.layer(plan), vb))
    }

    fn hops(&self) -> Option<usize> {
        self.norm.reach(self.layers)
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(Attention::bf16_width(self.heads, self.width))
    }

    fn trains_on_every_node(&self) -> bool {
        self.norm.trains_on_every_node() || self.edge_dropout > 0.0
    }

    fn training(&self) -> Training {
        Training { epochs: 1000, learning_rate: 0.005, patience: Some(100), ..Training::default() }
    }
}
