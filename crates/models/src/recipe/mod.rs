//! A model's settings together with how it is trained.

pub(crate) mod names;
pub(crate) mod presets;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::mixed::expect_precision;
use crate::{Architecture, Error, Inputs, Result, Training};

/// A model's settings together with how it is trained. In JSON, a model's name alone stands for its
/// published recipe.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Recipe {
    /// The model.
    pub model: Arc<dyn Architecture>,
    /// The training loop's settings.
    pub training: Training,
}

impl Recipe {
    /// The model with its published training settings.
    pub fn new(model: impl Architecture + 'static) -> Self {
        Self { training: model.training(), model: Arc::new(model) }
    }

    /// The model's name.
    pub fn name(&self) -> &'static str {
        self.model.typetag_name()
    }

    /// Changes one setting of the model, its training or its remedy for rare classes, given as text.
    ///
    /// `key` is a field's name, or a path such as `members.0.training.epochs`. `value` is JSON, or a
    /// bare word.
    ///
    /// ```
    /// let recipe = nodewise_models::Recipe::named("gcn")?.with("norm", "batch")?.with("epochs", "50")?;
    /// assert_eq!(recipe.training.epochs, 50);
    /// assert!(recipe.with("heads", "4").is_err());
    /// # Ok::<(), nodewise_models::Error>(())
    /// ```
    pub fn with(&self, key: &str, value: &str) -> Result<Self> {
        let refused =
            |cause: serde_json::Error| Error::Setting(format!("cannot set {key} to {value}: {cause}"));
        let mut settings = serde_json::to_value(self).map_err(refused)?;
        let path = key.replace('-', "_").replace('.', "/");
        let parts = ["model", "training", "training/imbalance"];
        let place = parts
            .map(|part| format!("/{part}/{path}"))
            .into_iter()
            .find(|place| key != "name" && settings.pointer(place).is_some());
        let Some(setting) = place.as_ref().and_then(|place| settings.pointer_mut(place)) else {
            let known = parts
                .iter()
                .filter_map(|part| settings.pointer(&format!("/{part}"))?.as_object())
                .flat_map(|fields| fields.keys());
            let known =
                known.map(String::as_str).filter(|field| *field != "name").collect::<Vec<_>>().join(", ");
            return Err(Error::Setting(format!("{} has no setting `{key}`; it has {known}", self.name())));
        };
        *setting = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value));
        place.into_iter().for_each(|place| mark_override(&mut settings, &place));
        serde_json::from_value(settings).map_err(refused)
    }

    /// The most that the model, or any inside it, would read of each node.
    pub fn inputs(&self) -> Inputs {
        self.training.chosen_inputs().unwrap_or_else(|| self.model.inner_inputs())
    }

    /// Checks the settings without any data.
    pub fn check(&self) -> Result<()> {
        self.training.check()?;
        self.model.check()?;
        if self.training.inputs != Inputs::Features
            && !self.model.passes_on_training()
            && self.model.hops() != Some(0)
        {
            return Err(Error::Setting(format!(
                "{} uses the edges, so its inputs must be the features; summaries suit trees and mlp",
                self.name()
            )));
        }
        expect_precision(self.training.precision.unwrap_or_default(), self.name(), self.takes_bf16())?;
        let listed = self.training.fan_out.as_ref().map_or(0, Vec::len);
        self.training.fan_out_for(self.model.hops().unwrap_or(listed).min(listed)).map(drop)
    }

    /// This member's recipe, with the training settings that the model around it overrides.
    /// A fan-out for more hops than this member has is cut short, and one that works only in float32 stays so.
    pub(crate) fn overridden(&self, outer: &Training) -> Result<Self> {
        let mut training = self.training.overridden(outer)?;
        if let Some((fan_out, hops)) = training.fan_out.as_mut().zip(self.model.hops()) {
            fan_out.truncate(hops);
        }
        training.fan_out.take_if(|fan_out| fan_out.is_empty());
        if !self.takes_bf16() {
            training.precision = self.training.precision;
        }
        Ok(Self::of(self.model.clone(), training))
    }

    fn takes_bf16(&self) -> bool {
        self.model.passes_on_training() || self.model.bf16_width().is_some()
    }

    /// A model with none inside it uses every setting itself, so it keeps no list of overrides.
    fn of(model: Arc<dyn Architecture>, mut training: Training) -> Self {
        if !model.passes_on_training() {
            training.overrides.clear();
        }
        Self { model, training }
    }
}

/// If `place` is in a recipe's training settings, lists that setting among their overrides.
fn mark_override(settings: &mut Value, place: &str) {
    let Some((recipe, path)) = place.rsplit_once("/training/") else { return };
    if let Some(training) = settings.pointer_mut(&format!("{recipe}/training")) {
        let mut overrides = training["overrides"].as_array().cloned().unwrap_or_default();
        overrides.extend(path.split('/').next().filter(|&key| key != "overrides").map(Value::from));
        training["overrides"] = overrides.into();
    }
}

impl<A: Architecture + 'static> From<A> for Recipe {
    fn from(model: A) -> Self {
        Self::new(model)
    }
}

impl TryFrom<Value> for Recipe {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Fields {
            model: Arc<dyn Architecture>,
            training: Option<Training>,
        }

        if let Some(name) = value.as_str() {
            return Self::named(name);
        }
        let Fields { model, training } =
            serde_json::from_value(value).map_err(|cause| Error::Setting(cause.to_string()))?;
        let training = training.unwrap_or_else(|| model.training());
        Ok(Self::of(model, training))
    }
}
