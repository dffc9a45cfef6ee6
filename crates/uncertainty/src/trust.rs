use ndarray::{Array1, Array2, ArrayView2, Axis};
use nodewise_graph::random::generator;
use nodewise_graph::{Labels, Split};
use nodewise_metrics::argmax;
use nodewise_metrics::check::expect_size;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::Levels;
use crate::abstention::{least_confidence, most_novelty};
use crate::error::{Error, Result, expect_finite};
use crate::novelty::Novelty;
use crate::rows::members;
use crate::{
    Abstention, Centroids, Conformal, Decision, Goal, Outputs, Scaling, aps_scores, class_thresholds,
};

/// With fewer validation nodes than this, the training nodes give novelty its scale.
const FEWEST_REFERENCE_NODES: usize = 10;
/// Where too few nodes show how much novelty is usual, this many deviations are too much.
const PLAINLY_NOVEL: f32 = 5.0;

/// Takes a random third of the validation nodes out of `split`, and returns them, ascending.
pub fn set_aside(split: &mut Split, seed: u64) -> Vec<u32> {
    split.valid.shuffle(&mut generator(seed, "calibration", 0));
    let mut calibration = split.valid.split_off(split.valid.len() - split.valid.len() / 3);
    split.valid.sort_unstable();
    calibration.sort_unstable();
    calibration
}

/// The nodes whose labels [`Trust::fit`] reads. None may be listed twice.
#[derive(Debug, Clone, Copy)]
pub struct Roles<'a> {
    /// The nodes that the model trained on. They give the centroids.
    pub train: &'a [u32],
    /// Nodes that it did not train on, but may have been chosen by. They give the [`Scaling`], and
    /// help with the thresholds where the calibration nodes [are few](Levels::are_few).
    pub valid: &'a [u32],
    /// Nodes that nothing else has used. They give the thresholds.
    pub calibration: &'a [u32],
}

/// What [`Trust::fit_with`] may be given besides.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extras<'a> {
    /// The training nodes' logits in their order, each from a model that did not train on it. They then calibrate too.
    pub left_out: Option<ArrayView2<'a, f32>>,
    /// What to choose the predictions for, after calibration. Without it, they are the model's own.
    pub goal: Option<Goal>,
    /// Whether only the direction of an embedding counts toward novelty. Its length grows with a node's degree.
    pub by_direction: bool,
}

/// All that is fitted after a model, to say how far its predictions can be trusted.
///
/// It judges each node from that node's own row of [`Outputs`], with no randomness. So it needs no
/// hops beyond the model's, and a node gets the same verdict alone as among others. It survives JSON
/// exactly, and is checked when read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct Trust(Parts);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Parts {
    levels: Levels,
    scaling: Scaling,
    conformal: Conformal,
    novelty: Novelty,
    abstention: Abstention,
    #[serde(default)]
    decision: Option<Decision>,
}

/// The verdict on some nodes, a row for each.
#[derive(Debug, Clone, PartialEq)]
pub struct Assessment {
    /// Nodes × classes, calibrated.
    pub probabilities: Array2<f32>,
    /// Nodes × classes: the choice of the [`Decision`]. Without one it is the model's own, so a model
    /// that was trained to favour rare classes still predicts them.
    pub predicted: Array2<bool>,
    /// The calibrated probability that the prediction is right: with several labels, all of it.
    pub confidence: Array1<f32>,
    /// Nodes × classes: the conformal set. It always holds the prediction.
    pub candidates: Array2<bool>,
    /// Higher is less like any known class. Nodes of known classes average about 0, and deviate by about 1.
    pub novelty: Array1<f32>,
}

impl Trust {
    /// Fits on a model's `outputs` and the `labels`, both with a row for each node of the graph.
    pub fn fit(outputs: Outputs, labels: &Labels, roles: Roles, levels: Levels) -> Result<Self> {
        Self::fit_with(outputs, labels, roles, levels, Extras::default())
    }

