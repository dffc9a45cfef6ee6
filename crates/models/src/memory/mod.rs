//! How much memory work may take, how much it will, and how many runs fit side by side.

pub(crate) mod budget;
pub(crate) mod estimate;
pub(crate) mod parallel;
