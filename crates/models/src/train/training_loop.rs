//! The one loop of gradient steps.

use ndarray::ArrayView2;
use nodewise_layers::Weights;

use super::early_stopping::{EarlyStopping, Validated};
use crate::data::batch::Truth;
use crate::memory::parallel::is_large;
use crate::{
    Architecture, Checkpoint, FitContext, Input, Learner, Merit, Progress, Result, State, Task, Trainer,
};

/// The learner that takes gradient steps.
struct TrainingLoop {
    trainer: Trainer,
    task: Task,
    /// `None` if no validation label is read.
    validation: Option<Validation>,
    stopping: EarlyStopping<Weights>,
}

struct Validation {
    hops: Option<usize>,
    /// Whether one pass fits the memory. If not, the nodes are scored layer by layer.
    fits: bool,
    /// The input of that pass, and the nodes' rows in its result.
    kept: Option<(Option<Input>, Truth)>,
}

impl Validation {
    fn new(task: &Task, trainer: &Trainer, hops: Option<usize>) -> Result<Self> {
        let (input_size, step) = (task.size_for(task.valid().nodes(), hops)?, trainer.batches.estimate);
        let (pass, _) =
            task.workspace().estimate_of(&input_size, |input| trainer.evaluator.dry_run(input))?;
        let fits = task.memory().holds(pass.lasting.saturating_add(pass.passing.max(step.passing)))?;
        Ok(Self { hops, fits, kept: None })
    }

    fn run(
        &mut self,
        task: &Task,
        trainer: &Trainer,
        stopping: &EarlyStopping<Weights>,
    ) -> Result<Validated> {
        let valid = task.valid();
        let (input, truth) = match &mut self.kept {
            Some(kept) => kept,
            empty => {
                let (input, rows) =
                    self.fits.then(|| task.input_for(valid.nodes(), self.hops)).transpose()?.unzip();
                let rows = rows.unwrap_or_else(|| (0..valid.nodes().len() as u32).collect());
                empty.insert((input, stopping.truth(task, rows, task.device())?))
            }
        };
        let logits = match input {
            Some(input) => trainer.evaluate(input)?.logits,
            None => task.workspace().swept_logits(
                trainer.evaluator.as_ref(),
                valid.nodes(),
                task.shape().classes,
            )?,
        };
        stopping.validate(truth, &logits)
    }
}

impl TrainingLoop {
    fn new<A: Architecture + ?Sized>(
        architecture: &A,
        FitContext { task, training, seed, .. }: FitContext,
    ) -> Result<Self> {
        let trainer = Trainer::new(architecture, &task.without_caches(), training, seed)?;
        // What is left for predictions, beside all that the steps keep.
        let task = trainer.batches.task.within(task.memory().less(trainer.batches.estimate.lasting));
        task.workspace().expect_scorable(trainer.evaluator.as_ref(), task.shape().classes)?;
        let stopping = EarlyStopping::new(architecture.typetag_name(), &task, training)?;
        let validation = stopping
            .validates()
            .then(|| Validation::new(&task, &trainer, architecture.hops()))
            .transpose()?;
        Ok(Self { trainer, task, validation, stopping })
    }

    fn epoch(&mut self, progress: Progress) -> Result<()> {
        let Self { trainer, task, validation, stopping } = self;
        let loss = trainer.epoch()?;
        let validated =
            validation.as_mut().map(|validation| validation.run(task, trainer, stopping)).transpose()?;
        stopping.record(
            loss,
            trainer.batch_size(),
            validated,
            || Ok(trainer.parameters().snapshot()?),
            progress,
        )
    }
}

impl Learner for TrainingLoop {
    /// On a large graph it then keeps little but the weights, so that paused learners leave the memory to the
    /// one that runs.
    fn advance(&mut self, epochs: usize, progress: Progress) -> Result<()> {
        let end = self.epochs().saturating_add(epochs);
        let on_cpu = self.task.device().is_cpu();
        let mut run = || {
            while !self.is_over() && self.epochs() < end {
                self.epoch(progress)?;
            }
            Ok(())
        };
        // Inside the pool, an op starts on its work at once instead of waiting for a thread to wake.
        // A GPU's work stays on this thread, since candle's usual device has a stream for each.
        let outcome = if on_cpu { rayon::scope(|_| run()) } else { run() };
        if is_large(self.task.graph()) {
            self.task = self.task.without_caches();
            self.trainer.batches.rest(&self.task);
            self.validation.iter_mut().for_each(|validation| validation.kept = None);
        }
        outcome
    }

    fn is_over(&self) -> bool {
        self.stopping.is_over()
    }

    fn epochs(&self) -> usize {
        self.stopping.epochs()
    }

    fn merit(&self) -> Option<Merit> {
        self.stopping.merit()
    }

    fn validation(&self) -> Option<ArrayView2<'_, f32>> {
        self.stopping.validation()
    }

    fn batch_size(&self) -> Option<usize> {
        self.trainer.batch_size()
    }

    fn finish(self: Box<Self>) -> Result<Checkpoint> {
        let (weights, history) = self.stopping.finish(|| Ok(self.trainer.parameters().snapshot()?))?;
        Ok(Checkpoint { weights, state: State::default(), history })
    }
}

impl FitContext<'_> {
    /// The learner that takes gradient steps on the model that `architecture` builds.
    pub fn training_loop<A: Architecture + ?Sized>(self, architecture: &A) -> Result<Box<dyn Learner>> {
        Ok(Box::new(TrainingLoop::new(architecture, self)?))
    }

    /// Runs [that loop](Self::training_loop) to its end.
    pub fn train<A: Architecture + ?Sized>(self, architecture: &A) -> Result<Checkpoint> {
        self.run(self.training_loop(architecture)?)
    }
}