    /// As [`Self::fit`], with some [`Extras`].
    pub fn fit_with(
        outputs: Outputs,
        labels: &Labels,
        roles: Roles,
        levels: Levels,
        Extras { left_out, goal, by_direction }: Extras,
    ) -> Result<Self> {
        let Roles { train, valid, calibration } = roles;
        levels.check()?;
        outputs.check()?;
        expect_size("labels, one per row of logits", outputs.logits.nrows(), labels.nodes())?;
        Split { train: train.into(), valid: valid.into(), test: calibration.into() }.check(labels)?;
        if let Some(left_out) = left_out {
            expect_size("rows of left-out logits, one per training node", train.len(), left_out.nrows())?;
            expect_size("left-out logits per node", outputs.logits.ncols(), left_out.ncols())?;
        }
        // The logits and the labels of some nodes that did not train, and then of the left-out ones.
        let unseen = |nodes: &[u32]| -> Result<_> {
            let mut logits =
                outputs.logits.select(Axis(0), &nodes.iter().map(|&node| node as usize).collect::<Vec<_>>());
            left_out
                .iter()
                .flat_map(|rows| rows.outer_iter())
                .for_each(|row| logits.push_row(row).expect("the widths are equal"));
            Ok((logits, labels.select(&[nodes, left_out.map_or(&[], |_| train)].concat())?))
        };

        let (logits, truth) = unseen(valid)?;
        let scaling = Scaling::fit(logits.view(), &truth)?;
        let scaling = if goal.is_some() { scaling.steadied(logits.view(), &truth)? } else { scaling };
        let usual = goal.map(|_| scaling.probabilities(logits.view())).transpose()?;
        let decision =
            goal.zip(usual).map(|(goal, usual)| Decision::fit(goal, usual.view(), scaling.is_multi_label()));
        let centroids =
            outputs.with_rows(train, |rows| Centroids::fit(rows.embeddings, &labels.select(train)?))?;
        let reference = if valid.len() < FEWEST_REFERENCE_NODES { train } else { valid };
        let novelty =
            outputs.with_rows(reference, |rows| Novelty::fit(centroids, rows, &scaling, by_direction))?;

        let counts = labels.select(&[train, valid, calibration].concat())?.class_counts();
        let are_few = levels.are_few(&labels.select(calibration)?.class_counts(), &counts);
        let held_out = [calibration, if are_few { valid } else { &[] }].concat();
        let (logits, truth) = unseen(&held_out)?;
        let scored = Unthresholded::new(logits.view(), &scaling, decision.as_ref())?;
        let members = members(&truth, scored.predicted.dim())?;
        let conformal =
            class_thresholds::fit(scored.scores.view(), members.view(), &levels.promises(&counts), levels);
        let right: Vec<bool> =
            members.outer_iter().zip(scored.predicted.outer_iter()).map(|(a, b)| a == b).collect();
        let own = scored.probabilities.slice(ndarray::s![..held_out.len(), ..]);
        let usual =
            outputs.with_rows(&held_out, |rows| novelty.scores(rows, own, scaling.is_multi_label()))?;
        let abstention = Abstention {
            least_confidence: least_confidence(scored.confidence.view(), &right, levels),
            most_novelty: most_novelty(usual.view(), levels).or(Some(PLAINLY_NOVEL)),
        };
        Parts { levels, scaling, conformal, novelty, abstention, decision }.try_into()
    }

    /// The same for a model that was trained anew, given its `outputs` for some nodes with `labels`. Its embeddings
    /// lie elsewhere, so it gets new centroids.
    pub fn recentred(&self, outputs: Outputs, labels: &Labels) -> Result<Self> {
        let novelty = self.0.novelty.recentred(
            Centroids::fit(outputs.embeddings, labels)?,
            outputs,
            &self.0.scaling,
        )?;
        Parts { novelty, ..self.0.clone() }.try_into()
    }

