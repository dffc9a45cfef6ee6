//! A model's result for some nodes, as plain arrays.

use candle_core::Tensor;
use ndarray::{Array1, Array2};
use nodewise_kernels::first_rows;
use nodewise_uncertainty::Outputs;

use super::arrays::to_array;
use crate::{Error, Output, Result, Shape};

/// A model's verdict on some nodes, a row for each.
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    /// Nodes × classes.
    pub logits: Array2<f32>,
    /// Nodes × classes, not calibrated. With one label per node, each row sums to 1.
    pub probabilities: Array2<f32>,
    /// The last hidden layer.
    pub embeddings: Array2<f32>,
    /// The model's own measure, if it has one: higher is less like any known class.
    pub novelty: Option<Array1<f32>>,
}

impl Scores {
    /// The first `rows` rows of `output`. `node` tells which node a row stands for.
    pub(crate) fn of(
        shape: Shape,
        output: Output,
        rows: usize,
        node: impl Fn(usize) -> usize,
    ) -> Result<Self> {
        let logits = first_rows(&output.logits, rows)?;
        let column = |all: Tensor| first_rows(&all, rows)?.flatten_all()?.to_vec1();
        let scores = Self {
            novelty: output.novelty.map(column).transpose()?.map(Array1::from),
            probabilities: to_array(&shape.target().probabilities(&logits)?)?,
            logits: to_array(&logits)?,
            embeddings: to_array(&first_rows(&output.embeddings, rows)?)?,
        };
        match scores.probabilities.iter().position(|probability| probability.is_nan()) {
            Some(cell) => Err(overflow(node(cell / shape.classes))),
            None => Ok(scores),
        }
    }

    /// What calibration and novelty scores read.
    pub fn outputs(&self) -> Outputs<'_> {
        Outputs {
            logits: self.logits.view(),
            embeddings: self.embeddings.view(),
            novelty: self.novelty.as_ref().map(|novelty| novelty.view()),
        }
    }
}

pub(crate) fn overflow(node: usize) -> Error {
    Error::Data(format!(
        "the scores of node {node} overflow: its features or its neighbours' are far too large"
    ))
}
