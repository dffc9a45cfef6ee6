use candle_core::Result;
use nodewise_graph::Pattern;

use crate::cuda::{Gpu, Grid, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::edge_scores::cuda::edge_totals;

pub fn forward(pattern: &Pattern, scores: &Operand) -> Result<Fresh> {
    let (gpu, heads) = (Gpu::of(scores), scores.width);
    let (rows, targets) = (gpu.by_targets(pattern)?, gpu.targets(pattern)?);
    let per_head = |rows| Grid::Cells { rows, width: heads };
    let (mut spreads, mut out) = (rows.results(&gpu, 2 * heads)?, gpu.blank(scores.rows, heads)?);
    launch!(gpu, "edge_spreads", per_head(rows.segment_count()), &rows, scores, &mut spreads);
    let partials = spreads.partials.as_ref();
    launch!(gpu, "join_spreads", per_head(rows.hub_count()), &rows.hubs, partials, &mut spreads.out);
    launch!(gpu, "edge_weights", per_head(scores.rows), &targets, scores, &spreads.out, &mut out);
    Ok(out)
}

pub fn backward(pattern: &Pattern, weights: &Operand, gradient: &Operand) -> Result<Fresh> {
    let (gpu, grid) = (Gpu::of(weights), Grid::packs(weights.rows, weights.width));
    let means = edge_totals(&gpu.by_targets(pattern)?, gradient, Some(weights))?;
    let (targets, mut out) = (gpu.targets(pattern)?, gpu.blank(weights.rows, weights.width)?);
    launch!(gpu, "edge_softmax_gradient", grid, &targets, weights, gradient, &means, &mut out);
    Ok(out)
}
