//! Inputs on which a model would be confidently wrong: leaks, copies, later edges and shifted data.

mod accounts;
mod leaks;
mod library;
mod sets;
mod shift;
mod splits;

use nodewise::Classifier;
use nodewise::datasets::tables::Tables;
use nodewise::models::Recipe;

/// A small model that learns these tables in a moment.
fn quick() -> Recipe {
    let settings = [("width", "16"), ("layers", "2"), ("epochs", "60")];
    settings
        .iter()
        .fold(Recipe::named("res-sage").unwrap(), |recipe, (key, value)| recipe.with(key, value).unwrap())
}

fn fit(tables: &Tables) -> Classifier {
    Classifier::builder().model(quick()).fit(tables).unwrap()
}

fn test_accuracy(classifier: &Classifier) -> f64 {
    classifier.evaluation().test.as_ref().unwrap().accuracy
}
