use std::ops::Range;

use candle_core::Result;
use nodewise_graph::Pattern;

use crate::cpu::head_groups::for_head_groups;
use crate::cpu::{Chunks, Matrix, dot, fresh, read, vectorised};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::aggregate::cpu::to_sources;

/// `f` of each pair.
#[inline(always)]
pub fn each<const N: usize>(mut a: [f32; N], b: [f32; N], f: impl Fn(f32, f32) -> f32) -> [f32; N] {
    for (a, b) in a.iter_mut().zip(b) {
        *a = f(*a, b);
    }
    a
}

pub fn edge_sum(pattern: &Pattern, targets: &Operand, sources: &Operand) -> Result<Fresh> {
    read!(targets, sources);
    let heads = targets.width;
    let values = Chunks::sparse(pattern, heads)
        .fill_entries(pattern, heads, |rows, out| add_ends(pattern, rows, out, [targets, sources], heads));
    Ok(fresh(values, heads))
}

pub fn edge_sum_backward(pattern: &Pattern, gradient: &Operand) -> Result<[Fresh; 2]> {
    read!(gradient);
    Ok(end_totals(pattern, gradient).map(|totals| fresh(totals, gradient.width)))
}

/// Fills the entries of some `rows` with their target's values plus their source's.
pub fn add_ends(
    pattern: &Pattern,
    rows: Range<usize>,
    out: &mut [f32],
    [targets, sources]: [Matrix; 2],
    heads: usize,
) {
    vectorised!(|_| for_head_groups!(heads, |N, first| {
        let mut at = first;
        for row in rows.clone() {
            let target = targets.group::<N>(row, first);
            for (entry, &source) in pattern.span(row).zip(pattern.row(row)) {
                sources.prefetch_after(pattern.indices(), entry);
                out[at..][..N].copy_from_slice(&each(
                    target,
                    sources.group(source as usize, first),
                    |a, b| a + b,
                ));
                at += heads;
            }
        }
    }));
}

/// The sum of `per_edge` over the edges of each target, and over those of each source.
pub fn end_totals(pattern: &Pattern, per_edge: Matrix) -> [Vec<f32>; 2] {
    let transpose = pattern.transpose();
    [(pattern, None), (transpose.pattern(), Some(transpose.order()))].map(|(pattern, order)| {
        let heads = per_edge.width;
        Chunks::sparse(pattern, heads).fill(heads, |rows, out| {
            vectorised!(|_| for_head_groups!(heads, |N, first| {
                for (row, out) in rows.clone().zip(out.chunks_exact_mut(heads)) {
                    let mut total = [0.0; N];
                    for entry in pattern.span(row) {
                        per_edge.prefetch_after(order.unwrap_or_default(), entry);
                        let entry = order.map_or(entry, |order| order[entry] as usize);
                        total = each(total, per_edge.group(entry, first), |a, b| a + b);
                    }
                    out[first..][..N].copy_from_slice(&total);
                }
            }))
        })
    })
}

pub fn edge_dot(pattern: &Pattern, targets: &Operand, sources: &Operand, heads: usize) -> Result<Fresh> {
    read!(targets, sources);
    let width = targets.width / heads;
    let values = Chunks::sparse(pattern, targets.width).fill_entries(pattern, heads, |rows, out| {
        let mut at = 0;
        vectorised!(|simd| for row in rows {
            for &source in pattern.row(row) {
                let (target, source) = (targets.row(row), sources.row(source as usize));
                for head in 0..heads {
                    out[at + head] = dot(simd, &target[head * width..][..width], &source[head * width..]);
                }
                at += heads;
            }
        });
    });
    Ok(fresh(values, heads))
}

pub fn edge_dot_to_targets(pattern: &Pattern, gradient: &Operand, sources: &Operand) -> Result<Fresh> {
    crate::ops::aggregate::cpu::aggregate(pattern, gradient, sources, None)
}

pub fn edge_dot_to_sources(pattern: &Pattern, gradient: &Operand, targets: &Operand) -> Result<Fresh> {
    read!(gradient, targets);
    Ok(fresh(to_sources(pattern, gradient, targets), targets.width))
}