    /// Judges the nodes of any graph by the same model's outputs.
    pub fn assess(&self, outputs: Outputs) -> Result<Assessment> {
        outputs.check()?;
        let Unthresholded { probabilities, predicted, confidence, scores } =
            Unthresholded::new(outputs.logits, &self.0.scaling, self.decision())?;
        let novelty =
            self.0.novelty.scores(outputs, probabilities.view(), self.0.scaling.is_multi_label())?;
        let candidates = self.0.conformal.sets(scores.view())?;
        Ok(Assessment { probabilities, predicted, confidence, candidates, novelty })
    }

    /// The rates that it was fitted for.
    pub fn levels(&self) -> Levels {
        self.0.levels
    }

    /// The temperature and the biases, which also tell the number of classes.
    pub fn scaling(&self) -> &Scaling {
        &self.0.scaling
    }

    /// How predictions follow from the calibrated probabilities, unless they are the model's own.
    pub fn decision(&self) -> Option<&Decision> {
        self.0.decision.as_ref()
    }

    /// The thresholds of the sets.
    pub fn conformal(&self) -> &Conformal {
        &self.0.conformal
    }

    /// The thresholds for abstaining.
    pub fn abstention(&self) -> Abstention {
        self.0.abstention
    }
}

impl TryFrom<Parts> for Trust {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self> {
        let (classes, Abstention { least_confidence, most_novelty }) =
            (parts.scaling.classes(), parts.abstention);
        parts.levels.check()?;
        parts.scaling.check(classes)?;
        parts.conformal.check(classes)?;
        parts.novelty.check()?;
        parts.decision.iter().try_for_each(|decision| decision.check(classes))?;
        expect_finite("a threshold for abstaining", least_confidence.into_iter().chain(most_novelty))?;
        Ok(Self(parts))
    }
}

/// What logits say of some nodes, before any threshold is applied.
struct Unthresholded {
    probabilities: Array2<f32>,
    predicted: Array2<bool>,
    confidence: Array1<f32>,
    /// The conformal scores, from −1 to 0.
    scores: Array2<f32>,
}

impl Unthresholded {
    fn new(logits: ArrayView2<f32>, scaling: &Scaling, decision: Option<&Decision>) -> Result<Self> {
        let (probabilities, multi_label) = (scaling.probabilities(logits)?, scaling.is_multi_label());
        let predicted = match decision {
            Some(decision) => decision.predicted(probabilities.view())?,
            None => own_choice(logits, multi_label)?,
        };
        let confidence = confidence(probabilities.view(), predicted.view(), multi_label);
        let mut scores =
            if multi_label { -&probabilities } else { aps_scores(probabilities.view(), |_| 0.0)? };
        // Putting the prediction in through its score, not afterwards, keeps the coverage exact.
        scores.zip_mut_with(&predicted, |score, &predicted| *score = if predicted { -1.0 } else { *score });
        Ok(Self { probabilities, predicted, confidence, scores })
    }
}

/// The classes that the logits choose.
fn own_choice(logits: ArrayView2<f32>, multi_label: bool) -> Result<Array2<bool>> {
    if multi_label {
        return Ok(logits.mapv(|logit| logit > 0.0));
    }
    let classes = argmax(logits)?;
    Ok(Array2::from_shape_fn(logits.dim(), |(node, class)| classes[node] as usize == class))
}

/// The probability that each node's `predicted` classes are the true ones.
fn confidence(probabilities: ArrayView2<f32>, predicted: ArrayView2<bool>, multi_label: bool) -> Array1<f32> {
    let right = |(&share, &predicted): (&f32, &bool)| match (predicted, multi_label) {
        (true, _) => share,
        (false, true) => 1.0 - share,
        (false, false) => 1.0,
    };
    Array1::from_shape_fn(probabilities.nrows(), |node| {
        probabilities.row(node).iter().zip(predicted.row(node)).map(right).product()
    })
}
