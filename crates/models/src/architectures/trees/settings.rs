use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use super::boosting::{Boosting, Growth};
use super::forest::Forest;
use crate::error::{expect_at_least_0, expect_count};
use crate::{Architecture, Error, FitContext, Inputs, Learner, Model, Monitor, Result, Shape, Training};

/// Gradient-boosted trees on histograms ([Friedman 2001]; [Chen and Guestrin 2016]), which by default read the
/// [summaries and the known labels](Inputs) around each node.
///
/// An epoch adds a tree to each class's logit, or with two classes to the second's. Given the sums G and H of the loss's
/// first and second derivatives over a leaf's nodes, the leaf adds −learning_rate · G / (H + weight_decay).
///
/// [Friedman 2001]: https://doi.org/10.1214/aos/1013203451
/// [Chen and Guestrin 2016]: https://arxiv.org/abs/1603.02754
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trees {
    /// The most leaves of a tree. The leaf that gains most is split first. Without it, they are a tenth of the
    /// square root of the number of training nodes, from 6 to 64.
    pub leaves: Option<usize>,
    /// The least H of a leaf.
    pub least_leaf: f32,
    /// The most ranges that a column is cut into.
    pub bins: usize,
    /// The share of the training nodes that each tree sees. Of those that are fitted well already, it sees fewer.
    pub rows: f32,
    /// The share of the columns that each tree sees. It sees 16 at least.
    pub columns: f32,
}

impl Default for Trees {
    fn default() -> Self {
        Self { leaves: None, least_leaf: 0.5, bins: 63, rows: 0.8, columns: 0.3 }
    }
}

impl Trees {
    pub(crate) fn leaves_for(&self, labelled: usize) -> usize {
        self.leaves.unwrap_or((labelled.isqrt() / 10).clamp(6, 64))
    }
}

#[typetag::serde(name = "trees")]
impl Architecture for Trees {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        if !vb.contains_tensor(Forest::NODES) {
            return Err(Error::Setting(
                "trees have no weights until they are fitted; fit them through their recipe".into(),
            ));
        }
        Ok(Box::new(Forest::load(shape, &vb)?))
    }

    fn check(&self) -> Result<()> {
        expect_count("leaves - 1", self.leaves_for(0).saturating_sub(1), 1 << 12)?;
        expect_count("bins - 1", self.bins.saturating_sub(1), 1 << 12)?;
        expect_at_least_0("least_leaf", self.least_leaf)?;
        match [("rows", self.rows), ("columns", self.columns)]
            .into_iter()
            .find(|pair| !(pair.1 > 0.0 && pair.1 <= 1.0))
        {
            Some((setting, share)) => {
                Err(Error::Setting(format!("{setting} must be above 0 and at most 1; got {share}")))
            }
            None => Ok(()),
        }
    }

    fn hops(&self) -> Option<usize> {
        Some(0)
    }

    fn training(&self) -> Training {
        Training {
            epochs: 2000,
            learning_rate: 0.1,
            weight_decay: 2.0,
            patience: Some(20),
            monitor: Monitor::Loss,
            inputs: Inputs::Labels,
            ..Training::default()
        }
    }

    fn learner(&self, context: FitContext) -> Result<Box<dyn Learner>> {
        if context.training.batch_size.is_some() || context.training.graphs_per_step > 1 {
            return Err(Error::Setting(
                "trees cannot train in batches, since each tree draws its own `rows`".into(),
            ));
        }
        let Self { least_leaf, bins, rows, columns, .. } = *self;
        let leaves = self.leaves_for(context.task.train().nodes().len());
        Ok(Box::new(Boosting::new(Growth { leaves, least_leaf, bins, rows, columns }, context)?))
    }
}
