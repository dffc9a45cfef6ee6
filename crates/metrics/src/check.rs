//! The checks that the metrics make of their input, for other code that takes the same input.

use std::borrow::Cow;

use ndarray::{ArrayView1, ArrayView2};

use crate::{Error, Result};

/// A sum of rounded probabilities can land just past 1.
const ROUNDING: f32 = 1e-5;

/// Whether a value is a probability.
#[inline(always)]
pub fn is_probability(value: f32) -> bool {
    (0.0..=1.0 + ROUNDING).contains(&value)
}

/// Checks that every value is a probability.
pub fn probabilities(values: ArrayView2<f32>) -> Result<()> {
    // A fold without an early exit is vectorised; the search runs only on bad input.
    if values.fold(true, |all, &value| all & is_probability(value)) {
        return Ok(());
    }
    let fault = values.indexed_iter().find(|&(_, &value)| !is_probability(value));
    fault.map_or(Ok(()), |((row, column), &value)| Err(Error::Probability { row, column, value }))
}

/// Checks that `truth` gives a class to each row of a non-empty `(rows, classes)` table.
pub fn classes(truth: ArrayView1<u32>, (rows, classes): (usize, usize)) -> Result<()> {
    same_rows(rows, truth.len())?;
    match truth.iter().enumerate().find(|&(_, &class)| class as usize >= classes) {
        Some((row, &class)) => Err(Error::Class { row, class, classes }),
        None => Ok(()),
    }
}

/// Checks that `truth` has the shape of a non-empty `(rows, labels)` table.
pub fn labels(truth: ArrayView2<bool>, (rows, labels): (usize, usize)) -> Result<()> {
    same_rows(rows, truth.nrows())?;
    expect_size("columns of true labels", labels, truth.ncols())?;
    not_empty("labels", labels)
}

pub(crate) fn same_rows(predicted: usize, actual: usize) -> Result<()> {
    expect_size("true labels, one per prediction", predicted, actual)?;
    not_empty("nodes", predicted)
}

/// Refuses another number of `what` than the expected one.
pub fn expect_size(what: impl Into<Cow<'static, str>>, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Size { what: what.into(), expected, found }) }
}

pub(crate) fn not_empty(what: &'static str, count: usize) -> Result<()> {
    if count > 0 { Ok(()) } else { Err(Error::Empty(what)) }
}

pub(crate) fn at_most(what: &'static str, count: usize, limit: usize) -> Result<()> {
    if count <= limit { Ok(()) } else { Err(Error::TooMany { what, count, limit }) }
}

pub(crate) fn not_nan(row: usize, score: f32) -> Result<()> {
    if score.is_nan() { Err(Error::Number { row, value: f64::NAN }) } else { Ok(()) }
}
