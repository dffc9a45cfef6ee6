//! A user's own nodes table and edges table, as a [`Dataset`](nodewise_graph::Dataset).
//!
//! ```
//! use nodewise_tables::{Options, Tables};
//!
//! let files = Options::new("../datasets/data/cora/papers.csv", "../datasets/data/cora/citations.csv");
//! let tables = Tables::read(&Options { label: Some("subject".into()), ..files.clone() })?;
//! assert_eq!(tables.dataset.class_names().len(), 7);
//!
//! // The encoder reads later tables in the same way, or a single row.
//! let later = tables.encoder.read(&files)?;
//! assert_eq!(later.dataset.features(), tables.dataset.features());
//! let arrival = tables.encoder.encode_row(&[("words", "w12 w509")], &[])?;
//! assert_eq!(arrival.width(), tables.encoder.width());
//! # Ok::<(), nodewise_tables::Error>(())
//! ```

pub mod binary;
mod blocks;
mod edge_columns;
mod edge_features;
mod edges;
mod encoder;
#[doc(hidden)]
pub mod error;
mod ids;
mod infer;
mod keys;
mod labels;
mod leaks;
#[doc(hidden)]
mod name_words;
mod nodes;
mod options;
mod read;
mod reading;
mod report;
mod rule;
mod scale;
mod screen;
mod sheet;
mod split;
mod structure;
mod timeline;
mod values;

pub use binary::npy::Unchanging;
pub use blocks::{FeatureBlock, Source};
pub use edge_features::EdgeFeatures;
pub use encoder::Encoder;
pub use error::{Error, Result};
pub use ids::Ids;
pub use labels::class_key;
pub use options::{DateOrder, Decimal, Kind, Options};
pub use read::Tables;
pub use report::{Column, Note, Role};
pub use scale::Scales;
pub use structure::Structure;
