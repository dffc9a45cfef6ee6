use std::collections::BTreeSet;

use crate::error::{Error, Result, expect_size};
use crate::{Features, Graph, Labels, Shares, Split, copies};

/// A graph with features and labels that agree with it, and any splits of its own.
#[derive(Debug, Clone, PartialEq)]
pub struct Dataset {
    graph: Graph,
    features: Features,
    labels: Labels,
    class_names: Vec<String>,
    splits: Vec<Split>,
    graph_ids: Option<Vec<u32>>,
    groups: Option<Vec<Vec<u32>>>,
    always_train: Vec<u32>,
    snapshots: Option<[Graph; 3]>,
}

impl Dataset {
    /// Joins a graph, its features and its labels. Classes are named by their numbers.
    pub fn new(graph: Graph, features: Features, labels: Labels) -> Result<Self> {
        expect_size("labels, one per node", graph.nodes(), labels.nodes())?;
        let class_names = (0..labels.classes()).map(|class| class.to_string()).collect();
        expect_size("feature rows, one per node", graph.nodes(), features.nodes())?;
        Ok(Self {
            graph,
            features,
            labels,
            class_names,
            splits: Vec::new(),
            graph_ids: None,
            groups: None,
            always_train: Vec::new(),
            snapshots: None,
        })
    }

    /// Replaces the features.
    pub fn with_features(self, features: Features) -> Result<Self> {
        expect_size("feature rows, one per node", self.graph.nodes(), features.nodes())?;
        Ok(Self { features, ..self })
    }

    /// Names the classes, in order.
    pub fn with_class_names(self, class_names: Vec<String>) -> Result<Self> {
        expect_size("class names", self.labels.classes(), class_names.len())?;
        if class_names.iter().collect::<BTreeSet<_>>().len() < class_names.len() {
            return Err(Error::Setting("two classes have the same name".into()));
        }
        Ok(Self { class_names, ..self })
    }

    /// Replaces the dataset's own splits, and drops any [snapshots](Self::with_snapshots) of the old ones.
    pub fn with_splits(self, splits: Vec<Split>) -> Result<Self> {
        splits.iter().try_for_each(|split| split.check(&self.labels))?;
        Ok(Self { splits, snapshots: None, ..self })
    }

    /// Replaces the dataset's own splits by one in time order, with the graph as it stood at the end of
    /// its training, its validation and its test period. Each part is then scored on its own snapshot.
    pub fn with_snapshots(self, split: Split, snapshots: [Graph; 3]) -> Result<Self> {
        for snapshot in &snapshots {
            expect_size("nodes in each snapshot", self.graph.nodes(), snapshot.nodes())?;
        }
        Ok(Self { snapshots: Some(snapshots), ..self.with_splits(vec![split])? })
    }

    /// Sets the groups of labelled nodes that a random split keeps together, in place of the copies.
    pub fn with_groups(self, mut groups: Vec<Vec<u32>>) -> Result<Self> {
        Split { train: groups.concat(), ..Split::default() }.check(&self.labels)?;
        groups.retain(|group| group.len() > 1);
        Ok(Self { groups: Some(groups), ..self })
    }

    /// Makes every random split train on these nodes, since their labels have already informed a choice.
    pub fn with_training_nodes(self, nodes: Vec<u32>) -> Result<Self> {
        let split = Split { train: nodes, ..Split::default() };
        split.check(&self.labels)?;
        Ok(Self { always_train: split.train, ..self })
    }

    /// Marks the graph as a batch of separate graphs, by giving each node the number of its own.
    pub fn with_graph_ids(self, graph_ids: Vec<u32>) -> Result<Self> {
        expect_size("graph ids, one per node", self.graph.nodes(), graph_ids.len())?;
        let id = |node: u32| graph_ids[node as usize];
        if let Some((a, b, _)) = self.graph.edges().find(|&(a, b, _)| id(a) != id(b)) {
            return Err(Error::Setting(format!(
                "the edge from node {a} to node {b} joins graphs {} and {}",
                id(a),
                id(b)
            )));
        }
        Ok(Self { graph_ids: Some(graph_ids), ..self })
    }

    /// The edges.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// A row of numbers per node.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// Every known label, test labels included.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The name of each class.
    pub fn class_names(&self) -> &[String] {
        &self.class_names
    }

    /// The dataset's own splits, if it has any.
    pub fn splits(&self) -> &[Split] {
        &self.splits
    }

    /// In a batch of separate graphs, the one that each node belongs to.
    pub fn graph_ids(&self) -> Option<&[u32]> {
        self.graph_ids.as_deref()
    }

    /// The graph at the end of the training, the validation and the test period, if the split is in time order.
    pub fn snapshots(&self) -> Option<&[Graph; 3]> {
        self.snapshots.as_ref()
    }

    /// The labelled nodes that a random split keeps together. Unless they [were set](Self::with_groups),
    /// each call searches for copies: nodes whose features are too alike for chance.
    pub fn groups(&self) -> Result<Vec<Vec<u32>>> {
        self.groups.clone().map_or_else(|| copies::find(&self.features, &self.labels.labelled()), Ok)
    }

    /// The split of run number `run`: the dataset's own in turn, or else 60 / 20 / 20 by class,
    /// from `seed + run`, with each of the [groups](Self::groups) in one part.
    pub fn split(&self, seed: u64, run: usize) -> Result<Split> {
        if !self.splits.is_empty() {
            return Ok(self.splits[run % self.splits.len()].clone());
        }
        let seed = seed.wrapping_add(run as u64);
        Split::grouped(&self.labels, &self.groups()?, &self.always_train, Shares::default(), seed)
    }
}
