//! Sparse × dense for some rows: the loop in which message passing spends its time.

use std::hint::select_unpredictable;
use std::ops::Range;

use nodewise_graph::Pattern;
use pulp::Simd;

use super::tile::{Element, Tile};
use super::{Matrix, Stored, vectorised};

/// How far ahead rows are asked for, so that they have arrived when they are needed. That many fill a third of the
/// first-level cache.
const PREFETCH_BYTES: usize = 16 << 10;
/// The limits of that distance, in entries.
const PREFETCH_ENTRIES: (usize, usize) = (16, 96);
/// A matrix of fewer values stays in cache, where prefetching only costs.
const PREFETCH_FROM: usize = 1 << 20;

/// Sets each of the `rows` of `out` to its addend plus, for each head, the weighted sum of the rows of
/// `x` that its entries name.
///
/// `weights` has a row for each entry of `rows` and a column per head. `addend` has one row for all,
/// or one for each row of the pattern.
pub(crate) fn weighted_sums(
    pattern: &Pattern,
    rows: Range<usize>,
    weights: Matrix,
    x: Stored,
    addend: Option<Stored>,
    out: &mut [f32],
) {
    let (own, own_stride) = match addend {
        None => (vec![0.0; x.width()].into(), 0),
        Some(bias) if bias.height() == 1 => (bias.widened(), 0),
        Some(matrix) => (matrix.rows(rows.clone()).widened(), x.width()),
    };
    gather::<false>(Entries::of(pattern, rows), weights, x, (&own, own_stride), out, &mut []);
}

/// As [`weighted_sums`] with no addend. Returns, for each entry and head, the dot product of the row of
/// `x` that it names with its own row of `own`. That costs little while the row is at hand.
pub(crate) fn weighted_sums_and_dots(
    pattern: &Pattern,
    rows: Range<usize>,
    weights: Matrix,
    x: Stored,
    own: Stored,
    out: &mut [f32],
) -> Vec<f32> {
    let (own, mut dots) = (own.rows(rows.clone()).widened(), vec![0.0; weights.values.len()]);
    gather::<true>(Entries::of(pattern, rows), weights, x, (&own, x.width()), out, &mut dots);
    dots
}

/// Adds to each row of `out` the weighted sum of the rows of `x` that it lists. Row `i` has the `sources` and the
/// `weights` from `offsets[i]` to `offsets[i + 1]`.
pub(crate) fn add_listed_sums(
    offsets: &[usize],
    sources: &[u32],
    weights: &[f32],
    x: Matrix,
    out: &mut [f32],
) {
    assert!(offsets.is_sorted() && offsets.first() == Some(&0) && offsets.last() == Some(&sources.len()));
    let columns = sources.iter().copied().max().map_or(0, |most| most as usize + 1);
    let (entries, own) = (Entries { offsets, indices: sources, columns }, out.to_vec());
    gather::<false>(entries, Matrix { values: weights, width: 1 }, x.into(), (&own, x.width), out, &mut []);
}

/// Some compressed rows. The offsets ascend within the indices, and each index is below `columns`.
#[derive(Clone, Copy)]
struct Entries<'a> {
    offsets: &'a [usize],
    indices: &'a [u32],
    columns: usize,
}

impl<'a> Entries<'a> {
    fn of(pattern: &'a Pattern, rows: Range<usize>) -> Self {
        let offsets = &pattern.offsets()[rows.start..=rows.end];
        Self { offsets, indices: pattern.indices(), columns: pattern.columns() }
    }
}

fn gather<const DOTS: bool>(
    entries: Entries,
    weights: Matrix,
    x: Stored,
    (own, own_stride): (&[f32], usize),
    out: &mut [f32],
    dots: &mut [f32],
) {
    macro_rules! run {
        ($x:expr) => {{
            let gather = Gather::new(entries, weights, $x, own, own_stride, out.len());
            vectorised!(|simd| gather.run::<_, DOTS>(simd, out, dots))
        }};
    }
    match x {
        Stored::F32(x) => run!(x),
        Stored::Bf16(x) => run!(x),
    }
}

struct Gather<'a, E> {
    offsets: &'a [usize],
    indices: &'a [u32],
    weights: Matrix<'a>,
    x: Matrix<'a, E>,
    /// A row for each row of the result: its addend, or the other side of its dot products.
    own: &'a [f32],
    own_stride: usize,
    /// The columns of one head.
    width: usize,
}

impl<'a, E: Element> Gather<'a, E> {
    /// The loops read and write unchecked, on the strength of this.
    fn new(
        Entries { offsets, indices, columns }: Entries<'a>,
        weights: Matrix<'a>,
        x: Matrix<'a, E>,
        own: &'a [f32],
        own_stride: usize,
        out_length: usize,
    ) -> Self {
        let (width, rows) = (x.width / weights.width, offsets.len() - 1);
        assert!(
            width > 0
                && weights.width * width == x.width
                && columns <= x.height()
                && weights.height() == offsets[rows] - offsets[0]
                && own.len() >= rows.saturating_sub(1) * own_stride + x.width
                && out_length == rows * x.width,
            "the shapes of a sparse product disagree"
        );
        Self { offsets, indices, weights, x, own, own_stride, width }
    }

