//! How far a prediction can be trusted, from any model's logits and embeddings.
//!
//! [`Trust`] is the short way: one fitted value that gives each node calibrated probabilities, a
//! conformal set and a novelty score. Each of its parts can also be used alone. Without the default
//! feature `candle`, the crate has all of that, but not the losses and the RBF head.
//!
//! ```
//! use ndarray::Array2;
//! use nodewise_graph::Labels;
//! use nodewise_uncertainty::Scaling;
//!
//! // A model that is sure of itself, and right three times in four.
//! let logits = Array2::from_shape_fn((400, 2), |(node, class)| if class == node % 2 { 9.0 } else { 0.0 });
//! let truth = (0..400).map(|node| Some((node + u32::from(node < 100)) % 2)).collect();
//! let scaling = Scaling::fit(logits.view(), &Labels::single(2, truth)?)?;
//! assert!((scaling.probabilities(logits.view())?[(0, 0)] - 0.75).abs() < 0.01);
//! # Ok::<(), nodewise_uncertainty::Error>(())
//! ```

mod abstention;
mod centroids;
mod class_thresholds;
mod conformal;
#[cfg(feature = "candle")]
mod contrastive;
mod decision;
#[cfg(feature = "candle")]
mod dirichlet;
mod error;
mod levels;
mod newton;
mod novelty;
mod outputs;
#[cfg(feature = "candle")]
mod rbf;
mod rows;
mod scaling;
pub mod scores;
mod smoothing;
mod trust;

pub use abstention::Abstention;
pub use centroids::Centroids;
pub use class_thresholds::Promise;
pub use conformal::{Conformal, aps_scores};
#[cfg(feature = "candle")]
pub use contrastive::{contrastive_loss, neighbour_pairs};
pub use decision::{Decision, Goal};
#[cfg(feature = "candle")]
pub use dirichlet::{evidential_loss, prior_network_loss};
pub use error::{Error, Result};
pub use levels::Levels;
pub use outputs::Outputs;
#[cfg(feature = "candle")]
pub use rbf::{GcnPass, RbfHead};
pub use scaling::Scaling;
pub use smoothing::smooth;
pub use trust::{Assessment, Extras, Roles, Trust, set_aside};
