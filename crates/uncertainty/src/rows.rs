//! Work on each row by itself, so that neither the threads nor the other rows change its result.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use nodewise_graph::Labels;
use nodewise_metrics::check::expect_size;
use rayon::prelude::*;

use crate::error::Result;

/// Fewer rows than this are not worth a task.
const ROWS_PER_TASK: usize = 512;

/// A number from each row.
pub(crate) fn reduce(matrix: ArrayView2<f32>, of_row: impl Fn(ArrayView1<f32>) -> f64 + Sync) -> Array1<f32> {
    let rows = (0..matrix.nrows()).into_par_iter().with_min_len(ROWS_PER_TASK);
    rows.map(|row| narrow(of_row(matrix.row(row)))).collect::<Vec<_>>().into()
}

/// A matrix whose rows `write` fills, given each one's number and some scratch space.
pub(crate) fn fill<S: Default>(
    (rows, columns): (usize, usize),
    write: impl Fn(usize, &mut [f32], &mut S) + Sync,
) -> Array2<f32> {
    let mut values = vec![0.0; rows * columns];
    let chunks = values.par_chunks_mut(columns.max(1)).with_min_len(ROWS_PER_TASK).enumerate();
    chunks.for_each_init(S::default, |scratch, (row, values)| write(row, values, scratch));
    Array2::from_shape_vec((rows, columns), values).expect("there is a value for each cell")
}

/// The nearest finite `f32`.
pub(crate) fn narrow(value: f64) -> f32 {
    (value as f32).clamp(f32::MIN, f32::MAX)
}

/// Turns logits into probabilities, and returns their log-sum-exp.
pub(crate) fn softmax(values: &mut [f64]) -> f64 {
    let highest = values.iter().copied().fold(f64::MIN, f64::max);
    values.iter_mut().for_each(|value| *value = (*value - highest).exp());
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
    highest + total.ln()
}

pub(crate) fn expect_numbers(matrix: ArrayView2<f32>) -> Result<()> {
    // The fold has no early exit, so it is vectorised; the search runs only on a fault.
    if !matrix.fold(false, |any, value| any | value.is_nan()) {
        return Ok(());
    }
    let row = matrix.iter().position(|value| value.is_nan()).unwrap_or(0) / matrix.ncols();
    Err(nodewise_metrics::Error::Number { row, value: f64::NAN }.into())
}

/// Rows × classes: whether the row has that class. `labels` must label each row of that shape.
pub(crate) fn members(labels: &Labels, (rows, classes): (usize, usize)) -> Result<Array2<bool>> {
    expect_size("labels, one per row", rows, labels.nodes())?;
    expect_size("classes among the labels", classes, labels.classes())?;
    if let Some(row) = (0..rows as u32).find(|&row| !labels.is_labelled(row)) {
        return Err(nodewise_graph::Error::Unlabelled(row).into());
    }
    let mut members = Array2::default((rows, classes));
    for (class, rows) in labels.by_class().into_iter().enumerate() {
        rows.into_iter().for_each(|row| members[(row as usize, class)] = true);
    }
    Ok(members)
}
