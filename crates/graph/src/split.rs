use std::collections::{HashMap, HashSet};

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::Labels;
use crate::error::{Error, Result, expect_nodes, expect_size};
use crate::random::{Generator, generator};

/// Which labelled nodes fit the weights, which choose among models, and which give the final score.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Split {
    /// The nodes that fit the weights.
    pub train: Vec<u32>,
    /// The nodes that choose the epoch and the model.
    pub valid: Vec<u32>,
    /// The nodes that only report.
    pub test: Vec<u32>,
}

/// The shares of the labelled nodes to train and to validate on. The rest are test nodes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shares {
    /// The share that trains.
    pub train: f64,
    /// The share that validates.
    pub valid: f64,
}

impl Default for Shares {
    /// 60 / 20 / 20.
    fn default() -> Self {
        Self { train: 0.6, valid: 0.2 }
    }
}

impl Shares {
    /// Where the training and the validation nodes end among `count`. At least one node trains.
    fn cuts(self, count: usize) -> Result<(usize, usize)> {
        let Self { train, valid } = self;
        if !(train > 0.0 && valid >= 0.0 && train + valid <= 1.0 + 1e-9) {
            return Err(Error::Setting(format!(
                "a split's shares must be positive and add up to at most 1; got train {train} and valid {valid}"
            )));
        }
        let cut = |share: f64| ((share * count as f64).round() as usize).max(1).min(count);
        Ok((cut(train), cut(train + valid)))
    }
}

impl Split {
    /// Splits the labelled nodes at random, whatever their classes.
    pub fn random(labels: &Labels, shares: Shares, seed: u64) -> Result<Self> {
        Self::of_strata(vec![labels.labelled()], &[], &[], shares, seed)
    }

    /// Splits each class at random by the same shares. With several labels per node, a node
    /// counts toward its rarest class.
    pub fn stratified(labels: &Labels, shares: Shares, seed: u64) -> Result<Self> {
        Self::grouped(labels, &[], &[], shares, seed)
    }

    /// As [`Self::stratified`], with each of the `groups` in one part, and `always_train` in the first.
    pub(crate) fn grouped(
        labels: &Labels,
        groups: &[Vec<u32>],
        always_train: &[u32],
        shares: Shares,
        seed: u64,
    ) -> Result<Self> {
        Self::of_strata(strata(labels), groups, always_train, shares, seed)
    }

    /// Trains on `train[c]` random nodes of each class `c`, then draws `valid` and `test` nodes from
    /// the rest, whatever their classes.
    pub fn per_class(labels: &Labels, train: &[usize], valid: usize, test: usize, seed: u64) -> Result<Self> {
        if labels.is_multi_label() {
            return Err(Error::Setting("a split by counts per class needs one label per node".into()));
        }
        expect_size("training counts, one per class", labels.classes(), train.len())?;
        let (mut split, mut rest, mut random) = (Self::default(), Vec::new(), shuffler(seed));
        for (class, (mut nodes, &wanted)) in labels.by_class().into_iter().zip(train).enumerate() {
            if nodes.len() < wanted {
                let has = nodes.len();
                return Err(Error::Setting(format!(
                    "class {class} has {has} nodes, fewer than the {wanted} to train on"
                )));
            }
            nodes.shuffle(&mut random);
            rest.extend(nodes.split_off(wanted));
            split.train.extend(nodes);
        }
        if rest.len() < valid.saturating_add(test) {
            let left = rest.len();
            return Err(Error::Setting(format!(
                "{left} labelled nodes are left, too few for {valid} validation and {test} test nodes"
            )));
        }
        rest.shuffle(&mut random);
        split.extend(&rest[..valid + test], (0, valid));
        Ok(split.sorted())
    }

    /// Trains on the earliest labelled nodes and tests on the latest.
    ///
    /// Nodes with the same time stay in one part, so each cut moves to the nearest change of time.
    pub fn by_time(labels: &Labels, times: &[f64], shares: Shares) -> Result<Self> {
        expect_size("times, one per node", labels.nodes(), times.len())?;
        let time = |node: u32| times[node as usize];
        let mut nodes = labels.labelled();
        if let Some(node) = nodes.iter().find(|&&node| time(node).is_nan()) {
            return Err(Error::Setting(format!("labelled node {node} has no time to split by")));
        }
        nodes.sort_by(|&a, &b| time(a).total_cmp(&time(b)));
        let changes: Vec<usize> =
            (1..nodes.len()).filter(|&at| time(nodes[at - 1]) != time(nodes[at])).collect();
        let (train_end, valid_end) = shares.cuts(nodes.len())?;
        let (has_valid, has_test) = (valid_end > train_end, valid_end < nodes.len());
        let parts = 1 + usize::from(has_valid) + usize::from(has_test);
        if changes.len() + 1 < parts {
            let distinct = changes.len() + 1;
            return Err(Error::Setting(format!(
                "a split in time order needs {parts} distinct times; the labelled nodes have {distinct}"
            )));
        }
        let nearest = |cuts: &[usize], wanted: usize| {
            cuts.iter().copied().min_by_key(|cut| cut.abs_diff(wanted)).unwrap_or(wanted)
        };
        // With all three parts, the last change of time is kept for the test nodes.
        let train_end =
            if parts == 1 { train_end } else { nearest(&changes[..changes.len() + 2 - parts], train_end) };
        let valid_end = match (has_valid, has_test) {
            (false, _) => train_end,
            (true, false) => valid_end,
            (true, true) => nearest(&changes[changes.partition_point(|&cut| cut <= train_end)..], valid_end),
        };
        let mut split = Self::default();
        split.extend(&nodes, (train_end, valid_end));
        Ok(split.sorted())
    }

