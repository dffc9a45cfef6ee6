//! The plain data of node classification: graphs, features, labels and splits.
//!
//! Nodes are numbered from 0, as `u32`. Each value is validated once, when it is built.
//!
//! ```
//! use nodewise_graph::{Direction, Graph, Normalisation};
//!
//! let path = Graph::from_edges(3, &[(0, 1), (1, 2)], Direction::Undirected)?;
//! assert_eq!(path.sources(1), [0, 2]);
//! let mean = path.normalised(Normalisation::Mean);
//! assert_eq!(mean.row(1).collect::<Vec<_>>(), [(0, 0.5), (2, 0.5)]);
//! # Ok::<(), nodewise_graph::Error>(())
//! ```

mod attachments;
mod columns;
mod convert;
mod copies;
mod dataset;
pub mod diffusion;
mod edge_list;
mod edge_rows;
mod error;
mod feature_file;
mod features;
mod gather;
mod graph;
mod grown;
mod labels;
mod locality;
mod mapped;
mod neighbourhood;
mod normalise;
mod pattern;
pub mod random;
mod sampler;
mod sparse;
mod split;
pub mod summaries;
pub mod walks;

#[doc(hidden)]
pub use attachments::Attachments;
pub use dataset::Dataset;
pub use edge_list::Direction;
pub use edge_rows::{EdgeColumn, EdgeRow, EdgeRows, Measure};
pub use error::{Error, Result};
pub use feature_file::FeatureFile;
pub use features::{FeatureView, Features};
pub use graph::Graph;
pub use grown::Grown;
pub use labels::Labels;
pub use neighbourhood::{Neighbourhood, Neighbours};
pub use normalise::Normalisation;
pub use pattern::{Pattern, Transpose};
pub use sampler::Sampler;
pub use sparse::SparseMatrix;
pub use split::{Shares, Split};
