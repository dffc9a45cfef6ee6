use nodewise_graph::FeatureView;
use serde::{Deserialize, Serialize};

use crate::Task;

/// Below this share of labelled nodes, the unlabelled ones are worth learning from.
const FEW_LABELS: f64 = 0.15;
/// Below this adjusted homophily, a neighbour's class says little about a node's own.
const LOW_HOMOPHILY: f64 = 0.3;
/// With fewer features than this, each matters too much to be dropped out.
const MANY_FEATURES: usize = 100;
/// Fewer edges than this between training nodes say nothing about homophily.
const FEWEST_EDGES: usize = 50;

/// What [`Auto`](super::Auto) knows of the data. No label but a training one goes into it, except in `skewed`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The number of nodes.
    pub nodes: usize,
    /// The number of edges, counting each direction.
    pub arcs: usize,
    /// The features per node.
    pub features: usize,
    /// The number of non-zeros, where the features are sparse.
    pub non_zeros: Option<usize>,
    /// The number of classes.
    pub classes: usize,
    /// Whether a node may have several.
    pub multi_label: bool,
    /// The number of training nodes.
    pub labelled: usize,
    /// Whether some class is far rarer than another, in training or in validation.
    pub skewed: bool,
    /// How much more often than by chance linked training nodes share their class: 1 if always, 0 if
    /// no more often. `None` if too few are linked, or if nodes may have several classes.
    pub homophily: Option<f64>,
}

impl Profile {
    pub(super) fn of(task: &Task) -> Self {
        let shape = task.shape();
        Self {
            nodes: task.graph().nodes(),
            arcs: task.graph().pattern().entries(),
            features: shape.features,
            non_zeros: match task.features().view() {
                FeatureView::Sparse(matrix) => Some(matrix.values().len()),
                FeatureView::Dense(_) => None,
            },
            classes: shape.classes,
            multi_label: shape.multi_label,
            labelled: task.train().nodes().len(),
            skewed: task.is_skewed(),
            homophily: adjusted_homophily(task),
        }
    }

    pub(super) fn has_few_labels(&self) -> bool {
        (self.labelled as f64) < FEW_LABELS * self.nodes as f64
    }

    pub(super) fn has_unlike_neighbours(&self) -> bool {
        self.homophily.is_some_and(|homophily| homophily < LOW_HOMOPHILY)
    }

    pub(super) fn has_many_features(&self) -> bool {
        self.features >= MANY_FEATURES
    }
}

/// The adjusted homophily of Platonov et al. (2023), over the edges between training nodes.
fn adjusted_homophily(task: &Task) -> Option<f64> {
    let mut class_of = vec![None; task.graph().nodes()];
    for (&node, class) in task.train().nodes().iter().zip(task.train().classes()) {
        class_of[node as usize] = Some(class as usize);
    }
    let (mut edges, mut alike, mut ends) = (0, 0, vec![0.0; task.shape().classes]);
    for (source, target, _) in task.graph().edges().filter(|edge| edge.0 != edge.1) {
        if let (Some(a), Some(b)) = (class_of[source as usize], class_of[target as usize]) {
            (edges, alike) = (edges + 1, alike + usize::from(a == b));
            ends[a] += 0.5;
            ends[b] += 0.5;
        }
    }
    let chance: f64 = ends.iter().map(|ends| (ends / edges as f64).powi(2)).sum();
    (edges >= FEWEST_EDGES && chance < 1.0).then(|| (alike as f64 / edges as f64 - chance) / (1.0 - chance))
}
