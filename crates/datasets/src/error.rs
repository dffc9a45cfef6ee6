use std::path::{Path, PathBuf};

pub(crate) use nodewise_tables::error::{Parsed, ensure};

use crate::Benchmark;

/// Why a dataset could not be read, fetched or generated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No benchmark has this name.
    #[error("there is no dataset named {0:?}; the names are {names}", names = Benchmark::ALL.map(Benchmark::name).join(", "))]
    UnknownBenchmark(String),
    /// The system could not open or read a file, as when it is missing.
    #[error("cannot read {}: {source}", path.display())]
    Open {
        /// The file.
        path: PathBuf,
        /// Why not.
        source: std::io::Error,
    },
    /// A file is damaged, or contradicts itself or the files beside it.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file. A member of an archive follows the archive's path.
        path: PathBuf,
        /// What is wrong with it.
        #[source]
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// Files of a benchmark are not in the dataset folder, and could not be fetched.
    #[error("{benchmark} is missing, and {cause}. Get {} and put {} in {}", origins.join(", "), if origins.len() == 1 { "it" } else { "them" }, folder.display())]
    Missing {
        /// The benchmark.
        benchmark: Benchmark,
        /// Why it was not fetched.
        cause: String,
        /// Where each missing file comes from: its URL, if it has one.
        origins: Vec<String>,
        /// Where the files belong.
        folder: PathBuf,
    },
    /// A setting is out of its range.
    #[error("{0}")]
    Setting(String),
    /// The parts do not make a dataset.
    #[error(transparent)]
    Graph(#[from] nodewise_graph::Error),
}

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<nodewise_tables::Error> for Error {
    fn from(error: nodewise_tables::Error) -> Self {
        match error {
            nodewise_tables::Error::Open { path, source } => Self::Open { path, source },
            nodewise_tables::Error::Read { path, cause } => Self::Read { path, cause },
            nodewise_tables::Error::Graph(cause) => Self::Graph(cause),
            other => Self::Setting(other.to_string()),
        }
    }
}

/// Runs `work`, and blames the file at `path` for its failure.
pub(crate) fn in_file<T>(path: &Path, work: impl FnOnce() -> Parsed<T>) -> Result<T> {
    work().map_err(|cause| match cause.downcast::<Error>() {
        Ok(already_named) => *already_named,
        Err(cause) => nodewise_tables::error::blame(path, cause).into(),
    })
}
