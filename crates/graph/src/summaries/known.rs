//! The labels that are given as input.

use ndarray::Array2;

use crate::error::{expect_nodes, expect_size};
use crate::{Labels, Result, SparseMatrix};

/// A node whose label is known is in one of these folds, and sees the labels of the others only.
pub(super) const FOLDS: u8 = 10;

/// The labels that may serve as evidence, each in a fold.
#[derive(Debug, Clone)]
pub struct Known {
    /// A row for each node and then an empty one. After the classes comes a column that marks a known label.
    pub(super) members: SparseMatrix,
    /// A node with no known label has [`FOLDS`], and so sees them all.
    pub(super) folds: Vec<u8>,
}

impl Known {
    /// Gives `nodes[i]` the label in row `i` of `labels`. `keys` has a hash for every node of the graph, which
    /// deals its label into a fold; a node should have the same one in any graph.
    pub fn new(nodes: &[u32], labels: &Labels, keys: &[u64]) -> Result<Self> {
        expect_size("labels, one per known node", nodes.len(), labels.nodes())?;
        expect_nodes(nodes, keys.len())?;
        let mut entries = Vec::new();
        for (class, rows) in (0..).zip(labels.by_class().into_iter().chain([labels.labelled()])) {
            entries.extend(rows.into_iter().map(|row| (nodes[row as usize], class)));
        }
        entries.sort_unstable();
        let mut rest = &entries[..];
        let row = |node: u32| {
            let own = rest.split_off(..rest.iter().take_while(|entry| entry.0 == node).count());
            own.unwrap_or_default().iter().map(|entry| (entry.1, 1.0))
        };
        let members = SparseMatrix::from_rows(labels.classes() + 1, (0..=keys.len() as u32).map(row))?;
        let fold = |(node, key): (usize, &u64)| match members.row(node).len() {
            0 => FOLDS,
            _ => (key % u64::from(FOLDS)) as u8,
        };
        Ok(Self { folds: keys.iter().enumerate().map(fold).collect(), members })
    }

    /// The number of known labels.
    pub fn count(&self) -> usize {
        self.folds.iter().filter(|&&fold| fold < FOLDS).count()
    }

    /// The fold of a node whose label is known.
    pub fn fold(&self, node: usize) -> Option<u8> {
        self.folds.get(node).copied().filter(|&fold| fold < FOLDS)
    }

    /// A row for each node: 1 for each of its known classes, and then 1 if they are known. Those of the `hidden` fold are not.
    pub fn rows(&self, hidden: Option<u8>) -> Array2<f32> {
        let mut rows = Array2::zeros((self.folds.len(), self.members.columns()));
        for (node, _) in self.folds.iter().enumerate().filter(|pair| Some(*pair.1) != hidden) {
            self.members.row(node).for_each(|(column, _)| rows[(node, column as usize)] = 1.0);
        }
        rows
    }

    /// The same for the listed nodes. The node after the graph's last is a new one.
    pub fn among(&self, nodes: &[u32]) -> Result<Self> {
        let fold = |&node: &u32| self.folds.get(node as usize).copied().unwrap_or(FOLDS);
        Ok(Self { members: self.members.select_rows(nodes)?, folds: nodes.iter().map(fold).collect() })
    }

    pub(super) fn classes(&self) -> u32 {
        self.members.columns() as u32 - 1
    }
}
