use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_kernels::{Activation, Dropout, first_rows};
use nodewise_layers::{Block, GcnConv, GraphLayer, Jump, Linear, NodeRows, NormKind, NormLayer, Pass};
use serde::{Deserialize, Serialize};

use crate::model::stack::each_layer;
use crate::{Architecture, Input, Layer, Model, Output, Reader, Result, Shape, Sweep, Training};

/// The jumping knowledge network of [Xu et al. (2018)]: a linear classifier reads every layer of a GCN.
///
/// H ← ReLU(Â·H·W + b) in each layer, and the logits are jump(H¹, …, Hᴸ)·W + b.
///
/// [Xu et al. (2018)]: https://arxiv.org/abs/1806.03536
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JkNet {
    /// The number of convolutions.
    pub layers: usize,
    /// The columns of each layer.
    pub width: usize,
    /// How the layers are joined.
    pub jump: Jump,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate of each layer.
    pub dropout: f32,
    /// The norm of each layer.
    pub norm: NormKind,
}

impl Default for JkNet {
    fn default() -> Self {
        Self {
            layers: 6,
            width: 32,
            jump: Jump::Concat,
            input_dropout: 0.5,
            dropout: 0.5,
            norm: NormKind::None,
        }
    }
}

#[typetag::serde(name = "jknet")]
impl Architecture for JkNet {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self { layers, width, jump, input_dropout, dropout, norm } = *self;
        Dropout::check(input_dropout)?;
        Ok(Box::new(Network {
            settings: *self,
            layers: each_layer(layers, &vb, |index, vb| {
                let after = NormLayer::new(width, norm, Activation::Relu, dropout, vb.pp("norm"))?;
                Ok((GcnConv::new(if index == 0 { shape.features } else { width }, width, vb)?, after))
            })?,
            head: Linear::new(jump.width(layers, width), shape.classes, vb.pp("head"))?,
        }))
    }

    fn hops(&self) -> Option<usize> {
        self.norm.reach(self.layers)
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(self.width)
    }

    fn trains_on_every_node(&self) -> bool {
        self.norm.trains_on_every_node()
    }

    fn training(&self) -> Training {
        Training { learning_rate: 0.005, ..Training::default() }
    }
}

struct Network {
    settings: JkNet,
    layers: Vec<(GcnConv, NormLayer)>,
    head: Linear,
}

impl Network {
    fn step(&self, index: usize, block: &Block, x: &NodeRows, pass: &mut Pass) -> Result<Tensor> {
        let (convolution, after) = &self.layers[index];
        Ok(after.forward(&convolution.forward(x, block, pass)?, pass)?)
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let mut x = input.features.dropout(pass.dropout(self.settings.input_dropout)?)?;
        let mut layers = Vec::new();
        for (index, block) in input.graph.blocks(self.layers.len()).enumerate() {
            let h = self.step(index, &block, &x, pass)?;
            layers.push(first_rows(&h, input.seeds())?);
            x = h.into();
        }
        Output::of_head(&self.head, self.settings.jump.join(&layers)?)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        if self.settings.hops().is_none() {
            return sweep.whole(self);
        }
        let mut layers = Vec::new();
        let step = |index, block: &Block, x: &NodeRows, _: &[Tensor]| {
            self.step(index, block, x, &mut Pass::evaluation())
        };
        sweep.steps((sweep.features(), &[]), self.layers.len(), step, |layer| layers.push(layer.clone()))?;
        Ok(Box::new(move |nodes| {
            Output::of_head(&self.head, self.settings.jump.join(&Layer::rows_of_each(&layers, nodes)?)?)
        }))
    }
}
