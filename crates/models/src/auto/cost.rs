//! The work of an epoch, in about nanoseconds of one core. It is counted and not timed, so that a seed fixes a search.

use crate::{Profile, Trees};

const PER_OP: f64 = 5e3;
const PER_DENSE_PRODUCT: f64 = 0.012;
const PER_SPARSE_PRODUCT: f64 = 0.04;
const PER_ENTRY: f64 = 0.6;
const PER_VALUE: f64 = 0.3;
/// What drawing an edge of a batch takes, and fetching a row that lies anywhere in memory.
const PER_SAMPLED_EDGE: f64 = 40.0;
const PER_FETCHED_VALUE: f64 = 0.4;

impl Profile {
    /// A forward pass, a backward pass and a validation, for a network of one `width` with so many maps of the features,
    /// hops over the graph and maps of a hidden layer.
    pub(super) fn network_cost(
        &self,
        width: usize,
        feature_maps: usize,
        hops: usize,
        hidden_maps: usize,
    ) -> f64 {
        let Self { nodes, arcs, features, non_zeros, classes, .. } = *self;
        let width = width as f64;
        let pass_over_rows = PER_OP + PER_VALUE * nodes as f64 * (width + 8.0);
        let sparse =
            |entries: usize| entries as f64 * (PER_ENTRY + PER_SPARSE_PRODUCT * width) + pass_over_rows;
        let dense = |inputs: f64| PER_DENSE_PRODUCT * nodes as f64 * inputs * width + pass_over_rows;
        let feature_map = non_zeros.map_or_else(|| dense(features as f64), sparse);
        3.0 * (feature_maps as f64 * feature_map
            + hops as f64 * sparse(arcs + nodes)
            + hidden_maps as f64 * 1.33 * dense(width)
            + dense(classes as f64))
    }

    /// An epoch in sampled batches of `size` nodes, for a network whose epoch of full steps takes `full`.
    pub(super) fn batched_cost(&self, full: f64, size: usize, fan_out: &[usize]) -> f64 {
        let (nodes, degree) = (self.nodes as f64, self.arcs as f64 / self.nodes as f64);
        let (mut rows, mut edges, mut computed) = (size.min(self.labelled) as f64, 0.0, 0.0);
        for &most in fan_out {
            let drawn = rows * degree.min(most as f64);
            (computed, edges, rows) = (computed + rows, edges + drawn, (rows + drawn).min(nodes));
        }
        let row = self.non_zeros.map_or(self.features as f64, |all| all as f64 / nodes);
        let step = edges * (PER_SAMPLED_EDGE + PER_FETCHED_VALUE * row)
            + full * computed / nodes / fan_out.len().max(1) as f64;
        // Validation is exact, and soon reaches most of the graph.
        step * self.labelled.div_ceil(size) as f64 + full / 3.0
    }

    /// An epoch of a perceptron on `columns` summaries of the labelled nodes.
    pub(super) fn rows_cost(&self, columns: usize, width: usize) -> f64 {
        let rows = Self { nodes: self.labelled, features: columns, non_zeros: None, ..self.clone() };
        rows.network_cost(width, 1, 0, 0) + 4.0 * PER_VALUE * (self.labelled * columns) as f64
    }

    /// A round of boosting on `columns` summaries.
    pub(super) fn trees_cost(&self, trees: &Trees, columns: usize) -> f64 {
        let (rows, columns) = (self.labelled as f64, (f64::from(trees.columns) * columns as f64).max(16.0));
        let leaves = trees.leaves_for(self.labelled) as f64;
        let tree = rows * (50.0 + 1.8 * f64::from(trees.rows) * columns)
            + 10.0 * leaves * columns * trees.bins as f64;
        tree * if self.classes == 2 && !self.multi_label { 1.0 } else { self.classes as f64 }
    }
}
