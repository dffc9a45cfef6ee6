use ndarray::{Array2, ArrayView2};
use nodewise_graph::Labels;
use nodewise_metrics::check::expect_size;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, expect_finite};
use crate::newton::{self, Fit, POWER, to_gaps};
use crate::rows::{expect_numbers, fill, members, softmax};

/// The log-likelihood by which plain logits must win to be kept.
const CLEAR_WIN: f64 = 2.0;

/// Turns logits into calibrated probabilities.
///
/// The temperature mends over- or under-confidence. The biases mend the class shares, which training
/// on rebalanced labels shifts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Scaling {
    /// One class per node: softmax(biases − gaps ^ power / temperature), where a class's gap is how far
    /// its logit lies below the highest.
    Classes {
        /// At 1, this is plain temperature scaling.
        power: f64,
        /// Above 1, it makes the model less sure.
        temperature: f64,
        /// A bias for each class.
        biases: Vec<f64>,
    },
    /// Any number of labels per node, each as sigmoid(logit / temperature + bias).
    Labels(
        /// The temperature and the bias of each label.
        Vec<(f64, f64)>,
    ),
}

impl Scaling {
    /// Maximises the likelihood of `labels`, one per row of `logits`, which the model must not have
    /// trained on. With no rows, it changes nothing.
    pub fn fit(logits: ArrayView2<f32>, labels: &Labels) -> Result<Self> {
        expect_numbers(logits)?;
        let members = members(labels, logits.dim())?;
        if !labels.is_multi_label() {
            let fit = |power| (power, newton::fit(logits, members.view(), power));
            let (plain, shrunk) = rayon::join(|| fit(1.0), || fit(POWER));
            let keeps_plain = logits.is_empty() || plain.1.loss + CLEAR_WIN < shrunk.1.loss;
            let (power, Fit { slope, biases, .. }) = if keeps_plain { plain } else { shrunk };
            return Ok(Self::Classes { power, temperature: slope.recip(), biases });
        }
        let fit_label = |label: usize| {
            let shape = (logits.nrows(), 2);
            let pairs = Array2::from_shape_fn(shape, |(row, side)| [0.0, logits[(row, label)]][side]);
            let sides = Array2::from_shape_fn(shape, |(row, side)| members[(row, label)] == (side == 1));
            let Fit { slope, biases, .. } = newton::fit(pairs.view(), sides.view(), 1.0);
            (slope.recip(), biases[1] - biases[0])
        };
        Ok(Self::Labels((0..logits.ncols()).into_par_iter().map(fit_label).collect()))
    }

    /// The same with its biases shrunk as far as chance could have given them, by the rule of James and Stein. Where they
    /// decide the predictions, biases from a few hundred `labels` would otherwise cost accuracy.
    pub(crate) fn steadied(self, logits: ArrayView2<f32>, labels: &Labels) -> Result<Self> {
        let Self::Classes { power, temperature, biases } = &self else { return Ok(self) };
        // The rule gains nothing on one free bias, which sets how many nodes each of two classes is expected to have.
        if biases.len() < 3 {
            return Ok(self);
        }
        let with = |share: f64| Self::Classes {
            power: *power,
            temperature: *temperature,
            biases: biases.iter().map(|bias| share * bias).collect(),
        };
        let members = members(labels, logits.dim())?;
        let likelihood = |scaling: &Self| -> Result<f64> {
            let own = scaling.probabilities(logits)?.into_iter().zip(&members).filter(|pair| *pair.1);
            Ok(own.map(|pair| f64::from(pair.0.max(f32::MIN_POSITIVE)).ln()).sum())
        };
        // By chance alone, each free bias gains half a unit. Twice that is asked of it.
        let gain = likelihood(&self)? - likelihood(&with(0.0))?;
        Ok(with((1.0 - biases.len().saturating_sub(1) as f64 / gain.max(1e-9)).max(0.0)))
    }

    /// The probabilities, nodes × classes like `logits`.
    pub fn probabilities(&self, logits: ArrayView2<f32>) -> Result<Array2<f32>> {
        self.check(logits.ncols())?;
        expect_numbers(logits)?;
        Ok(fill(logits.dim(), |node, probabilities, scaled: &mut Vec<f64>| {
            let logits = logits.row(node);
            scaled.clear();
            match self {
                Self::Classes { power, temperature, biases } => {
                    scaled.extend(logits.iter().map(|&logit| f64::from(logit)));
                    to_gaps(scaled, *power);
                    scaled.iter_mut().zip(biases).for_each(|(gap, bias)| *gap = *gap / temperature + bias);
                    softmax(scaled);
                }
                Self::Labels(labels) => {
                    scaled.extend(logits.iter().zip(labels).map(|(&logit, (temperature, bias))| {
                        1.0 / (1.0 + (-f64::from(logit) / temperature - bias).exp())
                    }))
                }
            }
            probabilities
                .iter_mut()
                .zip(scaled)
                .for_each(|(probability, value)| *probability = *value as f32);
        }))
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        match self {
            Self::Classes { biases, .. } => biases.len(),
            Self::Labels(labels) => labels.len(),
        }
    }

    /// Whether a node may have several classes.
    pub fn is_multi_label(&self) -> bool {
        matches!(self, Self::Labels(_))
    }

    pub(crate) fn check(&self, classes: usize) -> Result<()> {
        expect_size("logits per node", self.classes(), classes)?;
        let check = |temperature: f64, bias: f64| {
            if temperature <= 0.0 {
                return Err(Error::Setting(format!("a temperature must be above 0; got {temperature}")));
            }
            expect_finite("a temperature and a bias", [temperature, bias])
        };
        match self {
            Self::Classes { power, .. } if !(*power > 0.0 && *power <= 1.0) => {
                Err(Error::Setting(format!("the power must be above 0 and at most 1; got {power}")))
            }
            Self::Classes { temperature, biases, .. } => {
                biases.iter().try_for_each(|&bias| check(*temperature, bias))
            }
            Self::Labels(labels) => {
                labels.iter().try_for_each(|&(temperature, bias)| check(temperature, bias))
            }
        }
    }
}
