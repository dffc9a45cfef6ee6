//! What the thresholds aim for.

use serde::{Deserialize, Serialize};

use crate::error::{Result, expect_share};

/// The rates that the sets and the thresholds aim for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Levels {
    /// How often a node's set holds its true class.
    pub coverage: f64,
    /// How often the predictions that are confident enough to act on are right.
    pub accuracy: f64,
    /// How often a node of a known class is called novel.
    pub false_alarms: f64,
}

impl Default for Levels {
    /// 90%, 90% and 5%.
    fn default() -> Self {
        Self { coverage: 0.9, accuracy: 0.9, false_alarms: 0.05 }
    }
}

impl Levels {
    /// Refuses a rate that is not strictly between 0 and 1.
    pub fn check(&self) -> Result<()> {
        expect_share("coverage", self.coverage)?;
        expect_share("accuracy", self.accuracy)?;
        expect_share("false_alarms", self.false_alarms)
    }
}
