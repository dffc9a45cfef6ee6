use candle_core::Result;

use super::ClassTargets;
use crate::cuda::{Gpu, Grid, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;

/// The loss, and its gradient to the logits.
pub fn cross_entropy(logits: &Operand, targets: &ClassTargets) -> Result<[Fresh; 2]> {
    let gpu = Gpu::of(logits);
    let (classes, total_weight) = (gpu.list(targets.classes)?, targets.total_weight());
    let per_class = |values: Option<&[f32]>| values.map(|values| gpu.list(values)).transpose();
    let (weights, offsets) = (per_class(targets.class_weights)?, per_class(targets.logit_offsets)?);
    let (weights, offsets, width) = (weights.as_ref(), offsets.as_ref(), logits.width);
    mean_of_rows(logits, |grid, losses, slopes| {
        launch!(
            gpu,
            "cross_entropy",
            grid,
            logits,
            width,
            &classes,
            weights,
            offsets,
            total_weight,
            losses,
            slopes
        );
        Ok(())
    })
}

/// The loss, and its gradient to the logits.
pub fn binary_cross_entropy(
    logits: &Operand,
    targets: &Operand,
    positive_weights: Option<&[f32]>,
) -> Result<[Fresh; 2]> {
    let (gpu, width) = (Gpu::of(logits), logits.width);
    let weights = positive_weights.map(|weights| gpu.list(weights)).transpose()?;
    let (weights, share) = (weights.as_ref(), ((logits.rows * width) as f32).recip());
    mean_of_rows(logits, |grid, losses, slopes| {
        launch!(gpu, "binary_cross_entropy", grid, logits, width, targets, weights, share, losses, slopes);
        Ok(())
    })
}

/// A loss's `slope` times the one value of its `gradient`.
pub fn scaled(slope: &Operand, gradient: &Operand) -> Result<Fresh> {
    let gpu = Gpu::of(slope);
    let mut out = gpu.blank(slope.rows, slope.width)?;
    launch!(gpu, "scale_by", Grid::packs(slope.rows, slope.width), slope, gradient, &mut out);
    Ok(out)
}

pub fn softmax(logits: &Operand) -> Result<Fresh> {
    let gpu = Gpu::of(logits);
    let mut out = gpu.blank(logits.rows, logits.width)?;
    launch!(gpu, "softmax", column_by_column(logits), logits, logits.width, &mut out);
    Ok(out)
}

pub fn softmax_backward(result: &Operand, gradient: &Operand) -> Result<Fresh> {
    let (gpu, grid) = (Gpu::of(result), Grid::groups(result.rows, result.width));
    let mut out = gpu.blank(result.rows, result.width)?;
    launch!(gpu, "softmax_gradient", grid, result, gradient, result.width, &mut out);
    Ok(out)
}

fn column_by_column(logits: &Operand) -> Grid {
    Grid::Groups { rows: logits.rows, width: logits.width, unit: 1 }
}

/// `fill` gives each row's share of the loss, and the slopes.
fn mean_of_rows(
    logits: &Operand,
    fill: impl FnOnce(Grid, &mut Fresh, &mut Fresh) -> Result<()>,
) -> Result<[Fresh; 2]> {
    let gpu = Gpu::of(logits);
    let (mut losses, mut slopes) = (gpu.blank(logits.rows, 1)?, gpu.blank(logits.rows, logits.width)?);
    fill(column_by_column(logits), &mut losses, &mut slopes)?;
    Ok([crate::ops::rows::cuda::column_sums(&losses.into())?, slopes])
}
