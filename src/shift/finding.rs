//! One way in which data differs from that of training.

use nodewise_datasets::tables::{FeatureBlock, Source};
use std::fmt;

/// One way in which data differs from the data that a classifier was fitted to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shift {
    /// What changed.
    pub subject: Subject,
    /// How, in words.
    pub change: String,
    /// Whether the change is gross, and the model relies on what changed. Predicting then stops, unless
    /// [shift is allowed](crate::Classifier::allow_shift).
    pub is_gross: bool,
}

/// What a [`Shift`] is about.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// The column of the nodes table with this name.
    Column(String),
    /// The column of the edges table with this name.
    EdgeColumn(String),
    /// The features that were given as a matrix.
    Features,
    /// The neighbours' ids, where they are the features.
    NeighbourIds,
    /// The degrees, the direction or the weights.
    Edges,
}

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.subject {
            Subject::Column(name) => write!(f, "column {name:?}"),
            Subject::EdgeColumn(name) => write!(f, "edge column {name:?}"),
            Subject::Features => write!(f, "the features"),
            Subject::NeighbourIds => write!(f, "the neighbours' ids"),
            Subject::Edges => write!(f, "the edges"),
        }?;
        write!(f, ": {}", self.change)
    }
}

impl Subject {
    pub(super) fn of(block: &FeatureBlock) -> Self {
        match block.source {
            Source::Column(_) => Self::Column(block.name.clone()),
            Source::Matrix => Self::Features,
            Source::Neighbours => Self::NeighbourIds,
            Source::Edges { .. } if !block.name.is_empty() => Self::EdgeColumn(block.name.clone()),
            Source::Degrees | Source::Edges { .. } => Self::Edges,
        }
    }
}

/// A difference from training, before it is known whether the model relies on what changed.
pub(super) struct Change {
    pub(super) text: String,
    pub(super) is_gross: bool,
}

impl Change {
    /// A change of this `size`, if it is at least `mild`.
    pub(super) fn graded(size: f32, mild: f32, gross: f32, text: impl FnOnce() -> String) -> Option<Self> {
        (size >= mild.min(gross)).then(|| Self { text: text(), is_gross: size >= gross })
    }

    pub(super) fn about(self, subject: Subject, is_relied_on: bool) -> Shift {
        let aside = if self.is_gross && !is_relied_on { ", but the model hardly relies on that" } else { "" };
        Shift { subject, change: self.text + aside, is_gross: self.is_gross && is_relied_on }
    }
}
