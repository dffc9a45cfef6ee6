//! A dot product per edge on a GPU, which the gradient of an aggregation needs too.

use crate::Dropout;
use crate::cuda::{Gpu, Grid, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;
use candle_core::Result;
use nodewise_graph::Pattern;

/// [`edge_dot`], followed by dropout.
pub fn edge_dots(
    pattern: &Pattern,
    targets: &Operand,
    sources: &Operand,
    heads: usize,
    dropout: Dropout,
) -> Result<Fresh> {
    let (gpu, width) = (Gpu::of(targets), targets.width / heads);
    let (ends, mut out) = (gpu.ends(pattern)?, gpu.blank(pattern.entries(), heads)?);
    let grid = Grid::groups(pattern.entries() * heads, width);
    launch!(gpu, "edge_dots", grid, &ends, targets, sources, heads, width, dropout, &mut out);
    Ok(out)
}
