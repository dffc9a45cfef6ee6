pub(crate) mod file;

use std::sync::Arc;

use ndarray::{ArrayView1, ArrayView2, Axis};
use nodewise_datasets::tables::class_key;
use nodewise_graph::random::derive_seed;
use nodewise_graph::{Dataset, Graph};
use nodewise_uncertainty::{Abstention, Assessment};
use serde::Serialize;

use crate::Shift;

/// A classifier's verdict on some nodes, numbered from 0.
///
/// Like a slice, each method that takes a node panics if there is no such node.
///
/// It serialises as a list with an entry per node: `classes` and `candidates` by name, `confidence`, `novelty`,
/// `abstains`, and `probabilities` in the order of the classifier's classes.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictions {
    pub(crate) verdict: Assessment,
    /// The model's thresholds, and its fallback's.
    pub(crate) abstention: [Abstention; 2],
    pub(crate) by_fallback: Vec<bool>,
    pub(crate) known_labels: usize,
    pub(crate) names: Arc<[String]>,
    pub(crate) multi_label: bool,
    /// The fingerprint of the graph, if these are all of its nodes.
    pub(crate) graph: Option<u64>,
    pub(crate) shifts: Vec<Shift>,
}

#[derive(Serialize)]
struct Entry<'a> {
    classes: Vec<&'a str>,
    confidence: f32,
    candidates: Vec<&'a str>,
    novelty: f32,
    abstains: bool,
    probabilities: Vec<f32>,
}

impl Serialize for Predictions {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.nodes()).map(|node| Entry {
            classes: self.class_names(node),
            confidence: self.confidence(node),
            candidates: self.candidate_names(node),
            novelty: self.novelty(node),
            abstains: self.abstains(node),
            probabilities: self.probabilities().row(node).to_vec(),
        }))
    }
}

