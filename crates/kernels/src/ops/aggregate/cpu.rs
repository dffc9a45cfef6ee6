use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use candle_core::Result;
use nodewise_graph::{Pattern, SparseMatrix};

use crate::Dropout;
use crate::cpu::head_groups::for_head_groups;
use crate::cpu::{
    Chunks, Matrix, Stored, entries_of, fresh, read, vectorised, weighted_sums, weighted_sums_and_dots,
};
use crate::gradient::Fresh;
use crate::operand::Operand;

/// dropout(matrix) · x + addend.
pub fn sparse_product(
    matrix: &SparseMatrix,
    dropout: Dropout,
    x: &Operand,
    addend: Option<&Operand>,
) -> Result<Fresh> {
    dropped_product(matrix, dropout, None, x, addend)
}

/// dropout(matrix)ᵀ · gradient.
pub fn sparse_product_backward(matrix: &SparseMatrix, dropout: Dropout, gradient: &Operand) -> Result<Fresh> {
    dropped_product(matrix.transposed(), dropout, Some(matrix.pattern().transpose().order()), gradient, None)
}

/// `positions` gives each entry's place in the dropout draw, where that is not its own number.
fn dropped_product(
    matrix: &SparseMatrix,
    dropout: Dropout,
    positions: Option<&[u32]>,
    x: &Operand,
    addend: Option<&Operand>,
) -> Result<Fresh> {
    read!(stored x);
    read!(stored optional addend);
    let pattern = matrix.pattern();
    Ok(Chunks::sparse(pattern, x.width()).fill_in(x.precision(), x.width(), |rows, out| {
        let entries = entries_of(pattern, &rows);
        let (first, mut weights, mut kept) = (entries.start, &matrix.values()[entries.clone()], Vec::new());
        if !dropout.is_none() {
            kept.extend_from_slice(weights);
            vectorised!(|_| match positions {
                None => dropout.apply(&mut kept, first),
                Some(positions) =>
                    for (value, &position) in kept.iter_mut().zip(&positions[entries]) {
                        *value *= dropout.factor(position);
                    },
            });
            weights = &kept;
        }
        weighted_sums(pattern, rows, Matrix { values: weights, width: 1 }, x, addend, out);
    }))
}

pub fn aggregate(
    pattern: &Pattern,
    weights: &Operand,
    x: &Operand,
    addend: Option<&Operand>,
) -> Result<Fresh> {
    read!(weights);
    to_targets(pattern, weights, x, addend)
}

/// Each target's sum of its sources' rows of `x`, weighted per head.
pub fn to_targets(
    pattern: &Pattern,
    weights: Matrix,
    x: &Operand,
    addend: Option<&Operand>,
) -> Result<Fresh> {
    read!(stored x);
    read!(stored optional addend);
    Ok(Chunks::sparse(pattern, x.width()).fill_in(x.precision(), x.width(), |rows, out| {
        weighted_sums(pattern, rows.clone(), weights.rows(entries_of(pattern, &rows)), x, addend, out);
    }))
}

pub fn aggregate_backward(
    pattern: &Pattern,
    weights: &Operand,
    x: &Operand,
    gradient: &Operand,
) -> Result<[Fresh; 2]> {
    read!(weights);
    read!(stored x, gradient);
    let mut to_weights = weights.values.to_vec();
    let to_x = gradients(pattern, &mut to_weights, weights.width, x, gradient);
    Ok([fresh(to_weights, weights.width), to_x])
}

/// Each source's sum of its targets' rows of `x`, weighted per head.
pub fn to_sources(pattern: &Pattern, weights: Matrix, x: Matrix) -> Vec<f32> {
    let (transpose, turned) = (pattern.transpose(), pattern.transpose().pattern());
    Chunks::sparse(turned, x.width).fill(x.width, |rows, out| {
        let values = &reordered(weights, &transpose.order()[entries_of(turned, &rows)]);
        weighted_sums(turned, rows, Matrix { values, ..weights }, x.into(), None, out);
    })
}

/// The gradient of [`aggregate`] to `x`. The gradient to the `weights` is written over them. One pass by
/// sources gives both, so each row of `gradient` is fetched from memory once per edge.
pub fn gradients(pattern: &Pattern, weights: &mut [f32], heads: usize, x: Stored, gradient: Stored) -> Fresh {
    let (turned, order) = (pattern.transpose().pattern(), pattern.transpose().order());
    // SAFETY: the two types have one size and alignment, any bits are valid in both, and the borrow is unique.
    // Each cell belongs to one task: atomics only let them share the slice, and compile to plain moves.
    let cells = unsafe { &*(std::ptr::from_mut(weights) as *const [AtomicU32]) };
    Chunks::sparse(turned, x.width()).fill_in(x.precision(), x.width(), |rows, out| {
        let order = &order[entries_of(turned, &rows)];
        let mut values = vec![0.0; order.len() * heads];
        for_head_groups!(heads, |N, first| for (at, (row, &entry)) in
            values.chunks_exact_mut(heads).zip(order).enumerate()
        {
            Matrix { values: cells, width: heads }.prefetch_after(order, at);
            for (value, cell) in
                row[first..][..N].iter_mut().zip(&cells[entry as usize * heads + first..][..N])
            {
                *value = f32::from_bits(cell.load(Relaxed));
            }
        });
        let dots =
            weighted_sums_and_dots(turned, rows, Matrix { values: &values, width: heads }, gradient, x, out);
        for_head_groups!(heads, |N, first| for (at, (row, &entry)) in
            dots.chunks_exact(heads).zip(order).enumerate()
        {
            Matrix { values: cells, width: heads }.prefetch_after(order, at);
            for (dot, cell) in row[first..][..N].iter().zip(&cells[entry as usize * heads + first..][..N]) {
                cell.store(dot.to_bits(), Relaxed);
            }
        });
    })
}

/// The listed rows of `weights`.
fn reordered(weights: Matrix, order: &[u32]) -> Vec<f32> {
    let (heads, mut values) = (weights.width, vec![0.0; order.len() * weights.width]);
    for_head_groups!(heads, |N, first| for (row, &entry) in values.chunks_exact_mut(heads).zip(order) {
        row[first..][..N].copy_from_slice(&weights.group::<N>(entry as usize, first));
    });
    values
}
