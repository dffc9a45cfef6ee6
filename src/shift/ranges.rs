//! The range of each numeric feature in training, and the nodes that lie far outside it.

use nodewise_datasets::tables::{FeatureBlock, Kind, Scales, Source};
use nodewise_graph::{Features, SparseMatrix};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::numbers::quantile;

/// A value is far if it lies this many times the range's width beyond it.
const FAR: f32 = 1.5;
/// A feature with fewer non-zeros than this takes the range of its whole block.
const FEWEST_VALUES: usize = 20;

/// Consecutive features, and the least and the most value of each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ranges {
    first: u32,
    /// Whether the values were squeezed into ±3, which hides how far they are.
    are_squeezed: bool,
    /// Later dates are to be expected.
    may_rise: bool,
    ranges: Vec<(f32, f32)>,
}

/// Each feature's two least and two most non-zeros among some nodes.
pub(super) struct Extremes(Vec<[f32; 4]>);

impl Extremes {
    pub fn new(features: &Features, nodes: &[u32]) -> Self {
        let mut all = vec![[f32::MAX, f32::MAX, f32::MIN, f32::MIN]; features.width()];
        for &node in nodes {
            features.row(node).for_each(|(feature, value)| {
                let [least, low, high, most] = &mut all[feature as usize];
                (*least, *low) = (least.min(value), low.min(value.max(*least)));
                (*most, *high) = (most.max(value), high.max(value.min(*most)));
            });
        }
        Self(all)
    }
}

impl Ranges {
    /// From the `extremes` of the training nodes and a `sample` of all, a row per feature. One stray value
    /// in either does not widen a range.
    pub fn new(block: &FeatureBlock, sample: &SparseMatrix, extremes: &Extremes, are_squeezed: bool) -> Self {
        let is_date = block.source == Source::Column(Kind::Date);
        // A date's phases and the mark of a gap cannot be far.
        let end =
            if is_date { block.features.start + 1 } else { block.gap_mark.unwrap_or(block.features.end) };
        let range = |feature: usize| {
            let mut values: Vec<f32> = sample.row(feature).map(|entry| entry.1).collect();
            values.sort_unstable_by(f32::total_cmp);
            let [_, low, high, _] = extremes.0[feature];
            let zero = (values.len() < sample.columns()).then_some(0.0);
            let ends =
                [0.01, 0.99].into_iter().filter(|_| !values.is_empty()).map(|share| quantile(&values, share));
            let range =
                ends.chain(zero).fold((low, high), |(low, high), value| (low.min(value), high.max(value)));
            (range, values.len() >= FEWEST_VALUES)
        };
        let own: Vec<_> = (block.features.start..end).map(range).collect();
        let hull = own
            .iter()
            .fold((0.0f32, 0.0f32), |(low, high), (range, _)| (low.min(range.0), high.max(range.1)));
        // With so few nodes, the range says less than the scale does.
        let hull = if sample.columns() < FEWEST_VALUES { (hull.0.min(-2.0), hull.1.max(2.0)) } else { hull };
        let ranges = own.into_iter().map(|(range, is_known)| if is_known { range } else { hull }).collect();
        Self { first: block.features.start as u32, are_squeezed, may_rise: is_date, ranges }
    }

    /// How many widths a value lies outside its feature's range, if it is far.
    fn excess(&self, feature: u32, value: f32) -> Option<f32> {
        let &(least, most) = self.ranges.get(feature.checked_sub(self.first)? as usize)?;
        if value >= least && (value <= most || self.may_rise) {
            return None;
        }
        let [least, most, value] = [least, most, value]
            .map(|value| if self.are_squeezed { Scales::unsqueezed(value) } else { value });
        let width = if most > least { most - least } else { most.abs().max(1.0) };
        Some((least - value).max(value - most) / width).filter(|&excess| excess > FAR)
    }
}

/// The (node, feature, excess) of each node's furthest value, where that is far. `all` ascend by feature.
pub(super) fn far_nodes(all: &[Ranges], features: &Features) -> Vec<(u32, u32, f32)> {
    if all.is_empty() {
        return Vec::new();
    }
    let furthest = |node: u32| {
        let (mut block, mut furthest) = (0, None::<(u32, u32, f32)>);
        features.row(node).for_each(|(feature, value)| {
            while all.get(block + 1).is_some_and(|next| next.first <= feature) {
                block += 1;
            }
            if let Some(excess) =
                all[block].excess(feature, value).filter(|&excess| furthest.is_none_or(|far| excess > far.2))
            {
                furthest = Some((node, feature, excess.min(f32::MAX)));
            }
        });
        furthest
    };
    (0..features.nodes() as u32).into_par_iter().with_min_len(1024).filter_map(furthest).collect()
}
