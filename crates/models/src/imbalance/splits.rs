//! The papers' ways to make classes rare.

use nodewise_graph::random::generator;
use nodewise_graph::{Labels, Split};
use rand::seq::SliceRandom;

use crate::{Error, Result, Target};

/// Bagging-GCN's split of a citation graph: 20 training nodes per class, but 10 for three random
/// classes, then 500 validation and 1,000 test nodes.
pub fn minority_split(labels: &Labels, seed: u64) -> Result<Split> {
    let mut counts: Vec<usize> = (0..labels.classes()).map(|class| if class < 3 { 10 } else { 20 }).collect();
    counts.shuffle(&mut generator(seed, "minority classes", 0));
    Ok(Split::per_class(labels, &counts, 500, 1000, seed)?)
}

/// The split with the last half of the classes, rounded down, cut to `kept` random training nodes each.
pub fn cut_classes(split: &Split, labels: &Labels, kept: usize, seed: u64) -> Result<Split> {
    Target::of(labels).expect_one_class("a split that cuts classes")?;
    let (mut groups, mut random) = (labels.select(&split.train)?.by_class(), generator(seed, "cut", 0));
    for members in &mut groups[labels.classes().div_ceil(2)..] {
        members.shuffle(&mut random);
        members.truncate(kept);
    }
    let mut train: Vec<u32> = groups.concat().into_iter().map(|place| split.train[place as usize]).collect();
    train.sort_unstable();
    Ok(Split { train, ..split.clone() })
}

/// Of each node's several labels, the one with the fewest nodes; of equals, the first.
pub fn rarest_label(labels: &Labels) -> Result<Labels> {
    let members = labels.as_multi().ok_or_else(|| Error::Data("each node has one label already".into()))?;
    let counts = labels.class_counts();
    let rarest = members.rows().into_iter().map(|row| {
        (0..counts.len())
            .filter(|&class| row[class])
            .min_by_key(|&class| counts[class])
            .map(|class| class as u32)
    });
    Ok(Labels::single(counts.len(), rarest.collect())?)
}
