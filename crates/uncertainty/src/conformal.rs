//! Sets of classes that hold the true one at a chosen rate.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayView2, Zip};
use nodewise_graph::Labels;
use nodewise_metrics::check;
use nodewise_metrics::check::expect_size;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, expect_finite, expect_share};
use crate::rows::{expect_numbers, fill, members, narrow};

/// Thresholds are widened by this share, so that rounding cannot push out the node that set one.
const SLACK: f64 = 1e-4;

/// The score of adaptive prediction sets (Romano et al. 2020): the probability of the classes ranked
/// above a class, plus `draw(node)` times its own. Classes that tie get the same score.
///
/// Uniform draws from 0 to 1 give the randomised score, and 0 gives the likeliest class the lowest
/// score there is. Scores are given less 1, from −1 to 0, which keeps tiny probabilities apart.
pub fn aps_scores(probabilities: ArrayView2<f32>, draw: impl Fn(usize) -> f32 + Sync) -> Result<Array2<f32>> {
    check::probabilities(probabilities)?;
    Ok(fill(probabilities.dim(), |node, scores, rising: &mut Vec<u64>| {
        // A probability's bits rise with it, and integers sort much faster than pairs.
        let key = |(share, class): (&f32, u64)| u64::from(share.abs().to_bits()) << 32 | class;
        let share = |key: u64| f64::from(f32::from_bits((key >> 32) as u32));
        rising.clear();
        rising.extend(probabilities.row(node).iter().zip(0..).map(key));
        rising.sort_unstable();
        let total = rising.iter().copied().map(share).sum::<f64>().max(f64::MIN_POSITIVE);
        let (draw, mut tail) = (f64::from(draw(node)), 0.0);
        for tied in rising.chunk_by(|a, b| a >> 32 == b >> 32) {
            let own = share(tied[0]) * tied.len() as f64;
            tail += own;
            tied.iter().for_each(|&key| scores[key as u32 as usize] = ((draw * own - tail) / total) as f32);
        }
    }))
}

/// The highest score at which each class is still a candidate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conformal {
    /// One per class. `None` where the calibration nodes are too few ever to rule the class out.
    pub thresholds: Vec<Option<f32>>,
}

impl Conformal {
    /// Fits on calibration nodes: their `scores`, nodes × classes and lower for a likelier class, and
    /// their `labels`.
    ///
    /// A node drawn like them has its true class in its set with probability at least `coverage`.
    /// That holds within each of the `groups`, which has a number for each class.
    pub fn fit(scores: ArrayView2<f32>, labels: &Labels, coverage: f64, groups: &[usize]) -> Result<Self> {
        expect_share("coverage", coverage)?;
        expect_size("groups, one per class", scores.ncols(), groups.len())?;
        expect_numbers(scores)?;
        let members = members(labels, scores.dim())?;
        expect_lower_for_true(scores, members.view())?;
        let own = |class: usize| {
            let pairs = scores.column(class).into_iter().zip(members.column(class));
            pairs.filter(|pair| *pair.1).map(|pair| *pair.0)
        };
        let mut pooled = BTreeMap::<usize, Vec<f32>>::new();
        groups
            .iter()
            .enumerate()
            .for_each(|(class, &group)| pooled.entry(group).or_default().extend(own(class)));
        let of_group: BTreeMap<_, _> = pooled
            .into_iter()
            .map(|(group, scores)| (group, upper_quantile(scores.into_iter(), coverage)))
            .collect();
        Ok(Self { thresholds: groups.iter().map(|group| of_group[group]).collect() })
    }

    /// Nodes × classes, like `scores`: whether the class is in the node's set. The scores must be of the
    /// kind that it was fitted on; probabilities in place of [`aps_scores`] are refused.
    pub fn sets(&self, scores: ArrayView2<f32>) -> Result<Array2<bool>> {
        self.check(scores.ncols())?;
        expect_numbers(scores)?;
        let known = || self.thresholds.iter().flatten();
        if known().count() > 0 && known().all(|&most| most < 0.0) && are_probabilities(scores) {
            return Err(not_scores());
        }
        let highest: Array1<f32> = self.thresholds.iter().map(|most| most.unwrap_or(f32::INFINITY)).collect();
        Ok(Zip::from(scores).and_broadcast(&highest).map_collect(|score, highest| score <= highest))
    }

    pub(crate) fn check(&self, classes: usize) -> Result<()> {
        expect_size("conformal thresholds, one per class", classes, self.thresholds.len())?;
        expect_finite("a conformal threshold", self.thresholds.iter().flatten().copied())
    }
}

fn not_scores() -> Error {
    Error::Setting("these are probabilities, but a conformal score is lower for a likelier class; pass them through aps_scores".into())
}

fn are_probabilities(values: ArrayView2<f32>) -> bool {
    !values.is_empty()
        && values.iter().all(|value| (0.0..=1.0).contains(value))
        && values.iter().any(|&value| value > 0.0)
}

/// Refuses probabilities, which show themselves by being clearly higher for the true classes.
fn expect_lower_for_true(scores: ArrayView2<f32>, members: ArrayView2<bool>) -> Result<()> {
    let leads = scores.outer_iter().zip(members.outer_iter()).flat_map(|(row, members)| {
        let mean = row.mean().unwrap_or(0.0);
        row.into_iter().zip(members).filter(|pair| *pair.1).map(move |pair| f64::from(pair.0 - mean))
    });
    let (sum, squares) = leads.fold((0.0, 0.0), |(sum, squares), lead| (sum + lead, squares + lead * lead));
    if are_probabilities(scores) && sum > 3.0 * f64::sqrt(squares) { Err(not_scores()) } else { Ok(()) }
}

/// The ⌈(n + 1) · share⌉-th smallest of n values, or `None` if that is past the last.
pub(crate) fn upper_quantile(values: impl Iterator<Item = f32>, share: f64) -> Option<f32> {
    let mut values: Vec<f32> = values.collect();
    // A product such as 100 · 0.55 lands just past a whole number.
    let rank = (((values.len() + 1) as f64 * share - 1e-9).ceil() as usize).max(1);
    let value = (rank <= values.len()).then(|| *values.select_nth_unstable_by(rank - 1, f32::total_cmp).1)?;
    let value = f64::from(value.max(f32::MIN));
    (value < f64::INFINITY).then(|| narrow(value + SLACK * value.abs()))
}
