//! Dense products of bf16 operands into float32 sums, with AVX-512 BF16. `gemm` has no such kernel.
//!
//! The instruction multiplies pairs of values that are neighbours along the summed dimension. A row-major left
//! operand has those side by side already; a right operand is packed into [`Panels`].

use std::arch::x86_64::{
    __m512, __m512bh, _mm512_add_ps, _mm512_cvtne2ps_pbh, _mm512_dpbf16_ps, _mm512_mask_storeu_ps,
    _mm512_maskz_loadu_ps, _mm512_set1_epi32, _mm512_setzero_ps,
};
use std::array::from_fn;
use std::borrow::Cow;
use std::mem::{MaybeUninit, transmute};

use half::bf16;

use super::{Matrix, Stored, multiplies_bf16, vectorised};

/// The sums of a vector.
const LANES: usize = 16;
/// A tile of 8 × 32 sums takes half of the registers, which is enough to hide the instruction's latency.
const TILE_ROWS: usize = 8;
const PANEL: usize = 2 * LANES;
/// The rows of xᵀ · y that are packed at once. A panel of them takes a third of the first-level cache.
const PACKED_ROWS: usize = 256;

/// Two rows of a panel, as a pair for each column.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u32; PANEL]);

/// A matrix cut into strips of [`PANEL`] columns, padded with zeros. It exists only on a CPU that can multiply it.
pub(crate) struct Panels {
    /// Panel after panel, `pairs` lines each.
    lines: Vec<Line>,
    height: usize,
    width: usize,
}

impl Panels {
    /// `None` on a CPU without the instructions.
    pub fn new(matrix: Stored) -> Option<Self> {
        multiplies_bf16().then(|| {
            let mut panels = Self { lines: Vec::new(), height: 0, width: matrix.width() };
            panels.pack(matrix);
            panels
        })
    }

    /// The number of values, without the padding.
    pub fn values(&self) -> usize {
        self.height * self.width
    }

    fn pairs(&self) -> usize {
        self.height.div_ceil(2)
    }

    /// Holds another matrix of the same width instead.
    fn pack(&mut self, matrix: Stored) {
        self.height = matrix.height();
        let (width, pairs, values) = (self.width, self.pairs(), matrix.rounded());
        self.lines.resize(pairs * width.div_ceil(PANEL), Line([0; PANEL]));
        let (lines, zeros) = (&mut self.lines, vec![bf16::ZERO; width * (self.height % 2)]);
        vectorised!(|_| for (pair, rows) in values.chunks(2 * width).enumerate() {
            let (upper, lower) = rows.split_at(width);
            let lower = if lower.is_empty() { &zeros } else { lower };
            let ((uppers, upper_rest), (lowers, lower_rest)) =
                (upper.as_chunks::<PANEL>(), lower.as_chunks::<PANEL>());
            for (panel, (upper, lower)) in uppers.iter().zip(lowers).enumerate() {
                lines[panel * pairs + pair] = interleaved(upper, lower);
            }
            if !upper_rest.is_empty() {
                lines[uppers.len() * pairs + pair] = interleaved(upper_rest, lower_rest);
            }
        });
    }

    /// out += left · self, on this thread.
    pub fn add_product(&self, out: &mut [f32], left: Stored) {
        let (rows, stride) = (left.height(), 2 * self.pairs());
        assert!(
            left.width() == self.height && out.len() == rows * self.width,
            "the product's shapes disagree"
        );
        let values = with_even_rows(left);
        let row = |row: usize| values[row * stride..][..stride].as_ptr().cast();
        // SAFETY: each row has `pairs` pairs, one after another.
        unsafe { self.add_tiles(out, 1, row) }
    }

    /// out += xᵀ · y, on this thread. `false` on a CPU without the instructions.
    pub fn add_transposed_product(out: &mut [f32], x: Stored, y: Stored) -> bool {
        assert!(
            x.height() == y.height() && out.len() == x.width() * y.width(),
            "the product's shapes disagree"
        );
        let Some((mut left, mut right)) = Self::new(x.rows(0..0)).zip(Self::new(y.rows(0..0))) else {
            return false;
        };
        for first in (0..x.height()).step_by(PACKED_ROWS) {
            let rows = first..x.height().min(first + PACKED_ROWS);
            left.pack(x.rows(rows.clone()));
            right.pack(y.rows(rows));
            let column = |column: usize| {
                let panel = &left.lines[column / PANEL * left.pairs()..][..left.pairs()];
                panel.as_ptr().cast::<u32>().wrapping_add(column % PANEL)
            };
            // SAFETY: a column has a pair in each of its panel's lines, and both sides have as many lines.
            unsafe { right.add_tiles(out, PANEL, column) }
        }
        true
    }

