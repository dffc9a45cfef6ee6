//! The one training loop: epochs, validation and early stopping.

use nodewise_kernels::select_rows;
use nodewise_layers::Weights;

use super::monitor::Guess;
use super::trainer::finite;
use crate::data::batch::Truth;
use crate::imbalance::class_loss::ClassLoss;
use crate::memory::parallel::is_large;
use crate::predict::arrays::to_array;
use crate::{
    Architecture, Checkpoint, Epoch, FitContext, History, Input, Learner, Merit, Monitor, Phase, Progress,
    Result, Stage, State, Task, Trainer, Training,
};

/// The learner that takes gradient steps.
struct TrainingLoop {
    /// The architecture's name.
    name: &'static str,
    trainer: Trainer,
    task: Task,
    training: Training,
    /// `None` if no validation label is read.
    validation: Option<Validation>,
    epochs: Vec<Epoch>,
    best: Option<Best>,
    lowest_loss: f32,
    guess: Option<Guess>,
    /// The last epoch at which the score or the loss improved.
    last_gain: usize,
}

struct Best {
    merit: Merit,
    epoch: usize,
    weights: Weights,
}

struct Validation {
    monitor: Monitor,
    hops: Option<usize>,
    /// Whether one pass fits the memory. If not, the nodes are scored layer by layer.
    fits: bool,
    /// The input of that pass, and the nodes' rows in its result.
    kept: Option<(Option<Input>, Truth)>,
}

impl Validation {
    fn new(task: &Task, trainer: &Trainer, monitor: Monitor, hops: Option<usize>) -> Result<Self> {
        let (input_size, step) = (task.size_for(task.valid().nodes(), hops)?, trainer.batches.estimate);
        let (pass, _) =
            task.workspace().estimate_of(&input_size, |input| trainer.evaluator.dry_run(input))?;
        let fits = task.memory().holds(pass.lasting.saturating_add(pass.passing.max(step.passing)))?;
        Ok(Self { monitor, hops, fits, kept: None })
    }

    /// The monitored score and the loss.
    fn run(&mut self, task: &Task, trainer: &Trainer, epoch: usize) -> Result<(Option<f64>, f32)> {
        let valid = task.valid();
        let (input, truth) = match &mut self.kept {
            Some(kept) => kept,
            empty => {
                let (input, rows) =
                    self.fits.then(|| task.input_for(valid.nodes(), self.hops)).transpose()?.unzip();
                let rows = rows.unwrap_or_else(|| (0..valid.nodes().len() as u32).collect());
                let mut truth = Truth::new(rows, valid.clone(), task.device())?;
                if self.monitor == Monitor::BalancedAccuracy {
                    truth.class_loss = ClassLoss::balanced(valid);
                }
                empty.insert((input, truth))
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
        let loss = finite(truth.loss(&logits)?.to_scalar()?, epoch)?;
        let probabilities = task.shape().target().probabilities(&select_rows(&logits, &truth.rows)?)?;
        Ok((self.monitor.score(to_array(&probabilities)?.view(), valid)?, loss))
    }
}

impl TrainingLoop {
    fn new<A: Architecture + ?Sized>(
        architecture: &A,
        FitContext { task, training, seed, .. }: FitContext,
    ) -> Result<Self> {
        let task = task.without_caches();
        let trainer = Trainer::new(architecture, &task, training, seed)?;
        // What is left for predictions, beside all that the steps keep.
        let task = task.within(task.memory().less(trainer.batches.estimate.lasting));
        task.workspace().expect_scorable(trainer.evaluator.as_ref(), task.shape().classes)?;
        let monitor = training.monitor.for_task(&task, training.imbalance);
        let validates = monitor != Monitor::LastEpoch && !task.valid().nodes().is_empty();
        let validation =
            validates.then(|| Validation::new(&task, &trainer, monitor, architecture.hops())).transpose()?;
        let guess = (validates && training.monitor == Monitor::Auto).then(|| monitor.guess(&task));
        Ok(Self {
            name: architecture.typetag_name(),
            guess: guess.transpose()?.flatten(),
            trainer,
            task,
            training: training.clone(),
            validation,
            epochs: Vec::new(),
            best: None,
            lowest_loss: f32::INFINITY,
            last_gain: 0,
        })
    }

    fn epoch(&mut self) -> Result<Epoch> {
        let number = self.epochs.len() + 1;
        let (train_loss, batch_size) = (self.trainer.epoch()?, self.trainer.batch_size());
        let epoch = Epoch {
            number,
            train_loss,
            valid_loss: None,
            valid_score: None,
            batch_size,
            stage: Stage::default(),
        };
        let Some(validation) = &mut self.validation else { return Ok(epoch) };
        let (score, loss) = validation.run(&self.task, &self.trainer, number)?;
        let merit = Merit { score, loss };
        let rank = |Merit { score, loss }| {
            (score.map(|score| self.guess.map_or(score, |guess| score.max(guess.score))), -loss)
        };
        let has_just_learned =
            self.guess.is_some_and(|guess| loss < guess.loss && guess.loss <= self.lowest_loss);
        if has_just_learned || self.merit().is_none_or(|best| rank(merit) > rank(best)) {
            self.best = Some(Best { merit, epoch: number, weights: self.trainer.parameters().snapshot()? });
            self.last_gain = number;
        }
        if loss < self.lowest_loss {
            (self.lowest_loss, self.last_gain) = (loss, number);
        }
        Ok(Epoch { valid_score: score, valid_loss: Some(loss), ..epoch })
    }
}

impl Learner for TrainingLoop {
    /// On a large graph it then keeps little but the weights, so that paused learners leave the memory to the
    /// one that runs.
    fn advance(&mut self, epochs: usize, progress: Progress) -> Result<()> {
        let end = self.epochs.len().saturating_add(epochs);
        let on_cpu = self.task.device().is_cpu();
        let mut run = || {
            while !self.is_over() && self.epochs.len() < end {
                let epoch = self.epoch()?;
                let left = 1.0 - epoch.number as f64 / self.training.epochs as f64;
                progress(&Epoch { stage: Stage { model: self.name, phase: Phase::Training, left }, ..epoch });
                self.epochs.push(epoch);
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
        let stalled = |patience| self.validation.is_some() && self.epochs.len() - self.last_gain >= patience;
        self.epochs.len() >= self.training.epochs || self.training.patience.is_some_and(stalled)
    }

    fn epochs(&self) -> usize {
        self.epochs.len()
    }

    fn merit(&self) -> Option<Merit> {
        self.best.as_ref().map(|best| best.merit)
    }

    fn finish(self: Box<Self>) -> Result<Checkpoint> {
        let (best_epoch, weights) = match self.best {
            Some(Best { epoch, weights, .. }) => (epoch, weights),
            None => (self.epochs.len(), self.trainer.parameters().snapshot()?),
        };
        Ok(Checkpoint {
            weights,
            state: State::default(),
            history: History { epochs: self.epochs, best_epoch },
        })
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
