//! How often each value, item or word of a column occurs, and how new rows depart from that.

use serde::{Deserialize, Serialize};

use super::finding::Change;

/// A token that this many of the sampled nodes had is no accident of the sample.
const COMMON: u32 = 10;

/// How many of the sampled nodes had each token in training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tokens {
    pub counts: Vec<u32>,
    pub nodes: u32,
}

impl Tokens {
    /// How `new` rows differ. In a category, each has one token at most.
    pub fn compare(&self, new: &Self, is_category: bool) -> Option<Change> {
        let nodes = new.nodes as f32;
        let shares = || {
            let counts = self.counts.iter().zip(&new.counts);
            counts.map(|(&old, &now)| (old >= COMMON, old as f32 / self.nodes as f32, now as f32 / nodes))
        };
        let sums = |only_common: bool| {
            let kept = shares().filter(|share| share.0 || !only_common);
            kept.fold((0.0, 0.0), |(old, now), share| (old + share.1, now + share.2))
        };
        let (all, common) = (sums(false), sums(true));
        if common.0 * nodes < 5.0 {
            return None;
        }
        // Rare tokens recur less in fresh rows, and common ones less in a corner of the graph.
        let lost = (1.0 - all.1 / all.0).min(1.0 - common.1 / common.0);
        let noise = (common.0.min(1.0) * nodes).sqrt().recip();
        let unknown =
            || format!("{:.0}% of what it held is empty now, or was never seen in training", 100.0 * lost);
        let mut changes = Vec::from_iter(Change::graded(lost, 0.1 + noise, 0.3 + 1.5 * noise, unknown));
        if is_category {
            let gone = shares()
                .filter(|share| share.0 && share.1 * nodes >= 15.0 && share.2 == 0.0)
                .map(|share| share.1)
                .sum::<f32>();
            if gone > 0.0 && all.0 - all.1 >= gone / 2.0 {
                let text = "a value that it had is gone, and unknown or empty ones stand in its place".into();
                changes.push(Change { text, is_gross: true });
            }
            let moved = shares()
                .map(|(_, old, now)| ((old - now).abs() - (old / nodes).sqrt()).max(0.0))
                .sum::<f32>()
                / 2.0;
            let text = || "its values occur in other proportions".into();
            changes.extend(Change::graded(moved, 0.15 + noise, 0.4 + 2.5 * noise, text));
        }
        changes.into_iter().min_by_key(|change| !change.is_gross)
    }

    /// A function that draws a bag of (token, value), given a source of numbers from 0 to 1.
    pub fn drawer(&self) -> impl Fn(&mut dyn FnMut() -> f32) -> Vec<(u32, f32)> + Sync + use<> {
        let running = self.counts.iter().scan(0.0, |sum, &count| {
            *sum += count as f32;
            Some(*sum)
        });
        let (ends, nodes): (Vec<f32>, _) = (running.collect(), self.nodes.max(1) as f32);
        move |uniform| {
            let total = ends.last().copied().unwrap_or(0.0);
            let count = (total / nodes + uniform()) as usize;
            let mut draw = |_| {
                let point = uniform() * total;
                ends.partition_point(|&end| end <= point).min(ends.len() - 1) as u32
            };
            let mut tokens: Vec<u32> = (0..count.min(ends.len())).map(&mut draw).collect();
            tokens.sort_unstable();
            tokens.dedup();
            let value = (tokens.len() as f32).sqrt().recip();
            tokens.into_iter().map(|token| (token, value)).collect()
        }
    }
}
