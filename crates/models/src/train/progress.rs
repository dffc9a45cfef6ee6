//! The progress of a fit that consists of several.

use std::sync::{Mutex, PoisonError};

use crate::{Epoch, Phase, Progress, Stage};

/// Reports several fits as equal parts of one piece of work.
pub(crate) struct Parts<'a> {
    /// The share of each part that is left.
    left: Mutex<Vec<f64>>,
    progress: Progress<'a>,
}

impl<'a> Parts<'a> {
    pub fn new(count: usize, progress: Progress<'a>) -> Self {
        Self { left: vec![1.0; count].into(), progress }
    }

    /// Runs `fit`, whose epochs are reported under `phase`.
    pub fn run<T>(&self, part: usize, phase: Phase, fit: impl FnOnce(Progress) -> T) -> T {
        let result = fit(&|epoch| {
            let stage = Stage { phase, left: self.set(part, epoch.stage.left), ..epoch.stage };
            (self.progress)(&Epoch { stage, ..*epoch });
        });
        self.set(part, 0.0);
        result
    }

    /// Notes what is left of one part, and returns what is left of the whole.
    fn set(&self, part: usize, share: f64) -> f64 {
        let mut left = self.left.lock().unwrap_or_else(PoisonError::into_inner);
        left[part] = share;
        left.iter().sum::<f64>() / left.len() as f64
    }
}
