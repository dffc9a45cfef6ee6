//! Gradient-boosted decision trees.

mod bins;
mod boosting;
mod forest;
mod settings;

pub use settings::Trees;
