//! A reader for each layout that benchmarks come in.

pub(crate) mod assemble;
pub(crate) mod blogcatalog;
pub(crate) mod npz;
pub(crate) mod ogb;
pub(crate) mod planetoid;
pub(crate) mod ppi;
