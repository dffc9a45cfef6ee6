use ndarray::{Array2, ArrayView2};
use nodewise_graph::Graph;
use nodewise_metrics::check::expect_size;

use crate::error::{Error, Result};
use crate::rows::{fill, narrow};

/// Spreads scores over the graph: `steps` times, s ← (1 − `share`) · s + `share` · D⁻¹·A·s. A node that
/// no edge reaches keeps its own.
///
/// Linked nodes tend to be novel together, so this sharpens a novelty score (Wu et al. 2023). One step
/// on [`aps_scores`](crate::aps_scores) gives DAPS (Zargarbashi et al. 2023). Each step adds a hop.
///
/// # Shapes
/// `scores` and the result are nodes × any.
pub fn smooth(graph: &Graph, scores: ArrayView2<f32>, share: f32, steps: usize) -> Result<Array2<f32>> {
    expect_size("rows of scores, one per node", graph.nodes(), scores.nrows())?;
    if !(0.0..=1.0).contains(&share) {
        return Err(Error::Setting(format!("the neighbours' share must be from 0 to 1; got {share}")));
    }
    let step = |scores: Array2<f32>, _| {
        fill(scores.dim(), |node, smoothed, (): &mut ()| {
            let sources = graph.weighted_sources(node as u32);
            let degree: f64 = sources.clone().map(|(_, weight)| f64::from(weight)).sum();
            for (smoothed, column) in smoothed.iter_mut().zip(scores.columns()) {
                let own = f64::from(column[node]);
                let pull = |(source, weight): (u32, f32)| {
                    f64::from(weight) * (f64::from(column[source as usize]) - own)
                };
                let pull = sources.clone().map(pull).sum::<f64>() / degree.max(f64::MIN_POSITIVE);
                *smoothed = narrow(own + f64::from(share) * pull);
            }
        })
    };
    Ok((0..steps).fold(scores.to_owned(), step))
}
