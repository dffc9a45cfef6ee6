//! One measure for unlike learners: the log loss of the validation nodes, after calibration.
//!
//! Learners differ in how sure they are and in how they weigh rare classes. Calibration will undo both.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use nodewise_uncertainty::Scaling;

use crate::{Labelled, Result, Task};

/// About the most probabilities that are judged, and the fewest nodes where there are so many.
const MOST_CELLS: usize = 1 << 17;
const FEWEST_NODES: usize = 2000;
/// No one node, which may be labelled wrongly, costs more than this probability does.
const LEAST_PROBABILITY: f32 = 1e-3;
/// The padding, as a share of the loss of guessing.
const PADDING: f64 = 0.1;

pub(super) struct Referee {
    step: usize,
    /// Every `step`-th validation node.
    pub nodes: Labelled,
}

impl Referee {
    pub fn new(task: &Task) -> Result<Self> {
        let count = task.valid().nodes().len();
        let step = (count / (MOST_CELLS / task.shape().classes).max(FEWEST_NODES)).max(1);
        Ok(Self { step, nodes: task.valid().subset(&Vec::from_iter((0..count as u32).step_by(step)))? })
    }

    /// Its own nodes' rows, of those for every validation node.
    pub fn own(&self, probabilities: ArrayView2<f32>) -> Array2<f32> {
        probabilities.slice_axis(Axis(0), ndarray::Slice::from(..).step_by(self.step as isize)).to_owned()
    }

    /// The loss of each of its nodes.
    pub fn losses(&self, probabilities: ArrayView2<f32>) -> Result<Array1<f64>> {
        let loss = |probability: f32| f64::from(-probability.max(LEAST_PROBABILITY).ln());
        if let Some(members) = self.nodes.labels().as_multi() {
            let of_cell = |(cell, &member): (_, &bool)| {
                loss(if member { probabilities[cell] } else { 1.0 - probabilities[cell] })
            };
            let cells = Array1::from_iter(members.indexed_iter().map(of_cell));
            return Ok(cells
                .exact_chunks(members.ncols())
                .into_iter()
                .map(|row| row.sum() / row.len() as f64)
                .collect());
        }
        let logits = probabilities.mapv(|probability| probability.max(1e-12).ln());
        let calibrated = Scaling::fit(logits.view(), self.nodes.labels())?.probabilities(logits.view())?;
        Ok(self
            .nodes
            .classes()
            .into_iter()
            .enumerate()
            .map(|(row, class)| loss(calibrated[(row, class as usize)]))
            .collect())
    }

    /// What is added to losses before they are compared by their ratio, so that halving a trifle counts for little.
    pub fn padding(&self) -> f64 {
        let (labels, nodes) = (self.nodes.labels(), self.nodes.nodes().len().max(1) as f64);
        let entropy: f64 = labels
            .class_counts()
            .into_iter()
            .filter(|&count| count > 0)
            .map(|count| count as f64 / nodes * (nodes / count as f64).ln())
            .sum();
        PADDING * entropy / crate::Target::of(labels).losses_per_node(labels.classes()) as f64
    }

    pub fn loss(&self, probabilities: ArrayView2<f32>) -> Result<f64> {
        Ok(self.losses(probabilities)?.mean().unwrap_or(0.0))
    }
}
