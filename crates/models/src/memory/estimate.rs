//! The memory of a pass, from the same pass on a miniature of its input.

use candle_core::{Device, Tensor};
use ndarray::Array2;
use nodewise_graph::{Direction, FeatureView, Features, Graph, Neighbourhood, Sampler};
use nodewise_layers::{Meter, NodeRows};

use crate::{Error, Input, Result};

/// The nodes of a miniature, and the most sources of each.
pub(crate) const MINIATURE_NODES: usize = 256;
const MINIATURE_DEGREE: usize = 64;
/// The matrices as large as the largest that the ops hold for a moment, in training and in prediction.
const GRADIENTS: usize = 3;
const RESULTS: usize = 5;
/// An entry of a sparse matrix, and what its transpose adds while it is built.
const ENTRY: usize = 8;
const TRANSPOSED_ENTRY: usize = 16;
/// The degrees, scales, offsets and lists that a node has a place in, and what each hop adds.
const NODE: usize = 64;
const NODE_PER_HOP: usize = 16;
/// What collecting a neighbourhood holds for a moment, per entry and per node.
const COLLECTING: (usize, usize) = (32, 128);

/// The sizes of an input.
#[derive(Debug, Clone)]
pub(crate) struct InputSize {
    /// The nodes within each number of hops of the seeds.
    within: Vec<usize>,
    /// The hops of a neighbourhood; `None` for a whole graph.
    hops: Option<usize>,
    entries: usize,
    is_weighted: bool,
    /// Whether it is a copy of a whole graph in another order.
    is_renumbered: bool,
}

impl InputSize {
    pub fn whole(graph: &Graph) -> Self {
        let (entries, is_weighted) = (graph.pattern().entries(), graph.weights().is_some());
        Self { within: vec![graph.nodes()], hops: None, entries, is_weighted, is_renumbered: false }
    }

    pub fn renumbered(graph: &Graph) -> Self {
        Self { is_renumbered: true, ..Self::whole(graph) }
    }

    /// The size of the subgraph of `members`, which no edge enters from outside.
    pub fn among(graph: &Graph, members: &[u32]) -> Self {
        let entries = members.iter().map(|&node| graph.sources(node).len()).sum();
        Self { within: vec![members.len()], entries, ..Self::whole(graph) }
    }

    /// The size of the neighbourhood of the distinct `seeds`, without collecting it.
    pub fn around(graph: &Graph, seeds: &[u32], hops: usize) -> Result<Self> {
        let (nodes, within) = graph.reach(seeds, hops)?;
        let inner = hops.checked_sub(1).map_or(0, |inner| within.get(inner).copied().unwrap_or(nodes.len()));
        Ok(Self { within, hops: Some(hops), ..Self::among(graph, &nodes[..inner]) })
    }

    pub fn of(neighbourhood: &Neighbourhood) -> Self {
        let within = (0..=neighbourhood.hops()).map(|hops| neighbourhood.within(hops)).collect();
        Self { within, hops: Some(neighbourhood.hops()), ..Self::whole(neighbourhood.graph()) }
    }

    pub fn nodes(&self) -> usize {
        self.within[self.within.len() - 1]
    }

    /// The nodes whose edges are held.
    fn inner(&self) -> usize {
        let inner = self.hops.map_or(Some(0), |hops| hops.checked_sub(1));
        inner.map_or(0, |inner| self.within.get(inner).copied().unwrap_or(self.nodes()))
    }

    /// An input with `1 / scale` of the nodes at each hop, rounded up, and about as many edges for each.
    fn miniature(&self, scale: f64, features: &Features, device: &Device) -> Result<Input> {
        let mut within: Vec<usize> = Vec::new();
        for (hop, &count) in self.within.iter().enumerate() {
            let (real, small) = hop.checked_sub(1).map_or((0, 0), |last| (self.within[last], within[last]));
            within.push((small + ((count - real) as f64 / scale).ceil() as usize).max(2));
        }
        let nodes = within[within.len() - 1];
        let (degree, mut edges) =
            (self.entries.div_ceil(self.inner().max(1)).min(MINIATURE_DEGREE), Vec::new());
        for (hop, &end) in within.iter().enumerate() {
            let (start, reach) =
                (hop.checked_sub(1).map_or(0, |last| within[last]), *within.get(hop + 1).unwrap_or(&end));
            // Counting down from the last node within reach, the rows of a hop meet all of the next.
            let degree = degree.max((reach - end).div_ceil((end - start).max(1)));
            let edge = |at: usize| ((reach - 1 - at % reach) as u32, (start + at / degree) as u32);
            edges.extend((0..(end - start) * degree).map(edge));
        }
        let weights = self.is_weighted.then(|| vec![1.0; edges.len()]);
        let graph = Graph::new(nodes, &edges, weights.as_deref(), Direction::Directed)?;
        let features = match features.view() {
            FeatureView::Sparse(matrix) if matrix.rows() > 0 => features
                .select(&Vec::from_iter((0..nodes).map(|row| (row * matrix.rows() / nodes) as u32)))?,
            _ => {
                let value = |(row, column)| ((row + column) % 7) as f32 / 100.0;
                Features::dense(Array2::from_shape_fn((nodes, features.width()), value))?
            }
        };
        if self.is_renumbered {
            let rows = NodeRows::of_nodes(&features, (0..nodes as u32).rev().collect(), device)?;
            return Ok(Input { features: rows, ..Input::new(&graph, &features, device)? });
        }
        let Some(hops) = self.hops else { return Input::new(&graph, &features, device) };
        let (seeds, fan_out) = (Vec::from_iter(0..within[0] as u32), vec![usize::MAX; hops.min(nodes)]);
        Input::within(Sampler::new(&graph).sample(&seeds, &fan_out, 0)?, &features, device)
    }
}

