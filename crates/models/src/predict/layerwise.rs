//! Exact prediction in bounded memory: one layer at a time, and a chunk of its rows at a time.

use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use nodewise_graph::diffusion::Diffusion;
use nodewise_graph::summaries::Summaries;
use nodewise_graph::{Normalisation, Sampler};
use nodewise_kernels::{Precision, cast, propagate, select_rows};
use nodewise_layers::{Block, NodeRows, Pass, PreparedGraph};

use super::layer::{Layer, Store, window};
use crate::data::task::distinct;
use crate::memory::estimate::{InputSize, MemoryEstimate};
use crate::{Error, Input, Memory, Model, Output, Result, Workspace};

/// Finished layers stay in memory while they take less than one in this many of its bytes.
const KEPT_SHARE: usize = 3;
/// The values that a chunk reads in a layer without edges, where a larger one would save no work.
const ROWWISE_VALUES: usize = 1 << 22;

/// Gives a model's result for any list of the nodes that a [`Sweep`] was for, a row for each.
pub type Reader<'a> = Box<dyn Fn(&[u32]) -> Result<Output> + Send + Sync + 'a>;

/// A prediction for some nodes that works through the graph layer by layer. See [`Model::sweep`](crate::Model::sweep).
pub struct Sweep<'a> {
    workspace: &'a Workspace,
    /// Distinct and ascending. With none, the sweep only checks that each layer would fit.
    wanted: Vec<u32>,
    sampler: Option<Sampler>,
    /// For the work and the layers in memory.
    memory: Memory,
    /// The bytes that layers may keep in memory.
    keepable: usize,
    /// The bytes of each layer that was kept in memory, until its last clone is dropped.
    kept: Vec<Arc<usize>>,
    /// What the layers compute in. Finished ones are kept as float32.
    precision: Precision,
}

impl<'a> Sweep<'a> {
    /// `results` is the bytes that the caller will need while it reads.
    pub(crate) fn new(workspace: &'a Workspace, nodes: &[u32], results: usize) -> Result<Self> {
        let keepable = workspace.memory.reserve("the result of a prediction", results)?.bytes() / KEPT_SHARE;
        // The sampler's tables, and the lists of targets and of their places.
        let memory = workspace.memory.less(workspace.graph.nodes() * (Sampler::BYTES_PER_NODE + 20));
        Ok(Self {
            workspace,
            wanted: distinct(nodes.to_vec()),
            sampler: None,
            memory,
            keepable,
            kept: Vec::new(),
            precision: Precision::F32,
        })
    }

    /// The nodes' features, as the input of the first layer.
    pub fn features(&self) -> Layer {
        Layer::features(self.workspace)
    }

