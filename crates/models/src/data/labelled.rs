//! Some nodes with their labels.

use ndarray::{ArrayView2, Axis};
use nodewise_graph::Labels;
use nodewise_metrics::{Counts, Summary, argmax};

use crate::{Error, Result};

/// Some nodes, and the label of each. A node may be listed more than once.
#[derive(Debug, Clone, PartialEq)]
pub struct Labelled {
    pub(super) nodes: Vec<u32>,
    pub(super) labels: Labels,
}

impl Labelled {
    /// The listed nodes with their labels among `all`, which has one per node of the graph.
    pub fn select(all: &Labels, nodes: &[u32]) -> Result<Self> {
        Self::new(nodes.to_vec(), all.select(nodes)?)
    }

    /// Gives `nodes[i]` the label in row `i` of `labels`.
    pub fn new(nodes: Vec<u32>, labels: Labels) -> Result<Self> {
        if nodes.len() != labels.nodes() {
            return Err(Error::Data(format!("{} nodes were given {} labels", nodes.len(), labels.nodes())));
        }
        if let Some((_, &node)) = (0..).zip(&nodes).find(|&(row, _)| !labels.is_labelled(row)) {
            return Err(nodewise_graph::Error::Unlabelled(node).into());
        }
        Ok(Self { nodes, labels })
    }

    /// The nodes.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// Their labels, in the same order.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// Their classes, or nothing if nodes may have several.
    pub fn classes(&self) -> Vec<u32> {
        self.labels.as_single().unwrap_or_default().iter().flatten().copied().collect()
    }

    /// The entries at these positions of the list.
    pub fn subset(&self, positions: &[u32]) -> Result<Self> {
        let labels = self.labels.select(positions)?;
        Ok(Self { nodes: positions.iter().map(|&position| self.nodes[position as usize]).collect(), labels })
    }

    /// Scores these nodes' rows of `probabilities`, which has a row per node of the graph. `None` if
    /// there are no nodes.
    pub fn score(&self, probabilities: ArrayView2<f32>) -> Result<Option<Summary>> {
        if self.nodes.is_empty() {
            return Ok(None);
        }
        self.expect_within(probabilities.nrows())?;
        let own =
            probabilities.select(Axis(0), &self.nodes.iter().map(|&node| node as usize).collect::<Vec<_>>());
        self.summary(own.view()).map(Some)
    }

    /// Every figure of `probabilities`, which has a row for each of these nodes.
    pub(crate) fn summary(&self, probabilities: ArrayView2<f32>) -> Result<Summary> {
        Ok(match self.labels.as_multi() {
            Some(members) => Summary::multi_label(probabilities, members)?,
            None => Summary::new(probabilities, &self.classes())?,
        })
    }

    /// The hits and misses of `probabilities`, which has a row for each of these nodes.
    pub fn counts(&self, probabilities: ArrayView2<f32>) -> Result<Counts> {
        Ok(match self.labels.as_multi() {
            Some(members) => Counts::multi_label(probabilities, members)?,
            None => Counts::new(&argmax(probabilities)?, &self.classes(), probabilities.ncols())?,
        })
    }

    pub(super) fn expect_within(&self, nodes: usize) -> Result<()> {
        match self.nodes.iter().find(|&&node| node as usize >= nodes) {
            Some(&node) => Err(nodewise_graph::Error::NodeOutOfRange { node, nodes }.into()),
            None => Ok(()),
        }
    }
}
