//! Samples of the training nodes, as positions among their labels.

use nodewise_graph::Labels;
use nodewise_graph::random::generator;
use rand::Rng;
use rand::seq::SliceRandom;

use crate::data::skew::{largest, smallest};

/// A sample is held in memory, so its size cannot be left open.
pub(crate) const MOST_PER_CLASS: usize = 1 << 20;

pub(crate) fn over(labels: &Labels, seed: u64) -> Vec<u32> {
    per_class(labels, largest(&labels.class_counts()), seed)
}

pub(crate) fn under(labels: &Labels, count: Option<usize>, seed: u64) -> Vec<u32> {
    per_class(labels, count.unwrap_or_else(|| smallest(&labels.class_counts())), seed)
}

pub(crate) fn bootstrap(labels: &Labels, seed: u64) -> Vec<u32> {
    let (count, mut random) = (labels.nodes() as u32, generator(seed, "bootstrap", 0));
    (0..count).map(|_| random.random_range(0..count)).collect()
}

/// `count` nodes of each class that has any. None is drawn again until all of its class have been.
pub(crate) fn per_class(labels: &Labels, count: usize, seed: u64) -> Vec<u32> {
    let mut random = generator(seed, "per class", 0);
    let draw = |mut members: Vec<u32>| {
        members.shuffle(&mut random);
        members.into_iter().cycle().take(count)
    };
    labels.by_class().into_iter().flat_map(draw).collect()
}
