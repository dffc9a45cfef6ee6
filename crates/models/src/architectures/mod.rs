//! Every model, in a file of its own. Each maps `[nodes, features]` to logits of `[nodes, classes]`.

mod attention;
mod basic;
mod deep;
mod propagation;
pub(crate) mod rare_classes;
mod trees;
pub mod trusted;

pub use attention::*;
pub use basic::*;
pub use deep::*;
pub use propagation::*;
pub use trees::*;
