//! From a model's scores to verdicts, a part of the nodes at a time.

use ndarray::{Array, Array2, ArrayView, Axis, RemoveAxis};
use nodewise_models::{Fitted, Scored, Task};
use nodewise_uncertainty::{Assessment, Levels, Roles, Trust};

use crate::Result;
use crate::periods::TrainingData;

/// Calibrates a model by its `scored` nodes. Where those that did not train are few, and the training
/// nodes are more, it cross-fits so that these calibrate too. Where the rows would not fit the memory, it
/// takes every n-th.
pub(crate) fn fit_trust(
    fitted: &Fitted,
    scored: &Scored,
    task: &Task,
    data: &TrainingData,
    levels: Levels,
    seed: u64,
) -> Result<Trust> {
    let (labels, lists) =
        (data.dataset.labels(), [&data.split.train[..], &data.split.valid, &data.calibration]);
    let step = lists.iter().map(|list| list.len()).sum::<usize>().div_ceil(scored.most_rows()?).max(1);
    // The calibration nodes are half as many as the others that validate, whose labels stand in for theirs.
    let [train, valid] = [labels.select(lists[0])?, labels.select(lists[1])?].map(|part| part.class_counts());
    let held_out: Vec<_> = valid.iter().map(|count| count * 3 / 2).collect();
    let counts: Vec<_> = train.iter().zip(&held_out).map(|(train, held_out)| train + held_out).collect();
    let crosses =
        step == 1 && lists[0].len() > lists[1].len() + lists[2].len() && levels.are_few(&held_out, &counts);
    let left_out = if crosses { fitted.cross_fit(task, &data.groups, seed)? } else { None };

    let mut nodes = Vec::new();
    let [train, valid, calibration] = lists.map(|list| {
        let first = nodes.len() as u32;
        nodes.extend(list.iter().step_by(step));
        Vec::from_iter(first..nodes.len() as u32)
    });
    let roles = Roles { train: &train, valid: &valid, calibration: &calibration };
    let (scores, left_out) = (scored.select(&nodes)?, left_out.as_ref().map(|rows| rows.view()));
    Ok(Trust::cross_fitted(scores.outputs(), &labels.select(&nodes)?, roles, levels, left_out)?)
}

/// The verdict on all the `nodes`, and the model's own probabilities.
pub(crate) fn assess(trust: &Trust, scored: &Scored, nodes: usize) -> Result<(Assessment, Array2<f32>)> {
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
