//! What training and prediction read.

pub(crate) mod batch;
pub(crate) mod cancel;
mod cut;
pub(crate) mod input;
pub(crate) mod inputs;
pub(crate) mod labelled;
mod loss;
pub(crate) mod shape;
pub(crate) mod skew;
pub(crate) mod target;
pub(crate) mod task;
pub(crate) mod workspace;
