use candle_core::Device;
use nodewise_graph::summaries::{Known, Summaries};
use nodewise_graph::{Features, Graph, Neighbourhood};
use nodewise_layers::{NodeRows, PreparedGraph};

use crate::{Error, Result};

/// What a model reads: a graph or a neighbourhood in one, and its nodes' features.
///
/// It keeps what layers derive from the two, so reuse it. Cloning shares all of that.
#[derive(Debug, Clone)]
pub struct Input {
    /// A row for each node of the graph.
    pub features: NodeRows,
    /// The edges.
    pub graph: PreparedGraph,
    /// A row for each seed, for a model that [reads summaries](crate::Inputs).
    pub summaries: Option<Summaries>,
    /// The known labels of all its nodes, for a network that [takes them](crate::MaskedLabels).
    pub known: Option<Known>,
}

impl Input {
    /// A whole graph, in which every node is a seed.
    pub fn new(graph: &Graph, features: &Features, device: &Device) -> Result<Self> {
        Self::of(PreparedGraph::new(graph.clone()), features, device)
    }

    /// A neighbourhood, with `features` holding a row for each of its nodes, in its order.
    pub fn around(neighbourhood: Neighbourhood, features: &Features, device: &Device) -> Result<Self> {
        Self::of(PreparedGraph::around(neighbourhood), features, device)
    }

    /// A neighbourhood, with `features` holding a row for each node of the whole graph. Dense rows are read
    /// from there, and only as far as the model needs them.
    pub fn within(neighbourhood: Neighbourhood, features: &Features, device: &Device) -> Result<Self> {
        let features = NodeRows::of_nodes(features, neighbourhood.nodes().to_vec(), device)?;
        Ok(Self { features, graph: PreparedGraph::around(neighbourhood), summaries: None, known: None })
    }

    /// The number of nodes to score. They come first.
    pub fn seeds(&self) -> usize {
        self.graph.within(0)
    }

    fn of(graph: PreparedGraph, features: &Features, device: &Device) -> Result<Self> {
        let (nodes, rows) = (graph.graph().nodes(), features.nodes());
        if nodes != rows {
            return Err(Error::Data(format!(
                "the graph has {nodes} nodes, but the features have {rows} rows"
            )));
        }
        Ok(Self { features: NodeRows::from_features(features, device)?, graph, summaries: None, known: None })
    }
}
