use std::ops::Range;

use candle_core::Result;
use nodewise_graph::Pattern;

use crate::cpu::head_groups::for_head_groups;
use crate::cpu::{Chunks, Matrix, entries_of, exp, fresh, read, vectorised};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::edge_scores::cpu::each;

/// Up to this size, scores can be exponentiated and summed without first taking each row's greatest from them.
const SAFE_SCORE: f32 = 30.0;

pub fn forward(pattern: &Pattern, scores: &Operand) -> Result<Fresh> {
    read!(scores);
    Ok(from_copy(pattern, scores, |rows, out| softmax_in_place(pattern, rows, out, scores.width)))
}

pub fn backward(pattern: &Pattern, weights: &Operand, gradient: &Operand) -> Result<Fresh> {
    read!(weights, gradient);
    Ok(from_copy(pattern, gradient, |rows, out| {
        gradient_in_place(pattern, rows.clone(), out, weights.rows(entries_of(pattern, &rows)))
    }))
}

/// Turns the scores of the entries of some `rows` into their weights.
pub fn softmax_in_place(pattern: &Pattern, rows: Range<usize>, scores: &mut [f32], heads: usize) {
    let offsets = &pattern.offsets()[rows.start..=rows.end];
    vectorised!(|_| {
        if scores.iter().fold(false, |found, score| found | (score.abs() > SAFE_SCORE)) {
            // Starting above −∞ keeps a row of −∞ from turning into NaN.
            reduce_and_apply(
                offsets,
                scores,
                heads,
                f32::MIN,
                |a, b| if b > a { b } else { a },
                |most| most,
                |score, most| score - most,
            );
        }
        for score in &mut *scores {
            *score = exp(*score);
        }
        reduce_and_apply(
            offsets,
            scores,
            heads,
            f32::MIN_POSITIVE,
            |a, b| a + b,
            f32::recip,
            |power, scale| power * scale,
        );
    });
}

/// Turns the gradient of the `weights` of the entries of some `rows` into that of their scores.
pub fn gradient_in_place(pattern: &Pattern, rows: Range<usize>, gradient: &mut [f32], weights: Matrix) {
    let (heads, mut rest, first) = (weights.width, gradient, pattern.offsets()[rows.start]);
    vectorised!(|_| for row in rows {
        let weights = weights.rows(pattern.span(row).start - first..pattern.span(row).end - first);
        let gradient;
        (gradient, rest) = std::mem::take(&mut rest).split_at_mut(weights.values.len());
        for_head_groups!(heads, |N, first| {
            let edges = 0..pattern.span(row).len();
            let mut mean = [0.0; N];
            for edge in edges.clone() {
                let given = Matrix { values: gradient, width: heads }.group(edge, first);
                mean = each(mean, each(given, weights.group(edge, first), |a, b| a * b), |a, b| a + b);
            }
            for edge in edges {
                let centred =
                    each(Matrix { values: gradient, width: heads }.group(edge, first), mean, |a, b| a - b);
                gradient[edge * heads + first..][..N].copy_from_slice(&each(
                    centred,
                    weights.group(edge, first),
                    |a, b| a * b,
                ));
            }
        });
    });
}

/// For each row and head: folds the values by `reduce`, finishes the result, then applies it to each.
#[inline(always)]
fn reduce_and_apply(
    offsets: &[usize],
    values: &mut [f32],
    heads: usize,
    start: f32,
    reduce: impl Fn(f32, f32) -> f32 + Copy,
    finish: impl Fn(f32) -> f32,
    apply: impl Fn(f32, f32) -> f32 + Copy,
) {
    for_head_groups!(heads, |N, first| for span in offsets.windows(2) {
        let edges = span[0] - offsets[0]..span[1] - offsets[0];
        let mut reduced = [start; N];
        for edge in edges.clone() {
            reduced = each(reduced, Matrix { values, width: heads }.group(edge, first), reduce);
        }
        let finished = each(reduced, reduced, |value, _| finish(value));
        for edge in edges {
            let applied = each(Matrix { values, width: heads }.group(edge, first), finished, apply);
            values[edge * heads + first..][..N].copy_from_slice(&applied);
        }
    });
}

fn from_copy(pattern: &Pattern, per_edge: Matrix, change: impl Fn(Range<usize>, &mut [f32]) + Sync) -> Fresh {
    let values =
        Chunks::sparse(pattern, per_edge.width).fill_entries(pattern, per_edge.width, |rows, out| {
            out.copy_from_slice(per_edge.rows(entries_of(pattern, &rows)).values);
            change(rows, out);
        });
    fresh(values, per_edge.width)
}
