use std::sync::{Arc, OnceLock};

use candle_core::Device;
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
    whole: Arc<OnceLock<Input>>,
}

impl Workspace {
    /// `features` has a row for each node of `graph`.
    pub fn new(graph: &Graph, features: &Features, device: &Device, memory: Memory) -> Self {
        let memory = memory.on(device);
        let (graph, features, device) = (graph.clone(), features.clone(), device.clone());
        Self { graph, features, device, memory, whole: Arc::default() }
    }

    /// The whole graph, as a model reads it.
    pub fn input(&self) -> Result<Input> {
        if let Some(input) = self.whole.get() {
            return Ok(input.clone());
        }
        let input = Input::new(&self.graph, &self.features, &self.device)?;
        Ok(self.whole.get_or_init(|| input).clone())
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
