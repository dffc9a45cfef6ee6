use candle_nn::VarBuilder;
use nodewise_graph::diffusion::Diffusion;
use nodewise_graph::{Dataset, Labels, Split};
use nodewise_layers::{EdgeAttention, Pass};
use serde::{Deserialize, Serialize};

use crate::{
    Architecture, Checkpoint, FitContext, Gat, Input, Model, Output, Reader, Result, Shape, Sweep, Task,
    Training,
};

/// A source and its weight.
const ENTRY_BYTES: usize = 8;

/// GDR (Zhou and Xie 2024): attention over the nodes that a restart walk reaches, with the logarithm of
/// the walk's probability added to each score. That is a [`Gat`] on the graph of a [`Diffusion`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gdr {
    /// The walk, and the neighbours taken from it.
    pub diffusion: Diffusion,
    /// The modules, their heads and their dropout.
    pub attention: Gat,
}

impl Default for Gdr {
    fn default() -> Self {
        Self {
            diffusion: Diffusion::default(),
            attention: Gat { layers: 1, linear_head: true, ..Gat::default() },
        }
    }
}

#[typetag::serde(name = "gdr")]
impl Architecture for Gdr {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        self.diffusion.check()?;
        Ok(Box::new(Network { diffusion: self.diffusion, attention: self.attention.build(shape, vb)? }))
    }

    /// Which nodes a walk keeps is settled on the whole graph.
    fn hops(&self) -> Option<usize> {
        None
    }

    fn training(&self) -> Training {
        self.attention.training()
    }

    /// On the diffusion's own graph the attention reaches few hops, so it trains on only the rows that
    /// the labels depend on. Its weights are this model's.
    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let nodes = context.task.graph().nodes();
        let kept = nodes * self.diffusion.neighbours.min(nodes) * ENTRY_BYTES;
        // Its rows are gathered in parts and then joined, in lists that grow by doubling.
        context.task.memory().reserve("building the diffusion", 4 * kept)?;
        let task = &context.task.within(context.task.memory().less(kept));
        let context = FitContext { task, ..context };
        if task.shape().multi_label || task.by_graph(task.train()).is_some() {
            return context.train(self);
        }
        let (train, valid) = (task.train(), task.valid());
        let mut classes = vec![None; task.graph().nodes()];
        for (&node, class) in [train, valid].iter().flat_map(|part| part.nodes().iter().zip(part.classes())) {
            classes[node as usize] = Some(class);
        }
        // A split lists a node once, which training labels need not do; so they are put in afterwards.
        let Some(&first) = train.nodes().iter().find(|node| !valid.nodes().contains(node)) else {
            return context.train(self);
        };
        let split = Split { train: vec![first], valid: valid.nodes().to_vec(), test: Vec::new() };
        let graph = task.input()?.graph.diffused(&self.diffusion)?.graph().clone();
        let data =
            Dataset::new(graph, task.features().clone(), Labels::single(task.shape().classes, classes)?)?;
        let task =
            Task::new(&data, &split)?.on(task.device()).within(task.memory()).with_train(train.clone())?;
        FitContext { task: &task, ..context }.train(&self.attention)
    }
}

struct Network {
    diffusion: Diffusion,
    attention: Box<dyn Model>,
}

impl Network {
    fn diffuse(&self, input: &Input) -> Result<Input> {
        Ok(Input {
            features: input.features.clone(),
            graph: input.graph.diffused(&self.diffusion)?,
            summaries: None,
            known: None,
        })
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.attention.forward(&self.diffuse(input)?, pass)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        sweep.diffused(&self.diffusion, |sweep| self.attention.sweep(sweep))
    }

    fn attention(&self, input: &Input) -> Result<Vec<EdgeAttention>> {
        self.attention.attention(&self.diffuse(input)?)
    }
}
