//! What a graph's edges are like, and how another graph's depart from that.

use nodewise_datasets::tables::Ids;
use nodewise_graph::random::derive_seed;
use nodewise_graph::{Direction, Graph};
use serde::{Deserialize, Serialize};

use super::finding::Change;
use crate::Result;
use crate::classifier::seen::hash_of_id;

/// Ratios of degrees or of weights that are worth a note, and that are gross.
const MILD: f32 = 2.5;
const GROSS: f32 = 8.0;
/// In a smaller graph, degrees and directions say little.
pub(super) const FEWEST_NODES: usize = 100;
/// The edges by which a graph is recognised, and how many of them must be testable.
const SAMPLED_EDGES: usize = 64;
const FEWEST_EDGES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edges {
    direction: Direction,
    /// The mean in-degree of the nodes that have an incoming edge.
    degree: f32,
    /// The median weight, if there are weights.
    weight: Option<f32>,
    /// ln(Σ in-degree² / Σ out-degree²): above 0 where hubs receive, and below where they send.
    lean: f32,
}

/// A way to make a graph more like that of training.
#[derive(Clone, Copy)]
pub(super) enum Repair {
    Reverse,
    /// Keep this share of the edges.
    Thin(f32),
    /// Multiply the weights, or drop them.
    Weigh(Option<f32>),
}

impl Edges {
    pub fn of(graph: &Graph) -> Self {
        let degrees = || graph.pattern().offsets().windows(2).map(|span| span[1] - span[0]);
        let weight = graph.weights().filter(|weights| !weights.is_empty()).map(|weights| {
            let mut sample: Vec<f32> =
                weights.iter().step_by(weights.len().div_ceil(1000)).copied().collect();
            let middle = sample.len() / 2;
            *sample.select_nth_unstable_by(middle, f32::total_cmp).1
        });
        let mut lean = 0.0;
        if graph.direction() == Direction::Directed && graph.pattern().entries() > 0 {
            let mut sent = vec![0usize; graph.nodes()];
            graph.pattern().indices().iter().for_each(|&source| sent[source as usize] += 1);
            let square = |degree: usize| (degree as f64).powi(2);
            lean =
                (degrees().map(square).sum::<f64>() / sent.into_iter().map(square).sum::<f64>()).ln() as f32;
        }
        let degree =
            graph.pattern().entries() as f32 / degrees().filter(|&degree| degree > 0).count().max(1) as f32;
        Self { direction: graph.direction(), degree, weight, lean }
    }

    /// How `graph` differs, each change with what would undo it. `counts_degrees` is for a model whose
    /// features are the degrees.
    pub fn compare(&self, graph: &Graph, counts_degrees: bool) -> Vec<(Change, Option<Repair>)> {
        let (now, is_large) = (Self::of(graph), graph.nodes() >= FEWEST_NODES);
        let change = |text: String, is_gross| Change { text, is_gross };
        if now.degree == 0.0 && self.degree > 0.0 {
            return vec![(
                change("there are none, so each node is judged by itself".into(), counts_degrees),
                None,
            )];
        }
        let mut changes = Vec::new();
        let is_mutual =
            || graph.pattern().coordinates().all(|(a, b)| graph.sources(b).binary_search(&a).is_ok());
        match (self.direction, now.direction) {
            (Direction::Undirected, Direction::Directed) if !is_mutual() => {
                changes
                    .push((change("they are directed, but training's were undirected".into(), true), None));
            }
            (Direction::Directed, Direction::Undirected) if self.degree > 0.0 => {
                changes
                    .push((change("they are undirected, but training's were directed".into(), true), None));
            }
            _ if is_large && self.lean.abs() > 0.7 && now.lean / self.lean < -0.5 => {
                changes
                    .push((change("they seem to point the other way".into(), true), Some(Repair::Reverse)));
            }
            _ => {}
        }
        let degrees =
            || format!("a node has {:.1} on average, against {:.1} in training", now.degree, self.degree);
        let ratio = now.degree / self.degree.max(1.0);
        let denser = Change::graded(ratio, MILD, GROSS, degrees)
            .map(|change| (change, Some(Repair::Thin(ratio.recip()))));
        let sparser = Change::graded(
            ratio.recip(),
            MILD,
            if counts_degrees && is_large { GROSS } else { f32::MAX },
            degrees,
        );
        changes.extend(denser.or(sparser.filter(|_| self.degree > 0.0).map(|change| (change, None))));
        changes.extend(match (self.weight, now.weight) {
            (Some(old), Some(new)) if old > 0.0 && new > 0.0 => {
                let text = || format!("their median weight is {new}, against {old} in training");
                let change = Change::graded(
                    (new / old).max(old / new),
                    MILD,
                    if is_large { GROSS } else { GROSS * GROSS },
                    text,
                );
                change.map(|change| (change, Some(Repair::Weigh(Some(old / new)))))
            }
            (None, Some(_)) => Some((
                change("they have weights, but training's had none".into(), true),
                Some(Repair::Weigh(None)),
            )),
            (Some(_), None) => Some((change("they have no weights, but training's had".into(), true), None)),
            _ => None,
        });
        changes
    }
}

impl Repair {
    pub fn apply(self, graph: &Graph) -> Result<Graph> {
        let (share, factor) = match self {
            Self::Reverse => return Ok(graph.transposed()),
            Self::Thin(share) => (share, graph.weights().map(|_| 1.0)),
            Self::Weigh(factor) => (1.0, factor),
        };
        let kept = (0..)
            .zip(graph.edges())
            .filter(|(at, _)| (derive_seed(0, "", *at) >> 40) as f32 / (1 << 24) as f32 <= share);
        let (ends, weights): (Vec<_>, Vec<_>) =
            kept.map(|(_, edge)| ((edge.0, edge.1), edge.2 * factor.unwrap_or(1.0))).unzip();
        Ok(Graph::new(graph.nodes(), &ends, factor.and(Some(&weights[..])), graph.direction())?)
    }
}

/// Some of a graph's edges, by hashes of their ends' ids. They tell it from another that reuses the ids.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Landmarks(Vec<(u64, u64)>);

impl Landmarks {
    pub fn of(graph: &Graph, ids: Option<&Ids>) -> Self {
        let edges = graph
            .edges()
            .filter(|edge| edge.0 != edge.1)
            .step_by(graph.edge_count().div_ceil(SAMPLED_EDGES).max(1));
        Self(edges.map(|(source, target, _)| (hash_of_id(ids, source), hash_of_id(ids, target))).collect())
    }

    /// Whether `graph` is the one that these came from, or a part of it, or has grown from it. `None` if it
    /// has too few of their ids to tell.
    pub fn are_in(&self, graph: &Graph, ids: Option<&Ids>) -> Option<bool> {
        let mut nodes: std::collections::HashMap<_, _> =
            self.0.iter().flat_map(|&(a, b)| [(a, None), (b, None)]).collect();
        for node in 0..graph.nodes() as u32 {
            nodes.entry(hash_of_id(ids, node)).and_modify(|found| *found = Some(node));
        }
        let testable = self.0.iter().filter_map(|(source, target)| nodes[source].zip(nodes[target]));
        let kept =
            testable.clone().filter(|(source, target)| graph.sources(*target).binary_search(source).is_ok());
        let (count, kept) = (testable.count(), kept.count());
        (count >= FEWEST_EDGES).then_some(4 * kept >= count)
    }
}
