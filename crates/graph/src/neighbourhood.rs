use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use crate::error::{Error, Result, expect_nodes};
use crate::graph::check_weights;
use crate::normalise::Degree;
use crate::{Direction, Graph, Normalisation, Pattern, SparseMatrix};

/// Anything that can list the edges into a node: a [`Graph`], or a view that adds to one.
pub trait Neighbours {
    /// The number of nodes.
    fn nodes(&self) -> usize;

    /// Whether the edges carry weights of their own.
    fn is_weighted(&self) -> bool;

    /// Each source of `target` once, with the edge's weight.
    fn incoming(&self, target: u32) -> impl Iterator<Item = (u32, f32)>;
}

impl Neighbours for Graph {
    fn nodes(&self) -> usize {
        self.nodes()
    }

    fn is_weighted(&self) -> bool {
        self.weights().is_some()
    }

    fn incoming(&self, target: u32) -> impl Iterator<Item = (u32, f32)> {
        self.weighted_sources(target)
    }
}

/// All of a graph that can affect some seed nodes within a number of hops, or a [sample](crate::Sampler) of it.
///
/// Nodes are renumbered by distance: the seeds in their given order, then the nodes one hop away,
/// and so on. So the rows that a layer must compute are always the first ones. The rim, at the full
/// distance, has no edges coming in, but keeps the degrees that it has in the whole graph.
#[derive(Debug, Clone)]
pub struct Neighbourhood {
    pub(crate) nodes: Vec<u32>,
    pub(crate) within: Vec<usize>,
    pub(crate) hops: usize,
    pub(crate) graph: Graph,
    pub(crate) degrees: Vec<Degree>,
}

impl Neighbourhood {
    /// Collects the nodes within `hops` of the distinct `seeds`.
    ///
    /// # Complexity
    /// Linear in the edges into the nodes collected, whatever the size of the graph.
    pub fn around(graph: &impl Neighbours, seeds: &[u32], hops: usize) -> Result<Self> {
        expect_nodes(seeds, graph.nodes())?;
        let mut renumbered = HashMap::with_capacity(seeds.len());
        for (new, &old) in (0u32..).zip(seeds) {
            if renumbered.insert(old, new).is_some() {
                return Err(Error::RepeatedNode(old));
            }
        }
        let (mut nodes, mut within) = (seeds.to_vec(), vec![seeds.len()]);
        let mut rows: Vec<Vec<(u32, f32)>> = Vec::new();
        while within.len() <= hops && rows.len() < nodes.len() {
            for position in rows.len()..nodes.len() {
                let row =
                    graph.incoming(nodes[position]).map(|(source, weight)| match renumbered.entry(source) {
                        Entry::Occupied(known) => (*known.get(), weight),
                        Entry::Vacant(unseen) => {
                            nodes.push(source);
                            (*unseen.insert(nodes.len() as u32 - 1), weight)
                        }
                    });
                rows.push(row.collect());
            }
            within.push(nodes.len());
        }
        expect_nodes(&nodes, graph.nodes())?;
        rows.resize(nodes.len(), Vec::new());
        let matrix = SparseMatrix::from_rows(nodes.len(), rows)?;
        let original = |(to, from): (u32, u32)| (nodes[from as usize], nodes[to as usize]);
        check_weights(matrix.pattern().coordinates().map(original), matrix.values())?;

        let mut degrees = vec![Degree::default(); nodes.len()];
        for (&target, degree) in nodes.iter().zip(&mut degrees) {
            graph.incoming(target).for_each(|(source, weight)| degree.add(target, source, weight));
        }
        let weights = graph.is_weighted().then(|| Arc::new(matrix.values().to_vec()));
        let graph = Graph { pattern: matrix.pattern().clone(), weights, direction: Direction::Directed };
        Ok(Self { nodes, within, hops, graph, degrees })
    }

    /// Each node's number in the whole graph.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// The number of hops collected.
    pub fn hops(&self) -> usize {
        self.hops
    }

    /// How many of the nodes lie within `hops` of a seed.
    pub fn within(&self, hops: usize) -> usize {
        self.within.get(hops).copied().unwrap_or(self.nodes.len())
    }

    /// The edges collected, between the renumbered nodes.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The normalised adjacency. Every row but the rim's equals its row in the whole graph.
    pub fn normalised(&self, normalisation: Normalisation) -> SparseMatrix {
        self.normalised_within(normalisation, usize::MAX)
    }

    /// Its rows for the nodes within `hops` of a seed, with a column for each node within one more.
    pub fn normalised_within(&self, normalisation: Normalisation, hops: usize) -> SparseMatrix {
        let sources = self.within(hops.saturating_add(1));
        normalisation.apply(&self.graph, self.within(hops), &self.degrees[..sources])
    }

    /// The same nodes and degrees, with the weight of each entry of the graph times `factor(entry)`, which
    /// must not be negative. An edge whose factor is 0 is left out. Self-loops stay as they are.
    pub fn thinned(&self, factor: impl Fn(u32) -> f32) -> Self {
        let (mut offsets, mut sources, mut weights) = (vec![0], Vec::new(), Vec::new());
        for target in 0..self.nodes.len() as u32 {
            let entries = self.graph.pattern().span(target as usize);
            for (entry, (source, weight)) in entries.zip(self.graph.weighted_sources(target)) {
                let factor = if source == target { 1.0 } else { factor(entry as u32) };
                if factor > 0.0 {
                    sources.push(source);
                    weights.push((factor * weight).min(f32::MAX));
                }
            }
            offsets.push(sources.len());
        }
        let pattern = Pattern::derived(self.nodes.len(), offsets, sources);
        let graph = Graph { pattern, weights: Some(Arc::new(weights)), direction: Direction::Directed };
        Self { graph, ..self.clone() }
    }
}
