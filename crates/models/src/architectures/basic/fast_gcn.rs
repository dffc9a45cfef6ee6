use candle_nn::VarBuilder;
use nodewise_layers::{FastGcnConv, GcnConv, GraphLayer};
use serde::{Deserialize, Serialize};

use crate::{Architecture, Error, Model, Result, Shape, Stack, Training};

/// FastGCN ([Chen et al. 2018]): a GCN whose layers after the first are [`FastGcnConv`], and so train on
/// a sample of their sources.
///
/// [Chen et al. 2018]: https://arxiv.org/abs/1801.10247
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FastGcn {
    /// The number of layers, from 2.
    pub layers: usize,
    /// The columns of each hidden layer.
    pub width: usize,
    /// The sources drawn for each group.
    pub samples: usize,
    /// The targets that share a sample.
    pub group: usize,
}

impl Default for FastGcn {
    fn default() -> Self {
        Self { layers: 2, width: 16, samples: 400, group: 256 }
    }
}

#[typetag::serde(name = "fast-gcn")]
impl Architecture for FastGcn {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self { layers, width, samples, group } = *self;
        if layers < 2 {
            return Err(Error::Setting(format!("fast-gcn needs at least 2 layers; got {layers}")));
        }
        let stack = Stack { layers, width, input_dropout: 0.0, dropout: 0.0, ..Stack::default() };
        stack.build(shape, vb, |plan, vb| {
            Ok(match plan.index {
                0 => Box::new(GcnConv::new(plan.inputs, plan.outputs, vb)?) as Box<dyn GraphLayer>,
                _ => Box::new(FastGcnConv::new(plan.inputs, plan.outputs, samples, group, vb)?),
            })
        })
    }

    fn hops(&self) -> Option<usize> {
        Some(self.layers)
    }

    fn training(&self) -> Training {
        Training { epochs: 1000, patience: Some(100), ..Training::default() }
    }
}
