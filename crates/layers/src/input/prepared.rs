//! Everything that depends on the graph alone, computed when first needed and then kept.

use nodewise_kernels::first_rows;
use std::hash::Hash;
use std::sync::Arc;

use candle_core::{DType, Device, Result, Tensor};
use nodewise_graph::diffusion::Diffusion;
use nodewise_graph::{Graph, Neighbourhood, Normalisation, SparseMatrix};
use nodewise_kernels::{Dropout, Precision, blend, linear, propagate};

use crate::input::cache::Cache;
use crate::input::node_rows::{Identity, Rows};
use crate::{Error, Meter, NodeRows};

/// A dense product does about this many multiply-adds in the time that a sparse one does one.
const DENSE_SPEEDUP: usize = 12;

/// A graph, or a neighbourhood in one, with the matrices that layers derive from it. Cloning shares them.
#[derive(Debug, Clone)]
pub struct PreparedGraph(Arc<Prepared>);

#[derive(Debug)]
struct Prepared {
    edges: Edges,
    operators: Cache<OperatorKey, SparseMatrix>,
    log_weights: Cache<OperatorKey, Tensor>,
    /// The last dense features that each operator was applied to, and the product.
    propagated: Cache<(OperatorKey, Precision), (Identity, Tensor)>,
    /// The same for each normalisation and number of steps of [`PreparedGraph::smoothed`].
    smoothed: Cache<(Normalisation, usize), (Identity, Tensor)>,
    diffused: Cache<DiffusionKey, PreparedGraph>,
}

#[derive(Debug)]
enum Edges {
    Whole(Graph),
    Around(Neighbourhood),
}

/// A normalisation, and the numbers of targets and sources.
type OperatorKey = (Normalisation, usize, usize);

/// A diffusion's settings, with each float as its bits.
type DiffusionKey = (u32, usize, usize, Option<u64>, u32);

impl PreparedGraph {
    /// Prepares a whole graph.
    pub fn new(graph: Graph) -> Self {
        Self::of(Edges::Whole(graph))
    }

    /// Prepares a neighbourhood. Unless it is a sample, its seeds get the same results as in the whole graph.
    pub fn around(neighbourhood: Neighbourhood) -> Self {
        Self::of(Edges::Around(neighbourhood))
    }

    fn of(edges: Edges) -> Self {
        Self(Arc::new(Prepared {
            edges,
            operators: Cache::new(),
            log_weights: Cache::new(),
            propagated: Cache::new(),
            smoothed: Cache::new(),
            diffused: Cache::new(),
        }))
    }

    /// The edges.
    pub fn graph(&self) -> &Graph {
        match &self.0.edges {
            Edges::Whole(graph) => graph,
            Edges::Around(neighbourhood) => neighbourhood.graph(),
        }
    }

    /// The hops that a neighbourhood holds, or `None` for a whole graph.
    pub fn hops(&self) -> Option<usize> {
        match &self.0.edges {
            Edges::Whole(_) => None,
            Edges::Around(neighbourhood) => Some(neighbourhood.hops()),
        }
    }

    /// How many nodes lie within `hops` of the seeds; in a whole graph, all of them. They come first.
    pub fn within(&self, hops: usize) -> usize {
        match &self.0.edges {
            Edges::Whole(graph) => graph.nodes(),
            Edges::Around(neighbourhood) => neighbourhood.within(hops),
        }
    }

    /// The graph of a diffusion of this one, which must be whole.
    pub fn diffused(&self, diffusion: &Diffusion) -> Result<Self> {
        let Edges::Whole(graph) = &self.0.edges else {
            return Err(
                Error::Setting("a diffusion needs the whole graph, not a neighbourhood".into()).into()
            );
        };
        let compute = || Ok(Self::new(diffusion.apply(graph).map_err(Error::from)?));
        let Diffusion { restart, steps, neighbours, sample_seed, tolerance } = *diffusion;
        let key = (restart.to_bits(), steps, neighbours, sample_seed, tolerance.to_bits());
        self.0.diffused.get(key, |_| true, compute)
    }

