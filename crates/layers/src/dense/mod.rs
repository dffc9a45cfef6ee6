//! Layers that work on each row by itself, with no edges.

pub(crate) mod jump;
pub(crate) mod linear;
pub(crate) mod lstm;
pub(crate) mod norm;
pub(crate) mod rowwise;
