//! The settings of self-training.

use serde::{Deserialize, Serialize};

use crate::error::expect_count;
use crate::{Error, Result};

/// The most rounds, and the most steps of smoothing.
const MOST: usize = 1000;

/// Class-balanced self-training on top of Balanced Softmax.
///
/// Each round takes the running mean of the earlier rounds' probabilities, scales it until every class has
/// the same mass, and smooths it along the edges. Each class then gains its most confident nodes, of those
/// that neither train nor validate, and the model is trained anew. The best round on the validation
/// nodes is kept, which may be the first, with no such labels.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SelfTraining {
    /// How often the model is trained anew.
    pub rounds: usize,
    /// The steps of smoothing. Set it to 0 where linked nodes tend to differ.
    pub smoothing: usize,
}

impl Default for SelfTraining {
    fn default() -> Self {
        Self { rounds: 5, smoothing: 10 }
    }
}

impl SelfTraining {
    pub(super) fn check(&self) -> Result<()> {
        expect_count("rounds", self.rounds, MOST)?;
        if self.smoothing > MOST {
            return Err(Error::Setting(format!("smoothing must be at most {MOST}; got {}", self.smoothing)));
        }
        Ok(())
    }
}
