//! Models that spread features, predictions or labels along the edges, with no parameters for doing so.

mod appnp;
mod correct_and_smooth;
mod grand;
mod masked_labels;

pub use appnp::Appnp;
pub use correct_and_smooth::CorrectAndSmooth;
pub use grand::{Grand, GrandLasso};
pub use masked_labels::MaskedLabels;
