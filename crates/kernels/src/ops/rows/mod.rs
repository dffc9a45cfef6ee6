//! Adding, cutting and joining matrices of node rows. candle has these too, but on one thread, and
//! with a full-size temporary for each in its backward.

pub(super) mod cpu;
pub(super) mod cuda;
pub(crate) mod sum;

use std::sync::Arc;

use candle_core::{Result, Tensor};

use crate::Error;
use crate::autograd::{if_wanted, record};
use crate::cuda::on_device;
use crate::gradient::Gradient;
use crate::operand::{ANY, Operand, wrong_shape};

/// Σ coefficient · matrix, for matrices of one shape.
pub fn blend(terms: &[(f32, &Tensor)]) -> Result<Tensor> {
    let name = "blend: each term";
    let first = Operand::node_rows(name, terms.first().ok_or_else(|| nothing_to("blend"))?.1, ANY, ANY)?;
    let operands = terms
        .iter()
        .map(|term| Operand::node_rows(name, term.1, first.rows, first.width))
        .collect::<Result<Vec<_>>>()?;
    let (coefficients, inputs): (Vec<f32>, Vec<_>) =
        terms.iter().map(|&(coefficient, term)| (coefficient, Some(term))).unzip();
    record(
        on_device!(first, body::blend(&coefficients, &operands))?,
        &inputs,
        move |gradient: &Operand, wanted: &[bool]| {
            let scaled = |coefficient: f32| match coefficient {
                1.0 => Ok(Gradient::Shared(gradient.clone())),
                _ => on_device!(gradient, body::blend(&[coefficient], std::slice::from_ref(gradient)))
                    .map(Into::into),
            };
            coefficients
                .iter()
                .zip(wanted)
                .map(|(&coefficient, &wanted)| if_wanted(wanted, || scaled(coefficient)))
                .collect()
        },
    )
}

/// The first `rows` rows of `x`.
pub fn first_rows(x: &Tensor, rows: usize) -> Result<Tensor> {
    let name = "first_rows: x";
    let whole = Operand::node_rows(name, x, ANY, ANY)?;
    let all_rows = whole.rows;
    if rows > all_rows {
        return Err(wrong_shape(name, x, format!("[{rows} or more, any]")));
    }
    if rows == all_rows {
        return Ok(x.clone());
    }
    if !x.track_op() {
        return x.narrow(0, 0, rows);
    }
    record(
        on_device!(whole, body::resize(&whole, rows))?,
        &[Some(x)],
        move |gradient: &Operand, _: &[bool]| {
            Ok(vec![Some(on_device!(gradient, body::resize(gradient, all_rows))?.into())])
        },
    )
}

/// The listed rows of `x`, in that order. A row may be listed more than once.
pub fn select_rows(x: &Tensor, rows: &[u32]) -> Result<Tensor> {
    let whole = Operand::matrix("select_rows: x", x, ANY, ANY)?;
    let all_rows = whole.rows;
    if let Some(row) = rows.iter().find(|&&row| row as usize >= all_rows) {
        return Err(Error::Value(format!("row {row} was asked for, but there are {all_rows} rows")).into());
    }
    if rows.iter().copied().eq(0..rows.len() as u32) {
        return first_rows(x, rows.len());
    }
    let rows: Arc<[u32]> = rows.into();
    record(
        on_device!(whole, body::select(&whole, &rows))?,
        &[Some(x)],
        move |gradient: &Operand, _: &[bool]| {
            Ok(vec![Some(on_device!(gradient, body::scatter(gradient, &rows, all_rows))?.into())])
        },
    )
}

/// Matrices of one height, side by side.
pub fn concat_columns(parts: &[&Tensor]) -> Result<Tensor> {
    let name = "concat_columns: each part";
    let rows =
        Operand::node_rows(name, parts.first().ok_or_else(|| nothing_to("concatenate"))?, ANY, ANY)?.rows;
    let operands =
        parts.iter().map(|part| Operand::node_rows(name, part, rows, ANY)).collect::<Result<Vec<_>>>()?;
    let widths: Vec<usize> = operands.iter().map(|part| part.width).collect();
    let inputs: Vec<_> = parts.iter().copied().map(Some).collect();
    record(
        on_device!(operands[0], body::concat(&operands))?,
        &inputs,
        move |gradient: &Operand, wanted: &[bool]| {
            let mut end = 0;
            let part = |(&width, &wanted): (&usize, &bool)| {
                end += width;
                if_wanted(wanted, || on_device!(gradient, body::columns(gradient, end - width..end)))
            };
            widths.iter().zip(wanted).map(part).collect()
        },
    )
}

/// How an op passes its result's gradient on to its addend, which it need not keep for that.
#[derive(Clone, Copy)]
pub(super) struct AddendGradient {
    is_bias: bool,
}

impl AddendGradient {
    pub fn of(addend: Option<&Tensor>) -> Self {
        Self { is_bias: addend.is_some_and(|addend| addend.rank() == 1) }
    }

    pub fn from(self, gradient: &Operand, wanted: bool) -> Result<Option<Gradient>> {
        if_wanted(wanted, || {
            if self.is_bias {
                on_device!(gradient, body::column_sums(gradient)).map(Into::into)
            } else {
                Ok(Gradient::Shared(gradient.clone()))
            }
        })
    }
}

fn nothing_to(verb: &str) -> Error {
    Error::Value(format!("there is nothing to {verb}: the list of tensors is empty"))
}
