//! Successive halving within a budget of work.

use std::sync::{Mutex, PoisonError};

use nodewise_graph::random::derive_seed;
use rayon::prelude::*;

use super::portfolio::Candidate;
use crate::memory::parallel::is_large;
use crate::{Epoch, Error, FitContext, Fitted, Learner, Merit, Phase, Result, Stage, Trial};

/// The share of the budget that each round may use. After each, the worse half is dropped.
const ROUNDS: [f64; 3] = [0.25, 0.25, 0.5];
/// No candidate can be judged on fewer epochs.
const FEWEST_EPOCHS: usize = 30;
/// The finalists reach this many even on a graph so large that the budget is gone.
const FINAL_EPOCHS: usize = 100;
/// Work that is left over trains the winners again from other seeds, up to this many members.
const MOST_MEMBERS: usize = 4;
/// Unlike models err on unlike nodes, so one that trails by this much still adds to the best.
const USEFUL_GAP: f64 = 0.01;

struct Entrant {
    candidate: Candidate,
    /// From 1 for the portfolio's first candidate toward 0 for its last.
    prior: f64,
    learner: Box<dyn Learner>,
    failure: Option<Error>,
}

/// The models to fuse, best first, and all that was tried.
pub(super) fn search(
    candidates: Vec<Candidate>,
    work: f64,
    context: FitContext,
) -> Result<(Vec<Fitted>, Vec<Trial>)> {
    // On a small graph every entrant is alive at once. On a large one, those that wait hold little.
    let ways = if is_large(context.task.graph()) { 1 } else { candidates.len() + MOST_MEMBERS };
    let task = &context.task.within(context.task.memory().part(ways));
    let mut contest =
        Contest { context: FitContext { task, ..context }, entrants: Vec::new(), work, work_left: work };
    let (count, candidates) = (candidates.len(), affordable(candidates, work * ROUNDS[0]));
    let last = candidates.len() - 1;
    for (place, candidate) in candidates.into_iter().enumerate() {
        match contest.enter(candidate, 1.0 - place as f64 / count as f64) {
            Err(Error::Memory { .. }) if place < last || !contest.entrants.is_empty() => {}
            entered => drop(entered?),
        }
    }
    let mut running: Vec<usize> = (0..contest.entrants.len()).collect();
    for (round, share) in ROUNDS.into_iter().enumerate() {
        let later: f64 = ROUNDS[round..].iter().sum();
        let fewest = if round + 1 == ROUNDS.len() { FINAL_EPOCHS } else { FEWEST_EPOCHS };
        contest.train(&running, contest.work_left * share / later, fewest);
        contest.rank(&mut running)?;
        running.truncate(running.len().div_ceil(2).max(2));
    }

    // A model that stopped early costs nothing more, so any that is level with the best may join it.
    let mut kept: Vec<usize> = (0..contest.entrants.len()).collect();
    contest.rank(&mut kept)?;
    let (best, least) = (kept[0], contest.standing(kept[0]) - contest.noise(kept[0]) / 2.0);
    kept.retain(|&index| contest.standing(index) >= least || contest.is_close(index, best));
    kept.truncate(MOST_MEMBERS);
    let again = contest.enter_again(&kept)?;
    contest.train(&again, contest.work_left, FEWEST_EPOCHS);
    kept.extend(again.into_iter().filter(|&index| contest.standing(index) >= least - contest.noise(index)));
    contest.finish(&kept)
}

/// The candidates, in order, as far as `work` pays for judging each. The first is always among them,
/// and so is a model that uses no edge.
fn affordable(candidates: Vec<Candidate>, mut work: f64) -> Vec<Candidate> {
    let fits = |(place, candidate): (usize, Candidate)| {
        let cost = candidate.cost * FEWEST_EPOCHS as f64;
        (place == 0 || cost <= work || candidate.recipe.model.hops() == Some(0)).then(|| {
            work -= cost;
            candidate
        })
    };
    candidates.into_iter().enumerate().filter_map(fits).collect()
}

struct Contest<'a> {
    context: FitContext<'a>,
    entrants: Vec<Entrant>,
    /// The whole budget.
    work: f64,
    work_left: f64,
}

