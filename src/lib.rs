//! Labels the nodes of a graph, and says how far each label can be trusted.
//!
//! ```
//! use nodewise::{Classifier, datasets, models::Gcn};
//!
//! let cora = datasets::cora()?;
//! let classifier = Classifier::builder().model(Gcn::default()).seed(7).fit(&cora)?;
//! let predictions = classifier.predict(&cora)?;
//! println!("the first paper is about {}", predictions.class_names(0).join(" and "));
//! assert!(classifier.evaluation().test.as_ref().is_some_and(|test| test.accuracy > 0.8));
//! # Ok::<(), nodewise::Error>(())
//! ```
//!
//! Your own tables take as few lines:
//!
//! ```no_run
//! use nodewise::Classifier;
//! use nodewise::datasets::tables::{Options, Tables};
//!
//! let tables = Tables::read(&Options::new("nodes.csv", "edges.csv"))?;
//! Classifier::builder().fit(&tables)?.save("model.nodewise")?;
//!
//! let classifier = Classifier::load("model.nodewise")?;
//! let later = classifier.read(&Options::new("new-nodes.csv", "new-edges.csv"))?;
//! classifier.predict(&later)?.file().ids(&later.ids).save("predictions.csv")?;
//! # Ok::<(), nodewise::Error>(())
//! ```
//!
//! [`Classifier`] is the short way. Each module below is a crate that can also be used alone.

mod classifier;
mod data;
mod error;
mod files;
mod predictions;
mod serving;
mod shift;

pub use classifier::Classifier;
pub use classifier::builder::ClassifierBuilder;
pub use classifier::caveat::Caveat;
pub use classifier::evaluation::{Evaluation, Role};
pub use data::Data;
pub use error::{Error, Result};
pub use files::output::{check_outputs, discard_unfinished_outputs};
#[cfg(feature = "report")]
pub use nodewise_report as report;
pub use predictions::Predictions;
pub use predictions::file::{Escapes, PredictionsFile};
pub use serving::arrival::Arrival;
pub use serving::scorer::Scorer;
pub use shift::finding::{Shift, Subject};
pub use {
    candle_core, candle_nn, ndarray, nodewise_datasets as datasets, nodewise_fusion as fusion,
    nodewise_graph as graph, nodewise_kernels as kernels, nodewise_layers as layers,
    nodewise_metrics as metrics, nodewise_models as models, nodewise_uncertainty as uncertainty, typetag,
};

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
struct Tutorial;

#[cfg(doctest)]
#[doc = include_str!("../docs/cuda.md")]
struct Cuda;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Library;

#[cfg(doctest)]
#[doc = include_str!("../docs/large-graphs.md")]
struct LargeGraphs;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
