use std::sync::Arc;

use crate::Pattern;
use crate::edge_list::{Direction, compress, fold_repeats};
use crate::error::{Error, Result, expect_indexable, expect_nodes, expect_size};

/// A validated graph. Cloning shares the storage.
///
/// Repeats of an unweighted edge collapse to one; repeats of a weighted edge add up.
/// Self-loops are kept as given.
#[derive(Debug, Clone, PartialEq)]
pub struct Graph {
    pub(crate) pattern: Arc<Pattern>,
    pub(crate) weights: Option<Arc<Vec<f32>>>,
    pub(crate) direction: Direction,
}

impl Graph {
    /// Builds an unweighted graph from (source, target) pairs.
    ///
    /// # Complexity
    /// O(nodes + edges · log(degree)).
    pub fn from_edges(nodes: usize, edges: &[(u32, u32)], direction: Direction) -> Result<Self> {
        let merge = |row: &mut [u32]| {
            row.sort_unstable();
            fold_repeats(row, |kept, next| *kept == next)
        };
        let (offsets, sources) = compress(nodes, edges, direction, |_, source| source, merge)?;
        Ok(Self { pattern: Pattern::derived(nodes, offsets, sources), weights: None, direction })
    }

    /// Builds a graph from (source, target) pairs and their finite, non-negative weights.
    pub fn from_weighted_edges(
        nodes: usize,
        edges: &[(u32, u32)],
        weights: &[f32],
        direction: Direction,
    ) -> Result<Self> {
        expect_size("weights, one per edge", edges.len(), weights.len())?;
        check_weights(edges.iter().copied(), weights)?;
        let merge = |row: &mut [(u32, f32)]| {
            // Stable, so that both directions of an edge add their repeats in the same order.
            row.sort_by_key(|entry| entry.0);
            fold_repeats(row, |kept, next| {
                let same = kept.0 == next.0;
                if same {
                    kept.1 += next.1;
                }
                same
            })
        };
        let (offsets, entries) =
            compress(nodes, edges, direction, |edge, source| (source, weights[edge]), merge)?;
        let (sources, sums): (Vec<u32>, Vec<f32>) = entries.into_iter().unzip();
        let pattern = Pattern::derived(nodes, offsets, sources);
        check_weights(pattern.coordinates().map(|(to, from)| (from, to)), &sums)?;
        Ok(Self { pattern, weights: Some(Arc::new(sums)), direction })
    }

    /// [`Self::from_weighted_edges`] where there are weights, or else [`Self::from_edges`].
    pub fn new(
        nodes: usize,
        edges: &[(u32, u32)],
        weights: Option<&[f32]>,
        direction: Direction,
    ) -> Result<Self> {
        match weights {
            Some(weights) => Self::from_weighted_edges(nodes, edges, weights, direction),
            None => Self::from_edges(nodes, edges, direction),
        }
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.pattern.rows()
    }

    /// The number of edges. An undirected edge counts once; self-loops are not counted.
    pub fn edge_count(&self) -> usize {
        let arcs = self.pattern.entries() - self.self_loops();
        if self.direction == Direction::Directed { arcs } else { arcs / 2 }
    }

    /// The number of nodes with an edge to themselves.
    pub fn self_loops(&self) -> usize {
        (0..self.nodes() as u32).filter(|node| self.sources(*node).binary_search(node).is_ok()).count()
    }

    /// The number of nodes with no edge to or from another node.
    pub fn isolated_nodes(&self) -> usize {
        let mut isolated = vec![true; self.nodes()];
        for (target, source) in self.pattern.coordinates().filter(|(target, source)| target != source) {
            isolated[target as usize] = false;
            isolated[source as usize] = false;
        }
        isolated.into_iter().filter(|&alone| alone).count()
    }

    /// Which way messages travel.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// The adjacency, targets × sources. An undirected edge is in it twice.
    pub fn pattern(&self) -> &Arc<Pattern> {
        &self.pattern
    }

    /// The weight of each entry of [`Self::pattern`], if the graph has weights.
    pub fn weights(&self) -> Option<&[f32]> {
        self.weights.as_deref().map(Vec::as_slice)
    }

