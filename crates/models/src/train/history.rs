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
    /// Its place in the whole fit. Only [`Progress`] is told that: in a [`History`] it is the default.
    #[serde(skip)]
    pub stage: Stage,
}

/// An epoch's place in a fit, which may train several models.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Stage {
    /// The name of the architecture that ran the epoch, such as `gcn`.
    pub model: &'static str,
    /// Why that model is being trained.
    pub phase: Phase,
    /// The share of the work that is left, from 1 to 0, if no model stops early. A fallback and
    /// cross-fitting come after the rest, and count from 1 again.
    pub left: f64,
    /// Whether the steps are sampled batches only because a full step would not fit the memory.
    pub is_short_of_memory: bool,
}

/// Why a model is being trained. Where one phase runs inside another, it is the outer one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// It is the only model.
    #[default]
    Training,
    /// It is this member of an ensemble, from 0.
    Member(usize),
    /// It is this [trial](crate::Trial) of `auto`, from 0.
    Search(usize),
    /// It is this round of self-training, from 0.
    SelfTraining(usize),
    /// It leaves out this fold of the training nodes, from 0, so that they can calibrate.
    CrossFit(usize),
    /// It is the model for nodes with no known labels around them.
    Fallback,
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
