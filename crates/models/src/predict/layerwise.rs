//! Exact prediction in bounded memory: one layer at a time, and a chunk of its rows at a time.

use candle_core::{Device, Tensor};
use ndarray::Array2;
use nodewise_graph::summaries::Summaries;
use nodewise_graph::{FeatureFile, Features, Sampler};
use nodewise_kernels::select_rows;
use nodewise_layers::{NodeRows, PreparedGraph};

use super::scores::overflow;
use crate::data::task::distinct;
use crate::memory::estimate::{InputSize, MemoryEstimate};
use crate::{Error, Input, Memory, Output, Result, Workspace};

/// Finished layers stay in memory while they take less than one in this many of its bytes.
const KEPT_SHARE: usize = 3;
/// A layer in a file is read through a window of one in this many of the bytes.
const WINDOW_SHARE: usize = 10;

/// Gives a model's result for any list of the nodes that a [`Sweep`] was for, a row for each.
pub type Reader<'a> = Box<dyn Fn(&[u32]) -> Result<Output> + Send + Sync + 'a>;

/// A prediction for some nodes that works through the graph layer by layer. See [`Model::sweep`](crate::Model::sweep).
pub struct Sweep<'a> {
    workspace: &'a Workspace,
    /// Distinct and ascending. With none, the sweep only checks that each layer would fit.
    wanted: Vec<u32>,
    sampler: Option<Sampler>,
    /// What the layers in memory leave.
    memory: Memory,
    /// The bytes that further layers may keep in memory.
    keepable: usize,
}

/// A row for each of some nodes, in memory or in a temporary file. Cloning shares it.
#[derive(Debug, Clone)]
pub struct Layer {
    rows: Features,
    /// The row of each node of the graph, unless every node has its own.
    places: Option<std::sync::Arc<[u32]>>,
    device: Device,
}

impl Layer {
    /// The rows of the listed nodes.
    pub fn rows(&self, nodes: &[u32]) -> Result<Tensor> {
        Ok(self.of_nodes(nodes)?.to_tensor()?)
    }

    pub(crate) fn of_nodes(&self, nodes: &[u32]) -> Result<NodeRows> {
        let place = |&node: &u32| match &self.places {
            Some(places) => places.get(node as usize).copied().unwrap_or(u32::MAX),
            None => node,
        };
        Ok(NodeRows::of_nodes(&self.rows, nodes.iter().map(place).collect(), &self.device)?)
    }
}

impl<'a> Sweep<'a> {
    /// `results` is the bytes that the caller will need while it reads.
    pub(crate) fn new(workspace: &'a Workspace, nodes: &[u32], results: usize) -> Result<Self> {
        let keepable = workspace.memory.reserve("the result of a prediction", results)?.bytes() / KEPT_SHARE;
        // The sampler's tables, and the lists of targets and of their places.
        let memory = workspace.memory.less(workspace.graph.nodes() * (Sampler::BYTES_PER_NODE + 20));
        Ok(Self { workspace, wanted: distinct(nodes.to_vec()), sampler: None, memory, keepable })
    }

    /// The nodes' features, as the input of the first layer.
    pub fn features(&self) -> Layer {
        Layer { rows: self.workspace.features.clone(), places: None, device: self.workspace.device.clone() }
    }

    pub(crate) fn summaries(&self) -> Option<Summaries> {
        self.workspace.summaries.as_deref().cloned()
    }

    /// The next layer, for the nodes that matter when `hops_left` more hops come after it.
    ///
    /// `forward` is given neighbourhoods of `hops` hops whose features are rows of `before`, and gives a
    /// row for each seed. Each is as large as the memory allows.
    pub fn layer(
        &mut self,
        before: &Layer,
        hops: usize,
        hops_left: usize,
        forward: impl Fn(&Input) -> Result<Tensor> + Sync,
    ) -> Result<Layer> {
        let Workspace { graph, device, .. } = self.workspace;
        let estimate = |seeds: &[u32]| {
            let input_size = InputSize::around(graph, seeds, hops)?;
            MemoryEstimate::of_prediction(&input_size, &before.rows, device, |input| {
                Ok(vec![forward(&input)?])
            })
        };
        let hub = (0..graph.nodes() as u32).max_by_key(|&node| graph.sources(node).len());
        let (least, widths) = estimate(hub.as_slice())?;
        let targets = match self.wanted.len() == graph.nodes() {
            true => self.wanted.clone(),
            false => distinct(graph.reach(&self.wanted, hops_left)?.0),
        };
        let mut store = self.store(targets.len(), widths[0])?;
        let memory = self.memory.less(self.window());
        memory.reserve("one layer of the node with the most edges", least.total())?;

        // The allocator may still hold much of the last chunk's memory.
        let budget = memory.bytes() / 3 * 2;
        let (mut rest, mut count) = (&targets[..], targets.len());
        while !rest.is_empty() {
            let chunk = &rest[..count.min(rest.len())];
            let needed = estimate(chunk)?.0.total();
            let fitting = (0.9 * chunk.len() as f64 * budget as f64 / needed.max(1) as f64) as usize;
            count = fitting.clamp(1, 2 * chunk.len());
            if needed > budget && chunk.len() > 1 {
                continue;
            }
            memory.reserve("one layer of a single node", needed)?;
            let sampler = self.sampler.get_or_insert_with(|| Sampler::new(graph));
            let around = sampler.sample(chunk, &vec![usize::MAX; hops], 0)?;
            let input = Input {
                features: before.of_nodes(around.nodes())?,
                graph: PreparedGraph::around(around),
                summaries: None,
                known: None,
            };
            store.push(&forward(&input)?, chunk)?;
            rest = &rest[chunk.len()..];
        }
        self.finish(store, &targets, widths[0])
    }

