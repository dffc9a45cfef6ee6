//! The relations of a graph with one type of node.

use foldhash::HashMap;

use super::Relation;
use crate::{Direction, EdgeRows, Graph, Grown, Neighbours, Result};

/// A graph's edges in both directions; and where they have a direction, the incoming and the outgoing ones.
#[derive(Debug, Clone)]
pub struct Links(Vec<Graph>);

impl Links {
    /// The links of `graph`, told apart by `direction`. Its `rows` may know a direction that it does not.
    pub fn new(graph: &Graph, rows: Option<&EdgeRows>, direction: Direction) -> Result<Self> {
        let mut graphs = vec![graph.clone()];
        if graph.direction() == Direction::Directed {
            let (ends, weights): (Vec<_>, Vec<_>) =
                graph.edges().map(|(a, b, weight)| ((a, b), weight)).unzip();
            let weights = graph.weights().and(Some(&weights[..]));
            graphs[0] = Graph::new(graph.nodes(), &ends, weights, Direction::Undirected)?;
        }
        if direction == Direction::Directed {
            let incoming = match rows.filter(|_| graph.direction() == Direction::Undirected) {
                Some(rows) => Graph::from_edges(graph.nodes(), rows.ends(), direction)?,
                None => graph.clone(),
            };
            graphs.extend([incoming.transposed(), incoming]);
        }
        Ok(Self(graphs))
    }

    /// The relation in both directions, and then any outgoing and incoming one.
    pub fn relations(&self) -> Vec<Relation> {
        self.0.iter().map(Relation::of).collect()
    }

    /// The nodes within `hops` of a new node that has these `edges`, ascending and so with the new one last; and the
    /// relations among them. `weights` are used where the links have any.
    pub fn around(
        &self,
        edges: &[(u32, u32)],
        weights: &[f32],
        hops: usize,
    ) -> Result<(Vec<u32>, Vec<Relation>)> {
        let flipped: Vec<_> = edges.iter().map(|&(source, target)| (target, source)).collect();
        let grown = (self.0.iter().zip([edges, &flipped, edges]))
            .map(|(graph, edges)| Grown::new(graph, edges, graph.weights().and(Some(weights))))
            .collect::<Result<Vec<_>>>()?;
        let mut nodes = vec![self.0[0].nodes() as u32];
        let (mut places, mut done) = (HashMap::from_iter([(nodes[0], 0)]), 0);
        for _ in 0..hops {
            for at in std::mem::replace(&mut done, nodes.len())..done {
                let unseen = grown[0].incoming(nodes[at]).filter(|&(far, _)| places.insert(far, 0).is_none());
                nodes.extend(unseen.map(|(far, _)| far));
            }
        }
        // In the whole graph's order, so that sums round as they do there.
        nodes.sort_unstable();
        places.extend(nodes.iter().copied().zip(0..));
        let relations =
            grown.iter().map(|graph| Relation::among(graph, &nodes, &places)).collect::<Result<_>>()?;
        Ok((nodes, relations))
    }
}
