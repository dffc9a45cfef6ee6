mod cpu;
mod cuda;

use std::sync::Arc;

use candle_core::{Result, Tensor};
use nodewise_graph::Pattern;

use crate::autograd::record;
use crate::cuda::on_device;
use crate::operand::{ANY, Operand};

/// For each target and column, the largest value among the target's sources, or 0 if it has none.
/// Of equal values, the first source's gets the gradient.
///
/// # Shapes
/// `x` is `[sources, width]`. The result is `[targets, width]`.
pub fn max_aggregate(pattern: &Arc<Pattern>, x: &Tensor) -> Result<Tensor> {
    let checked = Operand::matrix("max_aggregate: x", x, pattern.columns(), ANY)?;
    let pattern = pattern.clone();
    on_device!(checked, {
        let (result, winners) = body::forward(&pattern, &checked, x.track_op())?;
        record(result, &[Some(x)], move |gradient: &Operand, _: &[bool]| {
            Ok(vec![Some(body::backward(&pattern, &winners, gradient)?.into())])
        })
    })
}
