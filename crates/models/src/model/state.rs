//! What a model has learned that is not a tensor.

use std::collections::BTreeMap;

use nodewise_kernels::Precision;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::{Error, Result};

/// Named values of any serialisable type, such as a fitted fusion rule. They are saved with the weights.
///
/// ```
/// let mut state = nodewise_models::State::default();
/// state.insert("base.thresholds", &[0.5, 2.0])?;
/// assert_eq!(state.within("base").get::<Vec<f64>>("thresholds")?, Some(vec![0.5, 2.0]));
/// # Ok::<(), nodewise_models::Error>(())
/// ```
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct State {
    values: BTreeMap<String, Box<RawValue>>,
    /// How the models that are restored from it compute, at any depth. It is not saved.
    #[serde(skip)]
    pub(crate) precision: Precision,
}

impl State {
    /// Keeps `value` under `name`.
    pub fn insert(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        let json = to_raw_value(value)
            .map_err(|cause| Error::Data(format!("cannot keep {name:?} in a model's state: {cause}")))?;
        self.values.insert(name.into(), json);
        Ok(())
    }

    /// The value under `name`, if there is one.
    ///
    /// # Errors
    /// [`Error::Data`] if that value is not a `T`.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let value = self.values.get(name).map(|json| serde_json::from_str(json.get())).transpose();
        value.map_err(|cause| Error::Data(format!("{name:?} in a model's state is damaged: {cause}")))
    }

    /// As [`Self::get`], for a value that every fitted model of its kind has.
    pub fn require<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| {
            Error::Setting(format!("this model has no {name} until it is fitted; fit it through its recipe"))
        })
    }

    /// The value under `name`, and those under that name within any prefix.
    pub(crate) fn every<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        self.values
            .keys()
            .filter(|key| key.rsplit('.').next() == Some(name))
            .map(|key| self.require(key))
            .collect()
    }

    /// The values whose names start with `prefix` and a dot, without that start.
    pub fn within(&self, prefix: &str) -> Self {
        Self { values: within(&self.values, prefix), ..*self }
    }

    /// Takes the values of `other` in place of any of the same names.
    pub(crate) fn extend(&mut self, other: &Self) {
        self.values.extend(other.values.clone());
    }

    /// Adds the values of `inner`, so that [`Self::within`] gives them back.
    pub fn nest(&mut self, prefix: &str, inner: &Self) {
        self.values.extend(nested(&inner.values, prefix));
    }
}

impl std::fmt::Debug for State {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_set().entries(self.values.keys()).finish()
    }
}

/// The entries whose names start with `prefix` and a dot, without that start.
pub(crate) fn within<T: Clone>(named: &BTreeMap<String, T>, prefix: &str) -> BTreeMap<String, T> {
    let inner = |name: &str| Some(name.strip_prefix(prefix)?.strip_prefix('.')?.to_owned());
    named.iter().filter_map(|(name, value)| Some((inner(name)?, value.clone()))).collect()
}

/// The entries, with `prefix` and a dot in front of each name.
pub(crate) fn nested<T: Clone>(
    named: &BTreeMap<String, T>,
    prefix: &str,
) -> impl Iterator<Item = (String, T)> {
    named.iter().map(move |(name, value)| (format!("{prefix}.{name}"), value.clone()))
}
