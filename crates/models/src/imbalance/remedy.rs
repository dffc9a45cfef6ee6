use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, json};

use super::bagging::{Bagging, Sampling};
use super::sampling::MOST_PER_CLASS;
use super::self_training::SelfTraining;
use crate::error::expect_count;
use crate::{Error, Result, Task};

/// A remedy for rare classes. All but a plain bootstrap need one label per node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Imbalance {
    /// Every training node counts once.
    #[default]
    None,
    /// Repeats each class's nodes until it is as large as the largest.
    OverSampling,
    /// Draws the same number of nodes from each class.
    UnderSampling {
        /// That number, or else the size of the smallest class. A class with fewer nodes repeats them.
        per_class: Option<usize>,
    },
    /// Draws as many nodes as there are, with replacement. It balances nothing, and is for [`Bagging`].
    Bootstrap,
    /// Weights each node's loss by the inverse of its class's size.
    ReWeight,
    /// SMOTE (Chawla et al. 2002): fills each class with new nodes, whose features lie between a node's
    /// and those of one of its five nearest classmates, and which hear from that node's neighbours.
    Smote,
    /// SMOTE on the last layer's output, drawn anew at each step. It needs no edges.
    EmbedSmote,
    /// Balanced Softmax (Ren et al. 2020): adds the logarithm of each class's size to its logit, in
    /// training only.
    BalancedSoftmax,
    /// Trains several models, each on a sample of its own, and lets them vote.
    Bagging(Bagging),
    /// Balanced Softmax, trained again on its own most confident predictions for each class.
    SelfTraining(SelfTraining),
}

impl Imbalance {
    /// The name of each remedy.
    pub const NAMES: [&str; 9] = [
        "over-sampling",
        "under-sampling",
        "bootstrap",
        "re-weight",
        "smote",
        "embed-smote",
        "balanced-softmax",
        "bagging",
        "self-training",
    ];

    /// The remedy of this name, or `none`, with its default settings. `best` is `self-training`.
    pub fn named(name: &str) -> Result<Self> {
        let name = name.to_lowercase();
        let tag = if name == "best" { "self-training" } else { &name };
        serde_json::from_value(json!({ "name": tag })).map_err(|_| {
            Error::Setting(format!(
                "there is no remedy `{name}`; the remedies are {}",
                Self::NAMES.join(", ")
            ))
        })
    }

    /// Its name, as parsed, printed and saved.
    pub fn name(&self) -> String {
        json!(self)["name"].as_str().unwrap_or_default().into()
    }

    /// The remedy that a GCN has when this is given as the name of a model.
    pub(crate) fn of_method(name: &str) -> Option<Self> {
        match name.strip_prefix("bagging-gcn") {
            Some("") => Some(Self::Bagging(Bagging::default())),
            Some(count) => Some(Self::Bagging(Bagging {
                members: count.strip_prefix('-')?.parse().ok()?,
                ..Bagging::default()
            })),
            None => Self::named(name).ok().filter(|remedy| *remedy != Self::None),
        }
    }

    /// Reads a remedy's settings, or just its name.
    pub(crate) fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(name) => Self::named(&name).map_err(de::Error::custom),
            settings => serde_json::from_value(settings).map_err(de::Error::custom),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self {
            Self::UnderSampling { per_class: Some(count) } => {
                expect_count("per_class", *count, MOST_PER_CLASS)
            }
            Self::Bagging(bagging) => bagging.check(),
            Self::SelfTraining(self_training) => self_training.check(),
            _ => Ok(()),
        }
    }

    /// Whether it makes the classes count the same.
    pub fn balances(&self) -> bool {
        match self {
            Self::Bagging(bagging) => bagging.member_remedy().balances(),
            _ => !matches!(self, Self::None | Self::Bootstrap),
        }
    }

    /// Refuses labels that it cannot balance.
    pub(crate) fn expect_fit_for(&self, task: &Task) -> Result<()> {
        if self.balances() { task.shape().target().expect_one_class(&self.name()) } else { Ok(()) }
    }
}

impl Bagging {
    pub(crate) fn member_remedy(&self) -> Imbalance {
        match self.sampling {
            Sampling::PerClass => Imbalance::UnderSampling { per_class: self.per_class },
            Sampling::Bootstrap => Imbalance::Bootstrap,
        }
    }
}
