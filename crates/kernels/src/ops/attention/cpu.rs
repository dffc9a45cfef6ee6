use std::borrow::Cow;
use std::ops::Range;

use candle_core::Result;

use super::Scoring;
use crate::Dropout;
use crate::autograd::Gradients;
use crate::cpu::head_groups::for_head_groups;
use crate::cpu::{
    Chunks, Factor, Matrix, Stored, entries_of, fresh, read, transposed, transposed_product, vectorised,
};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::aggregate::cpu::{gradients, to_targets};
use crate::ops::edge_scores::cpu::{add_ends, end_totals};
use crate::ops::edge_softmax::cpu::{gradient_in_place, softmax_in_place};

/// More weights than this are computed again in the backward pass, to keep them out of a step's peak memory.
const MOST_KEPT_WEIGHTS: usize = 1 << 21;

/// What the forward pass keeps for the backward one.
pub struct Weighed {
    heads: usize,
    /// The scoring vectors as a block matrix, 2 · heads × the width of `x`, so that scoring the nodes
    /// is a dense product.
    blocks: Vec<f32>,
    /// Each node's scores as a target, then as a source.
    node_scores: Vec<f32>,
    weights: Option<Vec<f32>>,
}

impl Weighed {
    fn per_head<'a>(&self, values: &'a [f32]) -> Matrix<'a> {
        Matrix { values, width: self.heads }
    }

    /// The scores of targets and of sources: the first `heads` columns of each.
    fn ends(&self) -> [Matrix<'_>; 2] {
        [0, self.heads].map(|skipped| Matrix {
            values: self.node_scores.get(skipped..).unwrap_or_default(),
            width: 2 * self.heads,
        })
    }

    /// The weights after `dropout`.
    fn weigh(&self, scoring: &Scoring, dropout: Dropout) -> Result<Vec<f32>> {
        let (pattern, edge_bias, heads) = (&scoring.pattern, scoring.edge_bias.as_ref(), self.heads);
        read!(optional edge_bias);
        Ok(Chunks::sparse(pattern, 4 * heads).fill_entries(pattern, heads, |rows, out| {
            add_ends(pattern, rows.clone(), out, self.ends(), heads);
            self.normalise(scoring, edge_bias, rows.clone(), out);
            vectorised!(|_| dropout.apply(out, entries_of(pattern, &rows).start * heads));
        }))
    }

    /// Turns the sums of the two ends of the edges into some `rows` into their weights.
    fn normalise(
        &self,
        scoring: &Scoring,
        edge_bias: Option<Matrix>,
        rows: Range<usize>,
        scores: &mut [f32],
    ) {
        let Scoring { pattern, negative_slope, .. } = scoring;
        vectorised!(|_| for score in &mut *scores {
            *score *= if *score > 0.0 { 1.0 } else { *negative_slope };
        });
        if let Some(edge_bias) = edge_bias {
            let biases = &edge_bias.values[entries_of(pattern, &rows)];
            for (scores, bias) in scores.chunks_exact_mut(self.heads).zip(biases) {
                scores.iter_mut().for_each(|score| *score += bias);
            }
        }
        softmax_in_place(pattern, rows, scores, self.heads);
    }

    /// A copy of the `weights`, after dropout.
    fn dropped(&self, weights: &[f32], dropout: Dropout) -> Vec<f32> {
        Chunks::dense(weights.len(), 1).fill(1, |cells, kept| {
            kept.copy_from_slice(&weights[cells.clone()]);
            vectorised!(|_| dropout.apply(kept, cells.start));
        })
    }
}

/// The weights before dropout.
pub fn weights(scoring: &Scoring) -> Result<Fresh> {
    let weighed = score_nodes(scoring)?;
    Ok(fresh(weighed.weigh(scoring, Dropout::NONE)?, weighed.heads))
}

fn score_nodes(Scoring { x, vectors: [target, source], .. }: &Scoring) -> Result<Weighed> {
    read!(stored x);
    read!(target, source);
    let (heads, width) = (target.height(), target.width);
    let mut blocks = vec![0.0; 2 * heads * x.width()];
    for (row, vector) in
        target.values.chunks_exact(width).chain(source.values.chunks_exact(width)).enumerate()
    {
        blocks[row * x.width() + row % heads * width..][..width].copy_from_slice(vector);
    }
    let columns = transposed(Matrix { values: &blocks, width: x.width() });
    let columns = Factor::new(Matrix { values: &columns, width: 2 * heads }, x.precision());
    let node_scores =
        columns.chunks(x.height()).fill(2 * heads, |rows, out| columns.add_product(out, x.rows(rows)));
    Ok(Weighed { heads, blocks, node_scores, weights: None })
}

