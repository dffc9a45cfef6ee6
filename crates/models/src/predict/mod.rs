//! From a checkpoint to scores.

pub(crate) mod arrays;
pub(crate) mod fitted;
pub(crate) mod graph_scores;
pub(crate) mod layer;
pub(crate) mod layerwise;
pub(crate) mod scores;
