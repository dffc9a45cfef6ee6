//! Graphs for node classification: benchmarks, a generator, and a user's own [`tables`].
//!
//! ```
//! let cora = nodewise_datasets::cora()?;
//! assert_eq!((cora.graph().nodes(), cora.graph().edge_count()), (2708, 5278));
//! # Ok::<(), nodewise_datasets::Error>(())
//! ```
//!
//! Every benchmark is an undirected, unweighted graph without self-loops.

mod benchmarks;
mod error;
mod formats;
mod generated;
mod readers;

pub use benchmarks::benchmark::Benchmark;
pub use benchmarks::cora::{cora, cora_ids};
#[cfg(feature = "download")]
pub use benchmarks::download::Progress;
pub use benchmarks::store::Store;
pub use error::{Error, Result};
pub use generated::left_out::LeftOut;
pub use generated::planted::Planted;
pub use nodewise_tables as tables;
pub use nodewise_tables::binary::npy::{map_npy, map_npy_in_place, read_npy};
pub use readers::blogcatalog::read_blogcatalog;
pub use readers::npz::read_npz;
pub use readers::ogb::read_ogb;
pub use readers::planetoid::read_planetoid;
pub use readers::ppi::read_ppi;
