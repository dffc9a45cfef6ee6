//! What one fit takes and gives.

use nodewise_layers::Weights;

use crate::{History, Progress, Task, Training};

/// What training found.
#[derive(Debug, Clone)]
pub struct Checkpoint {
    /// The state of the best epoch.
    pub weights: Weights,
    /// How it got there.
    pub history: History,
}

/// Everything that one fit needs but the architecture.
#[derive(Clone, Copy)]
pub struct FitContext<'a> {
    /// The data.
    pub task: &'a Task,
    /// The settings of the loop.
    pub training: &'a Training,
    /// Decides the first weights, the dropout and every other random choice.
    pub seed: u64,
    /// Told of each epoch.
    pub progress: Progress<'a>,
}
