use candle_nn::VarBuilder;
use ndarray::Array2;
use nodewise_layers::Pass;
use serde::{Deserialize, Serialize};

use super::column;
use crate::error::expect_count;
use crate::predict::arrays::to_array;
use crate::{Architecture, Checkpoint, FitContext, Gcn, Input, Model, Output, Result, Shape};

/// Monte Carlo dropout ([Gal and Ghahramani 2016]) on a GCN. The probabilities are the mean of many
/// passes with dropout left on, and the novelty is their entropy.
///
/// [Gal and Ghahramani 2016]: https://arxiv.org/abs/1506.02142
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DropGcn {
    /// The network, which trains as it would alone.
    pub gcn: Gcn,
    /// The number of passes.
    pub samples: usize,
}

impl Default for DropGcn {
    fn default() -> Self {
        Self { gcn: Gcn::default(), samples: 100 }
    }
}

#[typetag::serde(name = "drop-gcn")]
impl Architecture for DropGcn {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        expect_count("samples", self.samples, 100_000)?;
        Ok(Box::new(Sampled { gcn: self.gcn.build(shape, vb)?, samples: self.samples, shape }))
    }

    /// Dropout is drawn by position, so a neighbourhood would get other draws than the whole graph.
    fn hops(&self) -> Option<usize> {
        None
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        self.gcn.fit(context)
    }
}

struct Sampled {
    gcn: Box<dyn Model>,
    samples: usize,
    shape: Shape,
}

impl Model for Sampled {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let plain = self.gcn.forward(input, pass)?;
        if pass.is_training() {
            return Ok(plain);
        }
        let target = self.shape.target();
        let mut mean = Array2::<f32>::zeros(plain.logits.dims2()?);
        for sample in 0..self.samples {
            let logits = self.gcn.forward(input, &mut Pass::sampling(sample as u64))?.logits;
            mean += &to_array(&target.probabilities(&logits)?)?;
        }
        mean /= self.samples as f32;
        let novelty = target.entropy(mean.view());
        let logits = target.logits(&mean, input.features.device())?;
        Ok(Output { logits, novelty: Some(column(novelty, input.features.device())?), ..plain })
    }
}
