//! From calibrated probabilities to the classes that are predicted.

use std::fmt;
use std::str::FromStr;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use nodewise_metrics::check::expect_size;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, expect_finite};

/// The powers that are tried between the rule for accuracy and that for balanced accuracy.
const STEPS: u8 = 40;

/// The score that predictions are chosen for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    /// The likeliest class is predicted.
    Accuracy,
    /// Rare classes are favoured as far as that raises the classes' mean F1.
    MacroF1,
    /// Each probability is divided by its class's share of the nodes.
    BalancedAccuracy,
}

impl FromStr for Goal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::deserialize(text.into_deserializer())
            .map_err(|cause: serde::de::value::Error| Error::Setting(cause.to_string()))
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Predicts the class whose probability times its weight is highest. With several labels per node, it predicts each
/// whose odds times its weight pass 1.
///
/// ```
/// use ndarray::array;
/// use nodewise_uncertainty::{Decision, Goal};
///
/// let usual = array![[0.9, 0.1], [0.9, 0.1], [0.6, 0.4]];
/// let decision = Decision::fit(Goal::BalancedAccuracy, usual.view(), false);
/// assert!((decision.threshold(1).unwrap() - 0.2).abs() < 1e-6);
/// assert_eq!(decision.predicted(usual.view())?, array![[true, false], [true, false], [false, true]]);
/// # Ok::<(), nodewise_uncertainty::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    goal: Goal,
    weights: Vec<f32>,
    multi_label: bool,
}

impl Decision {
    /// Fits on the calibrated `probabilities` of nodes that did not train. A class's weight is its share to the power
    /// −α. For macro-F1, α gives the best score that the probabilities themselves expect, which varies far less than
    /// one counted on a few rare labels.
    pub fn fit(goal: Goal, probabilities: ArrayView2<f32>, multi_label: bool) -> Self {
        let rows = probabilities.nrows() as f32;
        // At least half a node on either side keeps every weight finite.
        let shares =
            probabilities.sum_axis(Axis(0)).mapv(|sum| sum.clamp(0.5, rows.max(1.0) - 0.5) / rows.max(1.0));
        let rarity = shares.mapv(|share| if multi_label { (1.0 - share) / share } else { share.recip() });
        let at = |power: f32| Self {
            goal,
            weights: rarity.iter().map(|rarity| rarity.powf(power)).collect(),
            multi_label,
        };
        match goal {
            Goal::Accuracy => return at(0.0),
            Goal::BalancedAccuracy => return at(1.0),
            Goal::MacroF1 => {}
        }
        let tried = (0..=STEPS).map(|step| at(f32::from(step) / f32::from(STEPS)));
        let tried: Vec<_> = tried.map(|rule| (rule.expected_f1(probabilities), rule.weights)).collect();
        // Labels that share nodes each get a power of their own. Of equal scores, the lowest power wins.
        let weight = |class: usize| {
            let score = |scores: &Array1<f32>| if multi_label { scores[class] } else { scores.sum() };
            tried
                .iter()
                .rev()
                .max_by(|a, b| score(&a.0).total_cmp(&score(&b.0)))
                .map_or(1.0, |best| best.1[class])
        };
        Self { weights: (0..shares.len()).map(weight).collect(), ..at(0.0) }
    }

    fn expected_f1(&self, probabilities: ArrayView2<f32>) -> Array1<f32> {
        let (mut hits, mut sizes) =
            (Array1::<f32>::zeros(self.weights.len()), probabilities.sum_axis(Axis(0)));
        for row in probabilities.rows() {
            self.choose(row, |class| {
                (hits[class], sizes[class]) = (hits[class] + row[class], sizes[class] + 1.0)
            });
        }
        2.0 * hits / (sizes + 1.0)
    }

    fn choose(&self, row: ArrayView1<f32>, mut take: impl FnMut(usize)) {
        let weighted =
            row.iter().zip(&self.weights).map(|(probability, weight)| probability * weight).enumerate();
        if self.multi_label {
            return weighted
                .filter(|&(class, weighted)| weighted > 1.0 - row[class])
                .for_each(|pair| take(pair.0));
        }
        weighted
            .reduce(|best, next| if next.1 > best.1 { next } else { best })
            .into_iter()
            .for_each(|best| take(best.0));
    }

    /// The classes that it predicts, nodes × classes like `probabilities`.
    pub fn predicted(&self, probabilities: ArrayView2<f32>) -> Result<Array2<bool>> {
        self.check(probabilities.ncols())?;
        let mut predicted = Array2::from_elem(probabilities.dim(), false);
        for (node, row) in probabilities.rows().into_iter().enumerate() {
            self.choose(row, |class| predicted[(node, class)] = true);
        }
        Ok(predicted)
    }

    /// What it is for.
    pub fn goal(&self) -> Goal {
        self.goal
    }

    /// Each class's weight.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// The probability above which `class` is predicted. `None` among more than two classes, where there is no such one.
    pub fn threshold(&self, class: usize) -> Option<f32> {
        let (own, rival) = match self.weights[..] {
            _ if self.multi_label => (*self.weights.get(class)?, 1.0),
            [first, second] => *[(first, second), (second, first)].get(class)?,
            _ => return None,
        };
        Some(rival / (own + rival))
    }

    pub(crate) fn check(&self, classes: usize) -> Result<()> {
        expect_size("probabilities per node", self.weights.len(), classes)?;
        expect_finite("a class's weight", self.weights.iter().copied())
    }
}
