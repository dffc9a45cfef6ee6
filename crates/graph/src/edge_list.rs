//! From a list of edges to compressed rows.

use rayon::prelude::*;

use crate::error::{Error, Result, expect_indexable};
use serde::{Deserialize, Serialize};

/// Which way messages travel along an edge.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    /// Both ways. `(a, b)` and `(b, a)` are then the same edge.
    #[default]
    Undirected,
    /// From source to target only.
    Directed,
}

/// The rows of one task.
pub(crate) const ROWS_PER_TASK: usize = 4096;

/// Groups edges by target: the row offsets, and one `entry(edge number, source)` per arc.
///
/// `merge` sorts a row, moves its distinct entries to the front and returns their count.
pub(crate) fn compress<T: Copy + Default + Send>(
    nodes: usize,
    edges: &[(u32, u32)],
    direction: Direction,
    entry: impl Fn(usize, u32) -> T + Sync,
    merge: impl Fn(&mut [T]) -> usize + Sync,
) -> Result<(Vec<usize>, Vec<T>)> {
    expect_indexable("nodes", nodes)?;
    let mirrored = |source, target| direction == Direction::Undirected && source != target;

    let mut counts = vec![0u32; nodes];
    expect_indexable("edges", edges.len())?;
    for (edge, &(source, target)) in edges.iter().enumerate() {
        let node = source.max(target);
        if node as usize >= nodes {
            return Err(Error::EdgeOutOfRange { edge, node, nodes });
        }
        counts[target as usize] += 1;
        counts[source as usize] += u32::from(mirrored(source, target));
    }
    let starts = running_total(&counts);
    expect_indexable("edges, counting both directions", starts[nodes])?;

    // Each thread reads every edge but writes only its own rows, so rows keep the list's order.
    let mut entries = vec![T::default(); starts[nodes]];
    let rows_per_thread = nodes.div_ceil(rayon::current_num_threads()).max(ROWS_PER_TASK);
    row_groups(&mut entries, &starts, rows_per_thread).into_par_iter().for_each(
        |(first, starts, entries)| {
            let mut next: Vec<u32> =
                starts[..starts.len() - 1].iter().map(|start| (start - starts[0]) as u32).collect();
            let mut place = |edge, source, target: u32| {
                if let Some(slot) = next.get_mut((target as usize).wrapping_sub(first)) {
                    entries[*slot as usize] = entry(edge, source);
                    *slot += 1;
                }
            };
            for (edge, &(source, target)) in edges.iter().enumerate() {
                place(edge, source, target);
                if mirrored(source, target) {
                    place(edge, target, source);
                }
            }
        },
    );

    let groups = row_groups(&mut entries, &starts, ROWS_PER_TASK);
    groups.into_par_iter().zip(counts.par_chunks_mut(ROWS_PER_TASK)).for_each(
        |((_, starts, entries), counts)| {
            for (span, count) in starts.windows(2).zip(counts) {
                *count = merge(&mut entries[span[0] - starts[0]..span[1] - starts[0]]) as u32;
            }
        },
    );
    let offsets = running_total(&counts);
    for (row, &count) in counts.iter().enumerate() {
        entries.copy_within(starts[row]..starts[row] + count as usize, offsets[row]);
    }
    entries.truncate(offsets[nodes]);
    entries.shrink_to_fit();
    Ok((offsets, entries))
}

/// Folds each run of entries that `absorb` accepts into the run's first; returns how many are left.
pub(crate) fn fold_repeats<T: Copy>(row: &mut [T], absorb: impl Fn(&mut T, T) -> bool) -> usize {
    let mut kept = 0;
    for index in 0..row.len() {
        let next = row[index];
        if kept == 0 || !absorb(&mut row[kept - 1], next) {
            row[kept] = next;
            kept += 1;
        }
    }
    kept
}

pub(crate) fn running_total(counts: &[u32]) -> Vec<usize> {
    let totals = counts.iter().scan(0, |total, &count| {
        *total += count as usize;
        Some(*total)
    });
    std::iter::once(0).chain(totals).collect()
}

/// Cuts `entries` into groups of `size` rows: (first row, the group's offsets, its entries).
pub(crate) fn row_groups<'a, T>(
    mut entries: &'a mut [T],
    starts: &'a [usize],
    size: usize,
) -> Vec<(usize, &'a [usize], &'a mut [T])> {
    let rows = starts.len() - 1;
    let cut = |first: usize| {
        let starts = &starts[first..=rows.min(first + size)];
        let (group, rest) = std::mem::take(&mut entries).split_at_mut(starts[starts.len() - 1] - starts[0]);
        entries = rest;
        (first, starts, group)
    };
    (0..rows).step_by(size).map(cut).collect()
}
