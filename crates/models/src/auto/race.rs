//! Shares a budget of work among the candidates, by how much each may yet gain.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use nodewise_graph::random::derive_seed;
use rayon::prelude::*;

use super::candidate::{Candidate, Pace};
use super::entrant::Entrant;
use super::referee::Referee;
use super::selection::Team;
use crate::memory::parallel::is_large;
use crate::{Epoch, Error, FitContext, Inputs, Phase, Profile, Result, Stage, Task};

/// The shares of the work for the learners that go first, for all that cannot pause, and for a first look at the networks.
const FIRST: f64 = 0.3;
const WHOLE: f64 = 0.4;
const PROBING: f64 = 0.4;
/// The share of the work that the networks get before they have shown any gain: where the first learners are often
/// enough, and where they seldom are.
const ALLOWANCE: [f64; 2] = [0.085, 0.6];
/// What the networks must take off the first learners' loss to earn more work, and to earn all of it.
const WORTHWHILE: Range<f64> = 0.01..0.04;
/// A network's first leg has this many full steps, or this share of the work if that is more. Each adds half again.
const FIRST_LEG: (usize, f64) = (12, 0.002);
/// The epochs that a learner that goes first must be able to afford.
const FEWEST_EPOCHS: usize = 30;
/// A network that stays within this factor of the best loss still adds to the best.
const USEFUL: f64 = 1.1;
/// Networks lead if the other learners' loss is higher by this factor.
const CLEAR_LEAD: f64 = 1.03;
/// A network that gained less than this share of its loss, in the later half of this many steps, has stalled.
const STALLED: (f64, usize) = (0.007, 100);
/// Where networks lead, the best is trained again from other seeds, until this many are useful.
const USEFUL_NETWORKS: usize = 3;

pub(super) struct Race<'a> {
    context: FitContext<'a>,
    profile: &'a Profile,
    referee: &'a Referee,
    /// The task as the entrants with each kind of inputs read it.
    tasks: BTreeMap<Inputs, Task>,
    entrants: Vec<Entrant>,
    padding: f64,
    /// The loss of the first learners together.
    first_loss: Option<f64>,
    work: f64,
    spent: f64,
}

/// Trains the candidates, each as far as it is worth.
pub(super) fn run(
    candidates: Vec<Candidate>,
    work: f64,
    profile: &Profile,
    referee: &Referee,
    context: FitContext,
) -> Result<Vec<Entrant>> {
    // On a small graph every entrant is alive at once. On a large one, those that wait hold little.
    let ways = if is_large(context.task.graph()) { 1 } else { candidates.len() + USEFUL_NETWORKS };
    let task = &context.task.within(context.task.memory().part(ways));
    let context = FitContext { task, ..context };
    let mut race = Race {
        context,
        profile,
        referee,
        tasks: BTreeMap::new(),
        entrants: Vec::new(),
        padding: referee.padding(),
        first_loss: None,
        work,
        spent: 0.0,
    };
    let mut refusal = None;
    let mut left = [FIRST, WHOLE, PROBING].map(|share| share * work);
    let mut legs = Vec::new();
    for candidate in candidates {
        // Whatever the work, one network takes part, and so does the learner that needs no graph.
        let pace = candidate.pace;
        let is_needed = match pace {
            Pace::First => candidate.rows() == Inputs::Features,
            Pace::Whole(_) => false,
            Pace::Legs => race.entrants.iter().all(|other| other.candidate.pace != pace),
        };
        let entrant = match race.enter(candidate) {
            Err(cause @ Error::Memory { .. }) => {
                refusal = refusal.or(Some(cause));
                continue;
            }
            entrant => entrant?,
        };
        let (left, least) = match pace {
            Pace::First => (&mut left[0], FEWEST_EPOCHS.div_ceil(race.steps(&entrant)).max(3)),
            Pace::Whole(epochs) => (&mut left[1], epochs),
            Pace::Legs => (
                &mut left[2],
                (9 * race.leg(&entrant) / 4).max(entrant.candidate.warm_up / race.steps(&entrant)),
            ),
        };
        let needed = least as f64 * entrant.candidate.cost;
        if needed <= *left || is_needed {
            *left -= needed;
            legs.extend((pace != Pace::Legs).then_some((race.entrants.len(), least)));
            race.entrants.push(entrant);
        }
    }
    if let Some(refusal) = refusal.filter(|_| race.entrants.is_empty()) {
        return Err(refusal);
    }
    // What the first learners have not been promised is shared among them.
    let spare = left[0].max(0.0)
        / legs.iter().filter(|leg| race.entrants[leg.0].candidate.pace == Pace::First).count() as f64;
    legs.iter_mut()
        .for_each(|(index, epochs)| *epochs += (spare / race.entrants[*index].candidate.cost) as usize);
    race.advance(&legs)?;
    race.first_loss = Team::of(&race.entrants, referee, |_| true)?.map(|team| team.loss());
    loop {
        let legs = race.next_legs()?;
        if legs.is_empty() {
            break;
        }
        race.advance(&legs)?;
    }
    race.repeat_the_best()?;
    Ok(race.entrants)
}

