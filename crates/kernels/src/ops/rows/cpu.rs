use std::ops::Range;

use candle_core::Result;

use crate::Precision;
use crate::cpu::{Chunks, Stored, Window, fresh, read, vectorised};
use crate::gradient::Fresh;
use crate::operand::Operand;

/// out += coefficient · values.
#[inline(always)]
pub fn add_scaled(out: &mut [f32], coefficient: f32, values: &[f32]) {
    for (out, value) in out.iter_mut().zip(values) {
        *out += coefficient * value;
    }
}

/// totals += each row of `values`.
#[inline(always)]
pub fn add_rows(totals: &mut [f32], values: &[f32]) {
    for row in values.chunks_exact(totals.len()) {
        add_scaled(totals, 1.0, row);
    }
}

pub fn column_sums(x: &Operand) -> Result<Fresh> {
    read!(stored x);
    let sums = Chunks::dense(x.height(), x.width()).sum(x.width(), |rows| {
        let (mut sums, mut window, width) = (vec![0.0; x.width()], Window::default(), x.width());
        vectorised!(
            |_| for span in Window::spans(rows.len() * width, Window::SPAN.next_multiple_of(width)) {
                add_rows(&mut sums, window.read(x.rows(rows.clone()), span));
            }
        );
        sums
    });
    Ok(fresh(sums, x.width()))
}

/// total += part.
pub fn add_to(total: &mut Fresh, part: &Operand) -> Result<()> {
    read!(stored part);
    Chunks::dense(total.rows, part.width()).update(total, |rows, mut total| {
        let (part, mut window) = (part.rows(rows), Window::default());
        vectorised!(|_| for span in Window::spans(total.len(), Window::SPAN) {
            add_scaled(&mut total.open(span.clone()), 1.0, window.read(part, span));
        })
    });
    Ok(())
}

pub fn blend(coefficients: &[f32], terms: &[Operand]) -> Result<Fresh> {
    with_matrices(terms, |terms, precision| {
        let width = terms[0].width();
        Chunks::dense(terms[0].height(), width)
            .fill_by_spans(precision, width, |rows, mut out| {
                let mut window = Window::default();
                vectorised!(|_| for span in Window::spans(out.len(), Window::SPAN) {
                    let mut out = out.open(span.clone());
                    for (&coefficient, term) in coefficients.iter().zip(terms) {
                        add_scaled(&mut out, coefficient, window.read(term.rows(rows.clone()), span.clone()));
                    }
                })
            })
            .0
    })
}

/// `x` cut to `height` rows, or padded with zeros.
pub fn resize(x: &Operand, height: usize) -> Result<Fresh> {
    read!(stored x);
    Ok(Chunks::dense(height, x.width()).fill_in(x.precision(), x.width(), |rows, out| {
        let kept = x.rows(rows.start.min(x.height())..rows.end.min(x.height()));
        kept.copy_to(&mut out[..kept.height() * x.width()]);
    }))
}

pub fn select(x: &Operand, listed: &[u32]) -> Result<Fresh> {
    read!(x);
    let values = Chunks::dense(listed.len(), x.width).fill(x.width, |rows, out| {
        for (out, &row) in out.chunks_exact_mut(x.width).zip(&listed[rows]) {
            out.copy_from_slice(x.row(row as usize));
        }
    });
    Ok(fresh(values, x.width))
}

/// Adds row `i` of `x` to row `listed[i]` of a matrix of zeros.
pub fn scatter(x: &Operand, listed: &[u32], height: usize) -> Result<Fresh> {
    read!(x);
    let mut order: Vec<usize> = (0..listed.len()).collect();
    order.sort_by_key(|&position| listed[position]);
    let values = Chunks::dense(height, x.width).fill(x.width, |rows, out| {
        let before = |row: usize| order.partition_point(|&position| (listed[position] as usize) < row);
        vectorised!(|_| for &position in &order[before(rows.start)..before(rows.end)] {
            add_scaled(&mut out[(listed[position] as usize - rows.start) * x.width..], 1.0, x.row(position));
        });
    });
    Ok(fresh(values, x.width))
}

pub fn concat(parts: &[Operand]) -> Result<Fresh> {
    with_matrices(parts, |parts, precision| {
        let width = parts.iter().map(|part| part.width()).sum();
        Chunks::dense(parts[0].height(), width).fill_in(precision, width, |rows, out| {
            let mut start = 0;
            for part in parts {
                let values = part.rows(rows.clone()).widened();
                for (out, row) in out.chunks_exact_mut(width).zip(values.chunks_exact(part.width())) {
                    out[start..][..row.len()].copy_from_slice(row);
                }
                start += part.width();
            }
        })
    })
}

pub fn columns(x: &Operand, columns: Range<usize>) -> Result<Fresh> {
    read!(stored x);
    Ok(Chunks::dense(x.height(), columns.len()).fill_in(x.precision(), columns.len(), |rows, out| {
        for (row, out) in rows.zip(out.chunks_exact_mut(columns.len())) {
            x.part_of_row(row, columns.clone()).copy_to(out);
        }
    }))
}

/// `body` also gets the precision of a result: bf16 if any operand is.
fn with_matrices(operands: &[Operand], body: impl FnOnce(&[Stored], Precision) -> Fresh) -> Result<Fresh> {
    let readings = operands.iter().map(Operand::read).collect::<Result<Vec<_>>>()?;
    let precision = operands.iter().map(Operand::precision).find(|&own| own == Precision::Bf16);
    Ok(body(
        &readings.iter().map(|reading| reading.stored()).collect::<Vec<_>>(),
        precision.unwrap_or_default(),
    ))
}