    /// Adds to each row of `out` the product with the pairs that start at `left(row)`.
    ///
    /// # Safety
    /// That must point at `self.pairs()` pairs, each `step` pairs after the last.
    #[inline(always)]
    unsafe fn add_tiles(&self, out: &mut [f32], step: usize, left: impl Fn(usize) -> *const u32) {
        let rows = out.len() / self.width;
        for (panel, lines) in self.lines.chunks_exact(self.pairs().max(1)).enumerate() {
            let columns = PANEL.min(self.width - panel * PANEL);
            for first in (0..rows).step_by(TILE_ROWS) {
                // Rows past the end repeat the last one, and are not stored.
                let left = from_fn(|row| left((first + row).min(rows - 1)));
                let out = &mut out[first * self.width + panel * PANEL..];
                // SAFETY: a `Panels` proves the instructions, and the caller vouches for `left`.
                unsafe {
                    match columns {
                        ..=LANES => add_tile::<1>(out, self.width, columns, left, step, lines),
                        _ => add_tile::<2>(out, self.width, columns, left, step, lines),
                    }
                }
            }
        }
    }
}

/// Rounds as many whole vectors as the CPU's own instruction can, and gives back the rest.
pub(super) fn round_vectors<'a, 'b>(
    values: &'a [f32],
    out: &'b mut [MaybeUninit<bf16>],
) -> (&'a [f32], &'b mut [MaybeUninit<bf16>]) {
    #[target_feature(enable = "avx512f,avx512bf16")]
    fn round(values: &[[f32; PANEL]], out: &mut [[MaybeUninit<bf16>; PANEL]]) {
        for (&values, out) in values.iter().zip(out) {
            let [first, second]: [__m512; 2] = bytemuck::cast(values);
            // SAFETY: the vector is as many bf16 values.
            *out = unsafe {
                transmute::<__m512bh, [MaybeUninit<bf16>; PANEL]>(_mm512_cvtne2ps_pbh(second, first))
            };
        }
    }

    assert_eq!(values.len(), out.len());
    if !multiplies_bf16() {
        return (values, out);
    }
    let ((vectors, rest), (out, out_rest)) = (values.as_chunks(), out.as_chunks_mut());
    // SAFETY: the CPU has the instructions.
    unsafe { round(vectors, out) };
    (rest, out_rest)
}

/// The pairs of two rows of up to [`PANEL`] values.
#[inline(always)]
fn interleaved(upper: &[bf16], lower: &[bf16]) -> Line {
    let mut line = Line([0; PANEL]);
    for ((pair, upper), lower) in line.0.iter_mut().zip(upper).zip(lower) {
        *pair = u32::from(upper.to_bits()) | u32::from(lower.to_bits()) << 16;
    }
    line
}

/// The values as bf16, with a zero after each row of an odd width.
fn with_even_rows(matrix: Stored<'_>) -> Cow<'_, [bf16]> {
    let (values, width) = (matrix.rounded(), matrix.width());
    if width.is_multiple_of(2) {
        return values;
    }
    let (source, mut padded) =
        (Matrix { values: &values, width }, vec![bf16::ZERO; matrix.height() * (width + 1)]);
    for (row, padded) in padded.chunks_exact_mut(width + 1).enumerate() {
        padded[..width].copy_from_slice(source.row(row));
    }
    padded.into()
}

/// Adds a tile to the first `columns` values of as many rows as `out` holds, `stride` apart.
///
/// # Safety
/// Each of `left` must point at a pair for each line, `step` pairs apart.
#[target_feature(enable = "avx512f,avx512bf16")]
unsafe fn add_tile<const VECTORS: usize>(
    out: &mut [f32],
    stride: usize,
    columns: usize,
    left: [*const u32; TILE_ROWS],
    step: usize,
    lines: &[Line],
) {
    let mut sums = [[_mm512_setzero_ps(); VECTORS]; TILE_ROWS];
    for (pair, line) in lines.iter().enumerate() {
        // SAFETY: a line is two vectors of pairs, and any bits are valid in them.
        let right = unsafe { transmute::<Line, [__m512bh; 2]>(*line) };
        for (sums, left) in sums.iter_mut().zip(left) {
            // SAFETY: the caller vouches for the pair, and any bits are valid in a vector of pairs.
            let left: __m512bh =
                unsafe { transmute(_mm512_set1_epi32(left.add(pair * step).read_unaligned() as i32)) };
            for (sum, right) in sums.iter_mut().zip(right) {
                *sum = _mm512_dpbf16_ps(*sum, left, right);
            }
        }
    }
    let add = |out: &mut [f32], sum: __m512| {
        let mask = ((1u32 << out.len()) - 1) as u16;
        // SAFETY: the mask enables only the slice's own values.
        unsafe {
            _mm512_mask_storeu_ps(
                out.as_mut_ptr(),
                mask,
                _mm512_add_ps(_mm512_maskz_loadu_ps(mask, out.as_ptr()), sum),
            )
        }
    };
    for (row, sums) in sums.into_iter().enumerate() {
        if let Some(out) = out.get_mut(row * stride..row * stride + columns) {
            for (vector, sum) in sums.into_iter().enumerate() {
                add(&mut out[vector * LANES..columns.min((vector + 1) * LANES)], sum);
            }
        }
    }
}