    /// What `run` gives while the layers compute in `precision`.
    pub(crate) fn in_precision<T>(&mut self, precision: Precision, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.precision, precision);
        let result = run(self);
        self.precision = outer;
        result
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
        self.layer_beside(before, &[], [hops, hops_left], |input, _| forward(input))
    }

    /// A layer that `map` makes from each node's own features, with `hops_left` hops after it.
    pub(crate) fn rowwise(
        &mut self,
        hops_left: usize,
        map: impl Fn(&NodeRows) -> Result<Tensor> + Sync,
    ) -> Result<Layer> {
        self.layer(&self.features(), 0, hops_left, |input| map(&input.features))
    }

    /// The last of `count` layers of one hop each, which follow `first`.
    ///
    /// `step` is given the layer's number, its block, the sources' rows of the layer before, and the targets' rows of each
    /// layer `beside`. Every new layer is shown to `each`.
    pub(crate) fn steps(
        &mut self,
        (first, beside): (Layer, &[&Layer]),
        count: usize,
        step: impl Fn(usize, &Block, &NodeRows, &[Tensor]) -> Result<Tensor> + Sync,
        mut each: impl FnMut(&Layer),
    ) -> Result<Layer> {
        (0..count).try_fold(first, |before, index| {
            let forward =
                |input: &Input, own: &[Tensor]| step(index, &input.graph.block(0), &input.features, own);
            self.layer_beside(&before, beside, [1, count - 1 - index], forward).inspect(&mut each)
        })
    }

    /// x + A·x + … + Aˢᵗᵉᵖˢ·x, where A is the normalised adjacency.
    pub(crate) fn sum_of_powers(
        &mut self,
        x: &Layer,
        normalisation: Normalisation,
        steps: usize,
    ) -> Result<Layer> {
        let step = |_, block: &Block, sum: &NodeRows, own: &[Tensor]| {
            Ok(propagate(&block.operator(normalisation)?, &sum.to_tensor()?, Some(&own[0]))?)
        };
        self.steps((x.clone(), &[x]), steps, step, |_| ())
    }

    /// What `run` makes of a sweep for the same nodes over a diffusion of the graph.
    pub(crate) fn diffused<T>(
        &mut self,
        diffusion: &Diffusion,
        run: impl FnOnce(&mut Sweep) -> Result<T>,
    ) -> Result<T> {
        let Workspace { features, device, memory, .. } = self.workspace;
        let graph = self.workspace.input()?.graph.diffused(diffusion)?;
        let workspace = Workspace::new(graph.graph(), features, device, *memory);
        let (wanted, kept) = (self.wanted.clone(), std::mem::take(&mut self.kept));
        let mut sweep = Sweep { workspace: &workspace, wanted, sampler: None, kept, ..*self };
        let result = run(&mut sweep);
        self.kept = sweep.kept;
        result
    }

    /// As [`Self::layer`], where `forward` is also given the seeds' rows of each layer `beside`.
    pub(crate) fn layer_beside(
        &mut self,
        before: &Layer,
        beside: &[&Layer],
        [hops, hops_left]: [usize; 2],
        forward: impl Fn(&Input, &[Tensor]) -> Result<Tensor> + Sync,
    ) -> Result<Layer> {
        let Workspace { graph, device, .. } = self.workspace;
        let precision = self.precision;
        // The estimate is made in float32, since stored rows are read and summed in that before they are rounded.
        let estimate = |seeds: &[u32]| {
            let input_size = InputSize::around(graph, seeds, hops)?;
            MemoryEstimate::of_prediction(&input_size, &before.rows, device, |input| {
                let zeros =
                    |layer: &&Layer| Tensor::zeros((input.seeds(), layer.rows.width()), DType::F32, device);
                let own = beside.iter().map(zeros).collect::<Result<Vec<_>, _>>()?;
                Ok([vec![forward(&input, &own)?], own].concat())
            })
        };
        let hub = (0..graph.nodes() as u32).max_by_key(|&node| graph.sources(node).len());
        let (least, widths) = estimate(hub.as_slice())?;
        let targets = match self.wanted.len() == graph.nodes() {
            true => self.wanted.clone(),
            false => distinct(graph.reach(&self.wanted, hops_left)?.0),
        };
        let mut store = self.store(targets.len(), widths[0])?;
        let memory = self.free().less((1 + beside.len()) * window(self.workspace));
        memory.reserve("one layer of the node with the most edges", least.total())?;

        // The allocator may still hold much of the last chunk's memory.
        let budget = memory.bytes() / 3 * 2;
        let (mut rest, mut count) = (&targets[..], targets.len());
        let most = if hops == 0 {
            ROWWISE_VALUES.div_ceil(before.rows.width().clamp(1, 1 << 10))
        } else {
            usize::MAX
        };
        let mut finished = None::<(Tensor, &[u32])>;
        while !rest.is_empty() {
            let chunk = &rest[..count.min(most).min(rest.len())];
            // The last chunk's rows are still being stored.
            let needed = estimate(chunk)?.0.total() + chunk.len() * widths[0] * size_of::<f32>();
            let fitting = (0.9 * chunk.len() as f64 * budget as f64 / needed.max(1) as f64) as usize;
            count = fitting.clamp(1, 2 * chunk.len());
            if needed > budget && chunk.len() > 1 {
                continue;
            }
            memory.reserve("one layer of a single node", needed)?;
            let sampler = self.sampler.get_or_insert_with(|| Sampler::new(graph));
            let mut collect = || -> Result<_> {
                let around = sampler.sample(chunk, &vec![usize::MAX; hops], 0)?;
                let features = before.of_nodes(around.nodes())?.in_precision(precision);
                Ok(Input { features, graph: PreparedGraph::around(around), summaries: None, known: None })
            };
            // Writing to a file takes one thread, so it goes on beside the next chunk.
            let (stored, rows) = std::thread::scope(|scope| {
                let store = &mut store;
                let storing =
                    finished.as_ref().map(|(rows, nodes)| scope.spawn(move || store.push(rows, nodes)));
                let rows = collect()
                    .and_then(|input| forward(&input, &Layer::rows_of_each(beside.iter().copied(), chunk)?));
                (storing.map(|storing| storing.join().expect("storing rows does not panic")), rows)
            });
            stored.transpose()?;
            finished = Some((cast(&rows?.to_device(&Device::Cpu)?, Precision::F32)?, chunk));
            rest = &rest[chunk.len()..];
        }
        finished.map(|(rows, nodes)| store.push(&rows, nodes)).transpose()?;
        store.finish(self.workspace, &targets, widths[0])
    }

    /// The result of one pass of a `model` over the whole graph, which must fit as its dry run measures it.
    pub(crate) fn whole(&mut self, model: &(impl Model + ?Sized)) -> Result<Reader<'static>> {
        let Workspace { graph, features, device, .. } = self.workspace;
        let (estimate, widths) =
            self.workspace.estimate_of(&InputSize::whole(graph), |input| model.dry_run(input))?;
        let needed = estimate.total().saturating_add(self.wanted.len() * widths[1] * size_of::<f32>());
        self.free()
            .reserve("this model cannot predict layer by layer, and one pass over the graph", needed)?;
        if self.wanted.is_empty() {
            return Ok(Box::new(|_| Err(Error::Data("no node was scored".into()))));
        }
        let input = self.workspace.complete_whole(Input::new(graph, features, device)?);
        let input = Input { features: input.features.in_precision(self.precision), ..input };
        let output = model.forward(&input, &mut Pass::evaluation())?;
        let mut keep = |rows: Tensor| {
            let (wanted, width) = (self.wanted.clone(), rows.dim(1)?);
            let mut store = self.store(wanted.len(), width)?;
            store.push(&select_rows(&rows, &wanted)?, &wanted)?;
            store.finish(self.workspace, &wanted, width)
        };
        let (logits, embeddings) = (keep(output.logits)?, keep(output.embeddings)?);
        let novelty = output.novelty.map(keep).transpose()?;
        Ok(Box::new(move |nodes| {
            let novelty = novelty.as_ref().map(|novelty| novelty.rows(nodes)).transpose()?;
            Ok(Output { logits: logits.rows(nodes)?, embeddings: embeddings.rows(nodes)?, novelty })
        }))
    }

    /// The bytes of the layers that are still in memory.
    fn kept(&self) -> usize {
        self.kept.iter().filter(|bytes| Arc::strong_count(bytes) > 1).map(|bytes| **bytes).sum()
    }

    /// What those layers leave.
    fn free(&self) -> Memory {
        self.memory.less(self.kept())
    }

    fn store(&mut self, rows: usize, width: usize) -> Result<Store> {
        let bytes = rows * width * size_of::<f32>();
        if self.kept() + bytes > self.keepable {
            return Store::in_file();
        }
        let bytes = Arc::new(bytes);
        self.kept.push(bytes.clone());
        Ok(Store::Memory(Vec::with_capacity(rows * width), bytes))
    }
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
