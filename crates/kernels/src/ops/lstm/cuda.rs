use candle_core::Result;

use super::GATES;
use crate::cuda::{Gpu, Grid, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;

pub fn forward(gates: &Operand, before: Option<&Operand>) -> Result<Fresh> {
    let (gpu, width) = (Gpu::of(gates), gates.width / GATES);
    let mut out = gpu.blank(2 * gates.rows, width)?;
    launch!(gpu, "lstm_cell", Grid::packs(gates.rows, width), gates, before, &mut out);
    Ok(out)
}

/// The gradients to the gates, and to the step before.
pub fn backward(gates: &Operand, before: Option<&Operand>, gradient: &Operand) -> Result<[Fresh; 2]> {
    let (gpu, width) = (Gpu::of(gates), gates.width / GATES);
    let (mut to_gates, mut to_before) =
        (gpu.blank(gates.rows, gates.width)?, gpu.blank(2 * gates.rows, width)?);
    launch!(
        gpu,
        "lstm_cell_gradient",
        Grid::packs(gates.rows, width),
        gates,
        before,
        gradient,
        &mut to_gates,
        &mut to_before
    );
    Ok([to_gates, to_before])
}
