//! Judges each epoch of a learner on the validation nodes, keeps the best, and tells when to stop.

use candle_core::{Device, Tensor};
use ndarray::{Array2, ArrayView2};
use nodewise_kernels::select_rows;

use super::monitor::Guess;
use super::trainer::finite;
use crate::data::batch::Truth;
use crate::imbalance::class_loss::ClassLoss;
use crate::predict::arrays::to_array;
use crate::{Epoch, History, Merit, Monitor, Phase, Progress, Result, Stage, Target, Task, Training};

/// The epochs of a learner, which at any of them can be saved as a `T`.
pub(crate) struct EarlyStopping<T> {
    /// The architecture's name.
    name: &'static str,
    training: Training,
    /// `None` if no validation label is read.
    monitor: Option<Monitor>,
    guess: Option<Guess>,
    epochs: Vec<Epoch>,
    best: Option<Best<T>>,
    lowest_loss: f32,
    /// The last epoch at which the score or the loss improved.
    last_gain: usize,
}

struct Best<T> {
    merit: Merit,
    epoch: usize,
    probabilities: Array2<f32>,
    saved: T,
}

/// How an epoch did on the validation nodes.
pub(crate) struct Validated {
    merit: Merit,
    probabilities: Array2<f32>,
}

impl<T> EarlyStopping<T> {
    pub fn new(name: &'static str, task: &Task, training: &Training) -> Result<Self> {
        let monitor = Some(training.monitor.for_task(task, training.imbalance))
            .filter(|&monitor| monitor != Monitor::LastEpoch && !task.valid().nodes().is_empty());
        let guess = monitor.filter(|_| training.monitor == Monitor::Auto).map(|monitor| monitor.guess(task));
        Ok(Self {
            name,
            training: training.clone(),
            monitor,
            guess: guess.transpose()?.flatten(),
            epochs: Vec::new(),
            best: None,
            lowest_loss: f32::INFINITY,
            last_gain: 0,
        })
    }

    pub fn validates(&self) -> bool {
        self.monitor.is_some()
    }

    /// The validation labels and their loss, where those nodes are these `rows` of a model's result.
    pub fn truth(&self, task: &Task, rows: Vec<u32>, device: &Device) -> Result<Truth> {
        let mut truth = Truth::new(rows, task.valid().clone(), device)?;
        if self.monitor == Some(Monitor::BalancedAccuracy) {
            truth.class_loss = ClassLoss::balanced(task.valid());
        }
        Ok(truth)
    }

    /// Judges the `logits` of the epoch that has just run.
    pub fn validate(&self, truth: &Truth, logits: &Tensor) -> Result<Validated> {
        let loss = finite(truth.loss(logits)?.to_scalar()?, self.epochs() + 1)?;
        let target = Target::of(truth.labelled.labels());
        let probabilities = to_array(&target.probabilities(&select_rows(logits, &truth.rows)?)?)?;
        let score = self.monitor.map(|monitor| monitor.score(probabilities.view(), &truth.labelled));
        Ok(Validated { merit: Merit { score: score.transpose()?.flatten(), loss }, probabilities })
    }

    /// Adds an epoch and tells `progress` of it. If it is the best so far, the learner is saved.
    pub fn record(
        &mut self,
        train_loss: f32,
        batch_size: Option<usize>,
        validated: Option<Validated>,
        save: impl FnOnce() -> Result<T>,
        progress: Progress,
    ) -> Result<()> {
        let (number, merit) = (self.epochs() + 1, validated.as_ref().map(|validated| validated.merit));
        if let Some(Validated { merit, probabilities }) = validated {
            let rank = |Merit { score, loss }| {
                (score.map(|score| self.guess.map_or(score, |guess| score.max(guess.score))), -loss)
            };
            let has_just_learned =
                self.guess.is_some_and(|guess| merit.loss < guess.loss && guess.loss <= self.lowest_loss);
            if has_just_learned || self.merit().is_none_or(|best| rank(merit) > rank(best)) {
                self.best = Some(Best { merit, epoch: number, probabilities, saved: save()? });
                self.last_gain = number;
            }
            if merit.loss < self.lowest_loss {
                (self.lowest_loss, self.last_gain) = (merit.loss, number);
            }
        }
        let (valid_loss, valid_score) = (merit.map(|merit| merit.loss), merit.and_then(|merit| merit.score));
        let epoch =
            Epoch { number, train_loss, valid_loss, valid_score, batch_size, stage: Stage::default() };
        let stage = Stage {
            model: self.name,
            phase: Phase::Training,
            left: 1.0 - number as f64 / self.training.epochs as f64,
            is_short_of_memory: batch_size.is_some() && self.training.batch_size.is_none(),
        };
        progress(&Epoch { stage, ..epoch });
        self.epochs.push(epoch);
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        let stalled = |patience| self.validates() && self.epochs() - self.last_gain >= patience;
        self.epochs() >= self.training.epochs || self.training.patience.is_some_and(stalled)
    }

    pub fn epochs(&self) -> usize {
        self.epochs.len()
    }

    pub fn merit(&self) -> Option<Merit> {
        self.best.as_ref().map(|best| best.merit)
    }

    pub fn validation(&self) -> Option<ArrayView2<'_, f32>> {
        self.best.as_ref().map(|best| best.probabilities.view())
    }

    /// The learner at its best epoch, or with no validation as it is now.
    pub fn finish(self, save: impl FnOnce() -> Result<T>) -> Result<(T, History)> {
        let (best_epoch, saved) = match self.best {
            Some(Best { epoch, saved, .. }) => (epoch, saved),
            None => (self.epochs.len(), save()?),
        };
        Ok((saved, History { epochs: self.epochs, best_epoch }))
    }
}
