//! A model that may enter the race.

use crate::imbalance::Imbalance;
use crate::{Batching, Inputs, Recipe, Result, Training};

#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub name: String,
    pub recipe: Recipe,
    /// The work of one epoch with its validation.
    pub cost: f64,
    pub pace: Pace,
    /// The steps before which a slow start is not held against it.
    pub warm_up: usize,
}

/// How a candidate is run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Pace {
    /// First, and to its end, since it is cheap.
    First,
    /// In legs, for as long as it shows promise.
    Legs,
    /// In one go of about this many epochs, since it cannot pause.
    Whole(usize),
}

impl Candidate {
    pub fn new(name: impl Into<String>, recipe: impl Into<Recipe>, cost: f64) -> Self {
        Self { name: name.into(), recipe: recipe.into(), cost, pace: Pace::Legs, warm_up: 0 }
    }

    pub fn warming_up(self, warm_up: usize) -> Self {
        Self { warm_up, ..self }
    }

    /// The rows that it reads.
    pub fn rows(&self) -> Inputs {
        self.recipe.training.inputs
    }

    /// Whether it takes known labels, in its summaries or by themselves.
    pub fn reads_labels(&self) -> bool {
        self.recipe.inputs() == Inputs::Labels
    }

    /// Whether it is there to give the novelty.
    pub fn is_judge(&self) -> bool {
        self.recipe.name() == "open-set"
    }

    pub fn with_remedy(mut self, remedy: Imbalance) -> Self {
        (self.name, self.recipe.training.imbalance) = (format!("{}, {}", self.name, remedy.name()), remedy);
        self
    }

    /// With the training settings that were changed on `auto`, or `None` if they rule it out.
    pub fn overridden(mut self, outer: &Training) -> Result<Option<Self>> {
        let own = self.recipe.clone();
        self.recipe = own.overridden(outer)?;
        // The cost of a judge counts on full steps.
        let is_whole = self.is_judge() || own.model.batching() == Batching::Never;
        let (training, is_trees) = (&mut self.recipe.training, own.name() == "trees");
        training.inputs = own.training.inputs;
        if training.inputs != Inputs::Features || is_trees {
            training.graphs_per_step = 1;
            training.batch_size = training.batch_size.filter(|_| !is_trees);
        }
        let is_ruled_out = (is_trees && training.imbalance == Imbalance::EmbedSmote)
            || (is_whole && training.batch_size.is_some())
            || ![Imbalance::None, training.imbalance].contains(&own.training.imbalance);
        Ok((!is_ruled_out).then_some(self))
    }
}
