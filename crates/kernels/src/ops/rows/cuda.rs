use std::ops::Range;

use candle_core::Result;

use crate::Dropout;
use crate::cuda::{Gpu, Grid, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::aggregate::cuda::weighted_sums;

/// The terms that the kernel `blend` takes.
const TERMS: usize = 3;

pub fn column_sums(x: &Operand) -> Result<Fresh> {
    Gpu::of(x).column_sums(x)
}

/// total += part, which may be one row for all.
pub fn add_to(total: &mut Fresh, part: &Operand) -> Result<()> {
    let (gpu, grid) = (Gpu::of(part), Grid::packs(total.rows, total.width));
    launch!(gpu, "add_to", grid, part, total);
    Ok(())
}

pub fn blend(coefficients: &[f32], terms: &[Operand]) -> Result<Fresh> {
    let (gpu, grid) = (Gpu::of(&terms[0]), Grid::packs(terms[0].rows, terms[0].width));
    let mut out = gpu.blank(terms[0].rows, terms[0].width)?;
    for (continues, (coefficients, terms)) in coefficients.chunks(TERMS).zip(terms.chunks(TERMS)).enumerate()
    {
        let [a, b, c] = [0, 1, 2].map(|index| coefficients.get(index).copied().unwrap_or(0.0));
        launch!(gpu, "blend", grid, continues, a, terms.first(), b, terms.get(1), c, terms.get(2), &mut out);
    }
    Ok(out)
}

/// `x` cut to `height` rows, or padded with zeros.
pub fn resize(x: &Operand, height: usize) -> Result<Fresh> {
    let mut out = Gpu::of(x).blank(height, x.width)?;
    copy_columns(x, 0..x.width, &mut out, 0).map(|()| out)
}

pub fn select(x: &Operand, listed: &[u32]) -> Result<Fresh> {
    let gpu = Gpu::of(x);
    let (rows, mut out) = (gpu.sources(&*gpu.selection(listed, x.rows)?)?, gpu.blank(listed.len(), x.width)?);
    launch!(gpu, "select_rows", Grid::packs(listed.len(), x.width), &rows, x, &mut out);
    Ok(out)
}

/// Adds row `i` of `x` to row `listed[i]` of a matrix of zeros.
pub fn scatter(x: &Operand, listed: &[u32], height: usize) -> Result<Fresh> {
    let gpu = Gpu::of(x);
    let rows = gpu.by_targets(gpu.selection(listed, height)?.transpose().pattern())?;
    weighted_sums(&rows, None, Dropout::NONE, x, None)
}

pub fn concat(parts: &[Operand]) -> Result<Fresh> {
    let mut out = Gpu::of(&parts[0]).blank(parts[0].rows, parts.iter().map(|part| part.width).sum())?;
    let mut first = 0;
    for part in parts {
        copy_columns(part, 0..part.width, &mut out, first)?;
        first += part.width;
    }
    Ok(out)
}

pub fn columns(x: &Operand, columns: Range<usize>) -> Result<Fresh> {
    let mut out = Gpu::of(x).blank(x.rows, columns.len())?;
    copy_columns(x, columns, &mut out, 0).map(|()| out)
}

/// Fills the columns of `out` from `first` on.
fn copy_columns(x: &Operand, columns: Range<usize>, out: &mut Fresh, first: usize) -> Result<()> {
    let (gpu, out_width) = (Gpu::of(x), out.width);
    // A power of two divides this only if it divides each of them.
    let unit = x.width | columns.start | columns.len() | out_width | first;
    let grid = Grid::Packs { rows: out.rows, width: columns.len(), unit };
    launch!(gpu, "copy_columns", grid, x, x.width, columns.start, out, out_width, first);
    Ok(())
}