    /// The result of one `forward` pass over the whole graph, which must fit as its `dry_run` measures it.
    pub(crate) fn whole(
        &mut self,
        forward: impl FnOnce(&Input) -> Result<Output>,
        dry_run: impl FnOnce(&Input) -> Result<Output> + Send,
    ) -> Result<Reader<'static>> {
        let Workspace { graph, features, device, .. } = self.workspace;
        let (estimate, widths) = self.workspace.estimate_of(&InputSize::whole(graph), dry_run)?;
        let needed = estimate.total().saturating_add(self.wanted.len() * widths[1] * size_of::<f32>());
        self.memory
            .reserve("this model cannot predict layer by layer, and one pass over the graph", needed)?;
        if self.wanted.is_empty() {
            return Ok(Box::new(|_| Err(Error::Data("no node was scored".into()))));
        }
        let output = forward(&self.workspace.complete_whole(Input::new(graph, features, device)?))?;
        let mut keep = |rows: Tensor| {
            let (wanted, width) = (self.wanted.clone(), rows.dim(1)?);
            let mut store = self.store(wanted.len(), width)?;
            store.push(&select_rows(&rows, &wanted)?, &wanted)?;
            self.finish(store, &wanted, width)
        };
        let (logits, embeddings) = (keep(output.logits)?, keep(output.embeddings)?);
        let novelty = output.novelty.map(keep).transpose()?;
        Ok(Box::new(move |nodes| {
            let novelty = novelty.as_ref().map(|novelty| novelty.rows(nodes)).transpose()?;
            Ok(Output { logits: logits.rows(nodes)?, embeddings: embeddings.rows(nodes)?, novelty })
        }))
    }

    fn window(&self) -> usize {
        self.workspace.memory.bytes() / WINDOW_SHARE
    }

    fn store(&mut self, rows: usize, width: usize) -> Result<Store> {
        let bytes = rows * width * size_of::<f32>();
        if bytes > self.keepable {
            return FeatureFile::new().map(Store::File).map_err(spill_failed);
        }
        (self.keepable, self.memory) = (self.keepable - bytes, self.memory.less(bytes));
        Ok(Store::Memory(Vec::with_capacity(rows * width)))
    }

    fn finish(&self, store: Store, targets: &[u32], width: usize) -> Result<Layer> {
        let (shape, nodes) = ((targets.len(), width), self.workspace.graph.nodes());
        let rows = match store {
            Store::File(file) => file.finish(shape).map(|rows| rows.in_windows(self.window())),
            Store::Memory(values) => Features::dense(
                Array2::from_shape_vec(shape, values)
                    .map_err(|_| Error::Data("a layer's width changed from one chunk to another".into()))?,
            ),
        };
        let rows = rows.map_err(|cause| match cause {
            nodewise_graph::Error::Feature { node, .. } => overflow(targets[node] as usize),
            cause => cause.into(),
        })?;
        let places = (targets.len() < nodes).then(|| {
            let mut places = vec![u32::MAX; nodes];
            (0..).zip(targets).for_each(|(place, &node)| places[node as usize] = place);
            places.into()
        });
        Ok(Layer { rows, places, device: self.workspace.device.clone() })
    }
}

/// A layer while its rows arrive.
enum Store {
    Memory(Vec<f32>),
    File(FeatureFile),
}

impl Store {
    /// The values copied at a time.
    const BLOCK: usize = 1 << 16;

    fn push(&mut self, rows: &Tensor, nodes: &[u32]) -> Result<()> {
        let values = rows.to_device(&Device::Cpu)?.narrow(0, 0, nodes.len())?.flatten_all()?;
        for first in (0..values.elem_count()).step_by(Self::BLOCK) {
            let block: Vec<f32> =
                values.narrow(0, first, Self::BLOCK.min(values.elem_count() - first))?.to_vec1()?;
            match self {
                Self::Memory(all) => all.extend(block),
                Self::File(file) => file.push(&block).map_err(spill_failed)?,
            }
        }
        Ok(())
    }
}

fn spill_failed(cause: std::io::Error) -> Error {
    Error::Data(format!(
        "cannot keep a layer in the temporary folder {}: {cause}",
        std::env::temp_dir().display()
    ))
}

impl std::fmt::Debug for Sweep<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("Sweep")
            .field("nodes", &self.wanted.len())
            .field("memory", &self.memory)
            .finish_non_exhaustive()
    }
}
