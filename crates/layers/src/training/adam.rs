use candle_core::backprop::GradStore;
use candle_core::{DType, Result, Tensor, Var};
use candle_nn::Optimizer;
use nodewise_kernels::{AdamUpdate, adam_update};
use serde::{Deserialize, Serialize};

use crate::Error;

/// The settings of [`Adam`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AdamSettings {
    /// The step size.
    pub learning_rate: f32,
    /// This times each parameter is added to its gradient.
    pub weight_decay: f32,
}

impl Default for AdamSettings {
    fn default() -> Self {
        Self { learning_rate: 0.01, weight_decay: 5e-4 }
    }
}

impl AdamSettings {
    /// Refuses values out of range.
    pub fn check(self) -> Result<()> {
        let AdamSettings { learning_rate, weight_decay } = self;
        if !(learning_rate > 0.0
            && learning_rate.is_finite()
            && weight_decay >= 0.0
            && weight_decay.is_finite())
        {
            let cause = format!(
                "learning_rate must be above 0 and weight_decay at least 0; got {learning_rate} and {weight_decay}"
            );
            return Err(Error::Setting(cause).into());
        }
        Ok(())
    }
}

/// Adam (Kingma and Ba 2015) with L2 added to the gradient, as the graph papers' recipes assume.
///
/// candle's `AdamW` decouples the decay, which at these settings makes it almost nothing.
#[derive(Debug)]
pub struct Adam {
    states: Vec<State>,
    settings: AdamSettings,
}

#[derive(Debug)]
struct State {
    variable: Var,
    moments: Tensor,
    steps: u32,
}

impl Optimizer for Adam {
    type Config = AdamSettings;

    fn new(variables: Vec<Var>, settings: AdamSettings) -> Result<Self> {
        settings.check()?;
        let state = |variable: Var| {
            Ok(State {
                moments: Tensor::zeros((2, variable.elem_count()), DType::F32, variable.device())?,
                variable,
                steps: 0,
            })
        };
        Ok(Self { states: variables.into_iter().map(state).collect::<Result<_>>()?, settings })
    }

    /// Updates each variable that has a gradient.
    fn step(&mut self, gradients: &GradStore) -> Result<()> {
        let AdamSettings { learning_rate, weight_decay } = self.settings;
        for State { variable, moments, steps } in &mut self.states {
            if let Some(gradient) = gradients.get(variable) {
                *steps += 1;
                let update = AdamUpdate {
                    learning_rate,
                    betas: (0.9, 0.999),
                    epsilon: 1e-8,
                    weight_decay,
                    step: *steps,
                };
                adam_update(variable, gradient, moments, update)?;
            }
        }
        Ok(())
    }

    fn learning_rate(&self) -> f64 {
        self.settings.learning_rate.into()
    }

    fn set_learning_rate(&mut self, learning_rate: f64) {
        self.settings.learning_rate = learning_rate as f32;
    }
}
