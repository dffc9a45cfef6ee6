//! Recipes by name.

use std::sync::Arc;

use serde_json::json;

use super::presets::PRESETS;
use crate::imbalance::remedy::Imbalance;
use crate::{Architecture, Error, Gcn, Recipe, Result, Training};

/// The name of each built-in architecture, in alphabetical order. [`Recipe::named`] takes these, those of your
/// own architectures, and a few that stand for other settings of them.
pub fn names() -> &'static [&'static str] {
    &[
        "appnp",
        "auto",
        "cheb",
        "correct-and-smooth",
        "deeper-gcn",
        "dpn-gcn",
        "drgcn",
        "drop-gcn",
        "edl-gcn",
        "fast-gcn",
        "fusion",
        "gat",
        "gcn",
        "gcn-mm",
        "gcnii",
        "gcnrn",
        "gdr",
        "grand",
        "grand-lasso",
        "graph-smote",
        "jknet",
        "masked-labels",
        "mlp",
        "open-set",
        "rect",
        "sage",
        "san",
        "trees",
        "trusted",
    ]
}

impl Recipe {
    /// The published recipe of the model with this name, such as `gcn`.
    ///
    /// The name of an [`Imbalance`] means a GCN with that remedy. So does `bagging-gcn`, and
    /// `bagging-gcn-5` has five members.
    ///
    /// # Errors
    /// [`Error::Setting`] if no model has this name, or if that model has no default settings.
    pub fn named(name: &str) -> Result<Self> {
        let name = name.to_lowercase();
        let cause = match serde_json::from_value::<Arc<dyn Architecture>>(json!({ "name": name })) {
            Ok(model) => return Ok(Self { training: model.training(), model }),
            Err(cause) => cause.to_string(),
        };
        if !cause.starts_with("unknown variant") {
            return Err(Error::Setting(format!("{name} has no default settings: {cause}")));
        }
        if let Some((_, preset)) = PRESETS.iter().find(|preset| preset.0 == name) {
            return Ok(preset());
        }
        if let Some(imbalance) = Imbalance::of_method(&name) {
            let Self { model, training } = Self::new(Gcn::default());
            return Ok(Self { model, training: Training { imbalance, ..training } });
        }
        Err(Error::Setting(format!(
            "there is no model `{name}`; the models are {}, and a GCN with a remedy for rare classes: {}",
            [names(), &PRESETS.map(|preset| preset.0)].concat().join(", "),
            Imbalance::NAMES.join(", ")
        )))
    }
}
