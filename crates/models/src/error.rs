/// Why a model could not be trained or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The graph, the labels or the split are at fault.
    #[error(transparent)]
    Graph(#[from] nodewise_graph::Error),
    /// A layer or an op refused its settings or its operands.
    #[error(transparent)]
    Tensor(candle_core::Error),
    /// Predictions could not be scored.
    #[error(transparent)]
    Metrics(#[from] nodewise_metrics::Error),
    /// The members of an ensemble could not be fused.
    #[error(transparent)]
    Fusion(#[from] nodewise_fusion::Error),
    /// A measure of uncertainty refused its settings or its input.
    #[error(transparent)]
    Uncertainty(#[from] nodewise_uncertainty::Error),
    /// The loss turned NaN or infinite.
    #[error(
        "training diverged: the loss is {loss} at epoch {epoch}; lower learning_rate, or scale the features down"
    )]
    Diverged {
        /// The epoch, from 1.
        epoch: usize,
        /// The loss.
        loss: f32,
    },
    /// The work would not fit the memory, even in parts.
    #[error(
        "{what} needs about {} of memory, but {} is available{}",
        in_words(*needed),
        in_words(*available),
        if *on_gpu { " for work on the GPU; choose a smaller model, or use the CPU" } else { "" }
    )]
    Memory {
        /// The work.
        what: String,
        /// Its estimated bytes.
        needed: usize,
        /// The bytes that it may take.
        available: usize,
        /// Whether the work is for a GPU, and so must fit its memory too.
        on_gpu: bool,
    },
    /// A run does not fit its share of the memory. [`Memory::repeat`](crate::Memory::repeat) then runs it alone.
    #[error("this run does not fit the memory beside the others")]
    #[doc(hidden)]
    Crowded,
    /// The fit was [cancelled](crate::Cancel).
    #[error("training was cancelled")]
    Cancelled,
    /// The data does not allow what was asked.
    #[error("{0}")]
    Data(String),
    /// A setting is unknown or out of its range.
    #[error("{0}")]
    Setting(String),
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::Tensor(nodewise_kernels::explain_device_error(error))
    }
}

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Refuses a count that is not from 1 to `most`.
pub(crate) fn expect_count(setting: &str, count: usize, most: usize) -> Result<()> {
    if (1..=most).contains(&count) {
        return Ok(());
    }
    Err(Error::Setting(format!("{setting} must be from 1 to {most}; got {count}")))
}

/// Refuses a share that is not from 0 to below 1.
pub(crate) fn expect_share(setting: &str, share: f32) -> Result<()> {
    if (0.0..1.0).contains(&share) {
        return Ok(());
    }
    Err(Error::Setting(format!("{setting} must be at least 0 and below 1; got {share}")))
}

/// Refuses a factor that is negative or not finite.
pub(crate) fn expect_at_least_0(setting: &str, factor: f32) -> Result<()> {
    if factor >= 0.0 && factor.is_finite() {
        return Ok(());
    }
    Err(Error::Setting(format!("{setting} must be finite and at least 0; got {factor}")))
}

/// A count of bytes in a readable unit, such as `1.25 GB`.
pub(crate) fn in_words(bytes: usize) -> String {
    match bytes as f64 {
        bytes @ 1e9.. => format!("{:.2} GB", bytes / 1e9),
        bytes @ 1e6.. => format!("{:.1} MB", bytes / 1e6),
        bytes => format!("{:.1} kB", bytes / 1e3),
    }
}
