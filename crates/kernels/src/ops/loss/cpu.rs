use candle_core::Result;
use pulp::Simd;

use super::ClassTargets;
use crate::Precision::F32;
use crate::cpu::{Chunks, dot, exp, fresh, greatest, ln_1p, read, sigmoid, sum, vectorised};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::rows::cpu::{add_scaled, blend};

/// The loss, and its gradient to the logits.
pub fn cross_entropy(logits: &Operand, targets: &ClassTargets) -> Result<[Fresh; 2]> {
    read!(logits);
    let width = logits.width;
    let (weight, total_weight) = (|class| targets.weight(class), targets.total_weight());
    let (slope, losses) =
        Chunks::dense(logits.height(), 4 * width).fill_collecting(F32, width, |rows, out| {
            let classes = &targets.classes[rows.clone()];
            out.copy_from_slice(logits.rows(rows).values);
            vectorised!(|simd| {
                if let Some(offsets) = targets.logit_offsets {
                    for row in out.chunks_exact_mut(width) {
                        add_scaled(row, 1.0, offsets);
                    }
                }
                subtract_row_maxima(simd, out, width);
                let own = out
                    .chunks_exact(width)
                    .zip(classes)
                    .map(|(row, &class)| f64::from(weight(class) * row[class as usize]));
                let mut loss = -own.sum::<f64>();
                exponentiate(out);
                for (row, &class) in out.chunks_exact_mut(width).zip(classes) {
                    let (total, share) = (sum(simd, row), weight(class) / total_weight);
                    loss += f64::from(weight(class) * total.ln());
                    scale(row, share / total);
                    row[class as usize] -= share;
                }
                loss
            })
        });
    Ok([fresh(vec![losses.iter().sum::<f64>() as f32 / total_weight], 1), slope])
}

/// The loss, and its gradient to the logits.
pub fn binary_cross_entropy(
    logits: &Operand,
    targets: &Operand,
    positive_weights: Option<&[f32]>,
) -> Result<[Fresh; 2]> {
    read!(logits, targets);
    let (width, share) = (logits.width, (logits.values.len() as f32).recip());
    let (slope, losses) =
        Chunks::dense(logits.height(), 4 * width).fill_collecting(F32, width, |rows, out| {
            // Each cell starts as its label's positive weight, and ends as its loss.
            let mut cells =
                positive_weights.map_or_else(|| vec![1.0; out.len()], |weights| weights.repeat(rows.len()));
            let given = logits.rows(rows.clone()).values.iter().zip(targets.rows(rows).values);
            vectorised!(|simd| {
                for ((slope, cell), (&logit, &target)) in out.iter_mut().zip(&mut cells).zip(given) {
                    let (positive, negative) = (*cell * target, 1.0 - target);
                    let wrong_side = if logit < 0.0 { -positive * logit } else { negative * logit };
                    *cell = (positive + negative) * ln_1p(exp(-logit.abs())) + wrong_side;
                    *slope = share * ((positive + negative) * sigmoid(logit) - positive);
                }
                f64::from(sum(simd, &cells))
            })
        });
    Ok([fresh(vec![losses.iter().sum::<f64>() as f32 * share], 1), slope])
}

/// A loss's `slope` times the one value of its `gradient`.
pub fn scaled(slope: &Operand, gradient: &Operand) -> Result<Operand> {
    read!(gradient);
    if gradient.values == [1.0] {
        Ok(slope.clone())
    } else {
        blend(gradient.values, std::slice::from_ref(slope)).map(Into::into)
    }
}

pub fn softmax(logits: &Operand) -> Result<Fresh> {
    read!(logits);
    let values = Chunks::dense(logits.height(), 4 * logits.width).fill(logits.width, |rows, out| {
        out.copy_from_slice(logits.rows(rows).values);
        vectorised!(|simd| {
            subtract_row_maxima(simd, out, logits.width);
            exponentiate(out);
            for row in out.chunks_exact_mut(logits.width) {
                scale(row, sum(simd, row).recip());
            }
        })
    });
    Ok(fresh(values, logits.width))
}

pub fn softmax_backward(result: &Operand, gradient: &Operand) -> Result<Fresh> {
    read!(result, gradient);
    let values = Chunks::dense(result.height(), result.width).fill(result.width, |rows, out| {
        vectorised!(|simd| for (row, out) in rows.zip(out.chunks_exact_mut(result.width)) {
            let mean = dot(simd, result.row(row), gradient.row(row));
            for ((out, probability), gradient) in out.iter_mut().zip(result.row(row)).zip(gradient.row(row)) {
                *out = probability * (gradient - mean);
            }
        })
    });
    Ok(fresh(values, result.width))
}

#[inline(always)]
fn subtract_row_maxima<S: Simd>(simd: S, values: &mut [f32], width: usize) {
    for row in values.chunks_exact_mut(width) {
        let most = greatest(simd, row);
        for value in row {
            *value -= most;
        }
    }
}

#[inline(always)]
fn exponentiate(values: &mut [f32]) {
    for value in values {
        *value = exp(*value);
    }
}

#[inline(always)]
fn scale(values: &mut [f32], factor: f32) {
    for value in values {
        *value *= factor;
    }
}