    /// `folds` stratified splits in which each labelled node is tested once. Split `i` tests on
    /// fold `i`, validates on the next and trains on the others.
    pub fn k_fold(labels: &Labels, folds: usize, seed: u64) -> Result<Vec<Self>> {
        let (mut strata, mut random) = (strata(labels), shuffler(seed));
        strata.iter_mut().for_each(|nodes| nodes.shuffle(&mut random));
        let nodes = strata.concat();
        if !(3..=nodes.len()).contains(&folds) {
            let most = nodes.len();
            return Err(Error::Setting(format!(
                "cross-validation needs from 3 folds to one per labelled node ({most}); got {folds}"
            )));
        }
        let split = |fold: usize| {
            let mut split = Self::default();
            for (position, &node) in nodes.iter().enumerate() {
                match (position + folds - fold) % folds {
                    0 => split.test.push(node),
                    1 => split.valid.push(node),
                    _ => split.train.push(node),
                }
            }
            split.sorted()
        };
        Ok((0..folds).map(split).collect())
    }

    /// Makes a quarter of each class's training nodes validate, in place of any that did.
    pub fn hold_out(&mut self, labels: &Labels, seed: u64) -> Result<()> {
        let inner =
            Self::stratified(&labels.select(&self.train)?, Shares { train: 0.75, valid: 0.25 }, seed)?;
        let nodes = |places: Vec<u32>| places.into_iter().map(|place| self.train[place as usize]).collect();
        (self.train, self.valid) = (nodes(inner.train), nodes(inner.valid));
        Ok(())
    }

    /// Checks that every node exists, has a label and is listed once.
    pub fn check(&self, labels: &Labels) -> Result<()> {
        let mut seen = vec![false; labels.nodes()];
        for part in [&self.train, &self.valid, &self.test] {
            expect_nodes(part, labels.nodes())?;
            for &node in part {
                if !labels.is_labelled(node) {
                    return Err(Error::Unlabelled(node));
                }
                if std::mem::replace(&mut seen[node as usize], true) {
                    return Err(Error::RepeatedNode(node));
                }
            }
        }
        Ok(())
    }

    /// A group belongs to the stratum of its first node, and goes to the part in which that node falls.
    fn of_strata(
        strata: Vec<Vec<u32>>,
        groups: &[Vec<u32>],
        always_train: &[u32],
        shares: Shares,
        seed: u64,
    ) -> Result<Self> {
        let group_of: HashMap<u32, &[u32]> =
            groups.iter().flat_map(|group| group.iter().map(|&node| (node, &group[..]))).collect();
        let leader = |node: &u32| group_of.get(node).map_or(*node, |group| group[0]);
        let always_train: HashSet<u32> = always_train.iter().map(leader).collect();
        let (mut split, mut random) = (Self::default(), shuffler(seed));
        for mut leaders in strata {
            leaders.retain(|node| leader(node) == *node);
            leaders.shuffle(&mut random);
            let (fixed, free): (Vec<u32>, Vec<u32>) =
                leaders.iter().partition(|node| always_train.contains(node));
            let size = |node: &u32| group_of.get(node).map_or(1, |group| group.len());
            let (train_end, valid_end) = shares.cuts(leaders.iter().map(size).sum())?;
            let mut dealt = 0;
            for (place, node) in fixed.iter().chain(&free).enumerate() {
                let part = match () {
                    () if place < fixed.len() || dealt < train_end => &mut split.train,
                    () if dealt < valid_end => &mut split.valid,
                    () => &mut split.test,
                };
                part.extend(group_of.get(node).copied().unwrap_or(std::slice::from_ref(node)));
                dealt += size(node);
            }
        }
        Ok(split.sorted())
    }

    fn extend(&mut self, nodes: &[u32], (train_end, valid_end): (usize, usize)) {
        self.train.extend(&nodes[..train_end]);
        self.valid.extend(&nodes[train_end..valid_end]);
        self.test.extend(&nodes[valid_end..]);
    }

    fn sorted(mut self) -> Self {
        for part in [&mut self.train, &mut self.valid, &mut self.test] {
            part.sort_unstable();
        }
        self
    }
}

fn shuffler(seed: u64) -> Generator {
    generator(seed, "split", 0)
}

/// The labelled nodes, each in the group of its rarest class; those with an empty set come last.
fn strata(labels: &Labels) -> Vec<Vec<u32>> {
    let mut groups = labels.by_class();
    groups.sort_by_key(Vec::len);
    groups.push(labels.labelled());
    let mut taken = vec![false; labels.nodes()];
    for group in &mut groups {
        group.retain(|&node| !std::mem::replace(&mut taken[node as usize], true));
    }
    groups
}
