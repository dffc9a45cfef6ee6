//! Fuses the probabilities of several classifiers, the *members*, into one set.
//!
//! A [`Rule`] is fitted on the members' validation probabilities, and gives a [`Fusion`]. That holds a
//! fuzzy [`Measure`] per class, which says how far each member, and each group of them, is trusted.
//!
//! ```
//! use ndarray::array;
//! use nodewise_fusion::{Rule, Truth};
//!
//! let good = array![[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.4, 0.6]];
//! let poor = array![[0.6, 0.4], [0.7, 0.3], [0.1, 0.9], [0.4, 0.6]];
//! let members = [good.view(), poor.view()];
//! let fusion = Rule::Choquet.fit(&members, Truth::classes(&[0, 1, 0, 1]))?;
//! let fused = fusion.fuse(&members)?;
//! assert!(fused[[2, 0]] > 0.5);
//! assert!(fusion.importance()[[0, 0]] > fusion.importance()[[0, 1]]);
//! # Ok::<(), nodewise_fusion::Error>(())
//! ```

mod cells;
mod densities;
mod error;
mod fit;
mod fusion;
mod input;
mod lambda;
mod learned;
mod measure;
mod product;
mod rule;

pub use densities::densities;
pub use error::{Error, Result};
pub use fusion::Fusion;
pub use input::Truth;
pub use measure::Measure;
pub use rule::{MAX_MEMBERS, Rule};
