//! Repeated seeds.

use nodewise_graph::{Dataset, Split};
use nodewise_metrics::Summary;

use crate::{Fitted, Labelled, Memory, Recipe, Result, Scores, Task};

/// A model trained on a split, and how it did.
#[derive(Debug)]
pub struct Run {
    /// The model.
    pub fitted: Fitted,
    /// Its verdict on every node.
    pub scores: Scores,
    /// Its figures on the validation nodes, if there are any.
    pub valid: Option<Summary>,
    /// Its figures on the test nodes, if there are any.
    pub test: Option<Summary>,
}

impl Recipe {
    /// Trains on a split, with all of its validation nodes, and scores the result.
    pub fn run(&self, dataset: &Dataset, split: &Split, seed: u64) -> Result<Run> {
        self.run_on(&Task::new(dataset, split)?, dataset, split, seed)
    }

    fn run_on(&self, task: &Task, dataset: &Dataset, split: &Split, seed: u64) -> Result<Run> {
        let fitted = self.fit(task, seed)?;
        let scores = fitted.score(task.workspace())?.all()?;
        let score = |nodes| Labelled::select(dataset.labels(), nodes)?.score(scores.probabilities.view());
        Ok(Run { valid: score(&split.valid)?, test: score(&split.test)?, fitted, scores })
    }

    /// `count` runs. Run `i` has the seed `seed + i` and the dataset's split for that run.
    pub fn runs(&self, dataset: &Dataset, seed: u64, count: usize) -> Result<Vec<Run>> {
        Memory::available().repeat(dataset.graph(), count, |run, memory| {
            let split = dataset.split(seed, run)?;
            self.run_on(
                &Task::new(dataset, &split)?.within(memory),
                dataset,
                &split,
                seed.wrapping_add(run as u64),
            )
        })
    }
}
