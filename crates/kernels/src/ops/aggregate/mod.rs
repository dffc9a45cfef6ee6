//! Sparse × dense, where the sparse values are constant, dropped out, or learned.

pub(super) mod cpu;
pub(super) mod cuda;
pub(crate) mod stored;

use std::sync::Arc;

use candle_core::{Result, Tensor};
use nodewise_graph::{Pattern, SparseMatrix};

use super::rows::AddendGradient;
use crate::Dropout;
use crate::autograd::{if_wanted, record};
use crate::cuda::on_device;
use crate::operand::{ANY, Operand};

/// adjacency · x + addend: each target gets the weighted sum of its sources' rows.
///
/// # Shapes
/// `adjacency` is targets × sources and `x` is `[sources, width]`. `addend` is a bias `[width]` or a
/// matrix `[targets, width]`.
pub fn propagate(adjacency: &SparseMatrix, x: &Tensor, addend: Option<&Tensor>) -> Result<Tensor> {
    sparse_product(["propagate: x", "propagate: the addend"], adjacency, Dropout::NONE, x, addend)
}

/// dropout(features) · weight + addend. Only the non-zeros are visited.
///
/// # Shapes
/// `features` is nodes × inputs and `weight` is `[inputs, outputs]`. `addend` is a bias `[outputs]`
/// or a matrix `[nodes, outputs]`.
pub fn project_sparse(
    features: &SparseMatrix,
    dropout: Dropout,
    weight: &Tensor,
    addend: Option<&Tensor>,
) -> Result<Tensor> {
    sparse_product(
        ["project_sparse: the weight", "project_sparse: the addend"],
        features,
        dropout,
        weight,
        addend,
    )
}

fn sparse_product(
    names: [&'static str; 2],
    matrix: &SparseMatrix,
    dropout: Dropout,
    x: &Tensor,
    addend: Option<&Tensor>,
) -> Result<Tensor> {
    let inputs = [Some(x), addend];
    let addend_gradient = AddendGradient::of(addend);
    let x = Operand::node_rows(names[0], x, matrix.columns(), ANY)?;
    let addend = Operand::addend(names[1], addend, matrix.rows(), x.width)?;
    let result = on_device!(x, body::sparse_product(matrix, dropout, &x, addend.as_ref()))?;
    let matrix = matrix.clone();
    record(result, &inputs, move |gradient: &Operand, wanted: &[bool]| {
        let to_x = || on_device!(gradient, body::sparse_product_backward(&matrix, dropout, gradient));
        Ok(vec![if_wanted(wanted[0], to_x)?, addend_gradient.from(gradient, wanted[1])?])
    })
}

/// For each head, the sum of each target's sources under that head's edge weights, plus `addend`.
/// Gradients flow to the weights too.
///
/// # Shapes
/// `weights` is `[edges, heads]` and `x` is `[sources, heads · width]`. `addend` is a bias
/// `[heads · width]` or a matrix `[targets, heads · width]`.
pub fn aggregate(
    pattern: &Arc<Pattern>,
    weights: &Tensor,
    x: &Tensor,
    addend: Option<&Tensor>,
) -> Result<Tensor> {
    let inputs = [Some(weights), Some(x), addend];
    let addend_gradient = AddendGradient::of(addend);
    let weights = Operand::matrix("aggregate: the weights", weights, pattern.entries(), ANY)?;
    let x = Operand::matrix("aggregate: x", x, pattern.columns(), ANY)?;
    x.head_width("aggregate: x", weights.width)?;
    let addend = Operand::addend("aggregate: the addend", addend, pattern.rows(), x.width)?;
    let result = on_device!(x, body::aggregate(pattern, &weights, &x, addend.as_ref()))?;
    let pattern = pattern.clone();
    record(result, &inputs, move |gradient: &Operand, wanted: &[bool]| {
        let [to_weights, to_x] = on_device!(x, body::aggregate_backward(&pattern, &weights, &x, gradient))?;
        Ok(vec![Some(to_weights.into()), Some(to_x.into()), addend_gradient.from(gradient, wanted[2])?])
    })
}
