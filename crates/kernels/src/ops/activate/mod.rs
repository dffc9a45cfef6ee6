//! Normalisation, activation and dropout in one pass. Only the input is kept for the backward pass.

mod cpu;
mod cuda;

use candle_core::{Result, Tensor};
use serde::{Deserialize, Serialize};

use crate::autograd::{Inputs, record_consuming};
use crate::cuda::on_device;
use crate::gradient::Gradient;
use crate::operand::{ANY, Operand};
use crate::{Dropout, Error};

/// Added to a variance before its root is taken.
const EPSILON: f32 = 1e-5;
/// How far one training step moves batch norm's running statistics toward its own.
const MOMENTUM: f32 = 0.1;

/// A function of each element. At 0, the gradient is that of the negative side.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    /// x.
    Identity,
    /// max(x, 0).
    Relu,
    /// x above 0, and this slope times x below.
    LeakyRelu(f32),
    /// x above 0, and eˣ − 1 below.
    Elu,
    /// 1 / (1 + e⁻ˣ).
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// x, cut to the range from −1 to 1.
    HardTanh,
}

/// The column statistics that batch norm uses outside training. Both are `[width]`.
#[derive(Debug, Clone, Copy)]
pub struct RunningStatistics<'a> {
    /// The mean of each column.
    pub mean: &'a Tensor,
    /// The variance of each column.
    pub variance: &'a Tensor,
}

/// How values are standardised, then multiplied by `scale` and added to `shift`, both `[width]`.
#[derive(Debug, Clone, Copy)]
pub enum Norm<'a> {
    /// Not at all.
    None,
    /// Each row by its own mean and variance.
    Layer {
        /// The factor of each column.
        scale: &'a Tensor,
        /// The offset of each column.
        shift: &'a Tensor,
    },
    /// Each column by its mean and variance over the rows.
    Batch {
        /// The factor of each column.
        scale: &'a Tensor,
        /// The offset of each column.
        shift: &'a Tensor,
        /// Updated in place in training, and used instead of the rows' statistics otherwise.
        running: RunningStatistics<'a>,
        /// Whether this is a training step.
        training: bool,
    },
}

/// What the values are standardised by.
#[derive(Clone)]
enum Statistics {
    OfRow,
    /// `from_rows` tells whether the two depend on `x`, and so pass a gradient back to it.
    OfColumn {
        mean: Operand,
        variance: Operand,
        from_rows: bool,
    },
}

#[derive(Clone)]
struct Standardise {
    statistics: Statistics,
    scale: Operand,
    shift: Operand,
}

/// The checked operands.
#[derive(Clone)]
struct Stages {
    x: Operand,
    norm: Option<Standardise>,
    activation: Activation,
    dropout: Dropout,
}

/// dropout(activation(norm(x))).
///
/// # Shapes
/// `x` and the result are `[rows, width]`.
pub fn activate(x: &Tensor, norm: Norm, activation: Activation, dropout: Dropout) -> Result<Tensor> {
    let (scale, shift) = match norm {
        Norm::None if activation == Activation::Identity && dropout.is_none() => return Ok(x.clone()),
        Norm::None => (None, None),
        Norm::Layer { scale, shift } | Norm::Batch { scale, shift, .. } => (Some(scale), Some(shift)),
    };
    let inputs = [Some(x), scale, shift];
    let x = Operand::node_rows("activate: x", x, ANY, ANY)?;
    let standardise = |(scale, shift)| -> Result<Standardise> {
        let scale = Operand::vector("activate: the scale", scale, x.width)?;
        let shift = Operand::vector("activate: the shift", shift, x.width)?;
        Ok(Standardise { statistics: statistics(&x, norm)?, scale, shift })
    };
    let stages = Stages { norm: scale.zip(shift).map(standardise).transpose()?, x, activation, dropout };
    record_consuming(
        on_device!(stages.x, body::forward(&stages))?,
        &inputs,
        move |gradient: Gradient, _: &Inputs| on_device!(stages.x, body::backward(&stages, gradient)),
    )
}

fn statistics(x: &Operand, norm: Norm) -> Result<Statistics> {
    let Norm::Batch { running, training, .. } = norm else { return Ok(Statistics::OfRow) };
    let mean = Operand::vector("activate: the running mean", running.mean, x.width)?;
    let variance = Operand::vector("activate: the running variance", running.variance, x.width)?;
    if !training {
        return Ok(Statistics::OfColumn { mean, variance, from_rows: false });
    }
    if x.rows < 2 {
        return Err(
            Error::Value(format!("batch norm needs at least 2 nodes to train on; got {}", x.rows)).into()
        );
    }
    let [mean, variance] = on_device!(x, body::column_statistics(x))?.map(Operand::from);
    on_device!(x, body::move_toward(running.mean, 1.0, &mean))?;
    on_device!(x, body::move_toward(running.variance, x.rows as f32 / (x.rows - 1) as f32, &variance))?;
    Ok(Statistics::OfColumn { mean, variance, from_rows: true })
}
