//! Brings numbers of any size to where a network can learn from them.

use std::collections::BTreeSet;
use std::ops::Range;

use nodewise_graph::{FeatureView, Features};
use serde::{Deserialize, Serialize};

use crate::Result;

/// Scaled values approach this size, so that an outlier cannot swamp a neighbourhood.
const CLIP: f64 = 3.0;
/// The sizes within which nine tenths of a feature's non-zeros need no scale, and the size of an outlier.
const USUAL: Range<f32> = 0.01..8.0;
const OUTLIER: f32 = 100.0;

/// A scale for each of some features that were given as plain numbers.
///
/// ```
/// use ndarray::array;
/// use nodewise_tables::Scales;
/// use nodewise_graph::Features;
///
/// let incomes = Features::dense(array![[30_000.0], [40_000.0], [90_000.0]])?;
/// let scales = Scales::fit(&incomes, 0, &[0, 1, 2])?.expect("they are far from 1");
/// assert!(scales.apply(&incomes)?.to_dense().iter().all(|value| value.abs() < 3.0));
/// # Ok::<(), nodewise_tables::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scales {
    first: u32,
    scales: Vec<Scale>,
}

impl Scales {
    /// Scales for the features from `first` on, as a table's columns get them, from the rows of `nodes`.
    /// `None` if all are of a size that a network can take as it is. Sparse features keep their zeros.
    pub fn fit(features: &Features, first: usize, nodes: &[u32]) -> Result<Option<Self>> {
        if first >= features.width() {
            return Ok(None);
        }
        let sample = features.sample(nodes.iter().copied());
        let (columns, is_sparse) =
            (features.by_feature(&sample)?, matches!(features.view(), FeatureView::Sparse(_)));
        // Among mostly zeros, small values are the weights of words, and only one far below the rest is tiny.
        let mut sizes: Vec<f64> = columns.values().iter().map(|value| value.abs().into()).collect();
        let is_mostly_zeros = 2 * sizes.len() < sample.len() * features.width();
        let unit = is_mostly_zeros.then(|| median(&mut sizes)).flatten().map_or(1.0, |size| size.min(1.0));
        let least = USUAL.start * unit as f32;
        let is_unscaled = |feature: usize| {
            let sizes = columns.row(feature).map(|entry| entry.1.abs());
            let is_often = |test: &dyn Fn(f32) -> bool| {
                10 * sizes.clone().filter(|&size| test(size)).count() > sizes.len()
            };
            let is_tiny = 2 * sizes.len() > sample.len() && !is_often(&|size| size >= least);
            // A rare flag that was standardised has one tiny value and one large one.
            let is_graded = || sizes.clone().map(f32::to_bits).collect::<BTreeSet<_>>().len() > 2;
            is_often(&|size| size > USUAL.end)
                || ((is_tiny || sizes.clone().any(|size| size > OUTLIER)) && is_graded())
        };
        let fit = |feature: usize| {
            let mut values: Vec<f64> = columns.row(feature).map(|entry| entry.1.into()).collect();
            // With more zeros than other values, the centre is zero.
            values.resize(if is_sparse { 2 * values.len() + 1 } else { sample.len() }, 0.0);
            Scale::fit_or_keep(&mut values)
        };
        let own = first..features.width();
        Ok(own.clone().any(is_unscaled).then(|| Self { first: first as u32, scales: own.map(fit).collect() }))
    }

    /// The features that it scales.
    pub fn features(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.scales.len()
    }

