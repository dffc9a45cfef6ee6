//! Sparse × dense features, which are read where they are stored.

use candle_core::{Result, Tensor};
use nodewise_graph::{FeatureView, Features, SparseMatrix};
use rayon::prelude::*;

use crate::cpu::{Chunks, Matrix, add_listed_sums, entries_of};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::timer::Timer;
use crate::{Error, Precision};

/// adjacency · the rows of the listed `nodes` in dense `features`, on the CPU and in `precision`. Those rows are not
/// copied first, and a file is read one [window](Features::in_windows) at a time. No gradient flows back.
///
/// # Shapes
/// `adjacency` is targets × `nodes`. The result is `[targets, features]`.
pub fn propagate_dense(
    adjacency: &SparseMatrix,
    features: &Features,
    nodes: &[u32],
    precision: Precision,
) -> Result<Tensor> {
    let (pattern, width) = (adjacency.pattern(), features.width());
    let _timer = Timer::start("aggregate", "propagate_dense", width);
    let are_known = nodes.iter().max().is_none_or(|&last| (last as usize) < features.nodes());
    if !matches!(features.view(), FeatureView::Dense(_))
        || width == 0
        || nodes.len() != pattern.columns()
        || !are_known
    {
        return Err(Error::Value(format!(
            "propagate_dense: the features must be dense, with a column and with a row for each of {} listed nodes",
            pattern.columns()
        ))
        .into());
    }
    let sources: Vec<u32> =
        pattern.indices().par_iter().with_min_len(1 << 14).map(|&at| nodes[at as usize]).collect();
    let (chunks, mut sums) = (Chunks::dense(pattern.rows(), width), None::<Fresh>);
    let add_part = |first: usize, values: &[f32]| {
        let part = Matrix { values, width };
        let add = |rows, out: &mut [f32]| {
            let most = entries_of(pattern, &rows).len();
            let (mut offsets, mut found, mut weights) = (vec![0], vec![0; most], vec![0.0; most]);
            let (mut count, height) = (0, part.height() as u32);
            for span in rows.map(|row| pattern.span(row)) {
                // Each entry is written, and kept only if it is in this part, which needs no branch.
                for (&source, &weight) in sources[span.clone()].iter().zip(&adjacency.values()[span]) {
                    let row = source.wrapping_sub(first as u32);
                    (found[count], weights[count]) = (row, weight);
                    count += usize::from(row < height);
                }
                offsets.push(count);
            }
            add_listed_sums(&offsets, &found[..count], &weights[..count], part, out);
        };
        match &mut sums {
            Some(sums) => _ = chunks.update(sums, |rows, piece| piece.change(|out| add(rows, out))),
            None if part.height() == features.nodes() => sums = Some(chunks.fill_in(precision, width, add)),
            None => sums = Some(chunks.fill_in(Precision::F32, width, add)),
        }
    };
    features.for_each_part(add_part).map_err(|cause| Error::Value(cause.to_string()))?;
    Ok(Operand::from(sums.expect("features come in one part or more")).in_precision(precision)?.tensor)
}
