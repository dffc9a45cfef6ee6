//! What a model remembers of the data that it was fitted to.

use std::ops::Range;

use nodewise_datasets::tables::{FeatureBlock, Ids, Kind, Scales, Source};
use nodewise_graph::random::derive_seed;
use nodewise_graph::{Features, Graph, SparseMatrix};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::edges::{Edges, FEWEST_NODES, Landmarks};
use super::finding::Change;
use super::numbers::Numbers;
use super::ranges::{Extremes, Ranges, far_nodes};
use super::tokens::Tokens;
use crate::Result;
use crate::classifier::view::View;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Baseline {
    pub(super) nodes: usize,
    /// A distribution for each block of features.
    blocks: Vec<Distribution>,
    ranges: Vec<Ranges>,
    pub(super) edges: Edges,
    /// Only where features come from the neighbours' ids.
    landmarks: Option<Landmarks>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Distribution {
    /// Values that were squeezed into ±3 are kept as they were before that.
    Numbers {
        each: Vec<Numbers>,
        are_squeezed: bool,
    },
    Tokens(Tokens),
    /// Features made from degrees need no record of their own, since the edges have one.
    Degrees,
}

/// How a block of features differs from training.
pub(super) struct BlockChange {
    pub block: usize,
    pub change: Change,
    /// The features that changed grossly, if the block holds numbers.
    pub features: Vec<usize>,
}

/// The neighbours' ids are counted over the nodes that have any neighbour.
fn tokens(block: &FeatureBlock, sample: &SparseMatrix, nodes: &[u32], graph: &Graph) -> Tokens {
    if block.source != Source::Neighbours {
        let counts = block.features.clone().map(|feature| sample.row(feature).len() as u32).collect();
        return Tokens { counts, nodes: nodes.len() as u32 };
    }
    // Each node's squared values add up to 1, whatever its degree.
    let count = |feature| sample.row(feature).map(|entry| entry.1 * entry.1).sum::<f32>();
    let linked = nodes.iter().filter(|&&node| !graph.sources(node).is_empty()).count();
    Tokens {
        counts: vec![block.features.clone().map(count).sum::<f32>().round() as u32],
        nodes: linked.max(1) as u32,
    }
}

/// A feature's non-zeros in a sample, with any squeeze undone.
fn values(sample: &SparseMatrix, feature: usize, are_squeezed: bool) -> impl Iterator<Item = f32> {
    sample.row(feature).map(move |(_, value)| if are_squeezed { Scales::unsqueezed(value) } else { value })
}

impl Baseline {
    /// The values of the features in `squeezed` were squeezed into ±3.
    pub fn new(
        view: &View,
        ids: Option<&Ids>,
        blocks: &[FeatureBlock],
        train: &[u32],
        squeezed: Range<usize>,
    ) -> Result<Self> {
        let View { graph, features, .. } = view;
        let nodes = features.sample(0..features.nodes() as u32);
        let sample = features.by_feature(&nodes)?;
        let is_squeezed = |block: &FeatureBlock| {
            matches!(block.source, Source::Column(_)) || squeezed.contains(&block.features.start)
        };
        let numbers = |block: &FeatureBlock| {
            let of_feature = |feature| {
                let mut values: Vec<f32> = values(&sample, feature, is_squeezed(block)).collect();
                values.sort_unstable_by(f32::total_cmp);
                Numbers::new(&values, nodes.len())
            };
            let each = block.features.clone().into_par_iter().map(of_feature).collect();
            Distribution::Numbers { each, are_squeezed: is_squeezed(block) }
        };
        let distribution = |block: &FeatureBlock| match block.source {
            Source::Degrees => Distribution::Degrees,
            _ if block.is_bag() => Distribution::Tokens(tokens(block, &sample, &nodes, graph)),
            _ => numbers(block),
        };
        // The edges' statistics have no ranges, since a hub would lie outside them for being a hub.
        let numeric: Vec<_> = blocks
            .iter()
            .filter(|block| !block.is_bag() && matches!(block.source, Source::Column(_) | Source::Matrix))
            .collect();
        let extremes = Extremes::new(features, if numeric.is_empty() { &[] } else { train });
        let ranges = |block: &&FeatureBlock| Ranges::new(block, &sample, &extremes, is_squeezed(block));
        let uses_ids =
            blocks.iter().any(|block| block.source == Source::Neighbours && !block.features.is_empty());
        Ok(Self {
            nodes: graph.nodes(),
            blocks: blocks.par_iter().map(distribution).collect(),
            ranges: numeric.par_iter().map(ranges).collect(),
            edges: Edges::of(graph),
            landmarks: uses_ids.then(|| Landmarks::of(graph, ids)),
        })
    }

    /// Whether it has a distribution of the right kind and size for each of the `blocks`.
    pub fn fits(&self, blocks: &[FeatureBlock]) -> bool {
        let fits = |(distribution, block): (&Distribution, &FeatureBlock)| match distribution {
            Distribution::Numbers { each, .. } => each.len() == block.features.len(),
            Distribution::Tokens(tokens) => {
                block.source == Source::Neighbours || tokens.counts.len() == block.features.len()
            }
            Distribution::Degrees => true,
        };
        self.blocks.len() == blocks.len() && self.blocks.iter().zip(blocks).all(fits)
    }

    /// The (node, feature, excess) of each node that has a value far outside training. The excess is above 1.
    pub fn far_nodes(&self, features: &Features) -> Vec<(u32, u32, f32)> {
        far_nodes(&self.ranges, features)
    }

    /// Whether a model of the neighbours' ids is on the graph that those came from, if that can be told.
    pub fn is_same_graph(&self, graph: &Graph, ids: Option<&Ids>) -> Option<bool> {
        self.landmarks.as_ref()?.are_in(graph, ids)
    }

    /// The blocks whose features differ from those of training.
    pub(super) fn compare(
        &self,
        view: &View,
        ids: Option<&Ids>,
        blocks: &[FeatureBlock],
    ) -> Result<Vec<BlockChange>> {
        let nodes = view.features.sample(0..view.features.nodes() as u32);
        let sample = view.features.by_feature(&nodes)?;
        let is_same_graph = self.is_same_graph(&view.graph, ids);
        let compare = |(place, (distribution, block)): (usize, (&Distribution, &FeatureBlock))| {
            let whole = |change| BlockChange { block: place, change, features: Vec::new() };
            match distribution {
                Distribution::Degrees => None,
                _ if block.is_of_edges() && view.graph.edge_count() == 0 => None,
                _ if block.is_of_edges() && block.name.is_empty() && view.graph.nodes() < FEWEST_NODES => {
                    None
                }
                Distribution::Tokens(_)
                    if block.source == Source::Neighbours && view.graph.edge_count() == 0 =>
                {
                    None
                }
                Distribution::Tokens(_) if is_same_graph == Some(false) => {
                    let text =
                        "they stand for other nodes here, since this is another graph than training's".into();
                    Some(whole(Change { text, is_gross: true }))
                }
                Distribution::Tokens(old) => {
                    let new = tokens(block, &sample, &nodes, &view.graph);
                    let change = old.compare(&new, block.source == Source::Column(Kind::Category))?;
                    // A graph that has grown has new neighbours.
                    Some(whole(Change { is_gross: change.is_gross && is_same_graph.is_none(), ..change }))
                }
                Distribution::Numbers { each, are_squeezed } => {
                    let is_date = |feature| {
                        block.source == Source::Edges { is_time: true }
                            || (block.source == Source::Column(Kind::Date) && feature == block.features.start)
                    };
                    let compare = |(feature, numbers): (usize, &Numbers)| {
                        Some((
                            feature,
                            numbers.compare(
                                values(&sample, feature, *are_squeezed),
                                nodes.len(),
                                is_date(feature),
                            )?,
                        ))
                    };
                    let changes: Vec<_> =
                        block.features.clone().into_par_iter().zip(each).filter_map(compare).collect();
                    let features = changes.iter().filter(|pair| pair.1.is_gross).map(|pair| pair.0).collect();
                    let (feature, mut change) = changes.into_iter().min_by_key(|pair| !pair.1.is_gross)?;
                    if matches!(block.source, Source::Matrix | Source::Column(Kind::Vector)) {
                        change.text =
                            format!("in feature {}, {}", feature - block.features.start, change.text);
                    }
                    if block.is_of_edges() {
                        let statistic = if block.name.is_empty() { "count" } else { "statistic" };
                        change.text = format!("in a {statistic} over each node's edges, {}", change.text);
                    }
                    Some(BlockChange { block: place, change, features })
                }
            }
        };
        Ok(self.blocks.par_iter().zip(blocks).enumerate().filter_map(compare).collect())
    }

    /// The features with those that changed drawn anew from their distributions in training.
    pub(super) fn redrawn(
        &self,
        features: &Features,
        blocks: &[FeatureBlock],
        changes: &[&BlockChange],
    ) -> Result<Features> {
        let (mut is_redrawn, mut numbers, mut bags) = (vec![false; features.width()], Vec::new(), Vec::new());
        for BlockChange { block, features, .. } in changes {
            let own = blocks[*block].features.clone();
            match &self.blocks[*block] {
                Distribution::Numbers { each, are_squeezed } => numbers.extend(
                    features.iter().map(|&feature| (feature, &each[feature - own.start], *are_squeezed)),
                ),
                Distribution::Tokens(tokens) => {
                    bags.push((own.start as u32, tokens.drawer()));
                    is_redrawn[own].fill(true);
                }
                Distribution::Degrees => {}
            }
        }
        numbers.iter().for_each(|&(feature, ..)| is_redrawn[feature] = true);
        Ok(features.rewritten(features.width(), |node, row| {
            let mut state = u64::from(node);
            let mut uniform = || {
                state = derive_seed(state, "", 0);
                (state >> 40) as f32 / (1 << 24) as f32
            };
            row.retain(|entry| !is_redrawn[entry.0 as usize]);
            let drawn = numbers.iter().map(|&(feature, numbers, are_squeezed)| {
                let value = numbers.draw(uniform(), uniform());
                (feature as u32, if are_squeezed { Scales::squeezed(value) } else { value })
            });
            row.extend(drawn.filter(|entry| entry.1 != 0.0));
            for (first, draw) in &bags {
                row.extend(draw(&mut uniform).into_iter().map(|(token, value)| (first + token, value)));
            }
        })?)
    }
}
