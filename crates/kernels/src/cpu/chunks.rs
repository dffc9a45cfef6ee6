//! Work split by rows. The cuts depend on shapes alone, so sums keep one order on any thread count.

use std::mem::MaybeUninit;
use std::ops::{AddAssign, Range};

use candle_core::{CpuStorage, Result, Storage};
use half::bf16;
use nodewise_graph::Pattern;
use rayon::prelude::*;

use super::memory::{allocate, fresh, read};
use super::stored::round_over;
use super::{Piece, Window};
use crate::Precision;
use crate::gradient::{Fresh, Gradient};

/// Elements touched by one task: enough to outweigh handing it over, few enough to stay in cache.
const CHUNK_ELEMENTS: usize = 1 << 16;
/// Visiting a row or an entry costs about as much as this many elements, however narrow it is.
const VISIT_ELEMENTS: usize = 8;

/// Consecutive ranges that cover some rows.
pub(crate) struct Chunks(Vec<Range<usize>>);

impl Chunks {
    /// Ranges of about `size` rows, all of nearly one length.
    pub fn of_size(rows: usize, size: usize) -> Self {
        let count = rows.div_ceil(size.max(1));
        Self((0..count).map(|index| rows * index / count..rows * (index + 1) / count).collect())
    }

    /// For a pass over a matrix.
    pub fn dense(rows: usize, width: usize) -> Self {
        Self::of_size(rows, CHUNK_ELEMENTS / width)
    }

    /// For a pass that touches `width` elements for each entry, balanced so that hubs hold nobody up.
    pub fn sparse(pattern: &Pattern, width: usize) -> Self {
        let visits = (2 * CHUNK_ELEMENTS / (width + VISIT_ELEMENTS)).max(1);
        let (offsets, mut ranges, mut start) = (pattern.offsets(), Vec::new(), 0);
        while start < pattern.rows() {
            let within_reach = &offsets[start + 1..=pattern.rows().min(start + visits)];
            let end =
                start + within_reach.partition_point(|&offset| offset <= offsets[start] + visits).max(1);
            ranges.push(start..end);
            start = end;
        }
        Self(ranges)
    }

    /// A matrix of `width` columns. `body` gets each range and its rows, zeroed.
    pub fn fill(&self, width: usize, body: impl Fn(Range<usize>, &mut [f32]) + Sync) -> Vec<f32> {
        self.fill_pieces(|rows| rows.len() * width, body).0
    }

    /// A matrix with `width` columns for each entry of the pattern whose rows these are.
    pub fn fill_entries(
        &self,
        pattern: &Pattern,
        width: usize,
        body: impl Fn(Range<usize>, &mut [f32]) + Sync,
    ) -> Vec<f32> {
        self.fill_pieces(|rows| entries_of(pattern, rows).len() * width, body).0
    }

    /// As [`Self::fill`], for a result that is stored in `precision`.
    pub fn fill_in(
        &self,
        precision: Precision,
        width: usize,
        body: impl Fn(Range<usize>, &mut [f32]) + Sync,
    ) -> Fresh {
        self.fill_collecting(precision, width, body).0
    }

    /// As [`Self::fill_in`], and what `body` returns for each range.
    pub fn fill_collecting<T: Send>(
        &self,
        precision: Precision,
        width: usize,
        body: impl Fn(Range<usize>, &mut [f32]) -> T + Sync,
    ) -> (Fresh, Vec<T>) {
        let length = |rows: &Range<usize>| rows.len() * width;
        if precision == Precision::F32 {
            let (values, returned) = self.fill_pieces(length, body);
            return (fresh(values, width), returned);
        }
        let initialise = |rows, piece: &mut [MaybeUninit<bf16>]| {
            let mut wide = vec![0.0; piece.len()];
            let returned = body(rows, &mut wide);
            round_over(&wide, piece);
            returned
        };
        // SAFETY: `round_over` writes every element.
        let (values, returned) = unsafe { self.initialised(length, initialise) };
        (fresh_bf16(values, width), returned)
    }

    /// As [`Self::fill_collecting`], for a `body` that works through its piece in short spans.
    pub fn fill_by_spans<T: Send>(
        &self,
        precision: Precision,
        width: usize,
        body: impl Fn(Range<usize>, Piece) -> T + Sync,
    ) -> (Fresh, Vec<T>) {
        let length = |rows: &Range<usize>| rows.len() * width;
        if precision == Precision::F32 {
            let (values, returned) = self.fill_pieces(length, |rows, out| body(rows, Piece::F32(out)));
            return (fresh(values, width), returned);
        }
        let (values, returned) =
            self.fill_pieces(length, |rows, out| body(rows, Piece::Bf16(out, Window::default())));
        (fresh_bf16(values, width), returned)
    }

    /// Gives `body` each range and its rows of an existing matrix, and collects what it returns.
    pub fn update<T: Send>(
        &self,
        matrix: &mut Fresh,
        body: impl Fn(Range<usize>, Piece) -> T + Sync,
    ) -> Vec<T> {
        let width = matrix.width;
        let length = |rows: &Range<usize>| rows.len() * width;
        match &mut matrix.storage {
            Storage::Cpu(CpuStorage::F32(values)) => {
                run(self.cut(values, length), |(rows, piece)| body(rows, Piece::F32(piece)))
            }
            Storage::Cpu(CpuStorage::BF16(values)) => run(self.cut(values, length), |(rows, piece)| {
                body(rows, Piece::Bf16(piece, Window::default()))
            }),
            _ => unreachable!("a CPU body made it"),
        }
    }

