//! Features as the numbers of a few ranges each, which is how trees are grown.

use forust_ml::data::JaggedMatrix;
use nodewise_graph::Features;
use rayon::prelude::*;

use crate::Result;

/// The rows that place the cuts.
const SAMPLE: usize = 1 << 12;
/// The rows that are read at a time.
const BLOCK: usize = 1 << 11;
/// Values this close may be one value, rounded in two ways. No cut falls between them.
const ROUNDING: f32 = 1e-4;

pub(super) struct Bins {
    /// Each column's cuts, after one below every value and before one above.
    pub cuts: JaggedMatrix<f64>,
    /// Column by column, how many of its cuts each value is not below.
    pub values: Vec<u16>,
    pub rows: usize,
}

impl Bins {
    /// The rows of `nodes`, of which the first `trained` place the cuts.
    pub fn new(features: &Features, nodes: &[u32], trained: usize, most: usize) -> Result<Self> {
        let sample = Vec::from_iter(nodes[..trained].iter().copied().step_by(trained.div_ceil(SAMPLE)));
        let sample = features.dense_rows(&sample)?;
        let cuts: Vec<_> =
            (0..features.width()).into_par_iter().map(|at| cuts(sample.column(at).to_vec(), most)).collect();
        let mut values = vec![0; nodes.len() * cuts.len()];
        for (first, block) in (0..).step_by(BLOCK).zip(nodes.chunks(BLOCK)) {
            let rows = features.dense_rows(block)?;
            values.par_chunks_mut(nodes.len()).zip(&cuts).enumerate().with_min_len(16).for_each(
                |(at, (bins, cuts))| {
                    for (bin, &value) in bins[first..].iter_mut().zip(rows.column(at)) {
                        // Counting has no branch to mispredict, unlike a search.
                        *bin = 1 + cuts.iter().map(|&cut| u32::from(cut <= value)).sum::<u32>() as u16;
                    }
                },
            );
        }
        let bounded = |cuts: &Vec<f32>| {
            [f64::MIN].into_iter().chain(cuts.iter().map(|&cut| cut.into())).chain([f64::MAX]).collect()
        };
        Ok(Self {
            cuts: JaggedMatrix::from_vecs(&cuts.iter().map(bounded).collect::<Vec<_>>()),
            values,
            rows: nodes.len(),
        })
    }

    /// The lower end of a value's range, which falls on the same side of every cut as the value.
    pub fn value(&self, row: usize, column: usize) -> f32 {
        self.cuts.get_col(column)[usize::from(self.values[column * self.rows + row]) - 1] as f32
    }
}

/// Cuts halfway between neighbouring values, for at most `most` ranges of about equally many.
fn cuts(mut values: Vec<f32>, most: usize) -> Vec<f32> {
    values.sort_unstable_by(f32::total_cmp);
    let size = values.first().into_iter().chain(values.last()).fold(0.0, |size, value| value.abs().max(size));
    let is_gap = |&at: &usize| values[at] - values[at - 1] > ROUNDING * values[at].abs().max(size.min(1.0));
    let (gaps, mut cuts, mut last) = (Vec::from_iter((1..values.len()).filter(is_gap)), Vec::new(), 0);
    for (place, &at) in gaps.iter().enumerate() {
        let (ranges_left, next) = (most - cuts.len(), gaps.get(place + 1).copied().unwrap_or(values.len()));
        let is_full = |end: usize| (end - last) * ranges_left >= values.len() - last;
        // A common value gets a range of its own.
        if ranges_left > 1 && (gaps.len() - place < ranges_left || is_full(at) || is_full(last + next - at)) {
            cuts.push(values[at - 1].midpoint(values[at]));
            last = at;
        }
    }
    cuts
}