    /// The seeds' mean of A⁰·x … Aˢᵗᵉᵖˢ·x, where A is the normalised adjacency, as a dense matrix. For the
    /// nodes' own features it is computed once, so do not change it in place.
    pub fn smoothed(&self, x: &NodeRows, normalisation: Normalisation, steps: usize) -> Result<Tensor> {
        let x = &x.in_precision(Precision::F32);
        derived(&self.0.smoothed, (normalisation, steps), x, || {
            let x = blend(&[(((steps + 1) as f32).recip(), &x.first(self.within(steps))?.to_tensor()?)])?;
            sum_of_powers(self, normalisation, steps, &x, &x)
        })
    }

    /// DropEdge (Rong et al. 2020): the graph without the edges that a draw of dropout zeroes. Its
    /// operators are normalised by the degrees that are left. A neighbourhood cannot know those of its
    /// rim, so it keeps its degrees and scales up the edges that are left.
    pub fn without_edges(&self, dropout: Dropout) -> Result<Self> {
        if dropout.is_none() {
            return Ok(self.clone());
        }
        let graph = self.graph();
        Meter::count(|meter| meter.operator_entries += 2 * graph.pattern().entries());
        if let Edges::Around(around) = &self.0.edges {
            return Ok(Self::around(around.thinned(|entry| dropout.factor(entry))));
        }
        let kept = (0..).zip(graph.edges()).filter(|&(position, _)| dropout.factor(position) > 0.0);
        let (edges, weights): (Vec<_>, Vec<_>) =
            kept.map(|(_, (source, target, weight))| ((source, target), weight)).unzip();
        let thinned =
            Graph::new(graph.nodes(), &edges, graph.weights().and(Some(&weights)), graph.direction());
        Ok(Self::new(thinned.map_err(Error::from)?))
    }

    /// The block in which every node is a target. It suits any layer of any model.
    pub fn whole(&self) -> Block {
        self.block(usize::MAX)
    }

    /// The block for a layer with `hops_left` more hops after it: only the targets that still matter.
    pub fn block(&self, hops_left: usize) -> Block {
        Block {
            graph: self.clone(),
            hops_left,
            targets: self.within(hops_left),
            sources: self.within(hops_left.saturating_add(1)),
        }
    }

    /// The blocks of a stack of layers, from the first to the last.
    pub fn blocks(&self, layers: usize) -> impl Iterator<Item = Block> + '_ {
        (0..layers).rev().map(|hops_left| self.block(hops_left))
    }
}

/// What `compute` derives from `x`, kept if that is the nodes' own features.
fn derived<K: Eq + Hash>(
    cache: &Cache<K, (Identity, Tensor)>,
    key: K,
    x: &NodeRows,
    compute: impl FnOnce() -> Result<Tensor>,
) -> Result<Tensor> {
    let Some(identity) = x.identity() else { return compute() };
    let fresh = |kept: &(Identity, Tensor)| kept.0.ptr_eq(&identity);
    Ok(cache.get(key, fresh, || Ok((identity.clone(), Meter::kept(compute()?))))?.1)
}

/// The edges that one layer works on, as targets × sources. The targets are the first sources.
#[derive(Debug, Clone)]
pub struct Block {
    graph: PreparedGraph,
    hops_left: usize,
    targets: usize,
    sources: usize,
}

impl Block {
    /// The graph that it is a part of.
    pub fn graph(&self) -> &PreparedGraph {
        &self.graph
    }

    /// The block `hops` earlier in a stack. One hop out, the targets are this block's sources.
    pub fn outward(&self, hops: usize) -> Self {
        self.graph.block(self.hops_left.saturating_add(hops))
    }

    /// The number of rows that the layer computes.
    pub fn targets(&self) -> usize {
        self.targets
    }

    /// The number of rows that the layer reads.
    pub fn sources(&self) -> usize {
        self.sources
    }

    /// The normalised adjacency, targets × sources.
    pub fn operator(&self, normalisation: Normalisation) -> Result<SparseMatrix> {
        let prepared = &self.graph.0;
        let compute = || {
            let operator = match &prepared.edges {
                Edges::Whole(graph) => graph.normalised(normalisation),
                Edges::Around(around) => around.normalised_within(normalisation, self.hops_left),
            };
            Meter::count(|meter| meter.operator_entries += operator.values().len());
            Ok(operator)
        };
        prepared.operators.get(self.key(normalisation), |_| true, compute)
    }

