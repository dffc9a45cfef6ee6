//! Float32 views of a short span of a matrix in either precision.
//!
//! A pass that converts a whole chunk first would wait for memory, then compute, then wait again. In short spans the
//! three overlap.

use std::ops::{Deref, DerefMut, Range};

use half::bf16;

use super::memory::prefetch;
use super::stored::{round_into, widen};
use super::{Stored, vectorised};

/// How many values ahead of a span the next are asked for.
const AHEAD: usize = 4096;
const VALUES_PER_LINE: usize = 32;

/// Holds the float32 copy of one span at a time.
#[derive(Default)]
pub(crate) struct Window(Vec<f32>);

impl Window {
    /// About how many values a span should have.
    pub const SPAN: usize = 512;

    /// Consecutive spans of up to `length` that cover so many `values`.
    #[inline(always)]
    pub fn spans(values: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
        (0..values).step_by(length).map(move |first| first..values.min(first + length))
    }

    /// A `span` of the matrix's values.
    #[inline(always)]
    pub fn read<'a>(&'a mut self, matrix: Stored<'a>, span: Range<usize>) -> &'a [f32] {
        match matrix {
            Stored::F32(matrix) => &matrix.values[span],
            Stored::Bf16(matrix) => self.widened(&matrix.values[span]),
        }
    }

    #[inline(always)]
    fn widened(&mut self, values: &[bf16]) -> &mut [f32] {
        for line in (0..values.len()).step_by(VALUES_PER_LINE) {
            prefetch(values.as_ptr().wrapping_add(AHEAD + line));
        }
        self.0.resize(values.len(), 0.0);
        for (wide, &value) in self.0.iter_mut().zip(values) {
            *wide = widen(value);
        }
        &mut self.0
    }
}

/// The values that one task writes.
pub(crate) enum Piece<'a> {
    F32(&'a mut [f32]),
    Bf16(&'a mut [bf16], Window),
}

impl Piece<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::Bf16(values, _) => values.len(),
        }
    }

    /// Takes the values of a `matrix` of its size.
    pub fn copy_from(&mut self, matrix: Stored) {
        match self {
            Self::F32(values) => matrix.copy_to(values),
            Self::Bf16(values, _) => values.copy_from_slice(&matrix.rounded()),
        }
    }

    /// Has `change` work on all the values at once.
    pub fn change(mut self, change: impl FnOnce(&mut [f32])) {
        let (all, piece) = (0..self.len(), &mut self);
        change(&mut vectorised!(|_| Piece::open(piece, all)));
    }

    /// A `span` of the values, whose changes are stored when it is dropped.
    #[inline(always)]
    pub fn open(&mut self, span: Range<usize>) -> Opened<'_> {
        match self {
            Self::F32(values) => Opened { values: &mut values[span], stored: None },
            Self::Bf16(values, window) => {
                let stored = &mut values[span];
                Opened { values: window.widened(stored), stored: Some(stored) }
            }
        }
    }
}

pub(crate) struct Opened<'a> {
    values: &'a mut [f32],
    /// Where the values go, if they are a copy.
    stored: Option<&'a mut [bf16]>,
}

impl Deref for Opened<'_> {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        self.values
    }
}

impl DerefMut for Opened<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        self.values
    }
}

impl Drop for Opened<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(stored) = &mut self.stored {
            round_into(self.values, stored);
        }
    }
}
