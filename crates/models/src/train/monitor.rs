use ndarray::{Array1, ArrayView2};
use nodewise_metrics::Average;
use serde::{Deserialize, Serialize};

use crate::data::target::DefaultMetric;
use crate::imbalance::remedy::Imbalance;
use crate::{Labelled, Result, Task};

/// The validation score that picks the epoch to keep. Of epochs with equal scores, the one with the
/// lowest validation loss is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Monitor {
    /// Balanced accuracy under a remedy for rare classes; otherwise macro-F1 if the task's classes
    /// [are skewed](Task::is_skewed), and accuracy if they are not. With several labels per node it is
    /// micro-F1, or the loss if a node has few of them.
    ///
    /// Where one class dominates, epochs count only from the first whose loss beats guessing the classes'
    /// shares, and the loss decides among those that score no better than that guess.
    #[default]
    Auto,
    /// Accuracy; with several labels per node, micro-F1.
    Accuracy,
    /// The classes' mean recall. The validation loss then counts each class the same.
    BalancedAccuracy,
    /// The classes' mean F1.
    MacroF1,
    /// The area under the ROC curve.
    Auroc,
    /// The validation loss alone.
    Loss,
    /// None: the last epoch is kept, and no validation label is read.
    LastEpoch,
}

/// One class dominates from this share of the nodes.
const DOMINANT: f32 = 0.6;

/// How it does to give every validation node the classes' shares.
#[derive(Clone, Copy)]
pub(crate) struct Guess {
    /// With one standard error added.
    pub score: f64,
    pub loss: f32,
}

impl Monitor {
    /// The guess that an epoch must beat where one class dominates, since an untrained model's lucky hits
    /// can then outscore a trained one that ranks the nodes well.
    pub(crate) fn guess(self, task: &Task) -> Result<Option<Guess>> {
        let (labels, nodes) = (task.valid().labels(), task.valid().nodes().len());
        let shares =
            Array1::from_iter(labels.class_counts().into_iter().map(|count| count as f32 / nodes as f32));
        let dominates = task.is_skewed() || shares.iter().any(|&share| share >= DOMINANT);
        if labels.is_multi_label() || !dominates || !matches!(self, Self::Accuracy | Self::MacroF1) {
            return Ok(None);
        }
        let rows = shares.broadcast((nodes, shares.len())).expect("a row repeats down any matrix");
        let loss = shares.iter().filter(|&&share| share > 0.0).map(|share| -share * share.ln()).sum();
        let with_error = |score: f64| score + (score * (1.0 - score) / nodes as f64).sqrt();
        Ok(self.score(rows, task.valid())?.map(|score| Guess { score: with_error(score), loss }))
    }

    /// What this stands for on `task`, trained with `remedy`. It is never [`Self::Auto`].
    pub fn for_task(self, task: &Task, remedy: Imbalance) -> Self {
        match self {
            Self::Auto if remedy.balances() => Self::BalancedAccuracy,
            Self::Auto => {
                match task.shape().target().default_metric(task.train().labels(), task.valid().labels()) {
                    DefaultMetric::Accuracy => Self::Accuracy,
                    DefaultMetric::MacroF1 => Self::MacroF1,
                    DefaultMetric::Loss => Self::Loss,
                }
            }
            chosen => chosen,
        }
    }

    /// The score, higher being better, of `probabilities` with a row for each of the `labelled` nodes.
    /// `None` where the loss decides alone. [`Self::Auto`] is accuracy until [`Self::for_task`] settles it.
    pub fn score(self, probabilities: ArrayView2<f32>, labelled: &Labelled) -> Result<Option<f64>> {
        let counts = || labelled.counts(probabilities);
        Ok(match self {
            Self::Auto | Self::Accuracy => Some(counts()?.f1(Average::Micro)),
            Self::BalancedAccuracy => Some(counts()?.balanced_accuracy()),
            Self::MacroF1 => Some(counts()?.f1(Average::Macro)),
            Self::Auroc => labelled.summary(probabilities)?.auroc,
            Self::Loss | Self::LastEpoch => None,
        })
    }
}
