use std::fmt;

use serde::{Deserialize, Serialize};

/// A way to fuse the members' probabilities for each class.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// The mean of the probabilities.
    Mean,
    /// Their mean, weighted by each member's validation accuracy.
    WeightedMean,
    /// The highest probability.
    Max,
    /// The members' votes, plus half their mean probability: too little to outweigh a vote, but it
    /// breaks ties and ranks the nodes.
    Vote,
    /// The Choquet integral, over the λ-measure of the published [`densities`](crate::densities).
    #[default]
    Choquet,
    /// The Sugeno integral, over the same measure.
    Sugeno,
    /// The Choquet integral, over a λ-measure that is learned from the validation nodes and shrunk
    /// toward the mean. A member that clearly beats the mean is used alone, unless that integral
    /// clearly beats it in turn. The rule for members of unequal quality.
    ChoquetLearned,
    /// The geometric mean, with weights that are learned from the validation nodes: a logarithmic opinion pool. The
    /// rule for members that go by different evidence. Calibrate its result, as its weights assume.
    Product,
}

impl Rule {
    /// Every rule.
    pub const ALL: [Self; 8] = [
        Self::Mean,
        Self::WeightedMean,
        Self::Max,
        Self::Vote,
        Self::Choquet,
        Self::Sugeno,
        Self::ChoquetLearned,
        Self::Product,
    ];

    /// Its name, as parsed, printed and saved.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::WeightedMean => "weighted-mean",
            Self::Max => "max",
            Self::Vote => "vote",
            Self::Choquet => "choquet",
            Self::Sugeno => "sugeno",
            Self::ChoquetLearned => "choquet-learned",
            Self::Product => "product",
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// The most members that a measure or a fusion takes.
pub const MAX_MEMBERS: usize = 256;