    /// The nodes that `target` hears from, ascending.
    ///
    /// # Panics
    /// As a slice does, if there is no such node.
    #[inline]
    pub fn sources(&self, target: u32) -> &[u32] {
        self.pattern.row(target as usize)
    }

    /// [`Self::sources`] with each edge's weight, 1 in an unweighted graph.
    #[inline]
    pub fn weighted_sources(&self, target: u32) -> impl ExactSizeIterator<Item = (u32, f32)> + Clone + '_ {
        let (indices, weights) = (self.pattern.indices(), self.weights());
        self.pattern
            .span(target as usize)
            .map(move |entry| (indices[entry], weights.map_or(1.0, |all| all[entry])))
    }

    /// Each edge once, as (source, target, weight), self-loops included.
    pub fn edges(&self) -> impl Iterator<Item = (u32, u32, f32)> + '_ {
        (0..self.nodes() as u32)
            .flat_map(|target| {
                self.weighted_sources(target).map(move |(source, weight)| (source, target, weight))
            })
            .filter(|&(source, target, _)| self.direction == Direction::Directed || source <= target)
    }

    /// The graph with every edge reversed.
    pub fn transposed(&self) -> Self {
        if self.direction == Direction::Undirected {
            return self.clone();
        }
        let transpose = self.pattern.transpose();
        let weights = self.weights().map(|weights| Arc::new(transpose.reorder(weights)));
        Self { pattern: transpose.pattern().clone(), weights, direction: self.direction }
    }

    /// The listed nodes and the edges among them. `nodes[i]` becomes node `i`.
    pub fn subgraph(&self, nodes: &[u32]) -> Result<Self> {
        expect_nodes(nodes, self.nodes())?;
        let mut renumbered = vec![None; self.nodes()];
        for (new, &old) in (0..).zip(nodes) {
            if renumbered[old as usize].replace(new).is_some() {
                return Err(Error::RepeatedNode(old));
            }
        }
        let kept = |(source, target, weight): (u32, u32, f32)| {
            Some(((renumbered[source as usize]?, renumbered[target as usize]?), weight))
        };
        let (edges, weights): (Vec<_>, Vec<_>) = self.edges().filter_map(kept).unzip();
        Self::new(nodes.len(), &edges, self.weights().and(Some(&weights)), self.direction)
    }

    /// The graphs side by side, with no edge between them and their nodes numbered in order.
    ///
    /// The batch is directed if any of them is, and weighted if any of them is.
    pub fn batch(graphs: &[Self]) -> Result<Self> {
        expect_indexable("nodes", graphs.iter().map(Self::nodes).sum())?;
        let (mut offsets, mut sources) = (vec![0], Vec::new());
        for graph in graphs {
            let first_node = offsets.len() as u32 - 1;
            offsets.extend(graph.pattern.offsets()[1..].iter().map(|offset| offset + sources.len()));
            sources.extend(graph.pattern.indices().iter().map(|source| source + first_node));
        }
        let weights = graphs.iter().any(|graph| graph.weights.is_some()).then(|| {
            let rows = graphs
                .iter()
                .flat_map(|graph| (0..graph.nodes() as u32).map(|node| graph.weighted_sources(node)));
            Arc::new(rows.flatten().map(|(_, weight)| weight).collect())
        });
        let directed = graphs.iter().any(|graph| graph.direction == Direction::Directed);
        let direction = if directed { Direction::Directed } else { Direction::Undirected };
        Ok(Self { pattern: Arc::new(Pattern::new(offsets.len() - 1, offsets, sources)?), weights, direction })
    }
}

pub(crate) fn check_weights(edges: impl Iterator<Item = (u32, u32)>, weights: &[f32]) -> Result<()> {
    let is_valid = |weight: f32| (0.0..=f32::MAX).contains(&weight);
    // The fold has no early exit, so it is vectorised; the search runs only on a fault.
    if weights.iter().fold(true, |all, &weight| all & is_valid(weight)) {
        return Ok(());
    }
    match edges.zip(weights).find(|(_, weight)| !is_valid(**weight)) {
        Some(((from, to), &weight)) => Err(Error::Weight { from, to, weight }),
        None => Ok(()),
    }
}
