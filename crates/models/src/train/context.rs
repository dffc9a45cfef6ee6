//! What one fit takes and gives.

use nodewise_layers::Weights;

use crate::{History, Progress, State, Task, Training};

/// What training found.
#[derive(Debug, Clone, Default)]
pub struct Checkpoint {
    /// The tensors of the best epoch.
    pub weights: Weights,
    /// All that was learned besides.
    pub state: State,
    /// The losses and scores of each epoch.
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

impl std::fmt::Debug for FitContext<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { training, seed, .. } = self;
        formatter
            .debug_struct("FitContext")
            .field("training", training)
            .field("seed", seed)
            .finish_non_exhaustive()
    }
}
