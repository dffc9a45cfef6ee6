use std::collections::BTreeSet;

use nodewise_kernels::Precision;
use nodewise_layers::AdamSettings;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::expect_count;
use crate::imbalance::remedy::Imbalance;
use crate::model::mixed::{expect_precision, expect_precision_on};
use crate::{Architecture, Error, Inputs, Monitor, Result, Task};

/// GraphSAGE's usual fan-out on large graphs.
const FAN_OUT: [usize; 3] = [15, 10, 5];
/// The values in a hidden layer from which bf16 is faster.
const FEWEST_BF16_VALUES: usize = 1 << 18;

/// How the weights are fitted. The default is Kipf and Welling's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Training {
    /// The most passes over the training labels.
    pub epochs: usize,
    /// Adam's step size.
    pub learning_rate: f32,
    /// The L2 factor, added to the gradient. With several labels per node, it is weighed against the sum
    /// of their losses.
    pub weight_decay: f32,
    /// Stops after this many epochs in which neither the monitored score nor the validation loss improved.
    pub patience: Option<usize>,
    /// The validation score whose best epoch is kept. With no validation nodes, the last epoch is.
    pub monitor: Monitor,
    /// In a batch of separate graphs, how many one step trains on.
    pub graphs_per_step: usize,
    /// The most training nodes in a step, which then works on a sample of their neighbourhood. Without
    /// it, a step takes them all, unless that would not fit the [memory](crate::Memory).
    pub batch_size: Option<usize>,
    /// With a batch size, the most sources that a node keeps at each hop, from the batch's own nodes
    /// outward. The last stands for any further hops. Without it, they are 15, 10 and 5.
    pub fan_out: Option<Vec<usize>>,
    /// The remedy for rare classes. As a setting, its name will do.
    #[serde(deserialize_with = "Imbalance::read")]
    pub imbalance: Imbalance,
    /// What the model reads of each node. On `auto` it is the most that any candidate may read.
    pub inputs: Inputs,
    /// How the hidden layers are stored and multiplied in training. Without it, that is bf16 where the CPU has the
    /// instructions and the layers are large enough to gain, and float32 elsewhere.
    pub precision: Option<Precision>,
    /// On an ensemble or `auto`: the names of the settings above that replace those of the models inside,
    /// even at their default values. [`Recipe::with`](crate::Recipe::with) adds each that it sets.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub overrides: BTreeSet<String>,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            epochs: 200,
            learning_rate: 0.01,
            weight_decay: 5e-4,
            patience: None,
            monitor: Monitor::default(),
            graphs_per_step: 1,
            batch_size: None,
            fan_out: None,
            imbalance: Imbalance::None,
            inputs: Inputs::Features,
            precision: None,
            overrides: BTreeSet::new(),
        }
    }
}

impl Training {
    /// The upper limit of every count among the settings.
    pub(crate) const MOST: usize = u32::MAX as usize;

    /// The settings of a model that leaves the models inside it their own.
    pub(crate) fn inherited() -> Self {
        // No single count of epochs stands for theirs, so any count that is assigned differs from this.
        Self { epochs: Self::MOST, ..Self::default() }
    }

    /// These settings, with those that `outer` overrides: the ones that it lists, and any field that was
    /// assigned another value than the [inherited](Self::inherited) one.
    pub(crate) fn overridden(&self, outer: &Self) -> Result<Self> {
        let [mut own, inherited, given] = [self, &Self::inherited(), outer].map(|settings| json!(settings));
        let mut overrides = self.overrides.clone();
        for (key, value) in given.as_object().into_iter().flatten().filter(|(key, _)| *key != "overrides") {
            if outer.overrides.contains(key) || inherited[key] != *value {
                own[key] = value.clone();
                overrides.insert(key.clone());
            }
        }
        own["overrides"] = json!(overrides);
        serde_json::from_value(own).map_err(|cause| Error::Setting(cause.to_string()))
    }

    /// The inputs that were chosen on a model with others inside it, if any were.
    pub(crate) fn chosen_inputs(&self) -> Option<Inputs> {
        Some(self.inputs).filter(|&inputs| inputs != Inputs::default() || self.overrides.contains("inputs"))
    }

    /// The fan-out of each of a model's `hops`.
    pub(crate) fn fan_out_for(&self, hops: usize) -> Result<Vec<usize>> {
        let given = self.fan_out.as_deref();
        if let Some(given) = given.filter(|given| given.len() > hops) {
            return Err(Error::Setting(format!(
                "fan_out {given:?} has more entries than the model's {hops} hops"
            )));
        }
        let given = given.unwrap_or(&FAN_OUT);
        Ok(given.iter().chain(given.last().into_iter().cycle()).copied().take(hops).collect())
    }

    /// The precision in which `architecture` trains on `task`.
    pub(crate) fn precision_for<A: Architecture + ?Sized>(
        &self,
        architecture: &A,
        task: &Task,
    ) -> Result<Precision> {
        let width = architecture.bf16_width();
        if let Some(chosen) = self.precision {
            expect_precision(chosen, architecture.typetag_name(), width.is_some())?;
            return expect_precision_on(chosen, task.device()).map(|()| chosen);
        }
        let rows = match architecture.hops() {
            Some(0) => task.train().nodes().len().min(self.batch_size.unwrap_or(usize::MAX)),
            _ => task.graph().nodes(),
        };
        let width = width.filter(|width| width.saturating_mul(rows) >= FEWEST_BF16_VALUES);
        Ok(Precision::fastest(task.device()).for_width(width.unwrap_or(0)))
    }

    pub(crate) fn adam(&self) -> AdamSettings {
        AdamSettings { learning_rate: self.learning_rate, weight_decay: self.weight_decay }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.adam().check()?;
        self.imbalance.check()?;
        let settings = json!(Self::default());
        if let Some(key) = self.overrides.iter().find(|key| settings.get(key).is_none()) {
            return Err(Error::Setting(format!("overrides lists `{key}`, which is no training setting")));
        }
        expect_count("epochs", self.epochs, Self::MOST)?;
        expect_count("patience", self.patience.unwrap_or(1), Self::MOST)?;
        expect_count("graphs_per_step", self.graphs_per_step, Self::MOST)?;
        expect_count("batch_size", self.batch_size.unwrap_or(1), Self::MOST)?;
        self.fan_out.iter().flatten().try_for_each(|&most| expect_count("each fan_out", most, Self::MOST))?;
        let fault = match (self.batch_size, &self.fan_out) {
            (_, Some(fan_out)) if fan_out.is_empty() => "fan_out needs at least one entry",
            (None, Some(_)) => "fan_out has no use without batch_size",
            (Some(_), _) if self.graphs_per_step > 1 => "graphs_per_step has no use with batch_size",
            _ => return Ok(()),
        };
        Err(Error::Setting(fault.into()))
    }
}
