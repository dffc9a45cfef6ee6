/// Why uncertainty could not be fitted or measured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The labels or the nodes are at fault.
    #[error(transparent)]
    Graph(#[from] nodewise_graph::Error),
    /// An op refused its operands.
    #[cfg(feature = "candle")]
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
    /// A size or a value is at fault.
    #[error(transparent)]
    Input(#[from] nodewise_metrics::Error),
    /// A setting, or a value that was loaded, is out of its range.
    #[error("{0}")]
    Setting(String),
}

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Refuses a share that is not strictly between 0 and 1.
pub(crate) fn expect_share(setting: &str, share: f64) -> Result<()> {
    if share > 0.0 && share < 1.0 {
        return Ok(());
    }
    Err(Error::Setting(format!("{setting} must be above 0 and below 1; got {share}")))
}

pub(crate) fn expect_finite(what: &str, values: impl IntoIterator<Item = impl Into<f64>>) -> Result<()> {
    match values.into_iter().map(Into::into).find(|value| !value.is_finite()) {
        Some(value) => Err(Error::Setting(format!("{what} must be finite; got {value}"))),
        None => Ok(()),
    }
}
