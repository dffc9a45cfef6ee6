use ndarray::{ArrayView2, AsArray};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::spread::mean;
use crate::{Average, Counts, Ranking, Reliability, Result, argmax, check, log_loss, multi_label_log_loss};

/// One class's figures, against all the other classes. Each is `None` where it is undefined.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ClassSummary {
    /// The number of nodes of the class.
    pub support: usize,
    /// The share of its predictions that are right.
    pub precision: Option<f64>,
    /// The share of its nodes that were found.
    pub recall: Option<f64>,
    /// The harmonic mean of precision and recall.
    pub f1: Option<f64>,
    /// The area under its ROC curve.
    pub auroc: Option<f64>,
    /// Its average precision.
    pub aupr: Option<f64>,
}

/// Every figure for one set of predictions. [`Counts`] and [`Average`] give the definitions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The number of nodes scored.
    pub nodes: usize,
    /// The share of nodes that are right. With several labels per node, all must be.
    pub accuracy: f64,
    /// The classes' mean recall.
    pub balanced_accuracy: f64,
    /// The classes' mean precision.
    pub macro_precision: f64,
    /// The classes' mean recall, counting 0 for a class that is predicted but has no nodes.
    pub macro_recall: f64,
    /// The classes' mean F1.
    pub macro_f1: f64,
    /// The precision of the summed counts.
    pub micro_precision: f64,
    /// The recall of the summed counts.
    pub micro_recall: f64,
    /// The F1 of the summed counts.
    pub micro_f1: f64,
    /// The classes' precision, weighted by support.
    pub weighted_precision: f64,
    /// The classes' recall, weighted by support.
    pub weighted_recall: f64,
    /// The classes' F1, weighted by support.
    pub weighted_f1: f64,
    /// With two classes, class 1's AUROC; otherwise the mean over the classes that have one.
    pub auroc: Option<f64>,
    /// With two classes, the rarer one's average precision (class 1's if they are level); otherwise
    /// the mean over the classes that have one.
    pub aupr: Option<f64>,
    /// The log loss.
    pub log_loss: f64,
    /// The expected calibration error, over [`Reliability::BINS`] bins.
    pub calibration_error: f64,
    /// Each class's figures.
    pub classes: Vec<ClassSummary>,
}

