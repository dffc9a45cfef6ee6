//! `auto`: a small search over models, decided by the training and validation labels alone.

mod candidate;
mod choice;
mod cost;
mod entrant;
mod portfolio;
mod profile;
mod race;
mod referee;
pub(crate) mod search;
mod selection;

use candle_nn::VarBuilder;
pub use profile::Profile;
use serde::{Deserialize, Serialize};

use self::choice::choose;
use self::entrant::Entrant;
use self::portfolio::Portfolio;
use self::referee::Referee;
use self::search::SEARCH;
use crate::{
    Architecture, Checkpoint, Error, FitContext, Fitted, Inputs, Model, Recipe, Result, Search, Shape, State,
    Task, Training,
};

/// The work of effort 1, in the units of a candidate's cost.
const WORK: f64 = 6e10;
/// Past this many nodes and edges, the work grows with the square root of their number.
const USUAL_SIZE: f64 = 3e6;
/// The share of the work that the result may take to train again, in each fold of cross-fitting.
const STAND_IN: f64 = 0.03;

/// Looks at the data, tries the models that suit it, and fuses the best.
///
/// A training setting that is changed here is changed for every candidate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Auto {
    /// How much work the search may do. It is counted in operations, so a seed still fixes the result.
    /// 1 is at most about a minute of one core, and more on a huge graph.
    pub effort: f64,
    /// The most hops that the chosen model may reach. Fewer make single nodes quicker to score.
    pub hops: Option<usize>,
}

impl Default for Auto {
    fn default() -> Self {
        Self { effort: 1.0, hops: None }
    }
}

impl Auto {
    /// The model that it would try on `task` with no edge at all, to show what the graph adds.
    pub fn without_graph(task: &Task) -> Recipe {
        Portfolio { data: &Profile::of(task), most_hops: 0, work: WORK }.mlp().recipe
    }
}

#[typetag::serde(name = "auto")]
impl Architecture for Auto {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        self.restore(shape, vb, &State::default())
    }

    fn restore(&self, shape: Shape, vb: VarBuilder, state: &State) -> Result<Box<dyn Model>> {
        state.require::<Search>(SEARCH)?.chosen.model.restore(shape, vb, state)
    }

    fn check(&self) -> Result<()> {
        if self.effort > 0.0 && self.effort.is_finite() {
            return Ok(());
        }
        Err(Error::Setting(format!("effort must be above 0; got {}", self.effort)))
    }

    fn hops(&self) -> Option<usize> {
        self.hops
    }

    fn training(&self) -> Training {
        Training::inherited()
    }

    fn passes_on_training(&self) -> bool {
        true
    }

    fn inner_inputs(&self) -> Inputs {
        if self.hops == Some(0) { Inputs::Features } else { Inputs::Labels }
    }

    fn summary_hops(&self) -> Option<usize> {
        self.hops
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let FitContext { task, training, .. } = context;
        let (profile, referee) = (Profile::of(task), Referee::new(task)?);
        let work = self.effort * WORK * ((profile.nodes + profile.arcs) as f64 / USUAL_SIZE).sqrt().max(1.0);
        let inputs = training.chosen_inputs().unwrap_or(self.inner_inputs()).min(task.inputs());
        let portfolio = Portfolio { data: &profile, most_hops: self.hops.unwrap_or(usize::MAX), work };
        let candidates =
            portfolio.candidates(task, inputs).into_iter().map(|candidate| candidate.overridden(training));
        let candidates = candidates.filter_map(Result::transpose).collect::<Result<_>>()?;
        let entrants = race::run(candidates, work, &profile, &referee, context)?;

        let choices = choose(&entrants, &referee, task)?;
        let stand_in = choices[0].again(&entrants, STAND_IN * work);
        let is_kept = |index: usize| choices.iter().any(|choice| choice.members.contains(&index));
        let trials = entrants
            .iter()
            .enumerate()
            .map(|(index, entrant)| entrant.trial(choices[0].members.contains(&index)))
            .collect();
        let finish =
            |(index, entrant): (usize, Entrant)| is_kept(index).then(|| entrant.finish(task)).transpose();
        let fitted: Vec<_> = entrants.into_iter().enumerate().map(finish).collect::<Result<_>>()?;
        let (chosen, mut checkpoint) = choices[0].join(&fitted)?;
        if let Some((recipe, fallback)) = choices.get(1).map(|choice| choice.join(&fitted)).transpose()? {
            checkpoint =
                checkpoint.with_fallback(&Fitted::new(recipe, task.shape(), fallback, task.device())?)?;
        }
        checkpoint
            .state
            .insert(SEARCH, &Search { profile, remedy: training.imbalance, trials, chosen, stand_in })?;
        Ok(checkpoint)
    }
}
