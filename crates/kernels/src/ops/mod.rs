//! One folder per op: `mod.rs` checks the operands and states the gradient, with no device code,
//! and each device's body stands beside it: `cpu.rs`, and `cuda.rs` with its `kernels.cu`.

pub(crate) mod activate;
pub(crate) mod adam;
pub(crate) mod aggregate;
pub(crate) mod attention;
pub(crate) mod cast;
pub(crate) mod edge_scores;
pub(crate) mod edge_softmax;
pub(crate) mod linear;
pub(crate) mod loss;
pub(crate) mod lstm;
pub(crate) mod max;
pub(crate) mod rows;
