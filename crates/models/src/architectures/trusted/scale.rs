//! The kernel's length scale is fixed, so features of another magnitude would saturate it and training
//! would collapse.

use nodewise_graph::{FeatureView, Features};

use crate::{Architecture, Checkpoint, FitContext, Result};

/// The mean lengths of a feature row that the recipes suit. Bags of words that sum to 1 lie between.
const SHORTEST: f64 = 0.1;
const LONGEST: f64 = 0.3;

/// Trains on the features times one factor, then moves that factor into each first layer's weights.
pub(super) fn train_to_scale(architecture: &impl Architecture, context: FitContext) -> Result<Checkpoint> {
    let features = context.task.features();
    let length = mean_length(features);
    if length == 0.0 || (SHORTEST..=LONGEST).contains(&length) {
        return context.train(architecture);
    }
    let factor = length.clamp(SHORTEST, LONGEST) / length;
    let scale = |value: f32| (f64::from(value) * factor) as f32;
    let values = match features.view() {
        FeatureView::Dense(dense) => dense.len(),
        FeatureView::Sparse(sparse) => sparse.values().len(),
    };
    let memory = context.task.memory().reserve("a scaled copy of the features", values * size_of::<f32>())?;
    let scaled = match features.view() {
        FeatureView::Dense(dense) => Features::dense(dense.mapv(scale)),
        FeatureView::Sparse(sparse) => Features::sparse(sparse.map(|_, _, value| scale(value))),
    };
    let mut checkpoint = FitContext { task: &context.task.within(memory).with_features(scaled?), ..context }
        .train(architecture)?;
    for (_, weight) in checkpoint.weights.iter_mut().filter(|(name, _)| name.ends_with("layer0.weight")) {
        *weight = (&*weight * factor)?;
    }
    Ok(checkpoint)
}

fn mean_length(features: &Features) -> f64 {
    let square = |value: f32| f64::from(value).powi(2);
    let squares = |node: usize| match features.view() {
        FeatureView::Dense(dense) => dense.row(node).iter().copied().map(square).sum::<f64>(),
        FeatureView::Sparse(sparse) => sparse.row(node).map(|(_, value)| square(value)).sum(),
    };
    (0..features.nodes()).map(|node| squares(node).sqrt()).sum::<f64>() / features.nodes() as f64
}
