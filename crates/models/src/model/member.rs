//! A fitted model inside another, such as a member of an ensemble.

use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use super::state::{nested, within};
use super::summarised;
use crate::{Checkpoint, History, Model, Recipe, Result, Shape, State};

/// The entry of an outer model's state that holds its [`Member`]s, in order.
const MEMBERS: &str = "members";

/// Where an inner model's weights and state are, and how it was really trained. That can differ from its
/// settings: `auto` chooses a model, and bagging makes an ensemble.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Member {
    pub prefix: String,
    pub recipe: Recipe,
    pub history: History,
}

impl Member {
    /// The checkpoint of a model made of these, each under its prefix. Its history is the first one's.
    pub fn join<'a>(
        parts: impl IntoIterator<Item = (String, &'a Recipe, &'a Checkpoint)>,
    ) -> Result<Checkpoint> {
        let (mut whole, mut members) = (Checkpoint::default(), Vec::new());
        for (prefix, recipe, part) in parts {
            members.push(Self::add(&mut whole, prefix, recipe, part));
        }
        whole.history = members.first().map(|first| first.history.clone()).unwrap_or_default();
        whole.state.insert(MEMBERS, &members)?;
        Ok(whole)
    }

    /// Puts the weights and the state of `part` into `whole` under `prefix`, in place of any that were there.
    pub fn add(whole: &mut Checkpoint, prefix: String, recipe: &Recipe, part: &Checkpoint) -> Self {
        whole.weights.extend(nested(&part.weights, &prefix));
        whole.state.nest(&prefix, &part.state);
        Self { prefix, recipe: recipe.clone(), history: part.history.clone() }
    }

    /// The members that `state` records. A file of format version 1 records none, so there they are the
    /// `declared` prefixes and recipes, with no history.
    pub fn all(state: &State, declared: Vec<(String, Recipe)>) -> Result<Vec<Self>> {
        let plain = |(prefix, recipe)| Self { prefix, recipe, history: History::default() };
        Ok(state.get(MEMBERS)?.unwrap_or_else(|| declared.into_iter().map(plain).collect()))
    }

    /// Builds it from the outer model's weights and state.
    pub fn restore(&self, shape: Shape, vb: &VarBuilder, state: &State) -> Result<Box<dyn Model>> {
        summarised::restore(
            self.recipe.model.as_ref(),
            shape,
            vb.pp(&self.prefix),
            &state.within(&self.prefix),
        )
    }

    /// Its part of the outer model's checkpoint.
    pub fn checkpoint(&self, whole: &Checkpoint) -> Checkpoint {
        Checkpoint {
            weights: within(&whole.weights, &self.prefix),
            state: whole.state.within(&self.prefix),
            history: self.history.clone(),
        }
    }
}
