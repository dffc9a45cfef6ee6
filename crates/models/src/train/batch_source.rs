//! The batches of an epoch: the same ones each time, or drawn anew around a few nodes each.

use candle_core::Device;
use nodewise_graph::random::{derive_seed, generator};
use nodewise_graph::{Graph, Sampler};
use nodewise_layers::{Outline, Parameters, Pass};
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::data::task::{distinct, rows_among};
use crate::error::in_words;
use crate::imbalance::class_loss::ClassLoss;
use crate::memory::estimate::{InputSize, MINIATURE_NODES, MemoryEstimate};
use crate::model::mixed::in_precision;
use crate::{Architecture, Batch, Batching, Error, Input, Labelled, Model, Result, Task, Training};

/// The batch sizes to try where a full step does not fit.
const FALLBACK_SIZES: [usize; 6] = [1024, 512, 256, 128, 64, 32];
/// A value of a parameter has a gradient, two moments, a best value, and the last while that is replaced.
const COPIES_OF_PARAMETERS: usize = 6;
/// The fewest matrices as wide as its widest layer that a step holds at once.
const MATRICES_IN_A_STEP: usize = 4;
/// A model that takes fewer bytes than this is simply built and measured.
const SMALL_MODEL: usize = 1 << 25;

/// Where a trainer's batches come from.
pub(crate) struct BatchSource {
    pub task: Task,
    class_loss: ClassLoss,
    kind: Kind,
    /// What a step takes, the parameters included.
    pub estimate: MemoryEstimate,
}

enum Kind {
    /// Each part of the training labels, with all of the graph within `hops` of it.
    Full {
        parts: Vec<(Labelled, Option<Batch>)>,
        hops: Option<usize>,
    },
    Sampled(Sampling),
}

struct Sampling {
    size: usize,
    /// An entry for each hop.
    fan_out: Vec<usize>,
    batching: Batching,
    sampler: Option<Sampler>,
}

impl BatchSource {
    /// Takes the batches that `training` asks for, or else full steps if they fit the task's memory, or
    /// else the largest batches that do.
    pub fn plan<A: Architecture + ?Sized>(
        architecture: &A,
        task: &Task,
        training: &Training,
        class_loss: ClassLoss,
        seed: u64,
    ) -> Result<Self> {
        expect_room_to_build(architecture, task)?;
        // A model of its own, since a pass may change a model's running statistics.
        let parameters = Parameters::new(seed);
        let model = architecture.build(task.shape(), parameters.builder(&Device::Cpu))?;
        let model = in_precision(architecture, model, training.precision_for(architecture, task)?);
        let weights = COPIES_OF_PARAMETERS * size_of::<f32>() * parameters.count();
        let ordered = &task.ordered_for(architecture);
        let (planner, memory) = (Planner { model: model.as_ref(), task: ordered, weights }, task.memory());
        let steps = |task: &Task, kind, estimate| Ok(Self { task: task.clone(), class_loss, kind, estimate });

        let mut reason = String::new();
        if training.batch_size.is_none() {
            let hops = architecture.hops().filter(|_| !architecture.trains_on_every_node());
            let parts = parts(task, training.graphs_per_step, seed)?;
            let estimate = planner.full(&parts, hops)?;
            if memory.holds(estimate.total())? {
                let parts = parts.into_iter().map(|part| (part, None)).collect();
                return steps(ordered, Kind::Full { parts, hops }, estimate);
            }
            if let Err(cause) = Sampling::new(architecture, training) {
                return Err(memory.refusal(format!("{cause}, and a full step"), estimate.total()));
            }
            reason = format!("a full step needs about {} of memory, and even ", in_words(estimate.total()));
        }
        let (mut sampling, mut needed) = (Sampling::new(architecture, training)?, 0);
        for size in training.batch_size.map_or(FALLBACK_SIZES.into(), |size| vec![size]) {
            sampling.size = size;
            let estimate = planner.sampled(&mut sampling)?;
            needed = estimate.total();
            if memory.holds(needed)? {
                return steps(task, Kind::Sampled(Sampling { sampler: None, ..sampling }), estimate);
            }
        }
        Err(memory.refusal(format!("{reason}a step on {} nodes", sampling.size), needed))
    }

    /// The most training nodes in a sampled batch.
    pub fn batch_size(&self) -> Option<usize> {
        match &self.kind {
            Kind::Full { .. } => None,
            Kind::Sampled(sampling) => Some(sampling.size),
        }
    }

