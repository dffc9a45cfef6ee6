//! Single nodes, scored on demand.

pub(crate) mod arrival;
mod growth;
pub(crate) mod scorer;
mod served;