    /// The features with each value scaled.
    pub fn apply(&self, features: &Features) -> Result<Features> {
        let own = self.first..self.features().end.min(features.width()) as u32;
        let scale =
            |feature: u32, value: f32| self.scales[(feature - self.first) as usize].apply(value.into());
        let zeros = own.clone().map(|feature| (feature, scale(feature, 0.0)));
        let zeros: Vec<_> = zeros.filter(|entry| entry.1 != 0.0).collect();
        Ok(features.rewritten(features.width(), |_, row| {
            let (given, mut next) = (row.len(), 0);
            for &zero in &zeros {
                next += row[next..given].iter().take_while(|entry| entry.0 < zero.0).count();
                if row[next..given].first().is_none_or(|entry| entry.0 != zero.0) {
                    row.push(zero);
                }
            }
            let scaled = row[..given].iter_mut().filter(|entry| own.contains(&entry.0));
            scaled.for_each(|entry| entry.1 = scale(entry.0, entry.1));
        })?)
    }

    /// Squeezes a number of spreads from the centre into ±3.
    pub fn squeezed(spreads: f32) -> f32 {
        Scale::around(0.0).apply(spreads.into())
    }

    /// Undoes the squeeze into ±3: how many spreads from its centre a scaled value was.
    pub fn unsqueezed(scaled: f32) -> f32 {
        let scaled = f64::from(scaled);
        (scaled / (1.0 - scaled * scaled / (CLIP * CLIP)).max(1e-12).sqrt()) as f32
    }
}

/// A centre and a positive spread.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "[f64; 2]", into = "[f64; 2]")]
pub(crate) struct Scale {
    centre: f64,
    spread: f64,
}

impl Scale {
    /// The median, and the standard deviation that the quartiles imply. Where most values are the
    /// same, the typical distance of the others, so that flags and sparse counts stay near 1.
    ///
    /// `None` unless two values differ.
    pub(crate) fn fit(values: &mut [f64]) -> Option<Self> {
        let middle = values.len().checked_sub(1)? / 2;
        let (below, &mut centre, above) = values.select_nth_unstable_by(middle, f64::total_cmp);
        let quartiles = median(above).unwrap_or(centre) - median(below).unwrap_or(centre);
        let spread = if quartiles > 0.0 {
            quartiles / 1.349
        } else {
            let distances = values.iter().map(|value| (value - centre).abs());
            median(&mut distances.filter(|&distance| distance > 0.0).collect::<Vec<_>>())?
        };
        Some(Self { centre, spread })
    }

    /// As [`Self::fit`], but flags and values that never vary keep their size.
    pub(crate) fn fit_or_keep(values: &mut [f64]) -> Self {
        let is_flag = values.iter().all(|&value| value == 0.0 || value == 1.0);
        let fitted = if is_flag { Some(Self::around(0.0)) } else { Self::fit(values) };
        fitted.unwrap_or_else(|| Self::around(values[0]))
    }

    /// Leaves values near `centre` about as far from it as they are.
    pub(crate) fn around(centre: f64) -> Self {
        Self { centre, spread: 1.0 }
    }

    pub(crate) fn centre(self) -> f64 {
        self.centre
    }

    /// The spreads from the centre, growing only as their logarithm far from it, as suits counts and sums.
    pub(crate) fn with_log_tails(self, value: f64) -> f32 {
        let distance = ((value - self.centre) / self.spread).clamp(-1e9, 1e9) as f32;
        distance.abs().ln_1p().copysign(distance)
    }

    #[inline]
    pub(crate) fn apply(self, value: f64) -> f32 {
        let distance = ((value - self.centre) / self.spread).clamp(-1e9, 1e9);
        (distance / (1.0 + distance * distance * (1.0 / (CLIP * CLIP))).sqrt()) as f32
    }
}

fn median(values: &mut [f64]) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

impl TryFrom<[f64; 2]> for Scale {
    type Error = String;

    fn try_from([centre, spread]: [f64; 2]) -> Result<Self, String> {
        let sound = centre.is_finite() && spread.is_finite() && spread > 0.0;
        sound.then_some(Self { centre, spread }).ok_or_else(|| format!("{centre} ± {spread} is not a scale"))
    }
}

impl From<Scale> for [f64; 2] {
    fn from(scale: Scale) -> Self {
        [scale.centre, scale.spread]
    }
}
