//! Changes of precision.

use candle_core::{Result, Tensor};

use crate::Precision;
use crate::autograd::{Inputs, record_consuming};
use crate::gradient::Gradient;
use crate::operand::{ANY, Operand};

/// The matrix `x` in another precision. The ops that follow keep to it, as the [crate's page](crate) describes.
///
/// # Errors
/// [`Error::Device`](crate::Error::Device) if it must change and is not on the CPU.
pub fn cast(x: &Tensor, precision: Precision) -> Result<Tensor> {
    if Precision::of(x) == precision {
        return Ok(x.clone());
    }
    let result = Operand::node_rows("cast: x", x, ANY, ANY)?.converted(precision)?;
    record_consuming(result, &[Some(x)], |gradient: Gradient, _: &Inputs| Ok(vec![Some(gradient)]))
}
