use std::hint::select_unpredictable;

use candle_core::Result;
use nodewise_graph::Pattern;

use crate::cpu::{Chunks, Matrix, fresh, read, vectorised};
use crate::gradient::Fresh;
use crate::operand::Operand;

/// The maxima, and the source of each.
pub fn forward(pattern: &Pattern, x: &Operand) -> Result<(Fresh, Vec<u32>)> {
    read!(x);
    let mut winners = vec![0; pattern.rows() * x.width];
    let values = Chunks::sparse(pattern, x.width).fill_beside(x.width, &mut winners, |rows, out, winners| {
        vectorised!(|_| for ((row, best), winners) in
            rows.zip(out.chunks_exact_mut(x.width)).zip(winners.chunks_exact_mut(x.width))
        {
            match x.width {
                32.. => largest::<32>(pattern.row(row), x, best, winners),
                8.. => largest::<8>(pattern.row(row), x, best, winners),
                _ => largest::<1>(pattern.row(row), x, best, winners),
            }
        })
    });
    Ok((fresh(values, x.width), winners))
}

/// One target's row, `N` columns at a time so that they stay in registers. The last group may overlap.
#[inline(always)]
fn largest<const N: usize>(sources: &[u32], x: Matrix, out: &mut [f32], winners_out: &mut [u32]) {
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
        winners_out[column..][..N].copy_from_slice(&winners);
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
