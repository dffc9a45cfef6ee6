//! `auto`: a small search over models, decided by the training and validation labels alone.

mod halving;
mod portfolio;
mod profile;

use candle_nn::VarBuilder;
use nodewise_fusion::Rule;
use nodewise_layers::Weights;
pub use profile::Profile;
use serde::{Deserialize, Serialize};

use crate::ensemble::fuse_members;
use crate::imbalance::Imbalance;
use crate::stored::{read_stored, store, stored_in};
use crate::{
    Architecture, Ensemble, Error, Fitted, Job, Model, Recipe, Result, Shape, Task, Trained, Training,
};

/// The tensor that holds the [`Search`].
const SEARCH: &str = "running_search";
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

/// What [`Auto`] saw, tried and chose.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Search {
    /// What it saw in the data.
    pub profile: Profile,
    /// The remedy for rare classes that every model trained with.
    pub remedy: Imbalance,
    /// Every model that it trained.
    pub trials: Vec<Trial>,
    /// The one model, or the ensemble, that it kept.
    pub chosen: Recipe,
}

/// One model that [`Auto`] trained.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// A short description, such as `res-sage 4×64`.
    pub name: String,
    /// The epochs that it was given.
    pub epochs: usize,
    /// Its best monitored score on the validation nodes, if there is one.
    pub valid_score: Option<f64>,
    /// Its validation loss at that epoch.
    pub valid_loss: Option<f32>,
    /// Whether it is a part of the result.
    pub kept: bool,
}

#[typetag::serde(name = "auto")]
impl Architecture for Auto {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        read_stored::<Search>(&stored_in(&vb, SEARCH, "auto")?)?.chosen.model.build(shape, vb)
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
        Ensemble::default().training()
    }

    fn fit(&self, job: Job) -> Result<Trained> {
        let profile = Profile::of(job.task);
        let mut candidates = portfolio::candidates(&profile, self.hops.unwrap_or(usize::MAX));
        for candidate in &mut candidates {
            candidate.recipe = candidate.recipe.with_changes(&self.training(), job.training)?;
        }
        let remedy = candidates[0].recipe.training.imbalance;
        let (members, trials) = halving::search(candidates, self.effort * WORK, job)?;
        let (chosen, mut trained) = match members.as_slice() {
            [only] => (
                only.recipe().clone(),
                Trained { weights: only.weights().clone(), history: only.history().clone() },
            ),
            _ => {
                let ensemble = Ensemble {
                    members: members.iter().map(|member| member.recipe().clone()).collect(),
                    rule: Rule::Mean,
                };
                (ensemble.into(), fuse_members(&members, Rule::Mean, job.task)?)
            }
        };
        trained
            .weights
            .insert(SEARCH.into(), store(&Search { profile, remedy, trials, chosen }, job.task.device())?);
        Ok(trained)
    }

    fn chosen(&self, weights: &Weights) -> Result<Option<Recipe>> {
        Ok(search_in(weights)?.map(|search| search.chosen))
    }
}

impl Fitted {
    /// What was tried and chosen, if this model came from [`Auto`].
    pub fn search(&self) -> Result<Option<Search>> {
        search_in(self.weights())
    }

    /// A recipe to train again in this model's place. For [`Auto`] it is the best member alone, with no more
    /// epochs than that needed.
    pub(crate) fn stand_in(&self) -> Result<Recipe> {
        if self.search()?.is_none() {
            return Ok(self.recipe().clone());
        }
        let first = serde_json::json!(self.recipe()).pointer("/model/members/0").cloned();
        let mut recipe = first.map_or_else(|| Ok(self.recipe().clone()), Recipe::try_from)?;
        recipe.training.epochs = (2 * self.history().best_epoch).max(50).min(self.history().epochs.len());
        Ok(recipe)
    }
}

fn search_in(weights: &Weights) -> Result<Option<Search>> {
    weights.get(SEARCH).map(read_stored).transpose()
}
