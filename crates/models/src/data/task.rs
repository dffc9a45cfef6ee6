use std::sync::Arc;

use candle_core::Device;
use nodewise_graph::summaries::{Known, Summaries};
use nodewise_graph::{Dataset, Direction, FeatureView, Features, Graph, Labels, Split};

use super::skew::is_skewed;
use crate::{Cancel, Error, Input, Inputs, Labelled, Memory, Result, Shape, Workspace};

/// All that training may see: a graph, its features, and the training and validation labels.
///
/// Cloning is cheap, and clones share what is derived from the graph.
#[derive(Debug, Clone)]
pub struct Task {
    workspace: Workspace,
    pub(super) graph_ids: Option<Arc<[u32]>>,
    train: Arc<Labelled>,
    valid: Arc<Labelled>,
    cancel: Cancel,
    features_are_ids: bool,
    /// Whether its inputs list the nodes in locality order.
    pub(super) is_ordered: bool,
}

impl Task {
    /// Takes the split's training and validation labels from a dataset, and leaves all others behind.
    /// Work on it may take the memory that is [available](Memory::available) now.
    pub fn new(dataset: &Dataset, split: &Split) -> Result<Self> {
        split.check(dataset.labels())?;
        if dataset.graph().nodes() == 0 {
            return Err(Error::Data("the graph has no nodes".into()));
        }
        if dataset.features().width() == 0 {
            return Err(Error::Data("the nodes have no features to train on".into()));
        }
        let train = Labelled::select(dataset.labels(), &split.train)?;
        let task = Self {
            workspace: Workspace::new(dataset.graph(), dataset.features(), &Device::Cpu, Memory::available()),
            graph_ids: dataset.graph_ids().map(Into::into),
            train: Arc::new(train.clone()),
            valid: Arc::new(Labelled::select(dataset.labels(), &split.valid)?),
            cancel: Cancel::default(),
            features_are_ids: false,
            is_ordered: false,
        };
        task.with_train(train)
    }

    /// The same task on another device.
    pub fn on(self, device: &Device) -> Self {
        let workspace = Workspace::new(self.graph(), self.features(), device, self.memory());
        let workspace = workspace.with_summaries(self.summaries().cloned()).with_known(self.known().cloned());
        Self { workspace, ..self }
    }

    /// The same task with a row of `summaries` for each node, for the models that [read them](Inputs), or with none.
    /// No test label may have gone into them.
    pub fn with_summaries(&self, summaries: Option<Summaries>) -> Self {
        Self { workspace: self.workspace.clone().with_summaries(summaries), ..self.clone() }
    }

    /// The same task with these labels `known` to the networks that [take them](crate::MaskedLabels), or with none.
    pub fn with_known(&self, known: Option<Known>) -> Self {
        Self { workspace: self.workspace.clone().with_known(known), ..self.clone() }
    }

    pub(crate) fn known(&self) -> Option<&Known> {
        self.workspace.known.as_deref()
    }

    /// The nodes' summaries, if it has any.
    pub fn summaries(&self) -> Option<&Summaries> {
        self.workspace.summaries.as_deref()
    }

    /// Says whether the features stand for the neighbours' ids. Those mean nothing on another graph, so
    /// [`Auto`](crate::Auto) then prefers the models that read summaries.
    pub fn with_id_features(self, features_are_ids: bool) -> Self {
        Self { features_are_ids, ..self }
    }

    pub(crate) fn features_are_ids(&self) -> bool {
        self.features_are_ids
    }

    /// The most that a model can read here.
    pub(crate) fn inputs(&self) -> Inputs {
        let most = |summaries: &Summaries| {
            if summaries.evidence.is_some() { Inputs::Labels } else { Inputs::Summaries }
        };
        self.summaries().map_or(Inputs::Features, most)
    }

    /// The task whose features are these `inputs`. With summaries it has only the labelled nodes, and no edges.
    pub(crate) fn reading(&self, inputs: Inputs) -> Result<Self> {
        let Some(summaries) = self.summaries().filter(|_| inputs != Inputs::Features) else {
            return Ok(self.with_summaries(None));
        };
        let (nodes, with_labels) =
            (distinct([self.train.nodes(), self.valid.nodes()].concat()), inputs == Inputs::Labels);
        let bytes = nodes.len() * summaries.width(with_labels) * size_of::<f32>();
        let memory = self.memory().reserve("the labelled nodes' summaries", bytes)?;
        let features = Features::dense(summaries.rows(&nodes, with_labels)?)?;
        let graph = Graph::from_edges(nodes.len(), &[], Direction::Undirected)?;
        let renumbered =
            |part: &Labelled| Arc::new(Labelled { nodes: rows_among(&nodes, &part.nodes), ..part.clone() });
        Ok(Self {
            workspace: Workspace::new(&graph, &features, self.device(), memory),
            graph_ids: None,
            train: renumbered(&self.train),
            valid: renumbered(&self.valid),
            ..self.clone()
        })
    }

    /// The same task, on which training stops once `cancel` is cancelled.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// What stops training on it.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// The same task with another limit to its memory.
    pub fn within(&self, memory: Memory) -> Self {
        let mut task = self.clone();
        task.workspace.memory = memory.on(self.device());
        task
    }

    /// The same task, sharing no derived matrices on a large graph, so that they are freed with it.
    pub(crate) fn without_caches(&self) -> Self {
        Self { workspace: self.workspace.without_caches(), ..self.clone() }
    }

