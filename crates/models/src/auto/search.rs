//! The record of a search.

use serde::{Deserialize, Serialize};

use crate::imbalance::remedy::Imbalance;
use crate::{Profile, Recipe};

/// What [`Auto`](crate::Auto) saw, tried and chose.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Search {
    /// What it saw in the data.
    pub profile: Profile,
    /// The remedy for rare classes that it was told to give every model.
    pub remedy: Imbalance,
    /// Every model that it trained.
    pub trials: Vec<Trial>,
    /// The one model, or the ensemble, that it kept.
    pub chosen: Recipe,
    /// What is trained in its place in [cross-fitting](crate::cross_fit), unless that would take too long.
    #[serde(default)]
    pub stand_in: Option<Recipe>,
}

/// One model that [`Auto`](crate::Auto) trained.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// A short description, such as `res-sage 4×64`.
    pub name: String,
    /// The epochs that it was given.
    pub epochs: usize,
    /// Its best monitored score on the validation nodes, if there is one.
    pub valid_score: Option<f64>,
    /// Its log loss on those nodes at that epoch, after calibration. The search goes by this.
    pub valid_loss: Option<f32>,
    /// Whether it is a part of the result.
    pub kept: bool,
}

/// The entry of a model's state that holds the [`Search`].
pub(crate) const SEARCH: &str = "search";
