use candle_nn::VarBuilder;
use nodewise_layers::SanConv;
use serde::{Deserialize, Serialize};

use crate::error::expect_count;
use crate::model::stack::MOST_LAYERS;
use crate::{Architecture, Gat, Model, Result, Shape, Stack, Training};

/// The structural attention network, after Zhou and Li (2021): a [`Gat`] whose layers are [`SanConv`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct San {
    /// The orders of each hidden layer, side by side. The layer that gives the logits has one.
    pub orders: usize,
    /// The layers, their heads and their dropout.
    pub attention: Gat,
}

impl Default for San {
    fn default() -> Self {
        Self { orders: 2, attention: Gat::default() }
    }
}

impl San {
    fn reach(&self) -> usize {
        let last = usize::from(!self.attention.linear_head);
        self.attention.layers.saturating_sub(last).saturating_mul(self.orders).saturating_add(last)
    }
}

#[typetag::serde(name = "san")]
impl Architecture for San {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self { orders, attention } = *self;
        expect_count("layers × orders", attention.layers.saturating_mul(orders), MOST_LAYERS)?;
        let stack = attention.stack()?;
        Stack { width: stack.width.saturating_mul(orders), ..stack }.build(shape, vb, |plan, vb| {
            SanConv::new(plan.inputs, attention.layer(plan), if plan.gives_logits { 1 } else { orders }, vb)
        })
    }

    fn hops(&self) -> Option<usize> {
        self.attention.norm.reach(self.reach())
    }

    fn trains_on_every_node(&self) -> bool {
        self.attention.trains_on_every_node()
    }

    fn training(&self) -> Training {
        self.attention.training()
    }
}
