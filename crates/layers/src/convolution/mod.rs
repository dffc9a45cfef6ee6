//! Graph layers: each gives a node a new row from the rows of its sources.

pub(crate) mod cheb;
pub(crate) mod diffusion;
pub(crate) mod fast_gcn;
pub(crate) mod gat;
pub(crate) mod gcn;
pub(crate) mod generalised;
pub(crate) mod sage;
pub(crate) mod san;
