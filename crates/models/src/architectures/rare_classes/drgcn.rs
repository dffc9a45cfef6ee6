use candle_core::{DType, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::random::Generator;
use nodewise_kernels::{
    Activation, Dropout, Norm, activate, binary_cross_entropy, concat_columns, linear, select_rows, softmax,
};
use nodewise_layers::{Linear, Pass};
use rand::Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::training_generator;
use crate::error::{expect_at_least_0, expect_share};
use crate::{Architecture, Batch, Batching, Gcn, Input, Model, Output, Result, Shape};

/// The columns of the generator's noise.
const NOISE: usize = 16;
/// The hidden columns of the generator and of the discriminator.
const HIDDEN: usize = 32;
/// The labelled nodes of each class that the discriminator sees in a step.
const REAL_PER_CLASS: usize = 16;
/// Added to each variance, since a class that is never predicted has none.
const LEAST_VARIANCE: f64 = 1e-3;

/// DR-GCN ([Shi et al. 2020]): a GCN whose outputs have two regularisers.
///
/// A discriminator, told the class, learns with the GCN to tell equally many labelled nodes of each class
/// from a generator's forgeries, which are kept near those nodes' neighbours. And a KL term aligns the
/// diagonal Gaussians of the labelled and the unlabelled nodes.
///
/// The defaults were chosen on Cora's validation nodes. At the authors' `alignment` of 0.7 it does much worse.
///
/// [Shi et al. 2020]: https://www.ijcai.org/proceedings/2020/398
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DrGcn {
    /// The columns of the hidden layer.
    pub width: usize,
    /// The dropout rate of the features and of the hidden layer.
    pub dropout: f32,
    /// The share of the KL term in the loss, below 1; the labels have the rest.
    pub alignment: f32,
    /// The weight of the adversarial terms.
    pub adversary: f32,
}

impl Default for DrGcn {
    fn default() -> Self {
        Self { width: 64, dropout: 0.5, alignment: 0.01, adversary: 0.1 }
    }
}

#[typetag::serde(name = "drgcn")]
impl Architecture for DrGcn {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        shape.target().expect_one_class("drgcn")?;
        expect_share("alignment", self.alignment)?;
        expect_at_least_0("adversary", self.adversary)?;
        let Self { width, dropout, .. } = *self;
        let gcn = Gcn { width, input_dropout: dropout, dropout, ..Gcn::default() };
        Ok(Box::new(Network {
            gcn: gcn.build(shape, vb.pp("gcn"))?,
            generator: Conditional::new(NOISE, shape.classes, shape.classes, vb.pp("generator"))?,
            discriminator: Conditional::new(shape.classes, shape.classes, 1, vb.pp("discriminator"))?,
            settings: *self,
        }))
    }

    fn hops(&self) -> Option<usize> {
        Some(2)
    }

    fn batching(&self) -> Batching {
        Batching::Never
    }

    fn trains_on_every_node(&self) -> bool {
        true
    }
}

/// A two-layer perceptron that is told each row's class.
struct Conditional([Linear; 2]);

impl Conditional {
    fn new(inputs: usize, classes: usize, outputs: usize, vb: VarBuilder) -> Result<Self> {
        Ok(Self([
            Linear::new(inputs + classes, HIDDEN, vb.pp("hidden"))?,
            Linear::new(HIDDEN, outputs, vb.pp("output"))?,
        ]))
    }

    /// Unless it `learns`, gradients pass through it and leave its weights alone.
    fn apply(&self, x: &Tensor, classes: &Tensor, learns: bool) -> Result<Tensor> {
        let weight = |tensor: &Tensor| if learns { tensor.clone() } else { tensor.detach() };
        let map = |layer: &Linear, x: &Tensor| {
            linear(x, &weight(layer.weight()), layer.bias().map(weight).as_ref())
        };
        let hidden = map(&self.0[0], &concat_columns(&[x, classes])?)?;
        Ok(map(&self.0[1], &activate(&hidden, Norm::None, Activation::Relu, Dropout::NONE)?)?)
    }
}

struct Network {
    gcn: Box<dyn Model>,
    generator: Conditional,
    discriminator: Conditional,
    settings: DrGcn,
}

