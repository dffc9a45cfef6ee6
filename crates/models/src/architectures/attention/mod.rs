//! Models that weigh each edge by attention.

mod gat;
mod gcn_mm;
mod gdr;
mod san;

pub use gat::Gat;
pub use gcn_mm::GcnMm;
pub use gdr::Gdr;
pub use san::San;
