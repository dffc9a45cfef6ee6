//! Learning that can be paused and compared, whatever its method.

use ndarray::ArrayView2;

use crate::{Checkpoint, FitContext, Progress, Result};

/// A model while it learns. It need not use gradients or tensors: an epoch is any round of its work.
pub trait Learner: Send {
    /// Runs up to `epochs` more epochs, and tells `progress` of each.
    fn advance(&mut self, epochs: usize, progress: Progress) -> Result<()>;

    /// Whether it has used up its epochs or its patience.
    fn is_over(&self) -> bool;

    /// The epochs run so far.
    fn epochs(&self) -> usize;

    /// The validation result of the best epoch so far, if validation nodes are read.
    fn merit(&self) -> Option<Merit>;

    /// The validation nodes' probabilities at that epoch, in the order of the task's.
    fn validation(&self) -> Option<ArrayView2<'_, f32>> {
        None
    }

    /// The most training nodes in a step, if its steps are sampled batches.
    fn batch_size(&self) -> Option<usize> {
        None
    }

    /// What it had learned at the best epoch, or with no validation, at the last.
    fn finish(self: Box<Self>) -> Result<Checkpoint>;
}

/// How well an epoch did on the validation nodes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Merit {
    /// The monitored score, higher being better. `None` where the loss decides alone.
    pub score: Option<f64>,
    /// The loss, which decides between equal scores.
    pub loss: f32,
}

impl FitContext<'_> {
    /// Runs `learner` to its end.
    pub fn run(self, mut learner: Box<dyn Learner>) -> Result<Checkpoint> {
        learner.advance(self.training.epochs, self.progress)?;
        learner.finish()
    }
}
