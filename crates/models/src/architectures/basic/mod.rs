//! Plain stacks of one kind of layer.

mod cheb;
mod fast_gcn;
mod gcn;
mod mlp;
mod sage;

pub use cheb::Cheb;
pub use fast_gcn::FastGcn;
pub use gcn::Gcn;
pub use mlp::Mlp;
pub use sage::Sage;
