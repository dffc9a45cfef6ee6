//! Columns that know the label: leaks, which are left out, and other give-aways, which are named.
//!
//! It reads the labels of some training nodes, the witnesses, and no others.

mod give_away;
mod leak;
mod variable;

use std::collections::BTreeMap;
use std::ops::Range;

use nodewise_graph::{Labels, SparseMatrix};
use rayon::prelude::*;

use crate::{FeatureBlock, Kind, Source};
use variable::Variable;

/// The commonest labels are told apart, and the others count as one.
const MOST_CLASSES: usize = 16;

/// What was found in the columns, each given by its place among the blocks.
#[derive(Default)]
pub(super) struct Findings {
    /// Columns that predict the label, but not for the nodes to predict; and whether those just lack them.
    pub(super) leaks: Vec<(usize, bool)>,
    /// Columns that nearly decide the label, and how often they agree with it.
    pub(super) give_aways: Vec<(usize, f64)>,
    /// Whether the nodes to predict lack most of the columns, so that no one column is to blame.
    pub(super) mostly_blank: bool,
    /// Whether the witnesses' labels had a say in `leaks`.
    pub(super) used_labels: bool,
}

/// The features of the witnesses and of some nodes to predict, with the witnesses' labels.
struct LeakCheck {
    /// A row per feature. Its columns are the witnesses, and then the nodes to predict.
    values: SparseMatrix,
    /// A number for each witness's label or set of labels, from 0 for the commonest.
    labels: Vec<u32>,
    classes: usize,
}

/// `values` has a row per feature. Its columns are the witnesses, which have the `labels`, and then some nodes to predict.
pub(super) fn check(values: SparseMatrix, labels: &Labels, blocks: &[FeatureBlock]) -> Findings {
    let labels = label_ranks(labels);
    let classes = labels.iter().max().map_or(0, |&most| MOST_CLASSES.min(most as usize + 1));
    if classes < 2 {
        return Findings::default();
    }
    let check = LeakCheck { values, labels, classes };
    let columns: Vec<Column> = blocks.par_iter().map(|block| check.column(block)).collect();
    let mut findings = leak::find(&columns);
    let agreement = |(place, (block, column)): (usize, (&FeatureBlock, &Column))| {
        let whole =
            check.keys(block).and_then(|(keys, ordered)| give_away::agreement(&keys, ordered, &check.labels));
        Some((place, whole.or_else(|| give_away::purity(&column.variables))?))
    };
    findings.give_aways = blocks.par_iter().zip(&columns).enumerate().filter_map(agreement).collect();
    findings
}

/// One column of the table, as the leak check sees it.
struct Column {
    variables: Vec<Variable>,
    /// The share of empty cells among the witnesses, and among the nodes to predict.
    empty: [f64; 2],
}

impl Column {
    /// Whether the witnesses differ in it.
    fn varies(&self) -> bool {
        self.variables.iter().any(|variable| variable.sizes().iter().filter(|&&size| size > 0.0).count() > 1)
    }
}

impl LeakCheck {
    fn variable(&self, entries: &[(u32, f32)], is_ordered: bool) -> Variable {
        Variable::new(entries, is_ordered, &self.labels, self.classes, self.values.columns())
    }

    fn column(&self, block: &FeatureBlock) -> Column {
        let variable = |entries: &[(u32, f32)], ordered| self.variable(entries, ordered);
        let of_feature = |feature: usize| variable(&self.values.row(feature).collect::<Vec<_>>(), true);
        let variables = match block.source {
            Source::Column(Kind::Category) => vec![variable(&self.tokens(block.features.clone()), false)],
            _ => block.features.clone().map(of_feature).collect(),
        };
        let mut is_empty = vec![block.is_bag(); self.values.columns()];
        let marks = if block.is_bag() {
            block.features.clone()
        } else {
            block.gap_mark.map_or(0..0, |at| at..at + 1)
        };
        marks
            .flat_map(|feature| self.values.row(feature))
            .for_each(|(row, _)| is_empty[row as usize] = !block.is_bag());
        let (known, unknown) = is_empty.split_at(self.labels.len());
        let share =
            |rows: &[bool]| rows.iter().filter(|&&empty| empty).count() as f64 / rows.len().max(1) as f64;
        Column { variables, empty: [share(known), share(unknown)] }
    }

    /// The (row, token from 1) of each token in a bag, the commonest token first.
    fn tokens(&self, features: Range<usize>) -> Vec<(u32, f32)> {
        let rows = |(feature, token): (usize, u32)| {
            self.values.row(feature).map(move |(row, _)| (row, token as f32))
        };
        features.zip(1..).flat_map(rows).collect()
    }

    /// A number for each witness's cell, NaN where it equals no other; and whether the numbers have an order.
    fn keys(&self, block: &FeatureBlock) -> Option<(Vec<f64>, bool)> {
        let mut keys = vec![0.0; self.values.columns()];
        if block.is_bag() {
            let mix =
                |token: f32| (nodewise_graph::random::derive_seed(0, "", token as u64) >> 24) as f64 + 1.0;
            self.tokens(block.features.clone())
                .into_iter()
                .for_each(|(row, token)| keys[row as usize] += mix(token));
            keys.iter_mut().filter(|key| **key == 0.0).for_each(|key| *key = f64::NAN);
        } else if block.source != Source::Column(Kind::Vector) {
            self.values.row(block.features.start).for_each(|(row, value)| keys[row as usize] = value.into());
            block
                .gap_mark
                .iter()
                .flat_map(|&mark| self.values.row(mark))
                .for_each(|(row, _)| keys[row as usize] = f64::MAX);
        } else {
            return None;
        }
        keys.truncate(self.labels.len());
        Some((keys, !block.is_bag()))
    }
}

/// Numbers each node's label, or set of labels, from 0 for the commonest.
fn label_ranks(labels: &Labels) -> Vec<u32> {
    let mut sets = vec![Vec::new(); labels.nodes()];
    for (class, nodes) in labels.by_class().into_iter().enumerate() {
        nodes.into_iter().for_each(|node| sets[node as usize].push(class));
    }
    let mut nodes_of = BTreeMap::<_, Vec<usize>>::new();
    sets.into_iter().enumerate().for_each(|(node, set)| nodes_of.entry(set).or_default().push(node));
    let mut groups: Vec<_> = nodes_of.into_values().collect();
    groups.sort_by_key(|nodes| std::cmp::Reverse(nodes.len()));
    let mut ranks = vec![0; labels.nodes()];
    (0..).zip(groups).for_each(|(rank, nodes)| nodes.into_iter().for_each(|node| ranks[node] = rank));
    ranks
}
