use nodewise_fusion::Rule;
use serde::{Deserialize, Serialize};

use crate::error::expect_count;
use crate::{Error, Result};

/// The most members of any ensemble.
pub(crate) const MOST_MEMBERS: usize = 256;

/// Bagging over any model. Over a GCN, the default is Bagging-GCN (Guo 2023).
///
/// What it fits is an [`Ensemble`](crate::Ensemble) of copies of the model, each of which samples the training nodes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bagging {
    /// The number of models.
    pub members: usize,
    /// How each one's training nodes are drawn.
    pub sampling: Sampling,
    /// The nodes drawn from each class, or else the size of the smallest. A class with fewer repeats them.
    pub per_class: Option<usize>,
    /// How their probabilities are fused.
    pub rule: Rule,
}

/// How the training nodes of a member of [`Bagging`] are drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// Equally many from each class, without replacement.
    PerClass,
    /// As many as there are, with replacement, whatever their classes.
    Bootstrap,
}

impl Default for Bagging {
    fn default() -> Self {
        Self { members: 7, sampling: Sampling::PerClass, per_class: None, rule: Rule::Vote }
    }
}

impl Bagging {
    pub(super) fn check(&self) -> Result<()> {
        expect_count("members", self.members, MOST_MEMBERS)?;
        if self.sampling == Sampling::Bootstrap && self.per_class.is_some() {
            return Err(Error::Setting("a bootstrap sample takes no per_class count".into()));
        }
        self.member_remedy().check()
    }
}
