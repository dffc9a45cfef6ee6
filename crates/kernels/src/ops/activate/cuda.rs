use candle_core::{Result, Tensor};

use super::{Activation, EPSILON, MOMENTUM, Stages, Statistics};
use crate::autograd::Gradients;
use crate::cuda::{Call, Chunked, Gpu, Grid, InPlace, Push, launch, push};
use crate::gradient::{Fresh, Gradient};
use crate::operand::Operand;

pub fn forward(stages: &Stages) -> Result<Fresh> {
    let (gpu, x) = (Gpu::of(&stages.x), &stages.x);
    let (settled, mut out) = (Settled::new(&gpu, stages)?, gpu.blank(x.rows, x.width)?);
    launch!(gpu, "activate", Grid::packs(x.rows, x.width), &settled, &mut out);
    Ok(out)
}

/// The gradients to `x`, the scale and the shift.
pub fn backward(stages: &Stages, gradient: Gradient) -> Result<Gradients> {
    let (gpu, x) = (Gpu::of(&stages.x), &stages.x);
    let settled = Settled::new(&gpu, stages)?;
    let to_parameters = stages.norm.as_ref().map(|_| -> Result<_> {
        let mut chunked = Chunked::new(&gpu, x, 2)?;
        let grid = chunked.grid(x.width);
        launch!(gpu, "norm_column_totals", grid, &settled, &gradient, x.rows, &mut chunked.partials);
        chunked.totals(&gpu, 1)
    });
    let (to_parameters, mut by_row) = (to_parameters.transpose()?, None);
    let sums = match stages.norm.as_ref().map(|norm| &norm.statistics) {
        Some(Statistics::OfColumn { from_rows: true, .. }) => to_parameters.as_ref(),
        Some(Statistics::OfRow) => {
            let [alongs, totals] = by_row.insert([gpu.blank(x.rows, 1)?, gpu.blank(x.rows, 1)?]);
            launch!(
                gpu,
                "norm_row_totals",
                Grid::groups(x.rows, x.width),
                &settled,
                &gradient,
                alongs,
                totals
            );
            by_row.as_ref()
        }
        _ => None,
    };
    let [alongs, totals] = [0, 1].map(|which| sums.map(|sums| &sums[which]));
    let (shared, mut to_x) = match gradient {
        Gradient::Fresh(own) => (None, own),
        Gradient::Shared(shared) => (Some(shared), gpu.blank(x.rows, x.width)?),
    };
    let grid = Grid::packs(x.rows, x.width);
    launch!(gpu, "activate_gradient", grid, &settled, shared.as_ref(), alongs, totals, &mut to_x);
    Ok([to_x].into_iter().chain(to_parameters.into_iter().flatten()).map(|part| Some(part.into())).collect())
}

/// The mean and the variance of each column.
pub fn column_statistics(x: &Operand) -> Result<[Fresh; 2]> {
    let gpu = Gpu::of(x);
    let mut chunked = Chunked::new(&gpu, x, 2)?;
    let grid = chunked.grid(x.width);
    launch!(gpu, "chunk_moments", grid, x, x.rows, &mut chunked.partials);
    let (mut means, mut variances) = (gpu.blank(1, x.width)?, gpu.blank(1, x.width)?);
    let (grid, partials) = (Grid::Tiles { width: x.width }, &chunked.partials);
    launch!(gpu, "column_statistics", grid, x, x.rows, partials, partials.rows, &mut means, &mut variances);
    Ok([means, variances])
}

/// Moves a running statistic toward `factor · current`.
pub fn move_toward(running: &Tensor, factor: f32, current: &Operand) -> Result<()> {
    let (gpu, grid) = (Gpu::of(current), Grid::Cells { rows: current.width, width: 1 });
    launch!(gpu, "move_toward", grid, InPlace(running), MOMENTUM, factor, current);
    Ok(())
}

/// The stages with their statistics worked out. As an argument it is `STAGES_PARAMETERS`.
struct Settled<'a> {
    stages: &'a Stages,
    /// The means and the variances, if there is a norm.
    statistics: Option<[Operand; 2]>,
    by_row: bool,
}

impl<'a> Settled<'a> {
    fn new(gpu: &Gpu, stages: &'a Stages) -> Result<Self> {
        let (statistics, by_row) = match stages.norm.as_ref().map(|norm| &norm.statistics) {
            None => (None, false),
            Some(Statistics::OfColumn { mean, variance, .. }) => {
                (Some([mean.clone(), variance.clone()]), false)
            }
            Some(Statistics::OfRow) => {
                let x = &stages.x;
                let (mut means, mut variances) = (gpu.blank(x.rows, 1)?, gpu.blank(x.rows, 1)?);
                launch!(
                    gpu,
                    "row_statistics",
                    Grid::groups(x.rows, x.width),
                    x,
                    x.width,
                    &mut means,
                    &mut variances
                );
                (Some([means.into(), variances.into()]), true)
            }
        };
        Ok(Self { stages, statistics, by_row })
    }
}

impl<'a> Push<'a> for &'a Settled<'_> {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        let Stages { x, norm, activation, dropout } = self.stages;
        let [mean, variance] = [0, 1].map(|which| self.statistics.as_ref().map(|both| &both[which]));
        let (scale, shift) = norm.as_ref().map(|norm| (&norm.scale, &norm.shift)).unzip();
        let (code, slope) = code(*activation);
        push!(call, x, x.width, mean, variance, usize::from(self.by_row), EPSILON, scale, shift);
        push!(call, code, slope, *dropout);
        Ok(())
    }
}

/// An activation's number in `kernels.cu`, and its slope if it has one.
fn code(activation: Activation) -> (usize, f32) {
    match activation {
        Activation::Identity => (0, 0.0),
        Activation::Relu => (1, 0.0),
        Activation::LeakyRelu(slope) => (2, slope),
        Activation::Elu => (3, 0.0),
        Activation::Sigmoid => (4, 0.0),
        Activation::Tanh => (5, 0.0),
        Activation::HardTanh => (6, 0.0),
    }
}
