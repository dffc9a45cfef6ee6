use ndarray::{Array2, Axis};
use nodewise_graph::{Labels, Split};
use nodewise_metrics::{Reliability, Summary, log_loss, multi_label_log_loss};
use nodewise_models::Labelled;
use nodewise_uncertainty::Assessment;
use serde::{Deserialize, Serialize};

use super::verdict::Verdict;
use crate::{Caveat, Result};

/// How a classifier did on the data that it was fitted to.
///
/// Log loss and calibration error are those of the calibrated probabilities. So are AUROC and AUPR under a
/// [decision rule](nodewise_uncertainty::Decision); without one they are the model's own. A saved model keeps the figures, but not
/// the lists of nodes or the caveats.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// The nodes that it trained, validated and tested on.
    #[serde(skip)]
    pub split: Split,
    /// The third of the data's validation nodes that set the thresholds. They are not in `split`.
    #[serde(skip)]
    pub calibration: Vec<u32>,
    /// Its figures on the validation nodes, if there are any.
    pub valid: Option<Summary>,
    /// Its figures on the test nodes, if there are any.
    pub test: Option<Summary>,
    /// The share of the test nodes' true classes that are among their candidates.
    pub coverage: Option<f64>,
    /// The mean number of candidates of a test node.
    pub set_size: Option<f64>,
    /// With two classes, the one whose AUPR the figures give: the rarer among the training nodes.
    #[serde(default)]
    pub aupr_class: Option<u32>,
    /// What to know before trusting the figures.
    #[serde(skip)]
    pub caveats: Vec<Caveat>,
}

/// What a node's label was used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Fitting the weights.
    Train,
    /// Choosing the epoch, and fitting the temperature.
    Valid,
    /// Setting the thresholds of the sets and for abstaining.
    Calibration,
    /// Only the test figures.
    Test,
}

impl Role {
    /// `train`, `valid`, `calibration` or `test`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Valid => "valid",
            Self::Calibration => "calibration",
            Self::Test => "test",
        }
    }

    /// The role of each of the first `nodes` nodes; `None` if it is in neither list.
    pub fn of_nodes(split: &Split, calibration: &[u32], nodes: usize) -> Vec<Option<Self>> {
        let mut roles = vec![None; nodes];
        for (role, members) in [
            (Self::Train, &split.train[..]),
            (Self::Valid, &split.valid),
            (Self::Calibration, calibration),
            (Self::Test, &split.test),
        ] {
            for node in members.iter().map(|&node| node as usize).filter(|&node| node < nodes) {
                roles[node] = Some(role);
            }
        }
        roles
    }
}

impl Evaluation {
    /// `is_decided` says whether the predictions come from a decision rule, and not from the model itself.
    pub(crate) fn new(
        split: Split,
        calibration: Vec<u32>,
        labels: &Labels,
        whole: &Verdict,
        is_decided: bool,
    ) -> Result<Self> {
        let verdict = &whole.assessment;
        let aupr_class = match labels.select(&split.train)?.class_counts()[..] {
            [first, second] if !labels.is_multi_label() => Some(u32::from(second <= first)),
            _ => None,
        };
        let summary = |nodes| -> Result<_> {
            let summary = summarise(&Labelled::select(labels, nodes)?, whole, is_decided)?;
            Ok(summary.map(|summary| with_aupr_of(summary, aupr_class)))
        };
        let share = |count: usize, of: usize| (of > 0).then(|| count as f64 / of as f64);
        let sets = verdict.candidates.select(Axis(0), &rows(&split.test));
        let by_class = labels.select(&split.test)?.by_class();
        let truths = by_class
            .iter()
            .enumerate()
            .flat_map(|(class, rows)| rows.iter().map(move |&row| (row as usize, class)));
        Ok(Self {
            valid: summary(&split.valid)?,
            test: summary(&split.test)?,
            coverage: share(truths.clone().filter(|&cell| sets[cell]).count(), truths.count()),
            set_size: share(sets.iter().filter(|&&held| held).count(), sets.nrows()),
            split,
            calibration,
            aupr_class,
            caveats: Vec::new(),
        })
    }

    /// The role of each of the first `nodes` nodes; `None` if its label was not used.
    pub fn roles(&self, nodes: usize) -> Vec<Option<Role>> {
        Role::of_nodes(&self.split, &self.calibration, nodes)
    }
}

pub(crate) fn rows(nodes: &[u32]) -> Vec<usize> {
    nodes.iter().map(|&node| node as usize).collect()
}

/// The same figures, with the AUPR of `class` if there is one. The rarer class of a few nodes may be the other.
pub(crate) fn with_aupr_of(summary: Summary, class: Option<u32>) -> Summary {
    Summary { aupr: class.map_or(summary.aupr, |class| summary.classes[class as usize].aupr), ..summary }
}

fn summarise(
    labelled: &Labelled,
    Verdict { assessment: verdict, own, .. }: &Verdict,
    is_decided: bool,
) -> Result<Option<Summary>> {
    let Some(summary) = labelled.score(if is_decided { verdict.probabilities.view() } else { own.view() })?
    else {
        return Ok(None);
    };
    let summary = summary.with_counts(
        &labelled
            .counts(verdict.predicted.select(Axis(0), &rows(labelled.nodes())).mapv(f32::from).view())?,
    );
    let probabilities = verdict.probabilities.select(Axis(0), &rows(labelled.nodes()));
    let log_loss = match labelled.labels().as_multi() {
        Some(members) => multi_label_log_loss(probabilities.view(), members)?,
        None => log_loss(probabilities.view(), &labelled.classes())?,
    };
    let calibration_error = reliability(labelled, verdict)?.calibration_error();
    Ok(Some(Summary { log_loss, calibration_error, ..summary }))
}

/// How often each level of confidence came true; with several labels, each level of probability.
pub(crate) fn reliability(labelled: &Labelled, verdict: &Assessment) -> Result<Reliability> {
    let (rows, classes) = (rows(labelled.nodes()), labelled.classes());
    let (claims, came_true) = match labelled.labels().as_multi() {
        Some(members) => (verdict.probabilities.select(Axis(0), &rows), members.to_owned()),
        None => (
            verdict.confidence.select(Axis(0), &rows).insert_axis(Axis(1)),
            Array2::from_shape_fn((rows.len(), 1), |(at, _)| {
                verdict.predicted[(rows[at], classes[at] as usize)]
            }),
        ),
    };
    Ok(Reliability::multi_label(claims.view(), came_true.view(), Reliability::BINS)?)
}
