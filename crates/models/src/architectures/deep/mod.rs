//! Models that stay trainable with many layers.

mod deeper_gcn;
mod gcnii;
mod gcnrn;
mod jknet;

pub use deeper_gcn::DeeperGcn;
pub use gcnii::Gcnii;
pub use gcnrn::Gcnrn;
pub use jknet::JkNet;
