use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;
use nodewise_kernels::{Activation, blend, select_rows};
use nodewise_layers::{Linear, NormKind, NormLayer, Pass};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::consistency::Consistency;
use crate::error::expect_count;
use crate::model::stack::MOST_LAYERS;
use crate::{Architecture, Batch, Batching, Input, Model, Output, Reader, Result, Shape, Sweep, Training};

/// The epochs over which the consistency loss grows to its full weight.
const WARM_UP: f32 = 50.0;
const HIDDEN_DROPOUT: f32 = 0.2;
/// Each sampled node takes a dense row in each view.
const MOST_SAMPLED: usize = 1 << 16;

/// A linear model of smoothed, standardised features, with [GRAND](super::Grand)'s consistency loss on a
/// sample of the nodes. It follows the Pubmed recipe in the code of GRAND+ ([Feng et al.]).
///
/// Each feature passes through two factors, its batch norm's scale and its weight. A strong L2 on both acts
/// as an L1 on their product, which keeps the few features that tell the classes apart. The smoothed
/// features are dense, and computed once.
///
/// [Feng et al.]: https://arxiv.org/abs/2203.06389
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GrandLasso {
    /// The features are averaged over walks of 0 to this many steps.
    pub steps: usize,
    /// The columns of a hidden layer with ReLU, or 0 for none.
    pub width: usize,
    /// The dropout rate of the standardised features.
    pub input_dropout: f32,
    /// The random nodes that join the labelled ones in a step.
    pub sample: usize,
    /// The views in a step.
    pub views: usize,
    /// The weight of the consistency loss.
    pub consistency: f32,
    /// The temperature that sharpens the views' mean.
    pub temperature: f32,
}

impl Default for GrandLasso {
    fn default() -> Self {
        Self {
            steps: 4,
            width: 0,
            input_dropout: 0.2,
            sample: 256,
            views: 2,
            consistency: 1.0,
            temperature: 0.3,
        }
    }
}

impl GrandLasso {
    fn consistency(&self, share: f32) -> Consistency {
        Consistency { views: self.views, weight: share * self.consistency, temperature: self.temperature }
    }
}

#[typetag::serde(name = "grand-lasso")]
impl Architecture for GrandLasso {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        shape.target().expect_one_class("grand-lasso")?;
        expect_count("steps + 1", self.steps.saturating_add(1), MOST_LAYERS + 1)?;
        expect_count("sample + 1", self.sample.saturating_add(1), MOST_SAMPLED)?;
        self.consistency(1.0).check()?;
        let (features, dropout) = (shape.features, self.input_dropout);
        let hidden = || -> Result<_> {
            let after = NormLayer::new(
                self.width,
                NormKind::None,
                Activation::Relu,
                HIDDEN_DROPOUT,
                vb.pp("hidden"),
            )?;
            Ok((Linear::new(features, self.width, vb.pp("hidden"))?, after))
        };
        Ok(Box::new(Network {
            norm: NormLayer::new(features, NormKind::Batch, Activation::Identity, dropout, vb.pp("norm"))?,
            hidden: (self.width > 0).then(hidden).transpose()?,
            head: Linear::new(
                if self.width > 0 { self.width } else { features },
                shape.classes,
                vb.pp("head"),
            )?,
            settings: *self,
        }))
    }

    fn hops(&self) -> Option<usize> {
        Some(self.steps)
    }

    fn trains_on_every_node(&self) -> bool {
        self.sample > 0
    }

    fn batching(&self) -> Batching {
        if self.sample > 0 { Batching::WithRandomNodes } else { Batching::Labelled }
    }

    fn training(&self) -> Training {
        Training {
            epochs: 1000,
            patience: Some(300),
            learning_rate: 0.02,
            weight_decay: 0.03,
            ..Training::default()
        }
    }
}

struct Network {
    norm: NormLayer,
    hidden: Option<(Linear, NormLayer)>,
    head: Linear,
    settings: GrandLasso,
}

impl Network {
    fn smoothed(&self, input: &Input) -> Result<Tensor> {
        Ok(input.graph.smoothed(&input.features, Normalisation::RandomWalk, self.settings.steps)?)
    }

    fn logits(&self, smoothed: &Tensor, pass: &mut Pass) -> Result<Tensor> {
        let mut rows = self.norm.forward(smoothed, pass)?;
        if let Some((linear, after)) = &self.hidden {
            rows = after.forward(&linear.apply(&rows.into())?, pass)?;
        }
        Ok(self.head.apply(&rows.into())?)
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let logits = self.logits(&self.smoothed(input)?, pass)?;
        Ok(Output::new(logits.clone(), logits))
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let steps = self.settings.steps;
        let sum = sweep.sum_of_powers(&sweep.features(), Normalisation::RandomWalk, steps)?;
        Ok(Box::new(move |nodes| {
            let smoothed = blend(&[(((steps + 1) as f32).recip(), &sum.rows(nodes)?)])?;
            self.logits(&smoothed, &mut Pass::evaluation()).map(|logits| Output::new(logits.clone(), logits))
        }))
    }

    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let (mut rows, nodes) = (batch.rows().to_vec(), batch.input().seeds() as u32);
        if let Some(mut random) = pass.generator() {
            rows.extend((0..self.settings.sample).map(|_| random.random_range(0..nodes)));
        }
        let smoothed = select_rows(&self.smoothed(batch.input())?, &rows)?;
        let share = pass.epoch().map_or(1.0, |epoch| (epoch as f32 / WARM_UP).min(1.0));
        self.settings
            .consistency(share)
            .loss(|| self.logits(&smoothed, pass), |logits| batch.loss_of_first(logits))
    }
}
