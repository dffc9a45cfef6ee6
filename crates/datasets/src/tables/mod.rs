//! A user's own nodes table and edges table, as a [`Dataset`](nodewise_graph::Dataset).
//!
//! ```
//! use nodewise_datasets::tables::{Options, Tables};
//!
//! let files = Options::new("data/cora/papers.csv", "data/cora/citations.csv");
//! let tables = Tables::read(&Options { label: Some("subject".into()), ..files.clone() })?;
//! assert_eq!(tables.dataset.class_names().len(), 7);
//!
//! // The encoder reads later tables in the same way, or a single row.
//! let later = tables.encoder.read(&files)?;
//! assert_eq!(later.dataset.features(), tables.dataset.features());
//! let arrival = tables.encoder.encode_row(&[("words", "w12 w509")], &[])?;
//! assert_eq!(arrival.width(), tables.encoder.width());
//! # Ok::<(), nodewise_datasets::Error>(())
//! ```

mod blocks;
mod edges;
mod encoder;
mod ids;
mod infer;
mod keys;
mod labels;
mod leaks;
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

pub use blocks::{FeatureBlock, Source};
pub use encoder::Encoder;
pub use ids::Ids;
pub use labels::class_key;
pub use options::{DateOrder, Decimal, Kind, Options};
pub use read::Tables;
pub use report::{Column, Note, Role};
pub use scale::Scales;
pub use structure::Structure;
