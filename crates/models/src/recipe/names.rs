//! The names of all the models that are linked in, users' own included.

use serde::de::value::MapDeserializer;
use serde::{Deserialize, de};
use serde_json::json;
use std::sync::Arc;

use super::presets::PRESETS;
use crate::imbalance::Imbalance;
use crate::{Architecture, Error, Gcn, Recipe, Result, Training};

/// typetag has no call that lists them, but it hands them to the error for an unknown name.
#[derive(Debug, thiserror::Error)]
#[error("the known models are {0:?}")]
struct Known(&'static [&'static str]);

impl de::Error for Known {
    fn custom<T: std::fmt::Display>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(expected)
    }
}

/// Every name that [`Recipe::named`](crate::Recipe::named) takes, in alphabetical order.
pub fn names() -> &'static [&'static str] {
    let nameless = MapDeserializer::<_, Known>::new(std::iter::once(("name", "")));
    Box::<dyn Architecture>::deserialize(nameless).err().map_or(&[], |known| known.0)
}

impl Recipe {
    /// The published recipe of the model with this name, such as `gcn`.
    ///
    /// The name of an [`Imbalance`] means a GCN with that remedy. So does `bagging-gcn`, and
    /// `bagging-gcn-5` has five members.
    pub fn named(name: &str) -> Result<Self> {
        let name = name.to_lowercase();
        if !names().contains(&name.as_str()) {
            if let Some((_, preset)) = PRESETS.iter().find(|preset| preset.0 == name) {
                return Ok(preset());
            }
            if let Some(imbalance) = Imbalance::of_method(&name) {
                let Self { model, training } = Self::new(Gcn::default());
                return Ok(Self { model, training: Training { imbalance, ..training } });
            }
            return Err(Error::Setting(format!(
                "there is no model `{name}`; the models are {}, and a GCN with a remedy for rare classes: {}",
                [names(), &PRESETS.map(|preset| preset.0)].concat().join(", "),
                Imbalance::NAMES.join(", ")
            )));
        }
        let model: Arc<dyn Architecture> = serde_json::from_value(json!({ "name": name }))
            .map_err(|cause| Error::Setting(format!("{name} has no default settings: {cause}")))?;
        Ok(Self { training: model.training(), model })
    }
}
