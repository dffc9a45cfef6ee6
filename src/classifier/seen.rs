//! Recognises the nodes whose labels a model was fitted to, without holding their ids or their rows.

use nodewise_datasets::tables::Ids;
use nodewise_graph::Features;
use nodewise_graph::random::derive_seed;
use rayon::prelude::*;

use crate::data::id_of;

/// The low bits of a mark, which come from the node's row. The others come from its id.
const ROW_BITS: u32 = 16;

/// A mark for each such node, ascending.
#[derive(Debug, Default)]
pub(crate) struct Seen(pub Vec<i64>);

/// How a node compares with those that were seen.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Match {
    Nothing,
    /// Its id was seen, with another row.
    Id,
    IdAndRow,
}

/// A hash that is the same in every release and on every platform.
pub(crate) fn hash_of_id(ids: Option<&Ids>, node: u32) -> u64 {
    derive_seed(0, &id_of(ids, node), 0)
}

fn mark(ids: Option<&Ids>, features: &Features, node: u32) -> i64 {
    let entry = |(feature, value): (u32, f32)| u64::from(feature) << 32 | u64::from(value.to_bits());
    let sum = features
        .row(node)
        .fold(0, |sum: u64, pair| (sum.rotate_left(23) ^ entry(pair)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (hash_of_id(ids, node) << ROW_BITS | derive_seed(sum, "", 0) >> (u64::BITS - ROW_BITS)) as i64
}

impl Seen {
    pub fn new(ids: Option<&Ids>, features: &Features, nodes: &[u32]) -> Self {
        let mut marks: Vec<_> =
            nodes.par_iter().with_min_len(1024).map(|&node| mark(ids, features, node)).collect();
        marks.par_sort_unstable();
        Self(marks)
    }

    pub fn find(&self, ids: Option<&Ids>, features: &Features, node: u32) -> Match {
        let mark = mark(ids, features, node);
        match self.0.binary_search(&mark) {
            Ok(_) => Match::IdAndRow,
            Err(at) => {
                let around = &self.0[at.saturating_sub(1)..self.0.len().min(at + 1)];
                if around.iter().any(|other| other >> ROW_BITS == mark >> ROW_BITS) {
                    Match::Id
                } else {
                    Match::Nothing
                }
            }
        }
    }
}
