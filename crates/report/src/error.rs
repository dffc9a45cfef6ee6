use plotters::drawing::DrawingAreaErrorKind;

/// Why a plot or a map could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to show.
    #[error("there are no {0} to show")]
    Empty(&'static str),
    /// Two inputs differ in size.
    #[error(transparent)]
    Input(#[from] nodewise_metrics::Error),
    /// A value is NaN, infinite or past 10³⁰⁰, or is not above 0 on a logarithmic axis.
    #[error("{place} holds {value:e}, which has no place on the plot")]
    Value {
        /// The series or row.
        place: String,
        /// The value.
        value: f64,
    },
    /// A point's class has no name.
    #[error("point {point} has class {class}, but {classes} classes are named, numbered from 0")]
    Class {
        /// The point.
        point: usize,
        /// Its class.
        class: u32,
        /// The number of names.
        classes: usize,
    },
    /// The plotting library failed.
    #[error("the plot could not be drawn: {0}")]
    Drawing(String),
}

impl From<DrawingAreaErrorKind<std::io::Error>> for Error {
    fn from(error: DrawingAreaErrorKind<std::io::Error>) -> Self {
        Self::Drawing(error.to_string())
    }
}

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn expect_plottable(value: f64, place: impl FnOnce() -> String) -> Result<()> {
    (value.abs() <= 1e300).then_some(()).ok_or_else(|| Error::Value { place: place(), value })
}