    /// The same task with other training labels, such as a sample of its own.
    pub fn with_train(&self, train: Labelled) -> Result<Self> {
        if train.nodes.is_empty() {
            return Err(Error::Data("there are no labelled nodes to train on".into()));
        }
        train.expect_within(self.graph().nodes())?;
        let kind = |labels: &Labels| (labels.classes(), labels.is_multi_label());
        if kind(&train.labels) != kind(&self.valid.labels) {
            return Err(Error::Data("the training and the validation labels have different classes".into()));
        }
        Ok(Self { train: Arc::new(train), ..self.clone() })
    }

    /// The same task with another row of numbers for each node.
    pub(crate) fn with_features(&self, features: Features) -> Self {
        let memory = self.memory().less(features.bytes());
        Self { workspace: Workspace::new(self.graph(), &features, self.device(), memory), ..self.clone() }
    }

    /// The same task with a new node for each of `parents`, which has edges from the parent's sources and has
    /// its row of `features`. No edge leaves a new node, so the others' scores stay as they are.
    pub(crate) fn with_synthetic_nodes(&self, parents: &[u32], features: Features) -> Result<Self> {
        if parents.is_empty() {
            return Ok(self.clone());
        }
        // The list of edges as it grows, and the graph as it is built from that.
        let copied = |&node: &u32| self.graph().sources(node).len();
        let entries = self.graph().pattern().entries() + parents.iter().map(copied).sum::<usize>();
        let rows = match self.features().view() {
            FeatureView::Dense(rows) => rows.len() * size_of::<f32>(),
            FeatureView::Sparse(_) => self.features().bytes(),
        } + features.bytes();
        self.memory().reserve("a copy of the graph with the new nodes", 40 * entries + 2 * rows)?;
        let originals = || (0..self.graph().nodes() as u32).chain(parents.iter().copied());
        let into = |(target, original): (u32, u32)| {
            let own = move |source| if source == original { target } else { source };
            self.graph()
                .weighted_sources(original)
                .map(move |(source, weight)| ((own(source), target), weight))
        };
        let (edges, weights): (Vec<_>, Vec<_>) = (0..).zip(originals()).flat_map(into).unzip();
        let (nodes, weights) =
            (self.graph().nodes() + parents.len(), self.graph().weights().and(Some(&weights[..])));
        let graph = Graph::new(nodes, &edges, weights, Direction::Directed)?;
        let features = Features::stack(&[self.features().clone(), features])?;
        Ok(Self {
            workspace: Workspace::new(
                &graph,
                &features,
                self.device(),
                self.memory().less(8 * entries + rows),
            ),
            graph_ids: self
                .graph_ids
                .as_ref()
                .map(|ids| originals().map(|node| ids[node as usize]).collect()),
            ..self.clone()
        })
    }

    /// The edges.
    pub fn graph(&self) -> &Graph {
        &self.workspace.graph
    }

    /// A row of numbers per node.
    pub fn features(&self) -> &Features {
        &self.workspace.features
    }

    /// The labels that fit the weights.
    pub fn train(&self) -> &Labelled {
        &self.train
    }

    /// The labels that choose the epoch and the model.
    pub fn valid(&self) -> &Labelled {
        &self.valid
    }

    /// The nodes that neither train nor validate, ascending.
    pub(crate) fn unlabelled(&self) -> Vec<u32> {
        let mut free = vec![true; self.graph().nodes()];
        self.train.nodes.iter().chain(&self.valid.nodes).for_each(|&node| free[node as usize] = false);
        (0..).zip(free).filter_map(|(node, free)| free.then_some(node)).collect()
    }

    /// Whether the training or the validation classes [are skewed](is_skewed).
    pub fn is_skewed(&self) -> bool {
        is_skewed(&self.train.labels) || is_skewed(&self.valid.labels)
    }

    /// Where training runs.
    pub fn device(&self) -> &Device {
        &self.workspace.device
    }

    /// What training may take.
    pub fn memory(&self) -> Memory {
        self.workspace.memory
    }

    /// The graph, the features, the device and the memory.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The sizes that a model must have.
    pub fn shape(&self) -> Shape {
        let labels = &self.train.labels;
        Shape {
            features: self.features().width(),
            classes: labels.classes(),
            multi_label: labels.is_multi_label(),
        }
    }

    /// The whole graph, as a model reads it.
    pub fn input(&self) -> Result<Input> {
        self.workspace.input()
    }

    /// In a batch of separate graphs, the positions in `labelled` of each graph's nodes.
    pub(crate) fn by_graph(&self, labelled: &Labelled) -> Option<Vec<Vec<u32>>> {
        let ids = self.graph_ids.as_ref()?;
        let id = |position: &u32| ids[labelled.nodes[*position as usize] as usize];
        let mut positions: Vec<u32> = (0..labelled.nodes.len() as u32).collect();
        positions.sort_by_key(id);
        Some(positions.chunk_by(|a, b| id(a) == id(b)).map(<[u32]>::to_vec).collect())
    }
}

/// Each value once, ascending.
pub(crate) fn distinct(mut values: Vec<u32>) -> Vec<u32> {
    values.sort_unstable();
    values.dedup();
    values
}

/// The place of each of `nodes` in `kept`, which ascends.
pub(crate) fn rows_among(kept: &[u32], nodes: &[u32]) -> Vec<u32> {
    nodes.iter().map(|node| kept.partition_point(|other| other < node) as u32).collect()
}