    /// Gives `step` each batch of the epoch that `seed` stands for. The next is drawn meanwhile.
    pub fn epoch(&mut self, seed: u64, mut step: impl FnMut(&Batch) -> Result<()> + Send) -> Result<()> {
        let Self { task, class_loss, kind, .. } = self;
        let mut step = |batch: &Batch| task.cancel().check().and_then(|()| step(batch));
        match kind {
            Kind::Full { parts, hops } => {
                parts.shuffle(&mut generator(seed, "order", 0));
                for (part, kept) in parts {
                    step(match kept {
                        Some(batch) => batch,
                        None => kept.insert(
                            Batch::new(task, part.clone(), *hops)?.with_class_loss(class_loss.clone()),
                        ),
                    })?;
                }
            }
            Kind::Sampled(sampling) => {
                let mut parts = (0..).zip(sampling.deal(task, seed));
                let mut draw = || -> Result<Option<Batch>> {
                    let Some((index, positions)) = parts.next() else { return Ok(None) };
                    let batch = sampling.draw(task, &positions, derive_seed(seed, "batch", index))?.1;
                    Ok(Some(batch.with_class_loss(class_loss.clone())))
                };
                let mut next = draw()?;
                while let Some(batch) = next {
                    // A step on a GPU returns once it is queued.
                    let (taken, drawn) = match task.device().is_cpu() {
                        true => rayon::join(|| step(&batch), &mut draw),
                        false => (step(&batch), draw()),
                    };
                    next = taken.and(drawn)?;
                }
            }
        }
        class_loss.expect_used()
    }

    /// Frees the cached batches, which the next epoch builds again from `task`.
    pub fn rest(&mut self, task: &Task) {
        self.task = task.clone();
        match &mut self.kind {
            Kind::Full { parts, .. } => parts.iter_mut().for_each(|part| part.1 = None),
            Kind::Sampled(sampling) => sampling.sampler = None,
        }
    }
}

/// Refuses, before any of it is allocated, a model that is too large even to be measured on a miniature.
fn expect_room_to_build<A: Architecture + ?Sized>(architecture: &A, task: &Task) -> Result<()> {
    let outline = Outline::default();
    architecture.build(task.shape(), outline.builder())?;
    let shapes = outline.shapes();
    let values: usize = shapes.iter().map(|shape| shape.elem_count()).sum();
    let widest = shapes.iter().filter_map(|shape| shape.dims().last().copied()).max().unwrap_or(0);
    let rows = MATRICES_IN_A_STEP * task.graph().nodes().min(MINIATURE_NODES) * widest;
    match size_of::<f32>() * (COPIES_OF_PARAMETERS * values + rows) {
        ..SMALL_MODEL => Ok(()),
        needed => task.memory().reserve("a model of this size", needed).map(drop),
    }
}

/// The training labels: all together, or in a batch of separate graphs, those of a few graphs each.
fn parts(task: &Task, graphs_per_step: usize, seed: u64) -> Result<Vec<Labelled>> {
    let Some(mut graphs) = task.by_graph(task.train()) else { return Ok(vec![task.train().clone()]) };
    graphs.shuffle(&mut generator(seed, "graphs", 0));
    graphs.chunks(graphs_per_step).map(|graphs| task.train().subset(&graphs.concat())).collect()
}

impl Sampling {
    fn new<A: Architecture + ?Sized>(architecture: &A, training: &Training) -> Result<Self> {
        let refused = |cause| {
            Error::Setting(format!("{} cannot train in batches, since {cause}", architecture.typetag_name()))
        };
        let hops =
            architecture.hops().ok_or_else(|| refused("a node's result depends on the whole graph"))?;
        let batching = architecture.batching();
        if batching == Batching::Never {
            return Err(refused("its loss reads the whole graph"));
        }
        Ok(Self { size: 1, fan_out: training.fan_out_for(hops)?, batching, sampler: None })
    }

    /// The positions of the training labels, shuffled, in batches of nearly one size.
    fn deal(&self, task: &Task, seed: u64) -> Vec<Vec<u32>> {
        let count = task.train().nodes().len();
        let (mut positions, batches) = (Vec::from_iter(0..count as u32), count.div_ceil(self.size));
        positions.shuffle(&mut generator(seed, "order", 0));
        (0..batches).map(|at| positions[count * at / batches..count * (at + 1) / batches].to_vec()).collect()
    }