/// The result, and what [`backward`] needs.
pub fn forward(scoring: &Scoring, addend: Option<&Operand>) -> Result<(Fresh, Weighed)> {
    let (Scoring { pattern, x, dropout, .. }, weighed) = (scoring, score_nodes(scoring)?);
    let weights = weighed.weigh(scoring, Dropout::NONE)?;
    let dropped = (!dropout.is_none()).then(|| weighed.dropped(&weights, *dropout));
    let result = to_targets(pattern, weighed.per_head(dropped.as_ref().unwrap_or(&weights)), x, addend)?;
    Ok((result, Weighed { weights: (weights.len() <= MOST_KEPT_WEIGHTS).then_some(weights), ..weighed }))
}

/// The gradients to `x`, the target vectors, the source vectors and the edge bias.
pub fn backward(
    scoring: &Scoring,
    weighed: &Weighed,
    gradient: &Operand,
    bias_wanted: bool,
) -> Result<Gradients> {
    let Scoring { pattern, x, negative_slope, dropout, .. } = scoring;
    read!(stored x, gradient);
    let (heads, width) = (weighed.heads, x.width() / weighed.heads);
    let edge_bias = scoring.edge_bias.as_ref();
    read!(optional edge_bias);
    let mut to_edges = match &weighed.weights {
        Some(kept) => weighed.dropped(kept, *dropout),
        None => weighed.weigh(scoring, *dropout)?,
    };
    let mut to_x = gradients(pattern, &mut to_edges, heads, x, gradient);

    let to_bias =
        Chunks::sparse(pattern, 4 * heads).update_entries(pattern, &mut to_edges, heads, |rows, to_edges| {
            vectorised!(|_| dropout.apply(to_edges, entries_of(pattern, &rows).start * heads));
            let mut scores = vec![0.0; to_edges.len()];
            add_ends(pattern, rows.clone(), &mut scores, weighed.ends(), heads);
            let weights = match &weighed.weights {
                Some(kept) => Cow::from(weighed.per_head(kept).rows(entries_of(pattern, &rows)).values),
                None => {
                    let mut weights = scores.clone();
                    weighed.normalise(scoring, edge_bias, rows.clone(), &mut weights);
                    weights.into()
                }
            };
            gradient_in_place(pattern, rows, to_edges, weighed.per_head(&weights));
            let to_bias: Option<Vec<f32>> =
                bias_wanted.then(|| to_edges.chunks_exact(heads).map(|edge| edge.iter().sum()).collect());
            vectorised!(|_| for (to_edge, &score) in to_edges.iter_mut().zip(&scores) {
                *to_edge *= if score > 0.0 { 1.0 } else { *negative_slope };
            });
            to_bias
        });

    let [to_targets, to_sources] = end_totals(pattern, weighed.per_head(&to_edges));
    let to_scores = Chunks::dense(x.height(), 2 * heads).fill(2 * heads, |rows, out| {
        for_head_groups!(
            heads,
            |N, first| for (row, out) in rows.clone().zip(out.chunks_exact_mut(2 * heads)) {
                if row < pattern.rows() {
                    out[first..][..N].copy_from_slice(&weighed.per_head(&to_targets).group::<N>(row, first));
                }
                out[heads + first..][..N]
                    .copy_from_slice(&weighed.per_head(&to_sources).group::<N>(row, first));
            }
        )
    });
    let to_scores = Stored::from(Matrix { values: &to_scores, width: 2 * heads });
    let blocks = Factor::new(Matrix { values: &weighed.blocks, width: x.width() }, x.precision());
    blocks
        .chunks(x.height())
        .update(&mut to_x, |rows, to_x| to_x.change(|to_x| blocks.add_product(to_x, to_scores.rows(rows))));
    let to_blocks = transposed_product(to_scores, x);
    let to_vectors = |first: usize| {
        let vectors =
            (0..heads).flat_map(|head| &to_blocks[(first + head) * x.width() + head * width..][..width]);
        Some(fresh(vectors.copied().collect(), width).into())
    };
    let to_bias = bias_wanted.then(|| fresh(to_bias.into_iter().flatten().flatten().collect(), 1).into());
    Ok(vec![Some(to_x.into()), to_vectors(0), to_vectors(heads), to_bias])
}
