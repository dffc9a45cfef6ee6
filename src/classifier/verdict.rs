//! From a model's scores to verdicts, a part of the nodes at a time.

use ndarray::{Array, Array2, ArrayView, Axis, RemoveAxis};
use nodewise_models::GraphScores;
use nodewise_uncertainty::{Assessment, Trust};

use crate::Result;

/// The verdict on all the `nodes`, and the model's own probabilities.
pub(crate) fn assess(trust: &Trust, scored: &GraphScores, nodes: usize) -> Result<(Assessment, Array2<f32>)> {
    let mut whole: Option<(Assessment, Array2<f32>)> = None;
    for scores in scored.parts() {
        let scores = scores?;
        let part = trust.assess(scores.outputs())?;
        let Some((verdict, own)) = &mut whole else {
            whole = Some((part, scores.probabilities.clone()));
            continue;
        };
        append(own, scores.probabilities.view(), nodes);
        append(&mut verdict.probabilities, part.probabilities.view(), nodes);
        append(&mut verdict.predicted, part.predicted.view(), nodes);
        append(&mut verdict.confidence, part.confidence.view(), nodes);
        append(&mut verdict.candidates, part.candidates.view(), nodes);
        append(&mut verdict.novelty, part.novelty.view(), nodes);
    }
    Ok(whole.expect("scores come in one part or more"))
}

/// It makes room for all the `nodes` at once, since growing by doubling would take up to twice that.
fn append<T: Clone, D: RemoveAxis>(all: &mut Array<T, D>, part: ArrayView<T, D>, nodes: usize) {
    all.reserve(Axis(0), nodes - all.len_of(Axis(0)))
        .and_then(|()| all.append(Axis(0), part))
        .expect("every part has the same columns");
}