impl Contest<'_> {
    fn enter(&mut self, candidate: Candidate, prior: f64) -> Result<usize> {
        let (index, recipe) = (self.entrants.len(), &candidate.recipe);
        let context = FitContext {
            training: &recipe.training,
            seed: derive_seed(self.context.seed, "candidate", index as u64),
            ..self.context
        };
        self.entrants.push(Entrant {
            learner: recipe.model.learner(context)?,
            candidate,
            prior,
            failure: None,
        });
        Ok(index)
    }

    /// Enters the `winners` again, in turn, while there is work left for as long a run as each had.
    fn enter_again(&mut self, winners: &[usize]) -> Result<Vec<usize>> {
        let (mut work, mut entered) = (self.work_left, Vec::new());
        for &index in winners.iter().cycle().take(MOST_MEMBERS - winners.len()) {
            let Entrant { candidate, prior, learner, .. } = &self.entrants[index];
            work -= candidate.cost * learner.epochs() as f64;
            if work >= 0.0 {
                entered.push(self.enter(candidate.clone(), *prior)?);
            }
        }
        Ok(entered)
    }

    /// Shares `work` equally among those of `running` that are not over, bringing each to `fewest` epochs at least.
    fn train(&mut self, running: &[usize], work: f64, fewest: usize) {
        let is_active =
            |(index, entrant): &(usize, &mut Entrant)| running.contains(index) && !entrant.learner.is_over();
        let active: Vec<_> = self.entrants.iter_mut().enumerate().filter(is_active).collect();
        let (share, left) = (work / active.len() as f64, Mutex::new(self.work_left));
        let advance = |(index, Entrant { candidate, learner, failure, .. }): (usize, &mut Entrant)| {
            let report = |epoch: &Epoch| {
                let left = {
                    let mut left = left.lock().unwrap_or_else(PoisonError::into_inner);
                    *left = (*left - candidate.cost).max(0.0);
                    *left / self.work
                };
                let stage = Stage { phase: Phase::Search(index), left, ..epoch.stage };
                (self.context.progress)(&Epoch { stage, ..*epoch });
            };
            let before = learner.epochs();
            let epochs = ((share / candidate.cost) as usize).max(fewest.saturating_sub(before));
            *failure = learner.advance(epochs, &report).err();
            candidate.cost * (learner.epochs() - before) as f64
        };
        let spent: Vec<f64> = if self.context.task.memory().runs_take_turns(self.context.task.graph()) {
            active.into_iter().map(advance).collect()
        } else {
            active.into_par_iter().with_max_len(1).map(advance).collect()
        };
        self.work_left = (self.work_left - spent.iter().sum::<f64>()).max(0.0);
    }

    /// Sorts from best to worst, leaving out any that diverged. Any other failure ends the search.
    fn rank(&mut self, running: &mut Vec<usize>) -> Result<()> {
        let (first, is_fatal) =
            (running[0], |failure: &mut Error| !matches!(failure, Error::Diverged { .. }));
        if let Some(fatal) = self.entrants.iter_mut().find_map(|entrant| entrant.failure.take_if(is_fatal)) {
            return Err(fatal);
        }
        running.retain(|&index| self.entrants[index].failure.is_none());
        running.sort_by(|&a, &b| self.standing(b).total_cmp(&self.standing(a)));
        self.entrants[first].failure.take_if(|_| running.is_empty()).map_or(Ok(()), Err)
    }

    /// The validation result, with the portfolio's order counting for up to one standard error of it.
    /// So the fewer the validation nodes, the more the order decides.
    fn standing(&self, index: usize) -> f64 {
        let Entrant { prior, learner, failure, .. } = &self.entrants[index];
        match learner.merit() {
            _ if failure.is_some() => f64::NEG_INFINITY,
            None => *prior,
            Some(Merit { score, loss }) => score.unwrap_or((-loss).into()) + prior * self.noise(index),
        }
    }

    /// Whether an entrant's score trails the `best` one's by a small gap that is also a small part of its
    /// errors. With too few validation nodes to measure such a gap, none does.
    fn is_close(&self, index: usize, best: usize) -> bool {
        let score = |index: usize| self.entrants[index].learner.merit().and_then(|merit| merit.score);
        let within_gap = |(own, best): (f64, f64)| best - own <= USEFUL_GAP.min((1.0 - best) / 3.0);
        self.noise(best) <= USEFUL_GAP && score(index).zip(score(best)).is_some_and(within_gap)
    }

    /// About the standard error of an entrant's validation result.
    fn noise(&self, index: usize) -> f64 {
        let nodes = self.context.task.valid().nodes().len() as f64;
        match self.entrants[index].learner.merit() {
            None => 0.0,
            // Two more nodes, one right and one wrong, keep a perfect score from looking certain.
            Some(Merit { score: Some(score), .. }) => {
                let score = (score * nodes + 1.0) / (nodes + 2.0);
                (score * (1.0 - score) / nodes).sqrt()
            }
            Some(Merit { score: None, loss }) => f64::from(loss) / nodes.sqrt(),
        }
    }

    fn finish(self, kept: &[usize]) -> Result<(Vec<Fitted>, Vec<Trial>)> {
        let (task, mut members, mut trials) = (self.context.task, Vec::new(), Vec::new());
        for (index, Entrant { candidate, learner, .. }) in self.entrants.into_iter().enumerate() {
            let (merit, place) = (learner.merit(), kept.iter().position(|&other| other == index));
            let (valid_score, valid_loss) =
                (merit.and_then(|merit| merit.score), merit.map(|merit| merit.loss));
            trials.push(Trial {
                name: candidate.name,
                epochs: learner.epochs(),
                valid_score,
                valid_loss,
                kept: place.is_some(),
            });
            if let Some(place) = place {
                members.push((
                    place,
                    Fitted::new(candidate.recipe, task.shape(), learner.finish()?, task.device())?,
                ));
            }
        }
        members.sort_by_key(|member| member.0);
        Ok((members.into_iter().map(|member| member.1).collect(), trials))
    }
}
