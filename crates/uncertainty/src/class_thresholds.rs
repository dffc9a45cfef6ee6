//! A conformal threshold for each class, as far as its labels allow.

use ndarray::ArrayView2;

use crate::conformal::upper_quantile;
use crate::{Conformal, Levels};

/// A class with fewer labels than this, and a tenth of the commonest's at most, may be a slip of the hand.
const STRAY_LABELS: usize = 5;
/// The most that such classes may hold of all the labels. Past that, they are a long tail.
const STRAY_SHARE: f64 = 0.02;
/// The score of a predicted class.
const PREDICTED: f32 = -1.0;

/// What the sets can promise for one class.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Promise {
    /// The coverage holds for the class by itself, or together with other rare ones.
    Own,
    /// It has too few labels. It takes the threshold of all the nodes together.
    None,
    /// It has so few that it is a candidate only where it is predicted.
    Stray,
}

impl Levels {
    /// The fewest scores whose threshold is not simply the worst of them: 19 for a coverage of 90%.
    pub fn fewest_scores(&self) -> usize {
        (2.0 / (1.0 - self.coverage) - 1e-9).ceil() as usize - 1
    }

    /// The promise for each class, from its number of labels outside the test nodes.
    pub fn promises(&self, counts: &[usize]) -> Vec<Promise> {
        let most = counts.iter().copied().max().unwrap_or(0);
        let is_stray = |count: usize| count < STRAY_LABELS && 10 * count <= most;
        let strays: usize = counts.iter().copied().filter(|&count| is_stray(count)).sum();
        let are_few = strays as f64 <= STRAY_SHARE * counts.iter().sum::<usize>() as f64;
        let promise = |&count: &usize| match count {
            _ if count >= self.fewest_scores() => Promise::Own,
            _ if are_few && is_stray(count) => Promise::Stray,
            _ => Promise::None,
        };
        counts.iter().map(promise).collect()
    }

    /// Whether `scored` nodes of each class are too few for steady thresholds, where it has `counts` labels.
    pub fn are_few(&self, scored: &[usize], counts: &[usize]) -> bool {
        let steady = self.fewest_scores() * 3 / 2;
        let lacks = |(&scored, &count): (&usize, &usize)| count >= self.fewest_scores() && scored < steady;
        scored.iter().sum::<usize>() < 2 * steady || scored.iter().zip(counts).any(lacks)
    }
}

/// `members` tells which of the `scores`, nodes × classes, are those of true classes.
pub(crate) fn fit(
    scores: ArrayView2<f32>,
    members: ArrayView2<bool>,
    promises: &[Promise],
    levels: Levels,
) -> Conformal {
    let of_class = |class: usize| -> Vec<f32> {
        let pairs = scores.column(class).into_iter().zip(members.column(class));
        pairs.filter(|pair| *pair.1 && promises[class] != Promise::Stray).map(|pair| *pair.0).collect()
    };
    let scores: Vec<Vec<f32>> = (0..promises.len()).map(of_class).collect();
    let quantile = |classes: &dyn Fn(usize) -> bool| {
        let chosen = scores.iter().enumerate().filter(|(class, _)| classes(*class));
        upper_quantile(chosen.flat_map(|(_, own)| own.iter().copied()), levels.coverage)
    };
    let is_pooled =
        |class: usize| promises[class] == Promise::Own && scores[class].len() < levels.fewest_scores();
    let (of_all, of_pool) = (quantile(&|_| true), quantile(&is_pooled));
    let threshold = |class: usize| match promises[class] {
        Promise::Own if is_pooled(class) => of_pool.or(of_all),
        Promise::Own => upper_quantile(scores[class].iter().copied(), levels.coverage),
        Promise::None => of_all,
        Promise::Stray => Some(PREDICTED),
    };
    let thresholds: Vec<_> = (0..promises.len()).map(threshold).collect();

    // Classes without a promise may pull the whole below its rate, which a common floor makes up for.
    let uncovered = scores.iter().zip(&thresholds).flat_map(|(own, threshold)| {
        own.iter()
            .map(move |&score| if threshold.is_some_and(|most| score > most) { score } else { PREDICTED })
    });
    let floor = upper_quantile(uncovered, levels.coverage);
    let raise = |(threshold, promise): (Option<f32>, &Promise)| match promise {
        Promise::Stray => threshold,
        _ => Some(threshold?.max(floor?)),
    };
    Conformal { thresholds: thresholds.into_iter().zip(promises).map(raise).collect() }
}
