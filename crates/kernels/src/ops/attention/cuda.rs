use candle_core::Result;

use super::Scoring;
use crate::autograd::Gradients;
use crate::cuda::{Chunked, Gpu, Grid, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::aggregate::cuda::{gradients, weighted_sums};
use crate::ops::edge_scores::cuda::edge_sum_backward;
use crate::ops::edge_softmax::cuda as softmax;

/// What the forward pass keeps for the backward one.
pub struct Weighed {
    /// For each node and head, its score as a target and then as a source.
    node_scores: Fresh,
    weights: Operand,
}

pub fn weights(scoring: &Scoring) -> Result<Fresh> {
    Ok(weigh(scoring)?.1)
}

pub fn forward(scoring: &Scoring, addend: Option<&Operand>) -> Result<(Fresh, Weighed)> {
    let (Scoring { pattern, x, dropout, .. }, (node_scores, weights)) = (scoring, weigh(scoring)?);
    let weights = Operand::from(weights);
    let result = weighted_sums(&Gpu::of(x).by_targets(pattern)?, Some(&weights), *dropout, x, addend)?;
    Ok((result, Weighed { node_scores, weights }))
}

/// The gradients to `x`, the target vectors, the source vectors and the edge bias.
pub fn backward(
    Scoring { pattern, x, vectors: [target, source], negative_slope, dropout, .. }: &Scoring,
    Weighed { node_scores, weights }: &Weighed,
    gradient: &Operand,
    bias_wanted: bool,
) -> Result<Gradients> {
    let (gpu, edges, heads) = (Gpu::of(x), weights.rows, weights.width);
    let [to_weights, mut to_x] = gradients(pattern, weights, *dropout, x, gradient)?;
    let mut to_edges = softmax::backward(pattern, weights, &to_weights.into())?;
    let mut to_bias = bias_wanted.then(|| gpu.blank(edges, 1)).transpose()?;
    if let Some(to_bias) = &mut to_bias {
        launch!(
            gpu,
            "attention_bias_gradient",
            Grid::Cells { rows: edges, width: 1 },
            &to_edges,
            heads,
            to_bias
        );
    }
    let (ends, grid) = (gpu.ends(pattern)?, Grid::Cells { rows: edges, width: heads });
    launch!(gpu, "attention_edge_gradient", grid, &ends, node_scores, *negative_slope, &mut to_edges);

    let [to_targets, to_sources] = &edge_sum_backward(pattern, &to_edges.into())?;
    let mut chunked = Chunked::new(&gpu, x, 2)?;
    let (grid, partials) = (chunked.grid(target.width), &mut chunked.partials);
    let kernel = "attention_node_gradient";
    launch!(gpu, kernel, grid, x, x.rows, target, source, heads, to_targets, to_sources, &mut to_x, partials);
    let [to_target, to_source] = chunked.totals(&gpu, heads)?;
    Ok([Some(to_x), Some(to_target), Some(to_source), to_bias].map(|part| part.map(Into::into)).into())
}

/// The nodes' scores, and the edges' weights.
fn weigh(scoring: &Scoring) -> Result<(Fresh, Fresh)> {
    let Scoring { pattern, x, vectors: [target, source], negative_slope, edge_bias, .. } = scoring;
    let (gpu, heads, width) = (Gpu::of(x), target.rows, target.width);
    let (grid, mut node_scores) = (Grid::groups(x.rows * heads, width), gpu.blank(x.rows, 2 * heads)?);
    launch!(gpu, "attention_node_scores", grid, x, target, source, heads, width, &mut node_scores);
    let (ends, mut scores) = (gpu.ends(pattern)?, gpu.blank(pattern.entries(), heads)?);
    let (grid, edge_bias) = (Grid::Cells { rows: scores.rows, width: heads }, edge_bias.as_ref());
    launch!(gpu, "attention_edge_scores", grid, &ends, &node_scores, *negative_slope, edge_bias, &mut scores);
    Ok((node_scores, softmax::forward(pattern, &scores.into())?))
}
