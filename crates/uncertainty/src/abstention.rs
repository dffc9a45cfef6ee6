use ndarray::ArrayView1;
use nodewise_metrics::check::expect_size;
use serde::{Deserialize, Serialize};

use crate::Levels;
use crate::conformal::upper_quantile;
use crate::error::{Result, expect_finite};

/// When a prediction should go to a person instead of being acted on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Abstention {
    /// The least confidence to act on. `None` if the calibration nodes show none to be enough.
    pub least_confidence: Option<f32>,
    /// The most novelty to act on. `None` if the calibration nodes are too few to call any too much.
    pub most_novelty: Option<f32>,
}

impl Abstention {
    /// Fits on calibration nodes: the confidence of each prediction, whether it was `right`, and the
    /// node's novelty.
    ///
    /// The confidence is the lowest at which the predictions kept reach `levels.accuracy`, with one
    /// more mistake counted against them, so that a lucky few prove nothing.
    pub fn fit(
        confidence: ArrayView1<f32>,
        right: &[bool],
        novelty: ArrayView1<f32>,
        levels: Levels,
    ) -> Result<Self> {
        levels.check()?;
        expect_size("outcomes, one per confidence", confidence.len(), right.len())?;
        expect_size("novelty scores, one per confidence", confidence.len(), novelty.len())?;
        expect_finite("confidence and novelty", confidence.iter().chain(novelty).copied())?;
        Ok(Self {
            least_confidence: least_confidence(confidence, right, levels),
            most_novelty: most_novelty(novelty, levels),
        })
    }

    /// Whether a node is too unlike the known classes.
    pub fn is_novel(&self, novelty: f32) -> bool {
        self.most_novelty.is_some_and(|most| novelty > most)
    }

    /// Whether a prediction is too unsure, or its node too novel, to act on.
    pub fn abstains(&self, confidence: f32, novelty: f32) -> bool {
        !self.least_confidence.is_some_and(|least| confidence >= least) || self.is_novel(novelty)
    }
}

pub(crate) fn least_confidence(confidence: ArrayView1<f32>, right: &[bool], levels: Levels) -> Option<f32> {
    let mut falling: Vec<(f32, bool)> = confidence.iter().copied().zip(right.iter().copied()).collect();
    falling.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut kept, mut kept_right, mut least) = (1, 0, None);
    for tied in falling.chunk_by(|a, b| a.0 == b.0) {
        kept += tied.len();
        kept_right += tied.iter().filter(|pair| pair.1).count();
        if kept_right as f64 >= levels.accuracy * kept as f64 {
            // Just below it, so that rounding cannot push out the node that set it.
            least = Some(tied[0].0 * (1.0 - 1e-5));
        }
    }
    least
}

pub(crate) fn most_novelty(novelty: ArrayView1<f32>, levels: Levels) -> Option<f32> {
    upper_quantile(novelty.iter().copied(), 1.0 - levels.false_alarms)
}
