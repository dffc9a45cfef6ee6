//! Predictions that keep within a workspace's memory.

use std::borrow::Cow;

use candle_core::Tensor;
use ndarray::Axis;
use nodewise_layers::Pass;

use crate::memory::estimate::InputSize;
use crate::{Model, Reader, Result, Scores, Shape, Sweep, Task, Workspace};

/// The bytes per node and class of what is made of the scores: probabilities before and after
/// calibration, the sets, and the copies that the metrics take.
const RESULT_BYTES: usize = 16;
/// The nodes that are read from a sweep at a time.
const NODES_PER_PART: usize = 1 << 13;

/// A model's verdict on every node of a graph, which may be too large to hold at once.
pub struct GraphScores<'a> {
    shape: Shape,
    workspace: &'a Workspace,
    source: Source<'a>,
}

enum Source<'a> {
    Held(Box<Scores>),
    Swept(Reader<'a>),
}

impl<'a> GraphScores<'a> {
    pub(super) fn new(model: &'a dyn Model, shape: Shape, workspace: &'a Workspace) -> Result<Self> {
        let (nodes, input) = (workspace.graph.nodes(), workspace.input()?);
        let results = workspace.results(shape.classes);
        let source = if workspace.holds_one_pass(model, results)? {
            let output = model.forward(&input, &mut Pass::evaluation())?;
            Source::Held(Scores::of(shape, output, nodes, |row| row)?.into())
        } else {
            let all = Vec::from_iter(0..nodes as u32);
            Source::Swept(model.sweep(&mut Sweep::new(workspace, &all, results)?)?)
        };
        Ok(Self { shape, workspace, source })
    }

    /// The rows of the listed nodes.
    pub fn select(&self, nodes: &[u32]) -> Result<Scores> {
        let count = self.workspace.graph.nodes();
        if let Some(&node) = nodes.iter().find(|&&node| node as usize >= count) {
            return Err(nodewise_graph::Error::NodeOutOfRange { node, nodes: count }.into());
        }
        let rows = indices(nodes);
        match &self.source {
            Source::Swept(read) => Scores::of(self.shape, read(nodes)?, nodes.len(), |row| rows[row]),
            Source::Held(all) => Ok(Scores {
                logits: all.logits.select(Axis(0), &rows),
                probabilities: all.probabilities.select(Axis(0), &rows),
                embeddings: all.embeddings.select(Axis(0), &rows),
                novelty: all.novelty.as_ref().map(|novelty| novelty.select(Axis(0), &rows)),
            }),
        }
    }

    /// The rows of all the nodes, in order, in one part or more.
    pub fn parts(&self) -> Box<dyn Iterator<Item = Result<Cow<'_, Scores>>> + '_> {
        let nodes = self.workspace.graph.nodes() as u32;
        let part = move |first: u32| Vec::from_iter((first..nodes).take(NODES_PER_PART));
        match &self.source {
            Source::Held(all) => Box::new([Ok(Cow::Borrowed(&**all))].into_iter()),
            Source::Swept(_) => Box::new(
                (0..nodes)
                    .step_by(NODES_PER_PART)
                    .map(move |first| self.select(&part(first)).map(Cow::Owned)),
            ),
        }
    }

    /// How many rows may be [selected](Self::select) at once, and copied once more, within the memory.
    pub fn most_rows(&self) -> Result<usize> {
        let Source::Swept(_) = self.source else { return Ok(usize::MAX) };
        let Scores { logits, embeddings, .. } = self.select(&[0])?;
        // The rest holds the layers, the results, and what the allocator kept of the chunks.
        let free = self.workspace.memory.bytes() / 4;
        Ok((free / (size_of::<f32>() * (4 * logits.len() + 2 * embeddings.len()))).max(1))
    }

    /// The rows of all the nodes together, if they fit the memory.
    pub fn all(self) -> Result<Scores> {
        let nodes = self.workspace.graph.nodes();
        if let Source::Held(all) = self.source {
            return Ok(*all);
        }
        let needed = (self.workspace.memory.bytes() / self.most_rows()?).saturating_mul(nodes);
        self.workspace.memory.reserve("holding the scores and the embedding of every node", needed)?;
        self.select(&Vec::from_iter(0..nodes as u32))
    }
}

impl Workspace {
    /// Whether one pass over the whole graph fits, with its scores and `results` more bytes.
    fn holds_one_pass(&self, model: &dyn Model, results: usize) -> Result<bool> {
        let (estimate, widths) =
            self.estimate_of(&InputSize::whole(&self.graph), |input| model.dry_run(input))?;
        let scores = self.graph.nodes() * size_of::<f32>() * (2 * widths[0] + widths[1]);
        self.memory.holds(estimate.total().saturating_add(scores + results))
    }

    /// Refuses now what scoring every node would refuse after training.
    pub(crate) fn expect_scorable(&self, model: &dyn Model, classes: usize) -> Result<()> {
        if self.holds_one_pass(model, self.results(classes))? {
            return Ok(());
        }
        model.sweep(&mut Sweep::new(self, &[], self.results(classes))?).map(drop)
    }

    /// The logits of one or more `nodes`, layer by layer.
    pub(crate) fn swept_logits(&self, model: &dyn Model, nodes: &[u32], classes: usize) -> Result<Tensor> {
        let read = model.sweep(&mut Sweep::new(self, nodes, nodes.len() * classes * RESULT_BYTES)?)?;
        let parts = nodes.chunks(NODES_PER_PART).map(|part| Ok(read(part)?.logits));
        Ok(Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 0)?)
    }

    fn results(&self, classes: usize) -> usize {
        self.graph.nodes() * classes * RESULT_BYTES
    }
}

impl Task {
    /// Whether one pass over the graph within `hops` of some `nodes` fits, with their scores.
    pub(crate) fn holds_pass(&self, model: &dyn Model, nodes: &[u32], hops: Option<usize>) -> Result<bool> {
        let (estimate, widths) =
            self.workspace().estimate_of(&self.size_for(nodes, hops)?, |input| model.dry_run(input))?;
        let scores = nodes.len() * size_of::<f32>() * (3 * widths[0] + widths[1]);
        self.memory().holds(estimate.total().saturating_add(scores))
    }
}

pub(super) fn indices(nodes: &[u32]) -> Vec<usize> {
    nodes.iter().map(|&node| node as usize).collect()
}

impl std::fmt::Debug for GraphScores<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("GraphScores")
            .field("shape", &self.shape)
            .field("nodes", &self.workspace.graph.nodes())
            .finish_non_exhaustive()
    }
}
