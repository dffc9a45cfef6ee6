mod cpu;
mod cuda;

use candle_core::{Result, Tensor};
use nodewise_graph::Features;

use super::rows::AddendGradient;
use crate::Precision;
use crate::autograd::{Inputs, if_wanted, record, record_consuming};
use crate::cuda::on_device;
use crate::gradient::Gradient;
use crate::operand::{ANY, Operand};
use crate::timer::Timer;

/// x · weight + addend. Unlike candle's `matmul`, it computes no gradient for a constant `x`.
///
/// # Shapes
/// `x` is `[rows, inputs]` and `weight` is `[inputs, outputs]`. `addend` is a bias `[outputs]` or a
/// matrix `[rows, outputs]`.
pub fn linear(x: &Tensor, weight: &Tensor, addend: Option<&Tensor>) -> Result<Tensor> {
    let inputs = [Some(x), Some(weight), addend];
    let addend_gradient = AddendGradient::of(addend);
    let x = Operand::node_rows("linear: x", x, ANY, ANY)?;
    let weight = Operand::matrix("linear: the weight", weight, x.width, ANY)?;
    let addend = Operand::addend("linear: the addend", addend, x.rows, weight.width)?;
    let result = on_device!(x, body::product(&x, &weight, addend.as_ref()))?;
    record_consuming(result, &inputs, move |gradient: Gradient, inputs: &Inputs| {
        let gradient = Operand::from(gradient);
        let to_weight = if_wanted(inputs.wants(1), || on_device!(x, body::weight_gradient(&x, &gradient)))?;
        // The gradient of `x` can then reuse the memory of `x`.
        let precision = x.precision();
        drop(x);
        let to_x = || {
            on_device!(gradient, body::input_gradient(&gradient, &weight, precision, inputs.take_partial(0)))
        };
        Ok(vec![
            if_wanted(inputs.wants(0), to_x)?,
            to_weight,
            addend_gradient.from(&gradient, inputs.wants(2))?,
        ])
    })
}

/// As [`linear`] for the first `rows` rows of dense `features` in `precision`, read where they are stored. The weight
/// must be on the CPU: any other device needs them as a tensor anyway.
pub fn project_dense(
    features: &Features,
    rows: usize,
    precision: Precision,
    weight: &Tensor,
    addend: Option<&Tensor>,
) -> Result<Tensor> {
    let inputs = [Some(weight), addend];
    let addend_gradient = AddendGradient::of(addend);
    let weight = Operand::matrix("project_dense: the weight", weight, features.width(), ANY)?;
    let addend = Operand::addend("project_dense: the addend", addend, rows, weight.width)?;
    let timer = Timer::start(module_path!(), "product", weight.width);
    let result = cpu::product_of(cpu::stored(features, rows)?, precision, &weight, addend.as_ref())?;
    drop(timer);
    let features = features.clone();
    record(result, &inputs, move |gradient: &Operand, wanted: &[bool]| {
        let _timer = Timer::start(module_path!(), "weight_gradient", gradient.width);
        let to_weight = || cpu::weight_gradient_of(cpu::stored(&features, rows)?, gradient);
        Ok(vec![if_wanted(wanted[0], to_weight)?, addend_gradient.from(gradient, wanted[1])?])
    })
}
