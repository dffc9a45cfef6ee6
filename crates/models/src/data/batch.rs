use std::sync::Arc;

use candle_core::{Device, Tensor};

use super::loss::Loss;
use crate::imbalance::class_loss::ClassLoss;
use crate::{Input, Labelled, Result, Target, Task};

/// What one step works on: an input, and the labels of some of its rows.
#[derive(Debug, Clone)]
pub struct Batch {
    input: Input,
    truth: Arc<Truth>,
    pairs: Vec<(u32, u32)>,
}

/// The labels of some rows of a model's output, and their loss.
#[derive(Debug, Clone)]
pub(crate) struct Truth {
    pub rows: Vec<u32>,
    pub labelled: Labelled,
    loss: Loss,
    pub class_loss: ClassLoss,
}

impl Truth {
    pub fn new(rows: Vec<u32>, labelled: Labelled, device: &Device) -> Result<Self> {
        let loss = Target::of(labelled.labels()).loss(&labelled, device)?;
        Ok(Self { rows, labelled, loss, class_loss: ClassLoss::default() })
    }

    pub fn loss(&self, logits: &Tensor) -> Result<Tensor> {
        self.loss_at(&self.rows, logits)
    }

    fn loss_at(&self, rows: &[u32], logits: &Tensor) -> Result<Tensor> {
        self.loss.at(rows, logits, &self.labelled, &self.class_loss)
    }
}

impl Batch {
    /// The `labelled` nodes, with as much of the graph as lies within `hops` of them.
    pub(crate) fn new(task: &Task, labelled: Labelled, hops: Option<usize>) -> Result<Self> {
        let (input, rows) = task.input_for(labelled.nodes(), hops)?;
        Self::of(input, rows, labelled)
    }

    /// The `labelled` nodes, which are these `rows` of `input`.
    pub(crate) fn of(input: Input, rows: Vec<u32>, labelled: Labelled) -> Result<Self> {
        Ok(Self {
            truth: Truth::new(rows, labelled, input.features.device())?.into(),
            input,
            pairs: Vec::new(),
        })
    }

    /// The same batch, with a remedy's loss on its classes.
    pub(crate) fn with_class_loss(mut self, class_loss: ClassLoss) -> Self {
        Arc::make_mut(&mut self.truth).class_loss = class_loss;
        self
    }

    /// The same labels on another `input` with the same rows.
    pub(crate) fn on(&self, input: Input) -> Self {
        Self { input, ..self.clone() }
    }

    pub(crate) fn with_pairs(self, pairs: Vec<(u32, u32)>) -> Self {
        Self { pairs, ..self }
    }

    /// The rows of some random nodes, each with that of a neighbour, in a batch that was
    /// [drawn with such](crate::Batching::WithRandomPairs).
    pub fn pairs(&self) -> &[(u32, u32)] {
        &self.pairs
    }

    /// The labelled nodes at these `positions`, on another `input` with the same rows.
    pub(crate) fn part(&self, positions: &[u32], input: Input) -> Result<Self> {
        let rows = positions.iter().map(|&position| self.rows()[position as usize]).collect();
        Ok(Self::of(input, rows, self.labelled().subset(positions)?)?
            .with_class_loss(self.truth.class_loss.clone()))
    }

    /// What the model reads.
    pub fn input(&self) -> &Input {
        &self.input
    }

    /// The row of each labelled node in the model's output.
    pub fn rows(&self) -> &[u32] {
        &self.truth.rows
    }

    /// The labelled nodes, in the order of [`Self::rows`].
    pub fn labelled(&self) -> &Labelled {
        &self.truth.labelled
    }

    /// The mean cross-entropy of the labelled rows of `logits`, with any remedy for rare classes applied.
    pub fn loss(&self, logits: &Tensor) -> Result<Tensor> {
        self.truth.loss(logits)
    }

    /// As [`Self::loss`], for `logits` that start with the labelled nodes, in their order.
    pub(crate) fn loss_of_first(&self, logits: &Tensor) -> Result<Tensor> {
        self.truth.loss_at(&(0..self.rows().len() as u32).collect::<Vec<_>>(), logits)
    }
}