/// The bytes that a pass takes.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct MemoryEstimate {
    /// What its input keeps from one pass to the next.
    pub lasting: usize,
    /// The most that the pass holds besides.
    pub passing: usize,
}

impl MemoryEstimate {
    pub fn total(self) -> usize {
        self.lasting.saturating_add(self.passing)
    }

    /// The memory of a training step, whose `loss` is differentiated.
    pub fn of_step(
        input_size: &InputSize,
        features: &Features,
        loss: impl FnOnce(Input) -> Result<Tensor> + Send,
    ) -> Result<Self> {
        let (loss, probe) = Probe::run(input_size, features, &Device::Cpu, loss)?;
        let seen = &probe.meter.tensors;
        let (sum, mut largest) = (seen.values().sum::<usize>(), probe.largest());
        // In candle's graph a fused op is an empty tensor, and any other op keeps its result.
        let (mut fused, mut plain) = (0usize, 0);
        for node in loss.sorted_nodes().into_iter().filter(|node| !node.is_variable()) {
            match Meter::bytes_of(node) {
                0 => fused += 1,
                bytes => (plain, largest) = (plain + bytes, largest.max(bytes)),
            }
        }
        // Ops that a model calls by itself are mostly sums, which keep nothing.
        let unseen = fused.saturating_sub(seen.len()) * sum / seen.len().max(1) / 2;
        Ok(probe.scaled(sum + unseen + 2 * plain + GRADIENTS * largest, true))
    }

    /// The memory of a prediction, and the width of each matrix that it gives.
    pub fn of_prediction(
        input_size: &InputSize,
        features: &Features,
        device: &Device,
        predict: impl FnOnce(Input) -> Result<Vec<Tensor>> + Send,
    ) -> Result<(Self, Vec<usize>)> {
        let (results, probe) = Probe::run(input_size, features, device, predict)?;
        let largest = results.iter().map(Meter::bytes_of).fold(probe.largest(), usize::max);
        let widths = results.iter().map(|result| result.dim(1)).collect::<Result<_, _>>()?;
        Ok((probe.scaled(RESULTS * largest + probe.meter.at_once, false), widths))
    }
}

/// A pass on a miniature, and how much larger the real input is.
struct Probe<'a> {
    meter: Meter,
    input_size: &'a InputSize,
    per_node: f64,
    per_entry: f64,
    /// The entries of the real input's features, if they are sparse.
    feature_entries: f64,
}

impl<'a> Probe<'a> {
    fn run<T: Send>(
        input_size: &'a InputSize,
        features: &Features,
        device: &Device,
        pass: impl FnOnce(Input) -> Result<T> + Send,
    ) -> Result<(T, Self)> {
        let per_node = (input_size.nodes() as f64 / MINIATURE_NODES as f64).max(1.0);
        let input = input_size.miniature(per_node, features, device)?;
        let inner =
            input.graph.hops().map_or(input.seeds(), |hops| input.graph.within(hops.saturating_sub(1)));
        let per_entry = (input_size.entries + input_size.inner()) as f64
            / (input.graph.graph().pattern().entries() + inner) as f64;
        let feature_entries = match features.view() {
            FeatureView::Dense(_) => 0.0,
            FeatureView::Sparse(all) => {
                all.values().len() as f64 * input_size.nodes() as f64 / all.rows().max(1) as f64
            }
        };
        // On a thread of its own, which cannot take up the work of another run and count that too.
        let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build();
        let alone = alone.map_err(|cause| Error::Data(format!("cannot start a thread: {cause}")))?;
        // That thread may have a GPU stream of its own too, so each waits for the other's work.
        device.synchronize()?;
        let ((result, meter), waited) = alone.install(|| (Meter::run(|| pass(input)), device.synchronize()));
        waited?;
        Ok((result?, Self { meter, input_size, per_node, per_entry, feature_entries }))
    }

    fn largest(&self) -> usize {
        self.meter.tensors.values().copied().max().unwrap_or(0)
    }

    /// `held` is the most bytes of node rows that the miniature holds.
    fn scaled(&self, held: usize, trains: bool) -> MemoryEstimate {
        let Self { meter, input_size, per_node, per_entry, .. } = self;
        let (nodes, is_copy) = (input_size.nodes(), input_size.hops.is_some() || input_size.is_renumbered);
        let transposed = if trains { TRANSPOSED_ENTRY } else { 0 };
        let matrices = (meter.operator_entries as f64 * per_entry + meter.feature_entries as f64 * per_node)
            * (ENTRY + transposed) as f64
            + self.feature_entries * (usize::from(is_copy) * ENTRY + transposed) as f64;
        let structure = nodes * NODE
            + input_size.within.iter().sum::<usize>() * NODE_PER_HOP
            + usize::from(is_copy) * input_size.entries * ENTRY;
        // A value per edge has a gradient and a copy after dropout.
        let edge_values =
            (meter.edge_values * size_of::<f32>() * if trains { 3 } else { 1 }) as f64 * per_entry;
        let collecting = usize::from(is_copy) * (input_size.entries * COLLECTING.0 + nodes * COLLECTING.1);
        MemoryEstimate {
            lasting: (meter.features as f64 * per_node + matrices + structure as f64) as usize,
            passing: ((held as f64 * per_node + edge_values) as usize).max(collecting),
        }
    }
}
