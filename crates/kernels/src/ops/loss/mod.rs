//! Losses over the labelled rows only. The forward pass leaves the gradient behind, ready to scale.

mod cpu;
mod cuda;

use candle_core::{Result, Tensor};

use super::rows::select_rows;
use crate::Error;
use crate::autograd::{record, record_keeping_result};
use crate::cuda::on_device;
use crate::gradient::Fresh;
use crate::operand::{ANY, Operand};

/// The rows that a cross-entropy is taken over, and their classes.
#[derive(Debug, Clone, Copy)]
pub struct ClassTargets<'a> {
    /// The rows of the logits. One may be listed more than once.
    pub rows: &'a [u32],
    /// The class of each listed row.
    pub classes: &'a [u32],
    /// The weight of each class in the mean; 1 if absent.
    pub class_weights: Option<&'a [f32]>,
    /// Added to each class's logit first, as in Balanced Softmax; 0 if absent.
    pub logit_offsets: Option<&'a [f32]>,
}

impl ClassTargets<'_> {
    fn weight(&self, class: u32) -> f32 {
        self.class_weights.map_or(1.0, |weights| weights[class as usize])
    }

    fn total_weight(&self) -> f32 {
        match self.class_weights {
            None => self.classes.len() as f32,
            Some(_) => self.classes.iter().map(|&class| f64::from(self.weight(class))).sum::<f64>() as f32,
        }
    }
}

/// The weighted mean of −ln softmax(logits)\[class\] over the listed rows.
///
/// # Shapes
/// `logits` is `[rows, classes]`. The result is a scalar.
pub fn cross_entropy(logits: &Tensor, targets: &ClassTargets) -> Result<Tensor> {
    let listed = select_rows(logits, targets.rows)?;
    let logits = labelled_logits("cross_entropy: logits", &listed, targets.classes.len())?;
    let classes = logits.width;
    if let Some(class) = targets.classes.iter().find(|&&class| class as usize >= classes) {
        return Err(Error::Value(format!(
            "class {class} is a target, but there are logits for {classes} classes"
        ))
        .into());
    }
    for per_class in [targets.class_weights, targets.logit_offsets].into_iter().flatten() {
        expect_per_class(per_class, classes)?;
    }
    mean_loss(&listed, on_device!(logits, body::cross_entropy(&logits, targets))?)
}

/// The mean, over the listed rows and all labels, of the cross-entropy between sigmoid(logits) and
/// `targets`. `positive_weights` multiplies each label's positive term.
///
/// # Shapes
/// `logits` is `[rows, labels]`, and `targets` is `[listed rows, labels]`, from 0 to 1. The result is
/// a scalar.
pub fn binary_cross_entropy(
    logits: &Tensor,
    rows: &[u32],
    targets: &Tensor,
    positive_weights: Option<&[f32]>,
) -> Result<Tensor> {
    let listed = select_rows(logits, rows)?;
    let logits = labelled_logits("binary_cross_entropy: logits", &listed, rows.len())?;
    let targets = Operand::matrix("binary_cross_entropy: targets", targets, logits.rows, logits.width)?;
    positive_weights.map(|weights| expect_per_class(weights, logits.width)).transpose()?;
    mean_loss(&listed, on_device!(logits, body::binary_cross_entropy(&logits, &targets, positive_weights))?)
}

/// The softmax of each row. Unlike `candle_nn`'s `softmax_last_dim`, it passes gradients on.
pub fn softmax(logits: &Tensor) -> Result<Tensor> {
    let checked = Operand::matrix("softmax: logits", logits, ANY, ANY)?;
    on_device!(checked, record_keeping_result(body::softmax(&checked)?, logits, body::softmax_backward))
}

fn labelled_logits(name: &'static str, listed: &Tensor, rows: usize) -> Result<Operand> {
    if rows == 0 {
        return Err(Error::Value("a loss needs at least one labelled row".into()).into());
    }
    Operand::matrix(name, listed, rows, ANY)
}

fn expect_per_class(values: &[f32], classes: usize) -> Result<()> {
    if values.len() != classes {
        return Err(Error::Value(format!(
            "a loss over {classes} classes was given {} per-class values",
            values.len()
        ))
        .into());
    }
    Ok(())
}

fn mean_loss(logits: &Tensor, [loss, slope]: [Fresh; 2]) -> Result<Tensor> {
    let slope = Operand::from(slope);
    let backward = move |gradient: &Operand, _: &[bool]| {
        Ok(vec![Some(on_device!(slope, body::scaled(&slope, gradient)?.into()))])
    };
    record(loss, &[Some(logits)], backward)?.reshape(())
}
