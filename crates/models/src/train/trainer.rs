//! A model in training: its variables, its optimisers and its steps.

use std::collections::BTreeMap;

use candle_core::Tensor;
use candle_nn::Optimizer;
use nodewise_graph::random::derive_seed;
use nodewise_kernels::{Precision, backward_once};
use nodewise_layers::{Adam, AdamSettings, Parameters, Pass};

use super::batch_source::BatchSource;
use crate::imbalance::class_loss::ClassLoss;
use crate::model::architecture::builder_of;
use crate::model::mixed::in_precision;
use crate::{Architecture, Batch, Error, Input, Model, Output, Result, Shape, Task, Training};

/// A model in training, for those who drive the epochs themselves.
/// [`FitContext::train`](crate::FitContext::train) runs on it.
pub struct Trainer {
    model: Box<dyn Model>,
    /// The same model on the same storage, recording no gradients.
    pub(crate) evaluator: Box<dyn Model>,
    parameters: Parameters,
    /// An optimiser for each L2 factor.
    optimisers: Vec<Adam>,
    pub(crate) batches: BatchSource,
    precision: Precision,
    seed: u64,
    epochs: usize,
}

impl Trainer {
    /// Checks the settings, draws the first weights, and plans the steps: full ones if they fit the
    /// task's memory and no batch size is set, or else sampled batches. It refuses where neither fits.
    pub fn new<A: Architecture + ?Sized>(
        architecture: &A,
        task: &Task,
        training: &Training,
        seed: u64,
    ) -> Result<Self> {
        training.check()?;
        let class_loss = ClassLoss::new(training.imbalance, task, seed)?;
        let batches = BatchSource::plan(architecture, task, training, class_loss, seed)?;
        let (parameters, precision) = (Parameters::new(seed), training.precision_for(architecture, task)?);
        let build = |vb| {
            architecture.build(task.shape(), vb).map(|model| in_precision(architecture, model, precision))
        };
        let model = build(parameters.builder(task.device()))?;
        let evaluator = build(builder_of(&parameters.live(), task.device()))?;
        let optimisers = optimisers(architecture, &parameters, training, task.shape())?;
        Ok(Self { model, evaluator, parameters, optimisers, batches, precision, seed, epochs: 0 })
    }

    /// Takes a step (forward, loss, backward, update) on each batch, and returns their mean loss.
    /// Without sampling, a single graph is one batch. It waits for a GPU only once, after the last step.
    pub fn epoch(&mut self) -> Result<f32> {
        self.epochs += 1;
        let Self { model, optimisers, batches, epochs, .. } = self;
        let (seed, mut total, mut count) =
            (derive_seed(self.seed, "epoch", *epochs as u64), None::<Tensor>, 0);
        batches.epoch(seed, |batch: &Batch| {
            let loss = model.loss(batch, &mut Pass::training(derive_seed(seed, "step", count), *epochs))?;
            if loss.device().is_cpu() {
                finite(loss.to_scalar()?, *epochs)?;
            }
            (total, count) =
                (Some(total.take().map_or(Ok(loss.detach()), |sum| sum + loss.detach())?), count + 1);
            let gradients = backward_once(loss)?;
            Ok(optimisers.iter_mut().try_for_each(|optimiser| optimiser.step(&gradients))?)
        })?;
        finite(total.map_or(Ok(0.0), |total| total.to_scalar::<f32>())? / count as f32, *epochs)
    }

    /// The most training nodes in a step, if the steps are sampled batches.
    pub fn batch_size(&self) -> Option<usize> {
        self.batches.batch_size()
    }

    /// The precision of its steps, and of [`Self::evaluate`].
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// The most bytes that its steps are estimated to take, beside the data.
    pub fn estimated_bytes(&self) -> usize {
        self.batches.estimate.total()
    }

    /// The model's result with its present weights, without dropout.
    pub fn evaluate(&self, input: &Input) -> Result<Output> {
        self.evaluator.forward(input, &mut Pass::evaluation())
    }

    /// The model's variables.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

pub(crate) fn finite(loss: f32, epoch: usize) -> Result<f32> {
    if loss.is_finite() { Ok(loss) } else { Err(Error::Diverged { epoch, loss }) }
}

fn optimisers<A: Architecture + ?Sized>(
    architecture: &A,
    parameters: &Parameters,
    training: &Training,
    shape: Shape,
) -> Result<Vec<Adam>> {
    // With several labels per node the loss is a mean over them too, which would let L2 swamp it.
    let losses_per_node = shape.target().losses_per_node(shape.classes) as f32;
    let mut groups = BTreeMap::<u32, Vec<_>>::new();
    for (name, variable) in parameters.named() {
        let weight_decay =
            architecture.weight_decay(&name).unwrap_or(training.weight_decay) / losses_per_node;
        groups.entry(weight_decay.to_bits()).or_default().push(variable);
    }
    let adam = |(bits, variables)| {
        Ok(Adam::new(variables, AdamSettings { weight_decay: f32::from_bits(bits), ..training.adam() })?)
    };
    groups.into_iter().map(adam).collect()
}

impl std::fmt::Debug for Trainer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("Trainer")
            .field("epochs", &self.epochs)
            .field("batch_size", &self.batch_size())
            .finish_non_exhaustive()
    }
}