impl Predictions {
    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.verdict.probabilities.nrows()
    }

    /// The calibrated probabilities, nodes × classes.
    pub fn probabilities(&self) -> ArrayView2<'_, f32> {
        self.verdict.probabilities.view()
    }

    /// The node's predicted class, or with several labels per node, all of them.
    ///
    /// It need not have the highest calibrated probability: a [decision rule](crate::uncertainty::Decision)
    /// or the model itself may favour rare classes.
    pub fn classes(&self, node: usize) -> Vec<u32> {
        marked(self.verdict.predicted.row(node))
    }

    /// The names of [`Self::classes`].
    pub fn class_names(&self, node: usize) -> Vec<&str> {
        self.named(self.classes(node))
    }

    /// The calibrated probability that the node's prediction is right: with several labels, all of it.
    pub fn confidence(&self, node: usize) -> f32 {
        self.verdict.confidence[node]
    }

    /// The node's conformal set: the classes that cannot be ruled out, likeliest first. It always
    /// holds the prediction.
    pub fn candidates(&self, node: usize) -> Vec<u32> {
        let (mut classes, shares) =
            (marked(self.verdict.candidates.row(node)), self.verdict.probabilities.row(node));
        classes.sort_by(|&a, &b| shares[b as usize].total_cmp(&shares[a as usize]));
        classes
    }

    /// The names of [`Self::candidates`].
    pub fn candidate_names(&self, node: usize) -> Vec<&str> {
        self.named(self.candidates(node))
    }

    /// Higher is less like any known class. Nodes of known classes average 0, and deviate by about 1.
    pub fn novelty(&self, node: usize) -> f32 {
        self.verdict.novelty[node]
    }

    /// Whether the node's novelty is past what nearly all nodes of known classes have.
    pub fn is_novel(&self, node: usize) -> bool {
        self.abstention[usize::from(self.by_fallback[node])].is_novel(self.novelty(node))
    }

    /// Whether the prediction is too unsure, or the node too novel, to act on.
    pub fn abstains(&self, node: usize) -> bool {
        self.abstention[usize::from(self.by_fallback[node])]
            .abstains(self.confidence(node), self.novelty(node))
    }

    /// Whether the node has too few known labels around it for a model that [reads them](crate::Classifier::reads_labels),
    /// and was judged by the model that needs none.
    pub fn is_without_labels(&self, node: usize) -> bool {
        self.by_fallback[node]
    }

    /// How many of the graph's labels served as evidence. None did so for its own node.
    pub fn known_labels(&self) -> usize {
        self.known_labels
    }

    /// The verdict on all the nodes, as arrays.
    pub fn assessment(&self) -> &Assessment {
        &self.verdict
    }

    /// How the data differs from that of training. None of it is gross, unless
    /// [that was allowed](crate::Classifier::allow_shift).
    pub fn shifts(&self) -> &[Shift] {
        &self.shifts
    }

    /// The share of the labelled nodes of `data` whose prediction is right. Classes are matched by name,
    /// in any letter case or number format, so they need not be those of training.
    ///
    /// `None` if `data` has no labels, if the model knows none of its classes, or if its graph is not the one
    /// that was predicted.
    pub fn accuracy(&self, data: &Dataset) -> Option<f64> {
        self.accuracy_on(data, &data.labels().labelled())
    }

    /// As [`Self::accuracy`], over those of the listed nodes that have a label.
    pub fn accuracy_on(&self, data: &Dataset, nodes: &[u32]) -> Option<f64> {
        let own_class = self.match_classes(data.class_names());
        if self.graph != Some(fingerprint(data.graph())) || own_class.iter().all(Option::is_none) {
            return None;
        }
        let mut truths = vec![Vec::new(); self.nodes()];
        for (class, members) in own_class.into_iter().zip(data.labels().by_class()) {
            members.into_iter().for_each(|node| truths[node as usize].push(class));
        }
        let is_right = |node: &&u32| {
            let (predicted, truth) = (self.classes(**node as usize), &truths[**node as usize]);
            predicted.len() == truth.len() && predicted.into_iter().all(|class| truth.contains(&Some(class)))
        };
        let labelled = nodes.iter().filter(|&&node| data.labels().is_labelled(node));
        let count = labelled.clone().count();
        (count > 0).then(|| labelled.filter(is_right).count() as f64 / count as f64)
    }

    /// The model's class for each of `names`: the one of that name, or else of another spelling of it.
    pub fn match_classes(&self, names: &[String]) -> Vec<Option<u32>> {
        match_classes(&self.names, names)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let Assessment { probabilities, predicted, confidence, candidates, novelty } = &self.verdict;
        let verdict = Assessment {
            probabilities: probabilities.select(Axis(0), rows),
            predicted: predicted.select(Axis(0), rows),
            confidence: confidence.select(Axis(0), rows),
            candidates: candidates.select(Axis(0), rows),
            novelty: novelty.select(Axis(0), rows),
        };
        let by_fallback = rows.iter().map(|&row| self.by_fallback[row]).collect();
        Self { verdict, by_fallback, names: self.names.clone(), graph: None, shifts: Vec::new(), ..*self }
    }

    fn named(&self, classes: Vec<u32>) -> Vec<&str> {
        classes.into_iter().map(|class| self.names[class as usize].as_str()).collect()
    }
}

/// The place among a model's `classes` of each of `names`.
pub(crate) fn match_classes(classes: &[String], names: &[String]) -> Vec<Option<u32>> {
    let keys: Vec<String> = classes.iter().map(|name| class_key(name)).collect();
    let find = |name: &String| {
        let key = class_key(name);
        classes.iter().position(|own| own == name).or_else(|| keys.iter().position(|own| *own == key))
    };
    names.iter().map(|name| find(name).map(|class| class as u32)).collect()
}

/// Tells a graph from others, and from itself with its nodes in another order, by a sample of its edges.
pub(crate) fn fingerprint(graph: &Graph) -> u64 {
    let (offsets, sources) = (graph.pattern().offsets(), graph.pattern().indices());
    let offsets = offsets.iter().step_by(offsets.len() / 512 + 1).map(|&offset| offset as u64);
    let sources = sources.iter().step_by(sources.len() / 512 + 1).map(|&source| source.into());
    offsets.chain(sources).fold(graph.nodes() as u64, |hash, value| derive_seed(hash, "", value))
}

/// The names of each node's known classes.
#[cfg(feature = "report")]
pub(crate) fn label_names(data: &Dataset) -> Vec<Vec<&str>> {
    let mut names = vec![Vec::new(); data.graph().nodes()];
    for (name, members) in data.class_names().iter().zip(data.labels().by_class()) {
        members.into_iter().for_each(|node| names[node as usize].push(name.as_str()));
    }
    names
}

fn marked(flags: ArrayView1<bool>) -> Vec<u32> {
    (0..).zip(flags).filter(|(_, flag)| **flag).map(|(class, _)| class).collect()
}
