//! Which rows a model reads.

use serde::{Deserialize, Serialize};

/// What a model reads of each node, as far as its [task](crate::Task::with_summaries) has it. A model that uses
/// edges reads only the features.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Inputs {
    /// The features.
    #[default]
    Features,
    /// The [summaries](nodewise_graph::summaries) of the node's and its neighbours' features.
    Summaries,
    /// Those summaries, and the evidence of the known labels around the node.
    Labels,
}
