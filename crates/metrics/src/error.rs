/// Why a metric could not be computed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to score.
    #[error("there are no {0} to score")]
    Empty(&'static str),
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, found {found}")]
    Size {
        /// What was counted.
        what: std::borrow::Cow<'static, str>,
        /// The count needed.
        expected: usize,
        /// The count found.
        found: usize,
    },
    /// A value is NaN, or infinite where that has no meaning.
    #[error("row {row} holds {value}, which cannot be scored")]
    Number {
        /// Its row.
        row: usize,
        /// The value.
        value: f64,
    },
    /// A probability is NaN, or outside 0 to 1.
    #[error("the probability in row {row}, column {column} is {value}; it must be from 0 to 1")]
    Probability {
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
        /// The value.
        value: f32,
    },
    /// A class is past the number of classes.
    #[error("row {row} has class {class}, but there are {classes} classes, numbered from 0")]
    Class {
        /// Its row.
        row: usize,
        /// The class.
        class: u32,
        /// The number of classes.
        classes: usize,
    },
    /// A count would need too much memory.
    #[error("{count} {what} are past the limit of {limit}")]
    TooMany {
        /// What was counted.
        what: &'static str,
        /// The count.
        count: usize,
        /// The largest count allowed.
        limit: usize,
    },
}

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;