    /// Picks the largest tile of sums that stays in registers.
    #[inline(always)]
    fn run<S: Simd, const DOTS: bool>(&self, simd: S, out: &mut [f32], dots: &mut [f32]) {
        let (heads, vectors, roomy) =
            (self.weights.width, self.width.div_ceil(S::F32_LANES), S::REGISTER_COUNT >= 32);
        macro_rules! tiles {
            ($heads:literal, $vectors:literal) => {
                self.tiles::<S, $heads, $vectors, DOTS>(simd, out, dots)
            };
        }
        match (heads, vectors) {
            (8.., 1) => tiles!(8, 1),
            (4.., 1) => tiles!(4, 1),
            (4.., 2) => tiles!(4, 2),
            (4.., 4) if roomy => tiles!(4, 4),
            (_, 16..) if roomy && vectors.is_multiple_of(16) => tiles!(1, 16),
            _ => match vectors.div_ceil(vectors.div_ceil(8)) {
                1 => tiles!(1, 1),
                2 => tiles!(1, 2),
                3 => tiles!(1, 3),
                4 => tiles!(1, 4),
                5 => tiles!(1, 5),
                6 => tiles!(1, 6),
                7 => tiles!(1, 7),
                _ => tiles!(1, 8),
            },
        }
    }

    /// Covers each row with tiles of `HEADS` heads × `VECTORS` vectors; neither may exceed what there is.
    ///
    /// A tile or a vector that would run past the end is moved back to overlap the one before, which
    /// writes the same sums twice. Only a head narrower than one vector needs a mask.
    #[inline(always)]
    fn tiles<S: Simd, const HEADS: usize, const VECTORS: usize, const DOTS: bool>(
        &self,
        simd: S,
        out: &mut [f32],
        dots: &mut [f32],
    ) {
        let Self { offsets, indices, weights, x, own, own_stride, width } = *self;
        let (heads, length) = (weights.width, width.min(VECTORS * S::F32_LANES));
        assert!(HEADS <= heads);
        let tile = Tile::<S, HEADS, VECTORS>::new(simd, width);
        let prefetches = x.values.len() >= PREFETCH_FROM;
        let distance = (PREFETCH_BYTES / (HEADS * length * size_of::<E>()))
            .clamp(PREFETCH_ENTRIES.0, PREFETCH_ENTRIES.1);
        if const { !DOTS && HEADS == 1 && VECTORS <= S::REGISTER_COUNT / 8 }
            && !prefetches
            && length == x.width
        {
            return self.narrow_rows(&tile, out);
        }

        for (row, span) in offsets.windows(2).enumerate() {
            let (mut head, mut column, mut covered) = (0, 0, 0);
            loop {
                let start = head * width + column;
                // SAFETY: `head + HEADS <= heads` and `column + length <= width`, so a tile at `start` lies
                // within a row of `x.width` values. `new` has checked that `own` and `out` have such a
                // row for `row`, that `weights` has `heads` values for each entry, and that `x` has a row
                // for each column. `Entries` vouches for the offsets and the indices.
                unsafe {
                    let (mut sums, mut other_side) =
                        (tile.load(own.as_ptr().add(row * own_stride + start)), tile.zeros());
                    if DOTS {
                        (sums, other_side) = (tile.zeros(), tile.without_overlap(sums, covered - column));
                    }
                    let sources = x.values.as_ptr().wrapping_add(start);
                    for entry in span[0]..span[1] {
                        if prefetches && let Some(&later) = indices.get(entry + distance) {
                            tile.prefetch(sources.wrapping_add(later as usize * x.width));
                        }
                        let cell = (entry - offsets[0]) * heads + head;
                        let source = sources.add(*indices.get_unchecked(entry) as usize * x.width);
                        tile.add(&mut sums, weights.values.as_ptr().add(cell), source);
                        if DOTS {
                            for (dot, part) in
                                dots[cell..][..HEADS].iter_mut().zip(tile.dots(&other_side, source))
                            {
                                *dot = if column == 0 { part } else { *dot + part };
                            }
                        }
                    }
                    tile.store(out.get_unchecked_mut(row * x.width + start..), sums);
                }
                if column + length < width {
                    (covered, column) = (column + length, (column + length).min(width - length));
                } else if head + HEADS < heads {
                    (head, column, covered) = ((head + HEADS).min(heads - HEADS), 0, 0);
                } else {
                    break;
                }
            }
        }
    }

    /// For one head that one small tile covers. Entries go four at a time into separate sums, so that no
    /// addition waits for the last. The last four are made up by repeating an entry with a weight of 0,
    /// since a short row would otherwise spend most of its time on a wrongly guessed branch.
    #[inline(always)]
    fn narrow_rows<S: Simd, const HEADS: usize, const VECTORS: usize>(
        &self,
        tile: &Tile<S, HEADS, VECTORS>,
        out: &mut [f32],
    ) {
        let Self { offsets, indices, weights, x, own, own_stride, .. } = *self;
        let weights = weights.values.as_ptr().wrapping_sub(offsets[0]);
        for (row, span) in offsets.windows(2).enumerate() {
            // SAFETY: as in `tiles`, with a `start` of 0. Each entry read is from `span[0]` to `last`.
            unsafe {
                let source =
                    |entry: usize| x.values.as_ptr().add(*indices.get_unchecked(entry) as usize * x.width);
                let mut sums =
                    [tile.load(own.as_ptr().add(row * own_stride)), tile.zeros(), tile.zeros(), tile.zeros()];
                if span[0] < span[1] {
                    let (mut first, last) = (span[0], span[1] - 1);
                    while first + 3 < last {
                        for (entry, sums) in (first..).zip(&mut sums) {
                            tile.add(sums, weights.wrapping_add(entry), source(entry));
                        }
                        first += 4;
                    }
                    for (entry, sums) in (first..).zip(&mut sums) {
                        let weight = select_unpredictable(entry <= last, weights.wrapping_add(entry), &0.0);
                        tile.add(sums, weight, source(entry.min(last)));
                    }
                }
                let [a, b, c, d] = sums;
                tile.store(out.get_unchecked_mut(row * x.width..), tile.sum(tile.sum(a, b), tile.sum(c, d)));
            }
        }
    }
}
