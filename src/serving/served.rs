//! The graph that a scorer holds.

use nodewise_datasets::tables::Ids;
use nodewise_graph::Graph;

use crate::classifier::view::View;
use crate::{Classifier, Error, Result};

pub(super) struct Served {
    pub classifier: Classifier,
    pub view: View,
    pub ids: Ids,
    /// Where features come from directed edges, a node's row also depends on those that leave it.
    pub reversed: Option<Graph>,
}

impl Served {
    pub fn node(&self, id: &str) -> Result<u32> {
        self.ids.node(id).ok_or_else(|| Error::Mismatch(format!("the graph has no node {id:?}")))
    }
}
