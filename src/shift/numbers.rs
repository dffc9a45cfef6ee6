//! The distribution of one numeric feature, and how new values depart from it.

use serde::{Deserialize, Serialize};

use super::finding::Change;

/// The quantiles that are kept, from the 1% one to the 99% one, and the values that it takes to know them.
const QUANTILES: usize = 17;
const FEWEST_FOR_QUANTILES: usize = 40;
const TAIL: f32 = 0.01;
/// Values that differ by this share of the usual spread count as equal, so that mild inflation moves no tie.
const SLACK: f32 = 0.25;

/// A feature's values in training. Those near zero, as gaps and the median are, count apart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(super) struct Numbers {
    slack: f32,
    /// The share of the nodes whose value is further from zero than the slack.
    share: f32,
    /// Of those values, ascending. With few of them, just the least and the most.
    quantiles: Vec<f32>,
}

type Stored = (f32, f32, Vec<f32>);

impl From<Stored> for Numbers {
    fn from((slack, share, quantiles): Stored) -> Self {
        Self { slack, share, quantiles }
    }
}

impl From<Numbers> for Stored {
    fn from(Numbers { slack, share, quantiles }: Numbers) -> Self {
        (slack, share, quantiles)
    }
}

/// The value that a `share` of the `sorted` values lie below, rounded toward the middle.
pub(super) fn quantile(sorted: &[f32], share: f32) -> f32 {
    let place = share * (sorted.len() - 1) as f32;
    sorted[if share < 0.5 { place.ceil() } else { place.floor() } as usize]
}

fn level(point: usize) -> f32 {
    TAIL + (1.0 - 2.0 * TAIL) * point as f32 / (QUANTILES - 1) as f32
}

impl Numbers {
    /// From the `sorted` non-zeros of some `nodes`.
    pub fn new(sorted: &[f32], nodes: usize) -> Self {
        if sorted.is_empty() {
            return (0.0, 0.0, Vec::new()).into();
        }
        let mut sizes: Vec<f32> = sorted.iter().map(|value| value.abs()).collect();
        let typical = *sizes.select_nth_unstable_by(sorted.len() / 2, f32::total_cmp).1;
        let spread = Some(quantile(sorted, 0.75) - quantile(sorted, 0.25)).filter(|&spread| spread > 0.0);
        let slack = SLACK * spread.map_or(typical, |spread| spread.min(typical));
        let values: Vec<f32> = sorted.iter().copied().filter(|value| value.abs() > slack).collect();
        let mut quantiles = match values.len() {
            ..FEWEST_FOR_QUANTILES => values.first().into_iter().chain(values.last()).copied().collect(),
            _ => Vec::from_iter((0..QUANTILES).map(|point| quantile(&values, level(point)))),
        };
        if quantiles.first() == quantiles.last() {
            quantiles.truncate(1);
        }
        Self { slack, share: values.len() as f32 / nodes as f32, quantiles }
    }

    /// A value drawn by two numbers from 0 to 1.
    pub fn draw(&self, is_set: f32, which: f32) -> f32 {
        let place = (which * self.quantiles.len() as f32) as usize;
        self.quantiles.get(place).copied().filter(|_| is_set < self.share).unwrap_or(0.0)
    }

    /// How the non-zeros of some new `nodes` differ. A date may grow, since time moves on.
    pub fn compare(
        &self,
        non_zeros: impl Iterator<Item = f32>,
        nodes: usize,
        is_date: bool,
    ) -> Option<Change> {
        let values: Vec<f32> = non_zeros.filter(|value| value.abs() > self.slack).collect();
        let (count, nodes) = (values.len() as f32, nodes as f32);
        let share_of =
            |test: &dyn Fn(f32) -> bool| values.iter().filter(|&&value| test(value)).count() as f32 / count;
        let mut changes = Vec::new();
        if let (Some(least), Some(most), 5.0..) = (self.quantiles.first(), self.quantiles.last(), count) {
            let (below, above) =
                (share_of(&|value| value < least - self.slack), share_of(&|value| value > most + self.slack));
            let side = if above > below { "above" } else { "below" };
            let text =
                format!("{:.0}% of its values lie {side} the range of training", 100.0 * (below + above));
            let gross = if is_date && above > below { 0.9 } else { 0.3 + 1.5 / count.sqrt() };
            changes.extend(Change::graded(below + above, 0.1 + 1.5 / count.sqrt(), gross, || text));
        }
        if self.quantiles.len() == QUANTILES && count > 0.0 {
            let points = || self.quantiles.iter().enumerate().map(|(point, &at)| (level(point), at));
            let rise = points()
                .map(|(level, at)| level - share_of(&|value| value <= at + self.slack))
                .fold(0.0, f32::max);
            let fall = points()
                .map(|(level, at)| share_of(&|value| value < at - self.slack) - level)
                .fold(0.0, f32::max);
            let gross = if is_date && rise > fall { 1.0 } else { 0.5 + 2.5 / count.sqrt() };
            let text = || {
                format!("its values are {} than in training", if rise > fall { "higher" } else { "lower" })
            };
            changes.extend(Change::graded(rise.max(fall), 0.15 + 1.5 / count.sqrt(), gross, text));
        }
        let (expected, gap) = (self.share * nodes, (count / nodes - self.share).abs());
        if expected >= 20.0 && count <= 0.05 * expected {
            changes.push(Change { text: "it is empty, or no longer varies".into(), is_gross: true });
        }
        let text = || {
            format!(
                "{} of its cells are empty or at the usual value",
                if count < expected { "more" } else { "fewer" }
            )
        };
        changes.extend(Change::graded(gap, 0.15 + 1.5 / nodes.sqrt(), 0.35 + 2.5 / nodes.sqrt(), text));
        changes.into_iter().min_by_key(|change| !change.is_gross)
    }
}
