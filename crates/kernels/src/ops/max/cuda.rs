use candle_core::Result;
use nodewise_graph::Pattern;

use crate::cuda::{Gpu, Grid, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;

/// The maxima, and the source of each as the bits of a float.
pub fn forward(pattern: &Pattern, x: &Operand, _: bool) -> Result<(Fresh, Fresh)> {
    let gpu = Gpu::of(x);
    let rows = gpu.by_targets(pattern)?;
    let (mut best, mut winners) = (rows.results(&gpu, x.width)?, rows.results(&gpu, x.width)?);
    let [segments, hubs] = [rows.segment_count(), rows.hub_count()].map(|count| Grid::packs(count, x.width));
    launch!(gpu, "maxima", segments, &rows, &rows.indices, x, &mut best, &mut winners);
    let partials = [&best.partials, &winners.partials].map(Option::as_ref);
    launch!(gpu, "join_maxima", hubs, &rows.hubs, partials[0], &mut best.out, partials[1], &mut winners.out);
    Ok((best.out, winners.out))
}

pub fn backward(pattern: &Pattern, winners: &Fresh, gradient: &Operand) -> Result<Fresh> {
    let gpu = Gpu::of(gradient);
    let rows = gpu.by_targets(pattern.transpose().pattern())?;
    let (grid, mut sums) =
        (Grid::packs(rows.segment_count(), gradient.width), rows.results(&gpu, gradient.width)?);
    launch!(gpu, "maxima_gradient", grid, &rows, &rows.indices, winners, gradient, &mut sums);
    rows.join_sums(&gpu, sums)
}
