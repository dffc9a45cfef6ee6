//! A score per edge and head, from the rows of the edge's two ends.

pub(super) mod cpu;
pub(super) mod cuda;
pub(crate) mod dots;

use std::sync::Arc;

use candle_core::{Result, Tensor};
use nodewise_graph::Pattern;

use crate::autograd::{if_wanted, record};
use crate::cuda::on_device;
use crate::operand::{ANY, Operand};

/// For each edge and head, the target's score plus the source's.
///
/// # Shapes
/// `targets` is `[targets, heads]` and `sources` is `[sources, heads]`. The result is `[edges, heads]`.
pub fn edge_sum(pattern: &Arc<Pattern>, targets: &Tensor, sources: &Tensor) -> Result<Tensor> {
    let inputs = [Some(targets), Some(sources)];
    let targets = Operand::matrix("edge_sum: targets", targets, pattern.rows(), ANY)?;
    let sources = Operand::matrix("edge_sum: sources", sources, pattern.columns(), targets.width)?;
    let result = on_device!(targets, body::edge_sum(pattern, &targets, &sources))?;
    let pattern = pattern.clone();
    record(result, &inputs, move |gradient: &Operand, _: &[bool]| {
        Ok(on_device!(gradient, body::edge_sum_backward(&pattern, gradient))?
            .map(|part| Some(part.into()))
            .into())
    })
}

/// For each edge and head, the dot product of the target's columns with the source's.
///
/// # Shapes
/// `targets` is `[targets, heads · width]` and `sources` is `[sources, heads · width]`. The result
/// is `[edges, heads]`.
pub fn edge_dot(pattern: &Arc<Pattern>, targets: &Tensor, sources: &Tensor, heads: usize) -> Result<Tensor> {
    let inputs = [Some(targets), Some(sources)];
    let targets = Operand::matrix("edge_dot: targets", targets, pattern.rows(), ANY)?;
    let sources = Operand::matrix("edge_dot: sources", sources, pattern.columns(), targets.width)?;
    targets.head_width("edge_dot: targets", heads)?;
    let result = on_device!(targets, body::edge_dot(pattern, &targets, &sources, heads))?;
    let pattern = pattern.clone();
    record(result, &inputs, move |gradient: &Operand, wanted: &[bool]| {
        Ok(vec![
            if_wanted(wanted[0], || {
                on_device!(gradient, body::edge_dot_to_targets(&pattern, gradient, &sources))
            })?,
            if_wanted(wanted[1], || {
                on_device!(gradient, body::edge_dot_to_sources(&pattern, gradient, &targets))
            })?,
        ])
    })
}
