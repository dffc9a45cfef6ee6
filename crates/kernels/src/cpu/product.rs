//! Dense products, one block of rows at a time. In float32 they are the `gemm` crate's.

#[cfg(target_arch = "x86_64")]
use super::bf16_product::Panels;
use super::{Chunks, Matrix, Stored};
use crate::Precision;

/// Multiply-adds in one task.
const BLOCK_WORK: usize = 1 << 21;
/// `gemm` repacks the right-hand matrix for each block, which must be tall enough to pay for that.
const FEWEST_BLOCK_ROWS: usize = 512;
/// The most blocks of xᵀ·y, each of which holds a whole partial result.
const MOST_PARTIAL_SUMS: usize = 64;
/// In bf16 nothing is repacked, so blocks are short enough to stay in the nearest caches.
#[cfg(target_arch = "x86_64")]
const FEWEST_BF16_ROWS: usize = 64;

/// The right-hand matrix of a product, ready for any number of blocks of rows.
pub(crate) enum Factor<'a> {
    Plain(Matrix<'a>),
    #[cfg(target_arch = "x86_64")]
    Packed(Panels),
}

impl<'a> Factor<'a> {
    /// Operands are rounded to bf16 if that is the `precision` and the CPU is faster so.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn new(right: Matrix<'a>, precision: Precision) -> Self {
        #[cfg(target_arch = "x86_64")]
        if precision == Precision::Bf16
            && let Some(panels) = Panels::new(right.into())
        {
            return Self::Packed(panels);
        }
        Self::Plain(right)
    }

    /// The blocks of a left-hand matrix of `rows` rows.
    pub fn chunks(&self, rows: usize) -> Chunks {
        let (values, fewest) = match self {
            Self::Plain(right) => (right.values.len(), FEWEST_BLOCK_ROWS),
            #[cfg(target_arch = "x86_64")]
            Self::Packed(panels) => (panels.values(), FEWEST_BF16_ROWS),
        };
        Chunks::of_size(rows, (BLOCK_WORK / values.max(1)).clamp(fewest, 4 * fewest))
    }

    /// out += left · self, on this thread.
    pub fn add_product(&self, out: &mut [f32], left: Stored) {
        match self {
            Self::Plain(right) => multiply(out, &left.widened(), (left.width(), 1), *right),
            #[cfg(target_arch = "x86_64")]
            Self::Packed(panels) => panels.add_product(out, left),
        }
    }
}

/// xᵀ · y, with the long dimension split across threads. If either is bf16, so may the other be rounded.
pub(crate) fn transposed_product(x: Stored, y: Stored) -> Vec<f32> {
    let (rows, size) = (x.height(), x.width() * y.width());
    let block = (BLOCK_WORK / size)
        .max(FEWEST_BLOCK_ROWS)
        .max(2 * x.width().min(y.width()))
        .max(rows.div_ceil(MOST_PARTIAL_SUMS));
    Chunks::of_size(rows, block).sum(size, |rows| {
        let (x, y, mut part) = (x.rows(rows.clone()), y.rows(rows), vec![0.0; size]);
        #[cfg(target_arch = "x86_64")]
        if [x.precision(), y.precision()].contains(&Precision::Bf16)
            && Panels::add_transposed_product(&mut part, x, y)
        {
            return part;
        }
        multiply(&mut part, &x.widened(), (1, x.width()), Matrix { values: &y.widened(), width: y.width() });
        part
    })
}

/// A copy of `matrix`, turned over.
pub(crate) fn transposed(matrix: Matrix) -> Vec<f32> {
    const TILE: usize = 16;
    let height = matrix.height();
    Chunks::dense(matrix.width, height.max(1)).fill(height, |columns, out| {
        for first in (0..height).step_by(TILE) {
            for (column, out) in columns.clone().zip(out.chunks_exact_mut(height)) {
                for (row, out) in (first..).zip(&mut out[first..height.min(first + TILE)]) {
                    *out = matrix.values[row * matrix.width + column];
                }
            }
        }
    })
}

/// out += left · right, where `left` has the given (row, column) strides.
fn multiply(out: &mut [f32], left: &[f32], (row_stride, column_stride): (usize, usize), right: Matrix) {
    let (rows, depth, columns) = (out.len() / right.width, right.height(), right.width);
    if rows == 0 || depth == 0 {
        return;
    }
    assert!(
        (rows - 1) * row_stride + (depth - 1) * column_stride < left.len(),
        "the product's shapes disagree"
    );
    // SAFETY: `rows` and `depth` come from the lengths of `out` and `right`, the assertion bounds
    // `left`, and `out` is borrowed mutably, so it overlaps neither.
    unsafe {
        gemm::gemm(
            rows,
            columns,
            depth,
            out.as_mut_ptr(),
            1,
            columns as isize,
            true,
            left.as_ptr(),
            column_stride as isize,
            row_stride as isize,
            right.values.as_ptr(),
            1,
            columns as isize,
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}
