//! The record of a training run, and its progress.

use serde::{Deserialize, Serialize};

/// What one epoch gave.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Its number, from 1.
    pub number: usize,
    /// The mean loss of its batches.
    pub train_loss: f32,
    /// The loss on the validation nodes after it, if they are used.
    pub valid_loss: Option<f32>,
    /// The monitored score after it, if there is one.
    pub valid_score: Option<f64>,
    /// The most training nodes in each of its steps, if they were sampled batches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch_size: Option<usize>,
}

/// The record of a training run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// Every epoch that ran.
    pub epochs: Vec<Epoch>,
    /// The number of the epoch whose weights were kept.
    pub best_epoch: usize,
}

/// Called after each epoch, from whichever thread ran it.
pub type Progress<'a> = &'a (dyn Fn(&Epoch) + Sync);
