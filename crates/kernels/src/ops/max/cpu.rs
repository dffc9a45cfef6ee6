use std::hint::select_unpredictable;
use std::ops::Range;

use candle_core::Result;
use nodewise_graph::Pattern;

use crate::cpu::{Chunks, Matrix, fresh, read, vectorised};
use crate::gradient::Fresh;
use crate::operand::Operand;

/// The maxima, and the source of each if the backward pass will want those.
pub fn forward(pattern: &Pattern, x: &Operand, finds_winners: bool) -> Result<(Fresh, Vec<u32>)> {
    read!(x);
    let chunks = Chunks::sparse(pattern, x.width);
    if !finds_winners {
        let values = chunks.fill(x.width, |rows, out| maxima::<false>(pattern, rows, x, out, &mut []));
        return Ok((fresh(values, x.width), Vec::new()));
    }
    let (mut values, mut winners) =
        (Chunks::zeros(pattern.rows(), x.width), vec![0; pattern.rows() * x.width]);
    chunks.update_both((&mut values, x.width), (&mut winners, x.width), |rows, out, winners| {
        maxima::<true>(pattern, rows, x, out, winners)
    });
    Ok((fresh(values, x.width), winners))
}

fn maxima<const WINNERS: bool>(
    pattern: &Pattern,
    rows: Range<usize>,
    x: Matrix,
    out: &mut [f32],
    winners: &mut [u32],
) {
    vectorised!(|_| for (place, (row, best)) in rows.zip(out.chunks_exact_mut(x.width)).enumerate() {
        let winners = if WINNERS { &mut winners[place * x.width..][..x.width] } else { &mut [] };
        for entry in pattern.span(row) {
            x.prefetch_row_after(pattern.indices(), entry);
        }
        match x.width {
            64.. if !WINNERS => largest::<64, WINNERS>(pattern.row(row), x, best, winners),
            32.. => largest::<32, WINNERS>(pattern.row(row), x, best, winners),
            8.. => largest::<8, WINNERS>(pattern.row(row), x, best, winners),
            _ => largest::<1, WINNERS>(pattern.row(row), x, best, winners),
        }
    })
}

/// One target's row, `N` columns at a time so that they stay in registers. The last group may overlap.
#[inline(always)]
fn largest<const N: usize, const WINNERS: bool>(
    sources: &[u32],
    x: Matrix,
    out: &mut [f32],
    winners_out: &mut [u32],
) {
    let Some((&first, others)) = sources.split_first() else { return };
    for column in (0..x.width).step_by(N).map(|column| column.min(x.width - N)) {
        let (mut best, mut winners) = (x.group::<N>(first as usize, column), [first; N]);
        for &source in others {
            let values = x.group::<N>(source as usize, column);
            for lane in 0..N {
                let wins = (values[lane] > best[lane]) | values[lane].is_nan();
                best[lane] = select_unpredictable(wins, values[lane], best[lane]);
                winners[lane] = select_unpredictable(wins, source, winners[lane]);
            }
        }
        out[column..][..N].copy_from_slice(&best);
        if WINNERS {
            winners_out[column..][..N].copy_from_slice(&winners);
        }
    }
}

pub fn backward(pattern: &Pattern, winners: &[u32], gradient: &Operand) -> Result<Fresh> {
    read!(gradient);
    let (turned, width) = (pattern.transpose().pattern(), gradient.width);
    let values = Chunks::sparse(turned, width).fill(width, |sources, out| {
        vectorised!(|_| for (source, out) in sources.zip(out.chunks_exact_mut(width)) {
            for &target in turned.row(source) {
                let winners = &winners[target as usize * width..][..width];
                for ((out, &winner), &part) in out.iter_mut().zip(winners).zip(gradient.row(target as usize))
                {
                    *out += if winner == source as u32 { part } else { 0.0 };
                }
            }
        });
    });
    Ok(fresh(values, width))
}
