//! A candidate in the race.

use std::sync::{Mutex, PoisonError};

use ndarray::Array2;

use super::candidate::{Candidate, Pace};
use super::referee::Referee;
use crate::{Epoch, Error, FitContext, Fitted, Inputs, Learner, Progress, Recipe, Result, Task, Trial};

/// A learner is expected to gain this many times what it gained in the later half of its epochs.
const CLIMB: f64 = 2.0;

pub(super) struct Entrant {
    pub candidate: Candidate,
    /// The task as it reads it.
    task: Task,
    seed: u64,
    state: State,
    /// After each leg, the referee's loss and the lowest validation loss so far.
    losses: Vec<[f64; 2]>,
    /// Its probabilities for the referee's nodes.
    pub validation: Option<Array2<f32>>,
}

enum State {
    Learning(Box<dyn Learner>),
    /// It cannot pause, and has not run.
    Waiting,
    Done(Box<Fitted>, usize),
    Failed(Error),
}

impl Entrant {
    /// `context` has the task as the candidate reads it.
    pub fn new(candidate: Candidate, context: FitContext) -> Result<Self> {
        let context = FitContext { training: &candidate.recipe.training, ..context };
        let state = match candidate.pace {
            Pace::Whole(_) => State::Waiting,
            _ => State::Learning(candidate.recipe.model.learner(context)?),
        };
        let (task, seed) = (context.task.clone(), context.seed);
        Ok(Self { candidate, task, seed, state, losses: Vec::new(), validation: None })
    }

    /// Runs up to `epochs` more. One that diverges, or that runs whole and finds no room, just drops out.
    pub fn advance(&mut self, epochs: usize, referee: &Referee, progress: Progress) -> Result<()> {
        let lowest = Mutex::new(self.losses.last().map_or(f64::MAX, |last| last[1]));
        let noting = |epoch: &Epoch| {
            let mut lowest = lowest.lock().unwrap_or_else(PoisonError::into_inner);
            *lowest = lowest.min(epoch.valid_loss.map_or(f64::MAX, f64::from));
            drop(lowest);
            progress(epoch);
        };
        let probabilities = match self.run(epochs, &noting) {
            Ok(probabilities) => probabilities,
            Err(cause) if self.drops_out(&cause) => {
                (self.state, self.validation, self.losses) = (State::Failed(cause), None, Vec::new());
                return Ok(());
            }
            Err(cause) => return Err(cause),
        };
        self.validation = probabilities.map(|all| referee.own(all.view()));
        let loss = self.validation.as_ref().map(|own| referee.loss(own.view())).transpose()?;
        self.losses
            .extend(loss.map(|loss| [loss, lowest.into_inner().unwrap_or_else(PoisonError::into_inner)]));
        Ok(())
    }

    fn drops_out(&self, cause: &Error) -> bool {
        matches!((cause, &self.state), (Error::Diverged { .. }, _) | (Error::Memory { .. }, State::Waiting))
    }

    fn run(&mut self, epochs: usize, progress: Progress) -> Result<Option<Array2<f32>>> {
        if let State::Learning(learner) = &mut self.state {
            learner.advance(epochs, progress)?;
            return Ok(learner.validation().map(|probabilities| probabilities.to_owned()));
        }
        let fitted = self.candidate.recipe.fit_with_progress(&self.task, self.seed, progress)?;
        let probabilities = fitted.probabilities_of(&self.task, self.task.valid().nodes())?;
        let epochs = fitted.history().epochs.len() * fitted.members()?.len().max(1);
        self.state = State::Done(fitted.into(), epochs);
        Ok(Some(probabilities).filter(|rows| !rows.is_empty()))
    }

    pub fn epochs(&self) -> usize {
        match &self.state {
            State::Learning(learner) => learner.epochs(),
            State::Done(_, epochs) => *epochs,
            State::Waiting | State::Failed(_) => 0,
        }
    }

    /// The work of training it again for as many epochs, and a recipe that does so.
    pub fn again(&self) -> (f64, Recipe) {
        let mut recipe = self.candidate.recipe.clone();
        if let State::Learning(_) = self.state {
            recipe.training.epochs = self.epochs().max(1);
        }
        (self.candidate.cost * self.epochs() as f64, recipe)
    }

    pub fn batch_size(&self) -> Option<usize> {
        if let State::Learning(learner) = &self.state { learner.batch_size() } else { None }
    }

    pub fn is_over(&self) -> bool {
        match &self.state {
            State::Learning(learner) => learner.is_over(),
            State::Waiting => false,
            State::Done(..) | State::Failed(_) => true,
        }
    }

    pub fn loss(&self) -> Option<f64> {
        self.losses.last().map(|last| last[0])
    }

    /// How far its loss fell over its last two legs, once it has run three. The best epoch may stay the same for long
    /// while the learner still improves, so a fall of its uncalibrated loss counts too, for half.
    pub fn gain(&self) -> Option<f64> {
        let [first, second, last] = self.losses.last_chunk()?;
        Some((first[0] - second[0].min(last[0])).max(0.5 * (first[1] - last[1])))
    }

    /// The loss that it may yet reach.
    pub fn outlook(&self) -> f64 {
        self.loss().zip(self.gain()).map_or(0.0, |(loss, gain)| loss - CLIMB * gain)
    }

    pub fn trial(&self, kept: bool) -> Trial {
        let merit = if let State::Learning(learner) = &self.state { learner.merit() } else { None };
        Trial {
            name: self.candidate.name.clone(),
            epochs: self.epochs(),
            valid_score: merit.and_then(|merit| merit.score),
            valid_loss: self.loss().map(|loss| loss as f32),
            kept,
        }
    }

    /// The model, for the `whole` task of the race.
    pub fn finish(self, whole: &Task) -> Result<Fitted> {
        match self.state {
            State::Learning(learner) => {
                let width =
                    if self.candidate.rows() == Inputs::Features { 0 } else { self.task.features().width() };
                let checkpoint = learner.finish()?.reading(self.candidate.recipe.inputs(), width)?;
                Fitted::new(self.candidate.recipe, whole.shape(), checkpoint, whole.device())
            }
            State::Done(fitted, _) => Ok(*fitted),
            State::Waiting => self.candidate.recipe.fit(&self.task, self.seed),
            State::Failed(cause) => Err(cause),
        }
    }
}
