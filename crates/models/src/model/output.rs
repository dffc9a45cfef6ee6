//! What a forward pass gives.

use candle_core::Tensor;
use std::fmt::Debug;

/// A model's result, with a row per node.
#[derive(Debug, Clone)]
pub struct Output {
    /// `[nodes, classes]`. Their softmax, or with several labels their sigmoid, gives the probabilities.
    pub logits: Tensor,
    /// `[nodes, any]`: the last hidden layer, which may be bf16 in a model of that precision.
    pub embeddings: Tensor,
    /// `[nodes, 1]`, from a model with a measure of its own: higher is less like any known class.
    pub novelty: Option<Tensor>,
}

impl Output {
    /// The `embeddings`, with the logits that a linear `head` gives them.
    pub(crate) fn of_head(head: &nodewise_layers::Linear, embeddings: Tensor) -> crate::Result<Self> {
        Ok(Self::new(head.apply(&(&embeddings).into())?, embeddings))
    }

    /// The result of a model with no novelty score of its own.
    pub fn new(logits: Tensor, embeddings: Tensor) -> Self {
        Self { logits, embeddings, novelty: None }
    }
}
