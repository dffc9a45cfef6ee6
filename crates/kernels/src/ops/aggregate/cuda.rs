use candle_core::Result;
use nodewise_graph::{Pattern, SparseMatrix};

use crate::Dropout;
use crate::cuda::{Gpu, Grid, Rows, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::edge_scores::dots::edge_dots;

/// dropout(matrix) · x + addend.
pub fn sparse_product(
    matrix: &SparseMatrix,
    dropout: Dropout,
    x: &Operand,
    addend: Option<&Operand>,
) -> Result<Fresh> {
    let gpu = Gpu::of(x);
    weighted_sums(&gpu.by_targets(matrix.pattern())?, Some(&gpu.values(matrix)?), dropout, x, addend)
}

/// dropout(matrix)ᵀ · gradient.
pub fn sparse_product_backward(matrix: &SparseMatrix, dropout: Dropout, gradient: &Operand) -> Result<Fresh> {
    let gpu = Gpu::of(gradient);
    weighted_sums(&gpu.by_sources(matrix.pattern())?, Some(&gpu.values(matrix)?), dropout, gradient, None)
}

pub fn aggregate(
    pattern: &Pattern,
    weights: &Operand,
    x: &Operand,
    addend: Option<&Operand>,
) -> Result<Fresh> {
    weighted_sums(&Gpu::of(x).by_targets(pattern)?, Some(weights), Dropout::NONE, x, addend)
}

pub fn aggregate_backward(
    pattern: &Pattern,
    weights: &Operand,
    x: &Operand,
    gradient: &Operand,
) -> Result<[Fresh; 2]> {
    gradients(pattern, weights, Dropout::NONE, x, gradient)
}

/// The gradients of each target's weighted sum to the weights, before their dropout, and to `x`.
pub fn gradients(
    pattern: &Pattern,
    weights: &Operand,
    dropout: Dropout,
    x: &Operand,
    gradient: &Operand,
) -> Result<[Fresh; 2]> {
    let to_weights = edge_dots(pattern, gradient, x, weights.width, dropout)?;
    Ok([to_weights, weighted_sums(&Gpu::of(x).by_sources(pattern)?, Some(weights), dropout, gradient, None)?])
}

/// Each row's addend plus the rows of `x` that its entries name. `weights` has a column per head, in the
/// order of the pattern itself even where `rows` are those of its transpose. They are 1 if absent.
pub fn weighted_sums(
    rows: &Rows,
    weights: Option<&Operand>,
    dropout: Dropout,
    x: &Operand,
    addend: Option<&Operand>,
) -> Result<Fresh> {
    let (gpu, heads) = (Gpu::of(x), weights.map_or(1, |weights| weights.width));
    let grid = Grid::Packs { rows: rows.segment_count(), width: x.width, unit: x.width / heads };
    let (order, mut sums) = (rows.order.as_ref(), rows.results(&gpu, x.width)?);
    launch!(
        gpu,
        "weighted_sums",
        grid,
        rows,
        order,
        &rows.indices,
        weights,
        heads,
        dropout,
        x,
        addend,
        &mut sums
    );
    rows.join_sums(&gpu, sums)
}
