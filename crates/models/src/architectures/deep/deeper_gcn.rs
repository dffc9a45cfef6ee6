use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_kernels::{Activation, Dropout, blend, first_rows};
use nodewise_layers::{Aggregation, Block, GenConv, GraphLayer, Linear, NodeRows, NormKind, NormLayer, Pass};
use serde::{Deserialize, Serialize};

use crate::model::stack::each_layer;
use crate::{Architecture, Input, Model, Output, Reader, Result, Shape, Sweep};

/// DeeperGCN ([Li et al. 2020]): residual blocks of norm, ReLU, dropout and then a [`GenConv`].
///
/// H ← H + conv(dropout(ReLU(norm(H)))) in each block.
///
/// [Li et al. 2020]: https://arxiv.org/abs/2006.07739
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeeperGcn {
    /// The number of blocks.
    pub layers: usize,
    /// The columns of each block.
    pub width: usize,
    /// How a node sums up its sources.
    pub aggregation: Aggregation,
    /// The aggregation's t or p.
    pub exponent: f32,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate in each block, and before the classifier.
    pub dropout: f32,
    /// The norm in each block, and before the classifier.
    pub norm: NormKind,
}

impl Default for DeeperGcn {
    fn default() -> Self {
        Self {
            layers: 3,
            width: 64,
            aggregation: Aggregation::Softmax,
            exponent: 1.0,
            input_dropout: 0.5,
            dropout: 0.5,
            norm: NormKind::Layer,
        }
    }
}

#[typetag::serde(name = "deeper-gcn")]
impl Architecture for DeeperGcn {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self { layers, width, aggregation, exponent, input_dropout, dropout, norm } = *self;
        Dropout::check(input_dropout)?;
        let prepare = |vb: &VarBuilder| NormLayer::new(width, norm, Activation::Relu, dropout, vb.pp("norm"));
        Ok(Box::new(Network {
            input_dropout,
            embed: Linear::new(shape.features, width, vb.pp("embed"))?,
            layers: each_layer(layers, &vb, |_, vb| {
                Ok((prepare(&vb)?, GenConv::new(width, width, aggregation, exponent, vb)?))
            })?,
            last: prepare(&vb)?,
            head: Linear::new(width, shape.classes, vb.pp("head"))?,
        }))
    }

    fn hops(&self) -> Option<usize> {
        self.norm.reach(self.layers)
    }

    fn trains_on_every_node(&self) -> bool {
        self.norm.trains_on_every_node()
    }
}

struct Network {
    input_dropout: f32,
    embed: Linear,
    layers: Vec<(NormLayer, GenConv)>,
    last: NormLayer,
    head: Linear,
}

impl Network {
    fn step(&self, index: usize, block: &Block, h: &Tensor, pass: &mut Pass) -> Result<Tensor> {
        let (before, convolution) = &self.layers[index];
        let change = convolution.forward(&before.forward(h, pass)?.into(), block, pass)?;
        Ok(blend(&[(1.0, &first_rows(h, block.targets())?), (1.0, &change)])?)
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let mut h = self.embed.apply(&input.features.dropout(pass.dropout(self.input_dropout)?)?)?;
        for (index, block) in input.graph.blocks(self.layers.len()).enumerate() {
            h = self.step(index, &block, &h, pass)?;
        }
        Output::of_head(&self.head, self.last.forward(&h, pass)?)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        if !self.last.is_local() {
            return sweep.whole(self);
        }
        let start = sweep.rowwise(self.layers.len(), |x| Ok(self.embed.apply(x)?))?;
        let step = |index, block: &Block, h: &NodeRows, _: &[Tensor]| {
            self.step(index, block, &h.to_tensor()?, &mut Pass::evaluation())
        };
        let h = sweep.steps((start, &[]), self.layers.len(), step, |_| ())?;
        Ok(Box::new(move |nodes| {
            Output::of_head(&self.head, self.last.forward(&h.rows(nodes)?, &mut Pass::evaluation())?)
        }))
    }
}