    /// The logarithm of each of the operator's values, `[edges]`, or `None` in an unweighted graph.
    ///
    /// Added to attention scores, it makes an edge of weight 2 count as two edges.
    pub fn log_weights(&self, normalisation: Normalisation, device: &Device) -> Result<Option<Tensor>> {
        self.graph.graph().weights().map(|_| self.log_values(normalisation, device)).transpose()
    }

    /// The logarithm of each of the operator's values, `[edges]`.
    pub(crate) fn log_values(&self, normalisation: Normalisation, device: &Device) -> Result<Tensor> {
        let compute = || {
            let operator = self.operator(normalisation)?;
            Meter::count(|meter| meter.edge_values += operator.values().len());
            Tensor::from_iter(operator.values().iter().map(|weight| weight.ln()), device)
        };
        let fresh = |kept: &Tensor| kept.device().same_device(device);
        self.graph.0.log_weights.get(self.key(normalisation), fresh, compute)
    }

    /// operator · x · weight + addend, multiplied in whichever order is cheaper.
    ///
    /// # Shapes
    /// `weight` is `[inputs, outputs]`. `addend` is a bias `[outputs]` or a matrix `[targets, outputs]`.
    pub fn convolve(
        &self,
        normalisation: Normalisation,
        x: &NodeRows,
        weight: &Tensor,
        addend: Option<&Tensor>,
    ) -> Result<Tensor> {
        let (operator, sources) = (self.operator(normalisation)?, x.first(self.sources)?);
        let (inputs, outputs) = weight.dims2()?;
        let cost = |width: usize, rows: usize| {
            DENSE_SPEEDUP * operator.values().len() * width + rows * inputs * outputs
        };
        match &sources.rows {
            Rows::Dense(features) => {
                let precision = x.stored_precision()?;
                let key = (self.key(normalisation), precision);
                let compute = || features.propagate(&operator, precision);
                linear(&derived(&self.graph.0.propagated, key, x, compute)?, weight, addend)
            }
            Rows::Computed(sources) if cost(inputs, self.targets) < cost(outputs, self.sources) => {
                linear(Meter::see(&propagate(&operator, sources, None)?), weight, addend)
            }
            _ => propagate(&operator, &sources.project(weight, None)?, addend),
        }
        .and_then(|convolved| x.result(&convolved))
    }

    /// operator · messages + addend, for messages that a [`MessageLayer`](crate::MessageLayer) has sent.
    pub(crate) fn sum(
        &self,
        normalisation: Normalisation,
        messages: &NodeRows,
        addend: Option<&Tensor>,
    ) -> Result<Tensor> {
        // Only `convolve` reads stored rows in place, and a product this narrow costs little beside that.
        let identity = Tensor::eye(messages.dims()?.1, DType::F32, messages.device())?;
        self.convolve(normalisation, messages, &identity, addend)
    }

    fn key(&self, normalisation: Normalisation) -> OperatorKey {
        (normalisation, self.targets, self.sources)
    }
}

/// own + A·x + A²·x + … + Aˢᵗᵉᵖˢ·x for the graph's seeds, where A is its normalised adjacency.
///
/// # Shapes
/// `x` has a row for each node within `steps` of the seeds, and `own` at least one for each seed.
pub fn sum_of_powers(
    graph: &PreparedGraph,
    normalisation: Normalisation,
    steps: usize,
    x: &Tensor,
    own: &Tensor,
) -> Result<Tensor> {
    if steps == 0 {
        return first_rows(own, graph.within(0));
    }
    // Horner's rule: own + A·(x + A·(x + …)).
    Meter::hold(3, x);
    (0..steps).rev().try_fold(x.clone(), |sum, hops_left| {
        let (block, term) = (graph.block(hops_left), if hops_left == 0 { own } else { x });
        propagate(&block.operator(normalisation)?, &sum, Some(&first_rows(term, block.targets())?))
    })
}
