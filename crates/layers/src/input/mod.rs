//! What a layer is given, and what it tells about its work.

pub(crate) mod cache;
pub(crate) mod edge_attention;
pub(crate) mod meter;
pub(crate) mod node_rows;
pub(crate) mod prepared;
