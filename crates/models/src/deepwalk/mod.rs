//! DeepWalk: features from the edges alone.

mod skip_gram;

use ndarray::Array2;
use nodewise_graph::random::{Generator, derive_seed, generator};
use nodewise_graph::walks::Walker;
use nodewise_graph::{Features, Graph};
use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::skip_gram::{Pairs, SkipGram};

use crate::error::expect_count;
use crate::{Error, Result};

/// The most of any count in the settings.
const MOST: usize = 4096;
/// About this many pairs come from one task, and this many tasks' pairs are held and learned at a time.
const PAIRS_PER_TASK: usize = 1 << 15;
const TASKS_PER_BATCH: usize = 32;
/// The most values in the result: 4 GiB of them.
const MOST_VALUES: usize = 1 << 30;

/// DeepWalk ([Perozzi et al. 2014]): skip-gram with negative sampling, on random walks.
///
/// The vectors belong to the one graph and seed. Those of another graph cannot be compared with them.
///
/// ```
/// use nodewise_graph::{Direction, Graph};
/// use nodewise_models::deepwalk::DeepWalk;
///
/// let graph = Graph::from_edges(3, &[(0, 1), (1, 2)], Direction::Undirected)?;
/// let features = DeepWalk::default().embed(&graph, 7)?;
/// assert_eq!((features.nodes(), features.width()), (3, 64));
/// # Ok::<(), nodewise_models::Error>(())
/// ```
///
/// [Perozzi et al. 2014]: https://arxiv.org/abs/1403.6652
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeepWalk {
    /// The features per node.
    pub width: usize,
    /// The walks that start at each node.
    pub walks: usize,
    /// The nodes in a walk.
    pub length: usize,
    /// The furthest along a walk that a node's context reaches. Each node draws its reach from 1 to this.
    pub window: usize,
    /// The nodes drawn as noise for each pair, by their visits to the power ¾.
    pub negatives: usize,
    /// The first step size. It falls in a straight line toward 0.
    pub learning_rate: f32,
}

impl Default for DeepWalk {
    fn default() -> Self {
        Self { width: 64, walks: 10, length: 40, window: 5, negatives: 5, learning_rate: 0.025 }
    }
}

impl DeepWalk {
    /// About the most bytes that [`Self::embed`] takes on `graph`, its result included.
    pub fn estimated_bytes(&self, graph: &Graph) -> usize {
        // Two tables of vectors and the result; the sampling tables; and one batch of pairs, sorted.
        let per_node = 3 * self.width * size_of::<f32>() + 64;
        graph.nodes() * per_node + graph.pattern().entries() * 8 + 64 * PAIRS_PER_TASK * TASKS_PER_BATCH
    }

    /// A vector for each node. The same seed gives the same bits, on any number of threads.
    ///
    /// # Complexity
    /// O(nodes · walks · length · window · negatives · width) time, and O(nodes · width + edges) memory.
    pub fn embed(&self, graph: &Graph, seed: u64) -> Result<Features> {
        self.check(graph.nodes())?;
        if graph.nodes() == 0 {
            return Ok(Features::dense(Array2::zeros((0, self.width)))?);
        }
        let (walker, walks_per_task) =
            (Walker::new(graph), PAIRS_PER_TASK.div_ceil(self.length * self.window));
        let walks_per_batch = walks_per_task * TASKS_PER_BATCH;
        let starts = |round: usize| {
            let mut starts: Vec<u32> = (0..graph.nodes() as u32).collect();
            starts.shuffle(&mut generator(seed, "starts", round as u64));
            starts
        };
        // Walks are drawn twice from the same seeds, to count and then to learn, and so are never stored.
        let stream =
            |round: usize, start: u32| generator(seed, "walk", (round as u64) << 32 | u64::from(start));
        let walk = |start: u32, random: &mut Generator| {
            walker.walk(start, random).take(self.length).collect::<Vec<_>>()
        };

        let mut visits = vec![0u64; graph.nodes()];
        for round in 0..self.walks {
            for batch in starts(round).chunks(walks_per_batch) {
                let walks: Vec<_> =
                    batch.par_iter().map(|&start| walk(start, &mut stream(round, start))).collect();
                walks.into_iter().flatten().for_each(|node| visits[node as usize] += 1);
            }
        }

        let (mut model, mut done) = (SkipGram::new(&visits, self.width, self.negatives, seed), 0);
        for round in 0..self.walks {
            for batch in starts(round).chunks(walks_per_batch) {
                let task = |starts: &[u32]| {
                    let mut pairs = model.no_pairs();
                    for &start in starts {
                        let mut random = stream(round, start);
                        self.pair_up(&walk(start, &mut random), &mut random, &model, &mut pairs);
                    }
                    pairs
                };
                let pairs: Vec<Pairs> = batch.par_chunks(walks_per_task).map(task).collect();
                let progress = (done + batch.len() / 2) as f32 / (self.walks * graph.nodes()) as f32;
                model.learn(
                    &pairs,
                    self.learning_rate * (1.0 - progress),
                    derive_seed(seed, "noise", done as u64),
                );
                done += batch.len();
            }
        }
        Features::dense(model.vectors()).map_err(|_| {
            Error::Setting(format!("DeepWalk diverged; lower learning_rate from {}", self.learning_rate))
        })
    }

    fn pair_up(&self, walk: &[u32], random: &mut Generator, model: &SkipGram, pairs: &mut Pairs) {
        let places: Vec<_> = walk.iter().map(|&node| model.place(node)).collect();
        for (at, &centre) in places.iter().enumerate() {
            let reach = random.random_range(1..=self.window as u32) as usize;
            let (before, after) = (places[..at].iter().rev(), places[at + 1..].iter());
            before.take(reach).chain(after.take(reach)).for_each(|&near| pairs.push(near, centre));
        }
    }

    fn check(&self, nodes: usize) -> Result<()> {
        let Self { width, walks, length, window, negatives, learning_rate } = *self;
        let counts = [
            ("width", width),
            ("walks", walks),
            ("length", length),
            ("window", window),
            ("negatives", negatives),
        ];
        counts.into_iter().try_for_each(|(setting, count)| expect_count(setting, count, MOST))?;
        expect_count("nodes × width", nodes.max(1).saturating_mul(width), MOST_VALUES)?;
        if !(learning_rate > 0.0 && learning_rate <= 1.0) {
            return Err(Error::Setting(format!(
                "learning_rate must be above 0 and at most 1; got {learning_rate}"
            )));
        }
        Ok(())
    }
}
