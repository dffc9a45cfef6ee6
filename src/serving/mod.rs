//! Single nodes, scored on demand.

pub(crate) mod arrival;
pub(crate) mod scorer;
