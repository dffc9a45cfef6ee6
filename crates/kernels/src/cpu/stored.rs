//! Matrices in either precision. A body works on float32 copies of a few rows, which stay in cache.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::Range;

use half::bf16;

use super::{Matrix, vectorised};
use crate::Precision;

/// A borrowed row-major matrix, as it is stored.
#[derive(Clone, Copy)]
pub(crate) enum Stored<'a> {
    F32(Matrix<'a>),
    Bf16(Matrix<'a, bf16>),
}

impl<'a> Stored<'a> {
    pub fn precision(self) -> Precision {
        match self {
            Self::F32(_) => Precision::F32,
            Self::Bf16(_) => Precision::Bf16,
        }
    }

    pub fn width(self) -> usize {
        match self {
            Self::F32(matrix) => matrix.width,
            Self::Bf16(matrix) => matrix.width,
        }
    }

    pub fn height(self) -> usize {
        match self {
            Self::F32(matrix) => matrix.height(),
            Self::Bf16(matrix) => matrix.height(),
        }
    }

    #[inline(always)]
    pub fn rows(self, rows: Range<usize>) -> Self {
        match self {
            Self::F32(matrix) => Self::F32(matrix.rows(rows)),
            Self::Bf16(matrix) => Self::Bf16(matrix.rows(rows)),
        }
    }

    /// Some `columns` of one row, as a matrix.
    pub fn part_of_row(self, row: usize, columns: Range<usize>) -> Self {
        let width = columns.len();
        match self {
            Self::F32(matrix) => Self::F32(Matrix { values: &matrix.row(row)[columns], width }),
            Self::Bf16(matrix) => Self::Bf16(Matrix { values: &matrix.row(row)[columns], width }),
        }
    }

    /// The values as float32.
    pub fn widened(self) -> Cow<'a, [f32]> {
        match self {
            Self::F32(matrix) => matrix.values.into(),
            // SAFETY: `convert` writes every element.
            Self::Bf16(Matrix { values, .. }) => unsafe {
                initialised(values.len(), |out| convert(values, out, |value| MaybeUninit::new(widen(value))))
                    .into()
            },
        }
    }

    /// The values as bf16.
    pub fn rounded(self) -> Cow<'a, [bf16]> {
        match self {
            // SAFETY: `round_over` writes every element.
            Self::F32(Matrix { values, .. }) => unsafe {
                initialised(values.len(), |out| round_over(values, out)).into()
            },
            Self::Bf16(matrix) => matrix.values.into(),
        }
    }

    /// Writes the values over `out`.
    pub fn copy_to(self, out: &mut [f32]) {
        match self {
            Self::F32(matrix) => out.copy_from_slice(matrix.values),
            Self::Bf16(matrix) => convert(matrix.values, out, widen),
        }
    }
}

impl<'a> From<Matrix<'a>> for Stored<'a> {
    fn from(matrix: Matrix<'a>) -> Self {
        Self::F32(matrix)
    }
}

/// `bf16::to_f32` also tests for NaN, which would double the work of a gather.
#[inline(always)]
pub(super) fn widen(value: bf16) -> f32 {
    f32::from_bits(u32::from(value.to_bits()) << 16)
}

/// Sets each of `out` to the nearest bf16, and ties to even.
pub(super) fn round_into(values: &[f32], out: &mut [bf16]) {
    // SAFETY: the two types have one layout, and only valid values are written.
    round_over(values, unsafe { &mut *(std::ptr::from_mut(out) as *mut [MaybeUninit<bf16>]) });
}

/// As [`round_into`], where `out` need not be initialised.
pub(super) fn round_over(values: &[f32], out: &mut [MaybeUninit<bf16>]) {
    #[cfg(target_arch = "x86_64")]
    let (values, out) = super::bf16_product::round_vectors(values, out);
    // Unlike `bf16::from_f32`, this has no branch, so the loop vectorises well.
    convert(values, out, |value| {
        let bits = value.to_bits();
        let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
        MaybeUninit::new(bf16::from_bits(
            (if value.is_nan() { f32::NAN.to_bits() } else { rounded } >> 16) as u16,
        ))
    });
}

/// Sets each of `out` to `each` of its value.
fn convert<A: Copy, B>(values: &[A], out: &mut [B], each: impl Fn(A) -> B) {
    assert_eq!(values.len(), out.len());
    if values.is_empty() {
        return;
    }
    vectorised!(|_| for (out, &value) in out.iter_mut().zip(values) {
        *out = each(value);
    })
}

/// A vector of `count` values.
///
/// # Safety
/// `initialise` must write every one.
unsafe fn initialised<T>(count: usize, initialise: impl FnOnce(&mut [MaybeUninit<T>])) -> Vec<T> {
    let mut out = Vec::with_capacity(count);
    initialise(&mut out.spare_capacity_mut()[..count]);
    // SAFETY: passed on to the caller.
    unsafe { out.set_len(count) };
    out
}
