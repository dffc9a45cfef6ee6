//! Fitting the calibration and the thresholds, after the model.

use nodewise_models::{Fitted, GraphScores, Progress, Task};
use nodewise_uncertainty::{Extras, Levels, Roles, Trust};

use super::periods::TrainingData;
use crate::Result;

/// How a model is calibrated.
#[derive(Clone, Copy)]
pub(crate) struct Calibration<'a> {
    pub levels: Levels,
    pub extras: Extras<'a>,
    pub may_cross_fit: bool,
    pub seed: u64,
    pub progress: Progress<'a>,
}

/// Calibrates a model by its `scored` nodes. Where those that did not train are few, and the training
/// nodes are more, it cross-fits so that these calibrate too. Where the rows would not fit the memory, it
/// takes every n-th.
pub(crate) fn fit_trust(
    fitted: &Fitted,
    scored: &GraphScores,
    task: &Task,
    data: &TrainingData,
    Calibration { levels, extras, seed, progress, may_cross_fit }: Calibration,
) -> Result<Trust> {
    let (labels, lists) =
        (data.dataset.labels(), [&data.split.train[..], &data.split.valid, &data.calibration]);
    let step = lists.iter().map(|list| list.len()).sum::<usize>().div_ceil(scored.most_rows()?).max(1);
    // The calibration nodes are half as many as the others that validate, whose labels stand in for theirs.
    let [train, valid] = [labels.select(lists[0])?, labels.select(lists[1])?].map(|part| part.class_counts());
    let held_out: Vec<_> = valid.iter().map(|count| count * 3 / 2).collect();
    let counts: Vec<_> = train.iter().zip(&held_out).map(|(train, held_out)| train + held_out).collect();
    let crosses = may_cross_fit
        && step == 1
        && lists[0].len() > lists[1].len() + lists[2].len()
        && levels.are_few(&held_out, &counts);
    let left_out =
        if crosses { nodewise_models::cross_fit(fitted, task, &data.groups, seed, progress)? } else { None };

    let mut nodes = Vec::new();
    let [train, valid, calibration] = lists.map(|list| {
        let first = nodes.len() as u32;
        nodes.extend(list.iter().step_by(step));
        Vec::from_iter(first..nodes.len() as u32)
    });
    let roles = Roles { train: &train, valid: &valid, calibration: &calibration };
    let (scores, left_out) = (scored.select(&nodes)?, left_out.as_ref().map(|rows| rows.view()));
    Ok(Trust::fit_with(
        scores.outputs(),
        &labels.select(&nodes)?,
        roles,
        levels,
        Extras { left_out, ..extras },
    )?)
}
