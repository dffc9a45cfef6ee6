//! The named benchmarks, and where they are kept.

pub(crate) mod benchmark;
pub(crate) mod checksum;
pub(crate) mod cora;
#[cfg(feature = "download")]
pub(crate) mod download;
pub(crate) mod store;
