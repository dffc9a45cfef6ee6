//! The part of a task's graph that some nodes need, and the order of its rows.

use nodewise_graph::{FeatureView, Neighbourhood};
use nodewise_layers::{NodeRows, PreparedGraph};

use super::task::{distinct, rows_among};
use crate::memory::estimate::InputSize;
use crate::{Architecture, Input, Result, Task};

/// A hidden layer of fewer values stays in cache in any order.
const FEWEST_REORDERED_VALUES: usize = 1 << 23;

enum Cut {
    Whole,
    /// The neighbourhood of some seed nodes, and its number of hops.
    Around(Vec<u32>, usize),
    /// Some whole graphs of a batch, given by all their nodes.
    Graphs(Vec<u32>),
}

impl Task {
    /// The same task, whose inputs list the nodes in [locality order](nodewise_graph::Graph::locality_order) if
    /// many steps of `architecture` gain by that.
    pub(crate) fn ordered_for<A: Architecture + ?Sized>(&self, architecture: &A) -> Self {
        let width = architecture.bf16_width().filter(|_| architecture.hops().is_some_and(|hops| hops > 0));
        let width = width.unwrap_or(0);
        // Reordered features are a copy, which must be small beside the layers.
        let copied = match self.features().view() {
            FeatureView::Dense(rows) => rows.len(),
            FeatureView::Sparse(rows) => 2 * rows.values().len(),
        };
        let values = width.saturating_mul(self.graph().nodes());
        let is_ordered = self.graph_ids.is_none() && values >= FEWEST_REORDERED_VALUES.max(copied / 2);
        let mut task = self.clone();
        task.is_ordered = is_ordered;
        task
    }

    /// The least input that scores `nodes` exactly for a model of that many `hops`, and each node's row in it.
    pub(crate) fn input_for(&self, nodes: &[u32], hops: Option<usize>) -> Result<(Input, Vec<u32>)> {
        let (graph, features, device) = (self.graph(), self.features(), self.device());
        let members = match self.cut_for(nodes, hops) {
            Cut::Whole if !self.is_ordered => return Ok((self.input()?, nodes.to_vec())),
            Cut::Whole => Vec::from_iter(0..graph.nodes() as u32),
            Cut::Graphs(members) => members,
            Cut::Around(seeds, hops) => {
                // The other nodes are listed as they are reached, so they follow the seeds' order.
                let (seeds, rows) = self.arranged(seeds, nodes);
                let around = Neighbourhood::around(graph, &seeds, hops)?;
                let members = around.nodes().to_vec();
                return Ok((
                    self.workspace().complete(Input::within(around, features, device)?, &members)?,
                    rows,
                ));
            }
        };
        let (members, rows) = self.arranged(members, nodes);
        let graph = PreparedGraph::new(graph.subgraph(&members)?);
        let features = NodeRows::of_nodes(features, members.clone(), device)?;
        Ok((
            self.workspace().complete(Input { features, graph, summaries: None, known: None }, &members)?,
            rows,
        ))
    }

    /// The sizes of that input, without making it.
    pub(crate) fn size_for(&self, nodes: &[u32], hops: Option<usize>) -> Result<InputSize> {
        match self.cut_for(nodes, hops) {
            Cut::Whole if self.is_ordered => Ok(InputSize::renumbered(self.graph())),
            Cut::Whole => Ok(InputSize::whole(self.graph())),
            Cut::Around(seeds, hops) => InputSize::around(self.graph(), &seeds, hops),
            Cut::Graphs(members) => Ok(InputSize::among(self.graph(), &members)),
        }
    }

    /// The `members`, which ascend, in the order of their rows; and the row of each of `nodes`.
    fn arranged(&self, mut members: Vec<u32>, nodes: &[u32]) -> (Vec<u32>, Vec<u32>) {
        if !self.is_ordered {
            let rows = rows_among(&members, nodes);
            return (members, rows);
        }
        let places = self.workspace().locality_places();
        members.sort_unstable_by_key(|&node| places[node as usize]);
        let places_of = |nodes: &[u32]| Vec::from_iter(nodes.iter().map(|&node| places[node as usize]));
        let rows = rows_among(&places_of(&members), &places_of(nodes));
        (members, rows)
    }

    fn cut_for(&self, nodes: &[u32], hops: Option<usize>) -> Cut {
        let seeds = distinct(nodes.to_vec());
        // Past half of the graph, a neighbourhood's copy costs more memory than it saves time.
        if let Some(hops) = hops.filter(|_| 2 * seeds.len() <= self.graph().nodes()) {
            return Cut::Around(seeds, hops);
        }
        let Some(ids) = &self.graph_ids else { return Cut::Whole };
        let graphs = distinct(seeds.iter().map(|&node| ids[node as usize]).collect());
        Cut::Graphs(
            (0..ids.len() as u32).filter(|&node| graphs.binary_search(&ids[node as usize]).is_ok()).collect(),
        )
    }
}