    fn draw(&mut self, task: &Task, positions: &[u32], seed: u64) -> Result<(InputSize, Batch)> {
        let labelled = task.train().subset(positions)?;
        let (mut seeds, mut random) = (labelled.nodes().to_vec(), generator(seed, "unlabelled", 0));
        if self.batching == Batching::WithRandomNodes {
            seeds.extend(
                (0..self.size.min(task.graph().nodes()))
                    .map(|_| random.random_range(0..task.graph().nodes() as u32)),
            );
        }
        let pairs = match self.batching {
            Batching::WithRandomPairs(count) => random_pairs(task.graph(), count, &mut random),
            _ => Vec::new(),
        };
        let seeds = distinct([seeds, pairs.concat()].concat());
        let sampler = self.sampler.get_or_insert_with(|| Sampler::new(task.graph()));
        let sample = sampler.sample(&seeds, &self.fan_out, seed)?;
        let (input_size, rows) = (InputSize::of(&sample), rows_among(&seeds, labelled.nodes()));
        let pairs = rows_among(&seeds, &pairs.concat()).chunks(2).map(|pair| (pair[0], pair[1])).collect();
        let batch = Batch::of(Input::within(sample, task.features(), task.device())?, rows, labelled)?;
        Ok((input_size, batch.with_pairs(pairs)))
    }
}

/// Up to `count` distinct nodes, each with one of its sources, or with itself if it has none.
fn random_pairs(graph: &Graph, count: usize, random: &mut impl Rng) -> Vec<[u32; 2]> {
    let nodes = rand::seq::index::sample(random, graph.nodes(), count.min(graph.nodes()));
    let pair = |node: u32| [node, graph.sources(node).choose(random).copied().unwrap_or(node)];
    nodes.into_iter().map(|node| node as u32).map(pair).collect()
}

/// Estimates the memory of a model's steps.
struct Planner<'a> {
    model: &'a dyn Model,
    task: &'a Task,
    /// The bytes of the parameters, with all that training keeps for them.
    weights: usize,
}

impl Planner<'_> {
    /// Every part keeps its input, and one at a time takes a step.
    fn full(&self, parts: &[Labelled], hops: Option<usize>) -> Result<MemoryEstimate> {
        let largest = parts.iter().max_by_key(|part| part.nodes().len()).expect("a task has training labels");
        let step = self.step(&self.task.size_for(largest.nodes(), hops)?)?;
        let lasting = match parts {
            [_] => step.lasting,
            // Each part also holds a copy of its own graphs, which takes less than what it derives from them.
            _ => 2 * self.step(&self.task.size_for(self.task.train().nodes(), None)?)?.lasting,
        };
        Ok(MemoryEstimate { lasting: lasting.saturating_add(self.weights), ..step })
    }

    fn sampled(&self, sampling: &mut Sampling) -> Result<MemoryEstimate> {
        let positions = sampling.deal(self.task, 0).pop().expect("a task has training labels");
        let step = self.step(&sampling.draw(self.task, &positions, 0)?.0)?;
        // Another batch may be a little larger, and the next is drawn meanwhile.
        let passing = step.total().saturating_add(step.total() / 8).saturating_add(step.lasting);
        Ok(MemoryEstimate {
            lasting: self.weights + self.task.graph().nodes() * Sampler::BYTES_PER_NODE,
            passing,
        })
    }

    fn step(&self, input_size: &InputSize) -> Result<MemoryEstimate> {
        let train = self.task.train();
        MemoryEstimate::of_step(input_size, self.task.features(), |input| {
            let (seeds, labels) = (input.seeds(), train.nodes().len());
            let count = (seeds * labels).div_ceil(self.task.graph().nodes()).max(2);
            let count = if input.graph.hops().is_some() { seeds } else { count.min(4 * seeds) };
            let positions = Vec::from_iter((0..count).map(|at| (at * labels / count) as u32));
            let rows = (0..count).map(|at| (at % seeds) as u32).collect();
            let pairs = (0..seeds as u32).map(|row| (row, row)).collect();
            let batch = Batch::of(input, rows, train.subset(&positions)?)?.with_pairs(pairs);
            self.model.loss(&batch, &mut Pass::training(0, 1))
        })
    }
}
