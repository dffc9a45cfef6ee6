//! From a recipe and a task to a checkpoint.

mod again;
pub(crate) mod batch_source;
pub(crate) mod context;
pub(crate) mod cross_fit;
pub(crate) mod early_stopping;
pub(crate) mod fit;
pub(crate) mod history;
pub(crate) mod learner;
pub(crate) mod monitor;
pub(crate) mod progress;
pub(crate) mod runs;
pub(crate) mod self_training;
pub(crate) mod settings;
pub(crate) mod trainer;
pub(crate) mod training_loop;
