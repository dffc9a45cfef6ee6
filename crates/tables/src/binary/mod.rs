//! NumPy arrays and compressed streams. The readers of benchmarks share these.

pub mod cell;
pub mod npy;
pub mod unpack;
