use std::path::PathBuf;

/// Anything that can go wrong between a file and a prediction.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A benchmark could not be read, or a graph generated.
    #[error(transparent)]
    Datasets(#[from] nodewise_datasets::Error),
    /// Tables could not be read.
    #[error(transparent)]
    Tables(#[from] nodewise_datasets::tables::Error),
    /// The graph, the labels or the split are at fault.
    #[error(transparent)]
    Graph(#[from] nodewise_graph::Error),
    /// A model could not be trained or used.
    #[error(transparent)]
    Models(#[from] nodewise_models::Error),
    /// Predictions could not be calibrated.
    #[error(transparent)]
    Uncertainty(#[from] nodewise_uncertainty::Error),
    /// Predictions could not be scored.
    #[error(transparent)]
    Metrics(#[from] nodewise_metrics::Error),
    /// The report could not be drawn.
    #[cfg(feature = "report")]
    #[error(transparent)]
    Report(#[from] nodewise_report::Error),
    /// The system could not open or read a file, as when it is missing.
    #[error("cannot load {}: {source}", path.display())]
    Open {
        /// The file.
        path: PathBuf,
        /// Why not.
        source: std::io::Error,
    },
    /// A saved model is damaged, or needs another program.
    #[error("cannot load {}: {cause}", path.display())]
    Load {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        #[source]
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A file could not be written. Whatever was at its path is still there.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// Why not.
        #[source]
        cause: std::io::Error,
    },
    /// An output would replace an input or another output.
    #[error("the output {} is the same file as the {role} {}", output.display(), other.display())]
    SameFile {
        /// The output.
        output: PathBuf,
        /// `input` or `other output`.
        role: &'static str,
        /// The file that it would replace.
        other: PathBuf,
    },
    /// The data differs grossly from that of training, in something that the model relies on.
    #[error(
        "the data is not like that of training, so the predictions would be wrong: {}",
        .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
    )]
    Shift(Vec<crate::Shift>),
    /// The data does not fit the classifier, or the graph that it serves.
    #[error("{0}")]
    Mismatch(String),
}

/// Lets `?` take the errors of the crates below `models`.
macro_rules! from_below_models {
    ($($error:ty => $between:ty),+) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::Models(<$between>::from(error).into())
            }
        }
    )+};
}
from_below_models!(
    candle_core::Error => nodewise_models::Error,
    nodewise_fusion::Error => nodewise_models::Error,
    nodewise_kernels::Error => candle_core::Error,
    nodewise_layers::Error => candle_core::Error
);

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;