    /// Gives `body` each range and its rows of two matrices, each of which comes with its width.
    pub fn update_both<T: Send>(
        &self,
        (values, width): (&mut [f32], usize),
        (other, other_width): (&mut [T], usize),
        body: impl Fn(Range<usize>, &mut [f32], &mut [T]) + Sync,
    ) {
        let pieces = self.cut(values, |rows| rows.len() * width).into_iter();
        let pieces = pieces.zip(self.cut(other, |rows| rows.len() * other_width)).collect();
        run(pieces, |((rows, piece), (_, other))| body(rows, piece, other));
    }

    /// A matrix of zeros, written on every thread.
    pub fn zeros(rows: usize, width: usize) -> Vec<f32> {
        Self::dense(rows, width).fill(width, |_, _| ())
    }

    /// As [`Self::update`], for a gradient: in its own storage if nothing else holds it, or else in a copy.
    pub fn rewrite<T: Send>(
        &self,
        gradient: Gradient,
        body: impl Fn(Range<usize>, Piece) -> T + Sync,
    ) -> Result<(Fresh, Vec<T>)> {
        match gradient {
            Gradient::Fresh(mut own) => {
                let returned = self.update(&mut own, body);
                Ok((own, returned))
            }
            Gradient::Shared(shared) => {
                read!(stored shared);
                Ok(self.fill_by_spans(shared.precision(), shared.width(), |rows, mut piece| {
                    piece.copy_from(shared.rows(rows.clone()));
                    body(rows, piece)
                }))
            }
        }
    }

    /// As [`Self::update`], for a matrix with a row per entry.
    pub fn update_entries<T: Send>(
        &self,
        pattern: &Pattern,
        values: &mut [f32],
        width: usize,
        body: impl Fn(Range<usize>, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        run(self.cut(values, |rows| entries_of(pattern, rows).len() * width), |(rows, piece)| {
            body(rows, piece)
        })
    }

    /// What `body` returns for each range.
    pub fn map<T: Send>(&self, body: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
        run(self.0.clone(), body)
    }

    /// The sum of the vectors of `length` that `body` returns for the ranges.
    pub fn sum<T: Copy + Default + AddAssign + Send>(
        &self,
        length: usize,
        body: impl Fn(Range<usize>) -> Vec<T> + Sync,
    ) -> Vec<T> {
        Self::total(length, self.map(body))
    }

    /// The sum of some vectors of `length`, in order.
    pub fn total<T: Copy + Default + AddAssign>(length: usize, parts: Vec<Vec<T>>) -> Vec<T> {
        let add = |mut total: Vec<T>, part: Vec<T>| {
            total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
            total
        };
        parts.into_iter().reduce(add).unwrap_or_else(|| vec![T::default(); length])
    }

    fn fill_pieces<V: Copy + Default + Send, T: Send>(
        &self,
        length: impl Fn(&Range<usize>) -> usize,
        body: impl Fn(Range<usize>, &mut [V]) -> T + Sync,
    ) -> (Vec<V>, Vec<T>) {
        // Each task zeroes its own piece, which spreads the page faults and leaves the piece in cache.
        let initialise = |rows, piece: &mut [MaybeUninit<V>]| {
            piece.fill(MaybeUninit::new(V::default()));
            // SAFETY: the line above initialised every element.
            body(rows, unsafe { piece.assume_init_mut() })
        };
        // SAFETY: `initialise` fills its piece.
        unsafe { self.initialised(length, initialise) }
    }

    /// A vector made of a piece of some `length` for each range.
    ///
    /// # Safety
    /// `initialise` must write every element of its piece.
    unsafe fn initialised<V: Send, T: Send>(
        &self,
        length: impl Fn(&Range<usize>) -> usize,
        initialise: impl Fn(Range<usize>, &mut [MaybeUninit<V>]) -> T + Sync,
    ) -> (Vec<V>, Vec<T>) {
        let count = self.0.iter().map(&length).sum();
        let mut values = allocate(count);
        let pieces = self.cut(&mut values.spare_capacity_mut()[..count], length);
        let returned = run(pieces, |(rows, piece)| initialise(rows, piece));
        // SAFETY: the pieces' lengths add up to `count`, and each piece has been initialised.
        unsafe { values.set_len(count) };
        (values, returned)
    }

    fn cut<'a, T>(
        &self,
        mut values: &'a mut [T],
        length: impl Fn(&Range<usize>) -> usize,
    ) -> Vec<(Range<usize>, &'a mut [T])> {
        let next = |rows: &Range<usize>| {
            let (piece, rest) = std::mem::take(&mut values).split_at_mut(length(rows));
            values = rest;
            (rows.clone(), piece)
        };
        self.0.iter().map(next).collect()
    }
}

fn fresh_bf16(values: Vec<bf16>, width: usize) -> Fresh {
    Fresh { rows: values.len() / width, width, storage: Storage::Cpu(CpuStorage::BF16(values)) }
}

/// The entries of some `rows`.
pub(crate) fn entries_of(pattern: &Pattern, rows: &Range<usize>) -> Range<usize> {
    pattern.offsets()[rows.start]..pattern.offsets()[rows.end]
}

fn run<I: Send, T: Send>(tasks: Vec<I>, body: impl Fn(I) -> T + Sync) -> Vec<T> {
    // Waking another thread takes longer than a task or two.
    if tasks.len() <= 2 {
        return tasks.into_iter().map(body).collect();
    }
    let longest_run = tasks.len().div_ceil(32 * rayon::current_num_threads());
    tasks.into_par_iter().with_max_len(longest_run).map(&body).collect()
}
