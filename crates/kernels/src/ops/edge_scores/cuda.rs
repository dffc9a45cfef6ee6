use candle_core::Result;
use nodewise_graph::Pattern;

use super::dots::edge_dots;
use crate::Dropout;
use crate::cuda::{Gpu, Grid, Rows, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::aggregate::cuda::{aggregate, weighted_sums};

pub fn edge_sum(pattern: &Pattern, targets: &Operand, sources: &Operand) -> Result<Fresh> {
    let gpu = Gpu::of(targets);
    let (ends, mut out) = (gpu.ends(pattern)?, gpu.blank(pattern.entries(), targets.width)?);
    launch!(
        gpu,
        "edge_sums",
        Grid::packs(pattern.entries(), targets.width),
        &ends,
        targets,
        sources,
        &mut out
    );
    Ok(out)
}

/// The sum of `gradient` over the edges of each target, and over those of each source.
pub fn edge_sum_backward(pattern: &Pattern, gradient: &Operand) -> Result<[Fresh; 2]> {
    let gpu = Gpu::of(gradient);
    let totals = |rows: Rows| edge_totals(&rows, gradient, None);
    Ok([totals(gpu.by_targets(pattern)?)?, totals(gpu.by_sources(pattern)?)?])
}

pub fn edge_dot(pattern: &Pattern, targets: &Operand, sources: &Operand, heads: usize) -> Result<Fresh> {
    edge_dots(pattern, targets, sources, heads, Dropout::NONE)
}

pub fn edge_dot_to_targets(pattern: &Pattern, gradient: &Operand, sources: &Operand) -> Result<Fresh> {
    aggregate(pattern, gradient, sources, None)
}

pub fn edge_dot_to_sources(pattern: &Pattern, gradient: &Operand, targets: &Operand) -> Result<Fresh> {
    weighted_sums(&Gpu::of(targets).by_sources(pattern)?, Some(gradient), Dropout::NONE, targets, None)
}

/// Each row's sum of its edges' `values`, times their `factors` if those are given.
pub fn edge_totals(rows: &Rows, values: &Operand, factors: Option<&Operand>) -> Result<Fresh> {
    let (gpu, grid) = (Gpu::of(values), Grid::packs(rows.segment_count(), values.width));
    let mut totals = rows.results(&gpu, values.width)?;
    launch!(gpu, "edge_totals", grid, rows, rows.order.as_ref(), values, factors, &mut totals);
    rows.join_sums(&gpu, totals)
}
