//! Random graphs with planted classes: a degree-corrected block model.

use std::ops::Range;

use ndarray::{Array2, Axis};
use nodewise_graph::random::{Generator, generator};
use nodewise_graph::{Dataset, Direction, Features, Graph, Labels};
use rand::Rng;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Edges and rows are drawn in blocks, each from a stream of its own, so threads change nothing.
const EDGES_PER_BLOCK: usize = 1 << 16;
const ROWS_PER_BLOCK: usize = 1 << 10;
/// The most edges, and the most feature values: each is 8 GiB.
const MOST_EDGES: f64 = (1u64 << 30) as f64;
const MOST_VALUES: usize = 1 << 31;

/// The settings of a random graph whose classes show in its edges and in its features.
///
/// ```
/// use nodewise_datasets::Planted;
///
/// let rare = Planted { nodes: 4000, class_shares: vec![399.0, 1.0], ..Planted::default() };
/// assert_eq!(rare.generate(0)?.labels().class_counts(), [3990, 10]);
/// # Ok::<(), nodewise_datasets::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Planted {
    /// The number of nodes.
    pub nodes: usize,
    /// The size of each class, relative to the others.
    pub class_shares: Vec<f64>,
    /// Twice the edges drawn per node. A pair drawn twice is one edge, so a dense graph falls short.
    pub mean_degree: f64,
    /// The share of edges that stay within a class, when the classes are of equal size.
    ///
    /// For `k` classes of any sizes, `1 / k` links nodes at random, 1 only within classes and 0 only
    /// between them. From `1 / k` up, every class has the same mean degree, however rare it is.
    pub homophily: f64,
    /// Whether degrees follow a power law of exponent 3, and not a Poisson distribution.
    pub heavy_tailed: bool,
    /// The number of features per node.
    pub features: usize,
    /// The distance of each class's mean features from 0. The noise has deviation 1 in each feature.
    pub signal: f64,
}

impl Default for Planted {
    /// 1,000 nodes in 4 equal classes, of mean degree 10 and homophily 0.8, with 32 features of signal 1.
    fn default() -> Self {
        Self {
            nodes: 1000,
            class_shares: vec![1.0; 4],
            mean_degree: 10.0,
            homophily: 0.8,
            heavy_tailed: false,
            features: 32,
            signal: 1.0,
        }
    }
}

impl Planted {
    /// Draws an undirected graph without self-loops, in which every node is labelled. A node's number
    /// says nothing of its class or its degree.
    ///
    /// # Complexity
    /// O(nodes · features + edges · log(degree)); the logarithm is from sorting each node's neighbours.
    pub fn generate(&self, seed: u64) -> Result<Dataset> {
        self.check()?;
        let classes = self.classes()?;
        // Each class is a run of places, and `node_at` scatters the places over the node numbers.
        let mut node_at: Vec<u32> = (0..self.nodes as u32).collect();
        node_at.shuffle(&mut generator(seed, "planted order", 0));
        let mut class_of = vec![0; self.nodes];
        for (class, places) in (0..).zip(&classes) {
            node_at[places.clone()].iter().for_each(|&node| class_of[node as usize] = class);
        }
        let graph =
            Graph::from_edges(self.nodes, &self.edges(&classes, &node_at, seed), Direction::Undirected)?;
        let features = Features::dense(self.feature_rows(&class_of, seed))?;
        let labels = Labels::single(classes.len(), class_of.into_iter().map(Some).collect())?;
        Ok(Dataset::new(graph, features, labels)?)
    }

    fn check(&self) -> Result<()> {
        let Self { nodes, ref class_shares, mean_degree, homophily, features, signal, .. } = *self;
        let fault = if !(2..u32::MAX as usize).contains(&nodes) {
            format!("nodes must be from 2 to {}; got {nodes}", u32::MAX - 1)
        } else if class_shares.len() < 2
            || !class_shares.iter().all(|&share| share > 0.0)
            || !class_shares.iter().sum::<f64>().is_finite()
        {
            format!("class_shares must be two or more positive numbers; got {class_shares:?}")
        } else if !(0.0..=(nodes - 1) as f64).contains(&mean_degree) {
            format!(
                "mean_degree must be from 0 to {}, the number of other nodes; got {mean_degree}",
                nodes - 1
            )
        } else if !(0.0..=1.0).contains(&homophily) {
            format!("homophily must be from 0 to 1; got {homophily}")
        } else if !(0.0..=f64::from(f32::MAX)).contains(&signal) {
            format!("signal must be finite and not negative; got {signal}")
        } else if nodes as f64 * mean_degree / 2.0 > MOST_EDGES {
            format!("{nodes} nodes of mean_degree {mean_degree} are past the limit of {MOST_EDGES} edges")
        } else if nodes.saturating_mul(features) > MOST_VALUES {
            format!("{nodes} nodes of {features} features are past the limit of {MOST_VALUES} values")
        } else {
            return Ok(());
        };
        Err(Error::Setting(fault))
    }

