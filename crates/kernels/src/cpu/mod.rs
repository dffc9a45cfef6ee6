//! What the CPU bodies of the ops share.

#[cfg(target_arch = "x86_64")]
mod bf16_product;
mod chunks;
mod gather;
pub(crate) mod head_groups;
mod lanes;
mod math;
mod memory;
mod product;
mod stored;
mod tile;
mod vector_path;
mod window;

pub(crate) use chunks::{Chunks, entries_of};
pub(crate) use gather::{add_listed_sums, weighted_sums, weighted_sums_and_dots};
pub(crate) use lanes::{dot, greatest, sum};
pub(crate) use math::{exp, ln_1p, sigmoid, tanh};
pub(crate) use memory::{Matrix, fresh, read, write};
pub(crate) use product::{Factor, transposed, transposed_product};
pub(crate) use stored::Stored;
pub use vector_path::VectorPath;
pub(crate) use vector_path::{current_arch, multiplies_bf16, once, vectorised};
pub(crate) use window::{Piece, Window};