impl Race<'_> {
    fn enter(&mut self, candidate: Candidate) -> Result<Entrant> {
        if !self.tasks.contains_key(&candidate.rows()) {
            self.tasks.insert(candidate.rows(), self.context.task.reading(candidate.rows())?);
        }
        let (task, seed) = (
            &self.tasks[&candidate.rows()],
            derive_seed(self.context.seed, "candidate", self.entrants.len() as u64),
        );
        let mut entrant = Entrant::new(candidate, FitContext { task, seed, ..self.context })?;
        let (size, Candidate { recipe, cost, .. }) = (entrant.batch_size(), &mut entrant.candidate);
        if let Some((size, hops @ 1..)) = size.zip(recipe.model.hops()) {
            *cost = self.profile.batched_cost(*cost, size, &recipe.training.fan_out_for(hops)?);
        }
        Ok(entrant)
    }

    /// The steps in one of an entrant's epochs.
    fn steps(&self, entrant: &Entrant) -> usize {
        entrant.batch_size().map_or(1, |size| self.profile.labelled.div_ceil(size))
    }

    /// The epochs of a network's next leg.
    fn leg(&self, entrant: &Entrant) -> usize {
        match entrant.epochs() {
            0 => FIRST_LEG
                .0
                .div_ceil(self.steps(entrant))
                .max((FIRST_LEG.1 * self.work / entrant.candidate.cost).min(50.0) as usize),
            epochs => epochs.div_ceil(2),
        }
    }

    /// The lowest padded loss among some entrants.
    fn best(&self, counts: impl Fn(&Candidate) -> bool) -> f64 {
        self.entrants
            .iter()
            .filter(|entrant| counts(&entrant.candidate))
            .filter_map(Entrant::loss)
            .fold(f64::INFINITY, f64::min)
            + self.padding
    }

    /// The work that the networks may still take.
    fn left(&self) -> Result<f64> {
        let is_network = |entrant: &Entrant| entrant.candidate.pace == Pace::Legs;
        let spent: f64 =
            self.entrants.iter().filter(|entrant| is_network(entrant)).map(|entrant| entrant.again().0).sum();
        let together = Team::of(&self.entrants, self.referee, |_| true)?.map(|team| team.loss());
        let gain = self.first_loss.zip(together).map_or(f64::MAX, |(first, together)| first - together);
        let earned = ((gain - WORTHWHILE.start) / (WORTHWHILE.end - WORTHWHILE.start)).clamp(0.0, 1.0);
        let allowance =
            ALLOWANCE[usize::from(self.profile.has_many_features() || self.profile.has_few_labels())];
        Ok(((allowance + earned) * self.work - spent).min(self.work - self.spent))
    }

    /// Whether it is too early to tell how far a network will get.
    fn is_probing(&self, entrant: &Entrant) -> bool {
        entrant.gain().is_none() || entrant.epochs() * self.steps(entrant) < entrant.candidate.warm_up
    }

    fn networks_lead(&self) -> bool {
        CLEAR_LEAD * self.best(|candidate| candidate.pace != Pace::First)
            < self.best(|candidate| candidate.pace == Pace::First)
    }

    /// The networks that go on, best outlook first, each with its epochs.
    fn next_legs(&self) -> Result<Vec<(usize, usize)>> {
        // The first learners may lean on known labels, which the fallback cannot.
        let bar = USEFUL * self.best(|candidate| self.networks_lead() || !candidate.reads_labels());
        let goes_on = |entrant: &Entrant| {
            let has_stalled = |(gain, loss): (f64, f64)| {
                gain < STALLED.0 * (loss + self.padding)
                    && entrant.epochs() * self.steps(entrant) >= STALLED.1
            };
            entrant.candidate.pace == Pace::Legs
                && !entrant.is_over()
                && (self.is_probing(entrant)
                    || (entrant.outlook() + self.padding <= bar
                        && !entrant.gain().zip(entrant.loss()).is_some_and(has_stalled)))
        };
        let mut running =
            Vec::from_iter((0..self.entrants.len()).filter(|&index| goes_on(&self.entrants[index])));
        running.sort_by(|&a, &b| self.entrants[a].outlook().total_cmp(&self.entrants[b].outlook()));
        if running.is_empty() {
            return Ok(Vec::new());
        }
        let (mut left, mut legs) = (self.left()?, Vec::new());
        for index in running {
            let (entrant, epochs) = (&self.entrants[index], self.leg(&self.entrants[index]));
            // Whatever the budget, a network runs the three legs that show its trend. The best may take all that is left.
            let affordable =
                (left / if legs.is_empty() { 1.0 } else { 2.0 } / entrant.candidate.cost) as usize;
            let is_probing = self.is_probing(entrant) && (entrant.epochs() == 0 || entrant.loss().is_some());
            let epochs = if is_probing { epochs } else { epochs.min(affordable) };
            if epochs > 0 && (is_probing || legs.is_empty() || epochs == self.leg(entrant)) {
                left -= epochs as f64 * entrant.candidate.cost;
                legs.push((index, epochs));
            }
        }
        Ok(legs)
    }

    fn repeat_the_best(&mut self) -> Result<()> {
        let bar = CLEAR_LEAD * self.best(|_| true);
        let is_level = |entrant: &&Entrant| {
            entrant.candidate.pace == Pace::Legs
                && entrant.loss().is_some_and(|loss| loss + self.padding <= bar)
        };
        let level: Vec<_> = self.entrants.iter().filter(is_level).collect();
        let Some(best) =
            level.iter().min_by(|a, b| a.loss().partial_cmp(&b.loss()).unwrap_or(std::cmp::Ordering::Equal))
        else {
            return Ok(());
        };
        let (candidate, epochs, mut legs) = (best.candidate.clone(), best.epochs(), Vec::new());
        let affordable = (self.left()? / (epochs as f64 * candidate.cost)) as usize;
        let wanted = if self.networks_lead() { USEFUL_NETWORKS.saturating_sub(level.len()) } else { 0 };
        for _ in 0..wanted.min(affordable) {
            legs.push((self.entrants.len(), epochs));
            let entrant = self.enter(candidate.clone())?;
            self.entrants.push(entrant);
        }
        self.advance(&legs)
    }

    /// Gives each of the listed entrants up to so many epochs.
    fn advance(&mut self, legs: &[(usize, usize)]) -> Result<()> {
        let Self { context, referee, work, .. } = *self;
        let spent = Mutex::new(self.spent);
        let with_epochs =
            |(index, entrant)| Some((index, entrant, legs.iter().find(|leg| leg.0 == index)?.1));
        let active: Vec<_> = self.entrants.iter_mut().enumerate().filter_map(with_epochs).collect();
        let advance = |(index, entrant, epochs): (usize, &mut Entrant, usize)| -> Result<f64> {
            let (cost, before) = (entrant.candidate.cost, entrant.epochs());
            let report = |epoch: &Epoch| {
                let left = {
                    let mut spent = spent.lock().unwrap_or_else(PoisonError::into_inner);
                    *spent += cost;
                    (1.0 - *spent / work).max(0.0)
                };
                (context.progress)(&Epoch {
                    stage: Stage { phase: Phase::Search(index), left, ..epoch.stage },
                    ..*epoch
                });
            };
            entrant.advance(epochs, referee, &report)?;
            Ok(cost * entrant.epochs().saturating_sub(before) as f64)
        };
        let costs: Vec<_> = match context.task.memory().runs_take_turns(context.task.graph()) {
            true => active.into_iter().map(advance).collect(),
            false => active.into_par_iter().with_max_len(1).map(advance).collect(),
        };
        self.spent += costs.into_iter().sum::<Result<f64>>()?;
        Ok(())
    }
}
