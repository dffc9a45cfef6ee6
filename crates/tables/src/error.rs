use std::path::{Path, PathBuf};

/// Why tables could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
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
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        #[source]
        cause: Box<dyn std::error::Error + Send + Sync>,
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

/// The result of a step that does not know which file it is working on.
pub type Parsed<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Runs `work`, and blames the file at `path` for its failure.
pub fn in_file<T>(path: &Path, work: impl FnOnce() -> Parsed<T>) -> Result<T> {
    work().map_err(|cause| blame(path, cause))
}

/// The error for a fault in the file at `path`, unless it names a file already.
pub fn blame(path: &Path, cause: Box<dyn std::error::Error + Send + Sync>) -> Error {
    let path = path.into();
    match cause.downcast::<Error>().map_err(|cause| cause.downcast::<std::io::Error>()) {
        Ok(already_named) => *already_named,
        // Decoders report damage as I/O errors too, but with no code from the system.
        Err(Ok(source)) if source.raw_os_error().is_some() => Error::Open { path, source: *source },
        Err(Ok(cause)) => Error::Read { path, cause },
        Err(Err(cause)) => Error::Read { path, cause },
    }
}

/// Returns a [`Parsed`] error with this message unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+).into());
        }
    };
}
pub use ensure;
