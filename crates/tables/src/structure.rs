use nodewise_graph::{Direction, Features, Graph, SparseMatrix};
use serde::{Deserialize, Serialize};

use crate::Ids;
use crate::ids::commonest;
use crate::{Error, Result};

const MOST_NEIGHBOURS: usize = 1 << 15;
/// Degrees 0, 1, 2-3, 4-7 and so on, up to 1,024 and more.
const DEGREE_BINS: u32 = 12;
/// The logarithms of the degree and of the total weight, then the bins.
const SIDE_WIDTH: u32 = 2 + DEGREE_BINS;

/// Features from the edges alone: how many neighbours a node has, and who they are.
///
/// A node's row depends only on its own edges, so a new node changes its neighbours' rows and no
/// others. Neighbours are known by id; one that the first graph lacked counts toward the degree only.
///
/// ```
/// use nodewise_graph::{Direction, Graph};
/// use nodewise_tables::Structure;
///
/// let graph = Graph::from_edges(4, &[(0, 1), (1, 2), (2, 0), (2, 3)], Direction::Undirected)?;
/// let structure = Structure::fit(&graph, None)?;
/// let features = structure.features(&graph, None)?;
/// let arrival = structure.row([("0", 1.0), ("2", 1.0)], [])?;
/// assert_eq!(arrival.width(), features.width());
/// # Ok::<(), nodewise_tables::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Structure {
    direction: Direction,
    neighbours: Ids,
}

impl Structure {
    /// Makes one feature column for each node of highest degree that have two edges or more.
    /// Without `ids`, a node's id is its number.
    pub fn fit(graph: &Graph, ids: Option<&Ids>) -> Result<Self> {
        let reversed = reversed(graph);
        let degree =
            |node| graph.sources(node).len() + reversed.as_ref().map_or(0, |out| out.sources(node).len());
        let neighbours =
            with_ids(graph, ids, |ids| commonest(ids.iter().zip((0..).map(degree)), 2, MOST_NEIGHBOURS))?;
        Ok(Self { direction: graph.direction(), neighbours })
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.degree_width() as usize + self.neighbours.len()
    }

    /// A row for each node of the same graph, a grown one or another.
    pub fn features(&self, graph: &Graph, ids: Option<&Ids>) -> Result<Features> {
        if graph.direction() != self.direction {
            return Err(Error::Setting(
                "these structural features need a graph of the other direction".into(),
            ));
        }
        let columns: Vec<_> =
            with_ids(graph, ids, |ids| ids.iter().map(|id| self.neighbours.node(id)).collect())?;
        let reversed = reversed(graph);
        let links = |graph: &Graph, node| -> Vec<_> {
            graph.weighted_sources(node).map(|(other, weight)| (columns[other as usize], weight)).collect()
        };
        let row = |node| {
            self.encode([links(graph, node), reversed.as_ref().map_or(Vec::new(), |out| links(out, node))])
        };
        Ok(Features::sparse(SparseMatrix::from_rows(self.width(), (0..graph.nodes() as u32).map(row))?)?)
    }

    /// The row of one node, from the (id, weight) of each distinct node that it hears from and that
    /// hears from it. An undirected edge belongs in either list, once. Without weights, give 1.
    pub fn row<'a>(
        &self,
        sources: impl IntoIterator<Item = (&'a str, f32)>,
        targets: impl IntoIterator<Item = (&'a str, f32)>,
    ) -> Result<Features> {
        let link = |(id, weight): (&str, f32)| match weight.is_finite() && weight >= 0.0 {
            true => Ok((self.neighbours.node(id), weight)),
            false => {
                Err(Error::Setting(format!("the edge to {id:?} has weight {weight}, which is not 0 or more")))
            }
        };
        let mut sources = sources.into_iter().map(link).collect::<Result<Vec<_>>>()?;
        let mut targets = targets.into_iter().map(link).collect::<Result<Vec<_>>>()?;
        if self.direction == Direction::Undirected {
            sources.append(&mut targets);
        }
        Ok(Features::sparse(SparseMatrix::from_rows(self.width(), [self.encode([sources, targets])])?)?)
    }

    pub(crate) fn degree_width(&self) -> u32 {
        if self.direction == Direction::Directed { 2 * SIDE_WIDTH } else { SIDE_WIDTH }
    }

    /// From the (feature, weight) of each edge that arrives and each that leaves.
    fn encode(&self, mut sides: [Vec<(Option<u32>, f32)>; 2]) -> Vec<(u32, f32)> {
        let mut row = Vec::new();
        for (first, side) in (0..self.degree_width()).step_by(SIDE_WIDTH as usize).zip(&mut sides) {
            // Sums must not depend on the order in which the edges were given.
            side.sort_unstable_by_key(|&(column, weight)| (column, weight.to_bits()));
            let weight: f64 = side.iter().map(|link| f64::from(link.1)).sum();
            row.push((first, 0.1 * (side.len() as f32).ln_1p()));
            row.push((first + 1, 0.1 * weight.ln_1p() as f32));
            row.push((
                first + 2 + side.len().checked_ilog2().map_or(0, |log| log + 1).min(DEGREE_BINS - 1),
                0.25,
            ));
        }
        let known = sides.iter().flatten().filter_map(|&(column, weight)| Some((column?, f64::from(weight))));
        let length = known.clone().map(|(_, weight)| weight).sum::<f64>();
        for (column, weight) in known.filter(|link| link.1 > 0.0) {
            row.push((self.degree_width() + column, (weight / length).sqrt() as f32));
        }
        row.retain(|entry| entry.1 != 0.0);
        row
    }
}

fn reversed(graph: &Graph) -> Option<Graph> {
    (graph.direction() == Direction::Directed).then(|| graph.transposed())
}

fn with_ids<T>(graph: &Graph, ids: Option<&Ids>, work: impl FnOnce(&Ids) -> T) -> Result<T> {
    match ids {
        Some(ids) if ids.len() == graph.nodes() => Ok(work(ids)),
        Some(ids) => Err(Error::Setting(format!("there are {} ids for {} nodes", ids.len(), graph.nodes()))),
        None => Ok(work(&(0..graph.nodes()).map(|node| node.to_string()).collect())),
    }
}
