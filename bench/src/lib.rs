//! What the timing programs share.

mod floor;
pub mod peak;
pub mod profile;
pub mod step;

use anyhow::{Context, Result};
use nodewise::models::Recipe;

/// A model's name and then its settings, such as `gcn layers=3 width=256`.
///
/// # Errors
/// If there is no such model or setting.
pub fn recipe(line: &str) -> Result<Recipe> {
    let mut words = line.split_whitespace();
    let named = Recipe::named(words.next().unwrap_or_default())?;
    words.try_fold(named, |recipe, setting| {
        let (key, value) = setting.split_once('=').context("write a setting as KEY=VALUE")?;
        Ok(recipe.with(key, value)?)
    })
}
