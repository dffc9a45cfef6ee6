//! Datasets that are generated, or derived from another.

pub(crate) mod left_out;
pub(crate) mod planted;