    /// The places of each class.
    fn classes(&self) -> Result<Vec<Range<usize>>> {
        let (total, mut so_far, mut start) = (self.class_shares.iter().sum::<f64>(), 0.0, 0);
        let places = |(class, share)| {
            so_far += share;
            let end = (so_far / total * self.nodes as f64).round() as usize;
            let places = std::mem::replace(&mut start, end)..end;
            let empty =
                || Error::Setting(format!("class {class} would get none of the {} nodes", self.nodes));
            if places.is_empty() { Err(empty()) } else { Ok(places) }
        };
        self.class_shares.iter().enumerate().map(places).collect()
    }

    fn edges(&self, classes: &[Range<usize>], node_at: &[u32], seed: u64) -> Vec<(u32, u32)> {
        let class_at = |place: usize| &classes[classes.partition_point(|class| class.end <= place)];
        // The chance that an edge heeds the classes: it stays inside if positive, and leaves if negative.
        let excess = self.homophily * classes.len() as f64 - 1.0;
        let bias = if excess > 0.0 { excess / (classes.len() - 1) as f64 } else { excess };
        let draw = |random: &mut Generator| {
            let own = class_at(random.random_range(0..self.nodes));
            let other = if !random.random_bool(bias.abs()) {
                class_at(random.random_range(0..self.nodes))
            } else if bias > 0.0 {
                own
            } else {
                let outside = random.random_range(0..self.nodes - own.len());
                class_at(if outside < own.start { outside } else { outside + own.len() })
            };
            (self.member(own, random), self.member(other, random))
        };
        let mut edges = vec![(0, 0); (self.nodes as f64 * self.mean_degree / 2.0).round() as usize];
        edges.par_chunks_mut(EDGES_PER_BLOCK).enumerate().for_each(|(block, edges)| {
            let mut random = generator(seed, "planted edges", block as u64);
            edges.fill_with(|| draw(&mut random));
            // In a loop of their own, many of these scattered reads are in flight at once.
            edges.iter_mut().for_each(|edge| *edge = (node_at[edge.0 as usize], node_at[edge.1 as usize]));
        });
        edges.retain(|(source, target)| source != target);
        edges
    }

    /// A place in a class. Squaring a uniform draw picks rank r in proportion to r^-½, which gives
    /// the degrees their power law.
    fn member(&self, class: &Range<usize>, random: &mut Generator) -> u32 {
        let uniform: f64 = random.random();
        let share = if self.heavy_tailed { uniform * uniform } else { uniform };
        (class.start + (share * class.len() as f64) as usize) as u32
    }

    fn feature_rows(&self, class_of: &[u32], seed: u64) -> Array2<f32> {
        let mut random = generator(seed, "planted means", 0);
        let shape = (self.class_shares.len(), self.features);
        let mut means = Array2::from_shape_simple_fn(shape, || random.sample::<f64, _>(StandardNormal));
        for mut mean in means.rows_mut() {
            mean *= self.signal / mean.fold(0.0, |sum, value| sum + value * value).sqrt();
        }
        let mut rows = Array2::zeros((self.nodes, self.features));
        let blocks: Vec<_> = rows.axis_chunks_iter_mut(Axis(0), ROWS_PER_BLOCK).collect();
        blocks.into_par_iter().zip(class_of.par_chunks(ROWS_PER_BLOCK)).enumerate().for_each(
            |(block, (mut rows, classes))| {
                let mut random = generator(seed, "planted features", block as u64);
                for (mut row, &class) in rows.rows_mut().into_iter().zip(classes) {
                    row.zip_mut_with(&means.row(class as usize), |value, mean| {
                        *value = (mean + random.sample::<f64, _>(StandardNormal)) as f32;
                    });
                }
            },
        );
        rows
    }
}
