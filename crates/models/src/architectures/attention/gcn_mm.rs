use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_kernels::{Attention, blend};
use nodewise_layers::{Block, EdgeAttention, GatConv, GcnConv, GraphLayer, NodeRows, Pass};
use serde::{Deserialize, Serialize};

use crate::{Architecture, Gat, Model, Result, Shape, Training};

/// GCN-MM (Fan et al.): a GAT of two layers and few heads, with a graph convolution added to its last layer.
///
/// H = ELU(GAT(X)), and the logits are GAT(H) + Â·H·W + b.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GcnMm {
    /// The heads of the hidden layer.
    pub heads: usize,
    /// The columns of each hidden head.
    pub width: usize,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate of the hidden layer.
    pub dropout: f32,
    /// The dropout rate of the attention weights.
    pub attention_dropout: f32,
}

impl Default for GcnMm {
    fn default() -> Self {
        Self { heads: 2, width: 8, input_dropout: 0.6, dropout: 0.6, attention_dropout: 0.6 }
    }
}

#[typetag::serde(name = "gcn-mm")]
impl Architecture for GcnMm {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self { heads, width, input_dropout, dropout, attention_dropout } = *self;
        let gat = Gat { heads, width, input_dropout, dropout, attention_dropout, ..Gat::default() };
        gat.stack()?.build(shape, vb, |plan, vb| {
            let attention = GatConv::new(plan.inputs, gat.layer(plan), vb.clone())?;
            if !plan.gives_logits {
                return Ok(Box::new(attention) as Box<dyn GraphLayer>);
            }
            Ok(Box::new(Mixture(attention, GcnConv::new(plan.inputs, plan.outputs, vb.pp("convolution"))?)))
        })
    }

    fn hops(&self) -> Option<usize> {
        Some(2)
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(Attention::bf16_width(self.heads, self.width))
    }

    fn training(&self) -> Training {
        Training { epochs: 2000, ..Gat::default().training() }
    }
}

struct Mixture(GatConv, GcnConv);

impl GraphLayer for Mixture {
    fn forward(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> candle_core::Result<Tensor> {
        blend(&[(1.0, &self.0.forward(x, block, pass)?), (1.0, &self.1.forward(x, block, pass)?)])
    }

    fn attention(&self, x: &NodeRows, block: &Block) -> candle_core::Result<Vec<EdgeAttention>> {
        self.0.attention(x, block)
    }
}
