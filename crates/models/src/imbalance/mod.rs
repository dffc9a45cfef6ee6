//! Remedies for rare classes.
//!
//! An [`Imbalance`] is a training setting, and combines with any model. [`GraphSmote`], [`DrGcn`] and
//! [`Rect`] are models of their own.
//!
//! ```
//! use nodewise_models::imbalance::Imbalance;
//! use nodewise_models::{Gat, Recipe};
//!
//! let mut recipe = Recipe::new(Gat::default());
//! recipe.training.imbalance = Imbalance::BalancedSoftmax;
//! assert_eq!(Recipe::named("gat")?.with("imbalance", "balanced-softmax")?.training, recipe.training);
//! # Ok::<(), nodewise_models::Error>(())
//! ```

pub(crate) mod bagging;
pub(crate) mod class_loss;
pub(crate) mod remedy;
pub(crate) mod sampling;
pub(crate) mod self_training;
pub(crate) mod smote;
pub(crate) mod splits;

pub use bagging::{Bagging, Sampling};
pub use remedy::Imbalance;
pub use self_training::SelfTraining;
pub use splits::{cut_classes, minority_split, rarest_label};

pub use crate::architectures::rare_classes::{DrGcn, GraphSmote, Rect};
pub use crate::data::skew::{SKEWED_RATIO, is_skewed};
