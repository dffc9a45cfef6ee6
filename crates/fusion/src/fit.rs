//! Fitting a rule on the validation nodes.

use ndarray::ArrayView2;

use crate::densities::{accuracies, densities};
use crate::{Error, Fusion, Measure, Result, Rule, Truth, learned, product};

impl Rule {
    /// Fits the rule on each member's probabilities (nodes × classes) for the validation nodes.
    /// `Mean`, `Max` and `Vote` learn nothing, so for them there may be no nodes.
    pub fn fit(self, members: &[ArrayView2<f32>], truth: Truth) -> Result<Fusion> {
        let fixed = self.fixed_measure(members.len())?;
        let classes = match truth.check(members) {
            Err(Error::Input(nodewise_metrics::Error::Empty(_))) if fixed.is_some() => members[0].ncols(),
            shape => shape?.1,
        };
        let measures = match (fixed, self) {
            (Some(measure), _) => vec![measure; classes],
            (_, Self::WeightedMean) => {
                let weights = members.iter().map(|&member| Ok(accuracies(member, truth)?.sum()));
                vec![Measure::additive(&weights.collect::<Result<Vec<_>>>()?)?; classes]
            }
            (_, Self::Product) => vec![Measure::additive(&product::weights(members, truth))?; classes],
            (_, Self::ChoquetLearned) => return learned::fit(members, truth),
            _ => {
                let table = densities(members, truth)?;
                table
                    .rows()
                    .into_iter()
                    .map(|class| Measure::sugeno(&class.to_vec()))
                    .collect::<Result<_>>()?
            }
        };
        Fusion::new(self, measures, truth.is_multi_label())
    }
}
