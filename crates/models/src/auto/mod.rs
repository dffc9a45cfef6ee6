//! `auto`: a small search over models, decided by the training and validation labels alone.

mod halving;
mod portfolio;
mod profile;
pub(crate) mod search;

use candle_nn::VarBuilder;
use nodewise_fusion::Rule;
pub use profile::Profile;
use serde::{Deserialize, Serialize};

use crate::auto::search::SEARCH;
use crate::ensemble::fuse_members;
use crate::{
    Architecture, Checkpoint, Ensemble, Error, FitContext, Model, Recipe, Result, Search, Shape, State, Task,
    Training,
};

/// The work of effort 1, in the units of a candidate's cost.
const WORK: f64 = 6e10;

/// Looks at the data, tries the models that suit it, and fuses the best.
///
/// A training setting that is changed here is changed for every candidate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Auto {
    /// How much work the search may do. It is counted in operations, so a seed still fixes the result.
    /// 1 is about a minute of one core; a small graph needs less.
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
        portfolio::candidates(&Profile::of(task), 0).swap_remove(0).recipe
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

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let profile = Profile::of(context.task);
        let mut candidates = portfolio::candidates(&profile, self.hops.unwrap_or(usize::MAX));
        for candidate in &mut candidates {
            candidate.recipe = candidate.recipe.overridden(context.training)?;
        }
        let remedy = candidates[0].recipe.training.imbalance;
        let (members, trials) = halving::search(candidates, self.effort * WORK, context)?;
        let (chosen, mut checkpoint) = match members.as_slice() {
            [only] => (only.recipe().clone(), only.checkpoint().clone()),
            _ => {
                let ensemble = Ensemble {
                    members: members.iter().map(|member| member.recipe().clone()).collect(),
                    rule: Rule::Mean,
                };
                (ensemble.into(), fuse_members(&members, Rule::Mean, context.task)?)
            }
        };
        checkpoint.state.insert(SEARCH, &Search { profile, remedy, trials, chosen })?;
        Ok(checkpoint)
    }
}