impl Network {
    /// The discriminator's loss plus the generator's. Each reaches only its own side's weights.
    fn adversarial(&self, batch: &Batch, z: &Tensor, random: &mut Generator) -> Result<Tensor> {
        let (labelled, graph, device) = (batch.labelled(), batch.input().graph.graph(), z.device());
        let drawn = crate::imbalance::sampling::per_class(labelled.labels(), REAL_PER_CLASS, random.random());
        let (count, width) = (drawn.len(), z.dim(1)?);
        let one_hot = |own: u32| (0..width as u32).map(move |class| f32::from(class == own));
        let classes = labelled.subset(&drawn)?.classes().into_iter().flat_map(one_hot);
        let classes = Tensor::from_vec(classes.collect(), (count, width), device)?;
        let rows: Vec<u32> = drawn.iter().map(|&place| batch.rows()[place as usize]).collect();
        let neighbours: Vec<u32> =
            rows.iter().map(|row| *graph.sources(*row).choose(random).unwrap_or(row)).collect();
        let noise = Tensor::from_vec(
            (0..count * NOISE).map(|_| random.random::<f32>()).collect(),
            (count, NOISE),
            device,
        )?;

        let forged = softmax(&self.generator.apply(&noise, &classes, true)?)?;
        let all: Vec<u32> = (0..count as u32).collect();
        let judged = |x: &Tensor, real: bool, learns: bool| -> Result<Tensor> {
            let verdicts = Tensor::full(f32::from(real), (count, 1), device)?;
            Ok(binary_cross_entropy(&self.discriminator.apply(x, &classes, learns)?, &all, &verdicts, None)?)
        };
        let discriminator =
            (judged(&select_rows(z, &rows)?, true, true)? + judged(&forged.detach(), false, true)?)?;
        let gaps = (&forged - select_rows(&z.detach(), &neighbours)?)?.sqr()?.sum(1)?;
        let generator = (judged(&forged, true, false)? + (gaps + 1e-12)?.sqrt()?.mean_all()?)?;
        Ok((discriminator + generator)?)
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.gcn.forward(input, pass)
    }

    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let logits = self.forward(batch.input(), pass)?.logits;
        let (z, alignment) = (softmax(&logits)?, f64::from(self.settings.alignment));
        let adversarial = self.adversarial(batch, &z, &mut training_generator(pass)?)?;
        let loss = ((batch.loss(&logits)? * (1.0 - alignment))?
            + (adversarial * f64::from(self.settings.adversary))?)?;
        let mut labelled = vec![false; z.dim(0)?];
        batch.rows().iter().for_each(|&row| labelled[row as usize] = true);
        let others: Vec<u32> =
            (0..).zip(labelled).filter_map(|(row, labelled)| (!labelled).then_some(row)).collect();
        if others.is_empty() {
            return Ok(loss);
        }
        Ok((loss + (divergence(&select_rows(&z, batch.rows())?, &select_rows(&z, &others)?)? * alignment)?)?)
    }
}

/// KL(P ‖ Q) per column, of the diagonal Gaussians fitted to the rows of `p` and of `q`.
fn divergence(p: &Tensor, q: &Tensor) -> candle_core::Result<Tensor> {
    let gaussian = |x: &Tensor| {
        let rows = x.dim(0)?;
        let shares = (Tensor::ones((1, rows), DType::F32, x.device())? / rows as f64)?;
        let mean = shares.matmul(x)?;
        let variance = ((shares.matmul(&x.sqr()?)? - mean.sqr()?)? + LEAST_VARIANCE)?;
        Ok::<_, candle_core::Error>((mean, variance))
    };
    let ((p_mean, p_variance), (q_mean, q_variance)) = (gaussian(p)?, gaussian(q)?);
    let spread = ((&p_variance + (p_mean - q_mean)?.sqr()?)? / &q_variance)?;
    (((q_variance / p_variance)?.log()? + spread)? - 1.0)?.mean_all()? * 0.5
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn the_divergence_is_that_of_two_gaussians() {
        let [p, q] = [[[-1f32], [1.]], [[-1.], [3.]]].map(|rows| Tensor::new(&rows, &Device::Cpu).unwrap());
        // N(0, 1) from N(1, 4): ln 2 + (1 + 1) / 8 − 1/2.
        let found: f32 = divergence(&p, &q).unwrap().to_scalar().unwrap();
        assert!((found - (2f32.ln() - 0.25)).abs() < 1e-3, "{found}");
    }
}
