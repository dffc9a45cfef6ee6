use std::sync::{Arc, OnceLock};

use candle_core::Device;
use nodewise_graph::summaries::{Known, Summaries};
use nodewise_graph::{Features, Graph};

use crate::memory::estimate::{InputSize, MemoryEstimate};
use crate::memory::parallel::is_large;
use crate::{Input, Memory, Output, Result};

/// A graph and its features, with the device and the memory to work on them.
///
/// Cloning is cheap, and clones share what is derived from the graph.
#[derive(Debug, Clone)]
pub struct Workspace {
    pub(crate) graph: Graph,
    pub(crate) features: Features,
    pub(crate) device: Device,
    pub(crate) memory: Memory,
    pub(crate) summaries: Option<Arc<Summaries>>,
    pub(crate) known: Option<Arc<Known>>,
    whole: Arc<OnceLock<Input>>,
    places: Arc<OnceLock<Vec<u32>>>,
}

impl Workspace {
    /// `features` has a row for each node of `graph`.
    pub fn new(graph: &Graph, features: &Features, device: &Device, memory: Memory) -> Self {
        let memory = memory.on(device);
        let (graph, features, device) = (graph.clone(), features.clone(), device.clone());
        Self {
            graph,
            features,
            device,
            memory,
            summaries: None,
            known: None,
            whole: Arc::default(),
            places: Arc::default(),
        }
    }

    /// The same workspace with a row of `summaries` for each node, or with none.
    #[must_use]
    pub fn with_summaries(self, summaries: Option<Summaries>) -> Self {
        Self { summaries: summaries.map(Arc::new), ..self }
    }

    /// The same workspace with these labels `known` to the networks that take them, or with none.
    #[must_use]
    pub fn with_known(self, known: Option<Known>) -> Self {
        Self { known: known.map(Arc::new), ..self }
    }

    /// `input`, whose nodes are the listed ones, with their summaries and their known labels.
    pub(crate) fn complete(&self, input: Input, nodes: &[u32]) -> Result<Input> {
        Ok(Input {
            summaries: self.summaries.as_ref().map(|all| all.select(&nodes[..input.seeds()])).transpose()?,
            known: self.known.as_ref().map(|all| all.among(nodes)).transpose()?,
            ..input
        })
    }

    /// The same for an input of the whole graph.
    pub(crate) fn complete_whole(&self, input: Input) -> Input {
        Input {
            summaries: self.summaries.as_deref().cloned(),
            known: self.known.as_deref().cloned(),
            ..input
        }
    }

    /// The whole graph, as a model reads it.
    pub fn input(&self) -> Result<Input> {
        let input = self
            .whole
            .get()
            .cloned()
            .map_or_else(|| Input::new(&self.graph, &self.features, &self.device), Ok)?;
        Ok(self.complete_whole(self.whole.get_or_init(|| input).clone()))
    }

    /// Each node's place in the graph's locality order.
    pub(crate) fn locality_places(&self) -> &[u32] {
        self.places.get_or_init(|| {
            let mut places = vec![0; self.graph.nodes()];
            (0..).zip(self.graph.locality_order()).for_each(|(place, node)| places[node as usize] = place);
            places
        })
    }

    /// The memory of one pass over a part of the graph, and the widths of its logits and embeddings.
    pub(crate) fn estimate_of(
        &self,
        size: &InputSize,
        dry_run: impl FnOnce(&Input) -> Result<Output> + Send,
    ) -> Result<(MemoryEstimate, Vec<usize>)> {
        MemoryEstimate::of_prediction(size, &self.features, &self.device, |input| {
            let output = dry_run(&input)?;
            Ok(vec![output.logits, output.embeddings])
        })
    }

    /// A clone that on a large graph has a cache of its own, which is freed when the clone is dropped.
    pub(crate) fn without_caches(&self) -> Self {
        if is_large(&self.graph) { Self { whole: Arc::default(), ..self.clone() } } else { self.clone() }
    }
}