impl Summary {
    /// Scores `probabilities` (nodes × classes) against one true class per node.
    pub fn new<'a>(probabilities: ArrayView2<f32>, truth: impl AsArray<'a, u32>) -> Result<Self> {
        let truth = truth.into();
        let reliability = Reliability::new(probabilities, truth, Reliability::BINS)?;
        let counts = Counts::new(argmax(probabilities)?.view(), truth.view(), probabilities.ncols())?;
        let rank = |class| Ranking::one_vs_rest(probabilities.column(class), truth.view(), class as u32);
        let mut summary = Self::gather(&counts, &reliability, log_loss(probabilities, truth)?, rank)?;
        if let [first, second] = summary.classes[..] {
            summary.auroc = second.auroc;
            summary.aupr = if first.support < second.support { first.aupr } else { second.aupr };
        }
        Ok(summary)
    }

    /// Scores `probabilities` against any number of true labels per node (both nodes × labels).
    pub fn multi_label(probabilities: ArrayView2<f32>, truth: ArrayView2<bool>) -> Result<Self> {
        let counts = Counts::multi_label(probabilities, truth)?;
        let reliability = Reliability::multi_label(probabilities, truth, Reliability::BINS)?;
        let rank = |label| Ranking::new(probabilities.column(label), truth.column(label));
        Self::gather(&counts, &reliability, multi_label_log_loss(probabilities, truth)?, rank)
    }

    fn gather(
        counts: &Counts,
        reliability: &Reliability,
        log_loss: f64,
        rank: impl Fn(usize) -> Result<Ranking> + Sync,
    ) -> Result<Self> {
        let rankings = counts.classes().par_iter().enumerate().map(|(class, counts)| {
            let ranking = (counts.support > 0).then(|| rank(class)).transpose()?;
            Ok((ranking.as_ref().and_then(Ranking::auroc), ranking.as_ref().and_then(Ranking::aupr)))
        });
        Ok(Self::of(counts, rankings.collect::<Result<Vec<_>>>()?, log_loss, reliability.calibration_error()))
    }

    /// `rankings` has each class's AUROC and AUPR.
    fn of(
        counts: &Counts,
        rankings: impl IntoIterator<Item = (Option<f64>, Option<f64>)>,
        log_loss: f64,
        calibration_error: f64,
    ) -> Self {
        let classes = counts.classes().iter().zip(rankings).map(|(counts, (auroc, aupr))| ClassSummary {
            support: counts.support,
            precision: counts.precision(),
            recall: counts.recall(),
            f1: counts.f1(),
            auroc,
            aupr,
        });
        let classes: Vec<ClassSummary> = classes.collect();
        Self {
            nodes: counts.nodes(),
            accuracy: counts.accuracy(),
            balanced_accuracy: counts.balanced_accuracy(),
            macro_precision: counts.precision(Average::Macro),
            macro_recall: counts.recall(Average::Macro),
            macro_f1: counts.f1(Average::Macro),
            micro_precision: counts.precision(Average::Micro),
            micro_recall: counts.recall(Average::Micro),
            micro_f1: counts.f1(Average::Micro),
            weighted_precision: counts.precision(Average::Weighted),
            weighted_recall: counts.recall(Average::Weighted),
            weighted_f1: counts.f1(Average::Weighted),
            auroc: mean(classes.iter().filter_map(|class| class.auroc)),
            aupr: mean(classes.iter().filter_map(|class| class.aupr)),
            log_loss,
            calibration_error,
            classes,
        }
    }

    /// The same figures for other predictions of the same nodes, whose hits and misses are `counts`. Those that
    /// come from the probabilities stay.
    #[must_use]
    pub fn with_counts(&self, counts: &Counts) -> Self {
        let rankings = self.classes.iter().map(|class| (class.auroc, class.aupr));
        Self {
            auroc: self.auroc,
            aupr: self.aupr,
            ..Self::of(counts, rankings, self.log_loss, self.calibration_error)
        }
    }

    /// Each figure's mean over the runs in which it is defined. Counts are rounded.
    pub fn mean<'a>(runs: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let runs: Vec<&Self> = runs.into_iter().collect();
        check::not_empty("runs", runs.len())?;
        let classes = runs[0].classes.len();
        runs.iter()
            .try_for_each(|run| check::expect_size("classes in every run", classes, run.classes.len()))?;
        let defined = |figure: &dyn Fn(&Self) -> Option<f64>| mean(runs.iter().filter_map(|run| figure(run)));
        let all = |figure: &dyn Fn(&Self) -> f64| defined(&|run| Some(figure(run))).unwrap_or(0.0);
        let classes = (0..classes).map(|class| ClassSummary {
            support: all(&|run| run.classes[class].support as f64).round() as usize,
            precision: defined(&|run| run.classes[class].precision),
            recall: defined(&|run| run.classes[class].recall),
            f1: defined(&|run| run.classes[class].f1),
            auroc: defined(&|run| run.classes[class].auroc),
            aupr: defined(&|run| run.classes[class].aupr),
        });
        Ok(Self {
            nodes: all(&|run| run.nodes as f64).round() as usize,
            accuracy: all(&|run| run.accuracy),
            balanced_accuracy: all(&|run| run.balanced_accuracy),
            macro_precision: all(&|run| run.macro_precision),
            macro_recall: all(&|run| run.macro_recall),
            macro_f1: all(&|run| run.macro_f1),
            micro_precision: all(&|run| run.micro_precision),
            micro_recall: all(&|run| run.micro_recall),
            micro_f1: all(&|run| run.micro_f1),
            weighted_precision: all(&|run| run.weighted_precision),
            weighted_recall: all(&|run| run.weighted_recall),
            weighted_f1: all(&|run| run.weighted_f1),
            auroc: defined(&|run| run.auroc),
            aupr: defined(&|run| run.aupr),
            log_loss: all(&|run| run.log_loss),
            calibration_error: all(&|run| run.calibration_error),
            classes: classes.collect(),
        })
    }
}
