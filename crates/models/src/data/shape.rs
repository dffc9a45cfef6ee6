//! The sizes that a model is built for.

use serde::{Deserialize, Serialize};
use std::fmt::Debug;

use crate::Target;

/// The sizes that the data fixes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The features per node.
    pub features: usize,
    /// The number of classes.
    pub classes: usize,
    /// Whether a node may have several classes.
    pub multi_label: bool,
}

impl Shape {
    /// What is predicted.
    pub fn target(self) -> Target {
        if self.multi_label { Target::SeveralLabels } else { Target::OneClass }
    }
}
