use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use candle_core::Result;

/// Values that are computed when first needed, and shared between threads.
#[derive(Debug)]
pub(crate) struct Cache<K, V>(Mutex<HashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// The kept value if it is still `fresh`, or else a new one. No lock is held while computing: a
    /// thread that waits for parallel work may take up another task that needs this cache.
    pub fn get(&self, key: K, fresh: impl Fn(&V) -> bool, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kept) = entries().get(&key).filter(|kept| fresh(kept)) {
            return Ok(kept.clone());
        }
        let value = compute()?;
        entries().insert(key, value.clone());
        Ok(value)
    }
}
