//! The choices to make before a [`Classifier`] is fitted.

use candle_core::Device;
use nodewise_models::{Auto, Cancel, Memory, Progress, Recipe};
use nodewise_uncertainty::{Goal, Levels};

use crate::Classifier;

impl Classifier {
    /// Starts from seed 0 and the model [`Auto`], which chooses among several.
    pub fn builder<'a>() -> ClassifierBuilder<'a> {
        ClassifierBuilder {
            recipe: Auto::default().into(),
            seed: 0,
            run: 0,
            levels: Levels::default(),
            goal: None,
            memory: None,
            device: Device::Cpu,
            scales_features: true,
            progress: &|_| (),
            cancel: Cancel::default(),
        }
    }
}

/// The choices to make before a [`Classifier`] is fitted.
#[derive(Clone)]
#[must_use]
pub struct ClassifierBuilder<'a> {
    pub(super) recipe: Recipe,
    pub(super) seed: u64,
    pub(super) run: usize,
    pub(super) levels: Levels,
    pub(super) goal: Option<Goal>,
    pub(super) memory: Option<Memory>,
    pub(super) device: Device,
    pub(super) scales_features: bool,
    pub(super) progress: Progress<'a>,
    pub(super) cancel: Cancel,
}

impl std::fmt::Debug for ClassifierBuilder<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { recipe, seed, run, levels, .. } = self;
        let mut fields = formatter.debug_struct("ClassifierBuilder");
        fields.field("recipe", recipe).field("seed", seed).field("run", run).field("levels", levels);
        fields.finish_non_exhaustive()
    }
}

impl<'a> ClassifierBuilder<'a> {
    /// The model: an architecture's settings, or a whole [`Recipe`].
    pub fn model(self, model: impl Into<Recipe>) -> Self {
        Self { recipe: model.into(), ..self }
    }

    /// The model that would be fitted: the default, unless [`Self::model`] chose another.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The seed of every random choice.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Which of several runs this is, from 0. Run `i` takes the data's `i`-th split and the seed plus `i`.
    pub fn run(self, run: usize) -> Self {
        Self { run, ..self }
    }

    /// How often a node's candidates must hold its true class. The default is 0.9.
    pub fn coverage(self, coverage: f64) -> Self {
        let levels = Levels { coverage, ..self.levels };
        self.levels(levels)
    }

    /// The coverage, together with the rates that decide when to abstain.
    pub fn levels(self, levels: Levels) -> Self {
        Self { levels, ..self }
    }

    /// The memory that fitting may take beside the data. The default is what is available when it starts.
    pub fn memory(self, memory: Memory) -> Self {
        Self { memory: Some(memory), ..self }
    }

    /// Where it trains, and then predicts: the CPU by default, or a [GPU](crate::kernels::cuda_device).
    pub fn device(self, device: &Device) -> Self {
        Self { device: device.clone(), ..self }
    }

    /// A function to tell of each epoch.
    pub fn progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// What stops the fit from another thread, or from a handler for Ctrl-C.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Whether features that are given as numbers, and are far from 1 in size, are
    /// [scaled](crate::datasets::tables::Scales). By
    /// default they are.
    pub fn scale_features(self, scales_features: bool) -> Self {
        Self { scales_features, ..self }
    }

    /// What the predictions are chosen for, from the calibrated probabilities. By default [`Auto`] takes accuracy, or
    /// macro-F1 where the classes are skewed, and any other model keeps its own choice.
    pub fn optimise(self, goal: Goal) -> Self {
        Self { goal: Some(goal), ..self }
    }
}
