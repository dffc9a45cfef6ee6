//! Brings summaries to a size that a network can learn from.

use ndarray::{Array2, Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::expect_size;
use crate::{Features, Result};

/// The rows that give the means and the deviations.
const SAMPLE: usize = 1 << 13;
/// The size past which no value of those rows is scaled, as that of a rare flag would be.
const LARGEST: f32 = 6.0;
/// A column that varies by less than this share of its size varies only by rounding.
const ROUNDING: f32 = 1e-4;

/// A centre and a factor for each column.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Standard(Vec<(f32, f32)>);

impl Standard {
    pub fn fit(rows: &Array2<f32>) -> Self {
        let sample = rows.slice(s![..;rows.nrows().div_ceil(SAMPLE).max(1), ..]).mapv(f64::from);
        let Some(centres) = sample.mean_axis(Axis(0)) else { return Self(vec![(0.0, 0.0); rows.ncols()]) };
        let gaps = sample - &centres;
        let squares = gaps.fold_axis(Axis(0), 0.0, |sum, gap| sum + gap * gap) / gaps.nrows() as f64;
        let widest = gaps.fold_axis(Axis(0), 0.0, |widest: &f64, gap| widest.max(gap.abs()));
        let scale = |column: usize| {
            let centre = centres[column] as f32;
            let spread = (squares[column].sqrt() as f32).max(widest[column] as f32 / LARGEST);
            (centre, if spread > ROUNDING * centre.abs().max(ROUNDING) { spread.recip() } else { 0.0 })
        };
        Self((0..rows.ncols()).map(scale).collect())
    }

    /// `rows` must be row-major.
    pub fn apply(&self, mut rows: Array2<f32>) -> Result<Features> {
        expect_size("scales, one per summary", rows.ncols(), self.0.len())?;
        let values = rows.as_slice_mut().expect("the rows are row-major");
        values.par_chunks_mut(self.0.len().max(1)).with_min_len(256).for_each(|row| {
            row.iter_mut()
                .zip(&self.0)
                .for_each(|(value, (centre, factor))| *value = (*value - centre) * factor);
        });
        Features::dense(rows)
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }
}
