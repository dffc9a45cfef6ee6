//! The remedies that change the loss.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use candle_core::Tensor;
use nodewise_graph::random::derive_seed;
use nodewise_kernels::{ClassTargets, cross_entropy, propagate, select_rows};

use super::remedy::Imbalance;
use super::smote::Synthetic;
use crate::data::skew::largest;
use crate::{Error, Labelled, Result, Task};

/// The cross-entropy of nodes with one class each, as a remedy changes it. Clones share a count of calls.
#[derive(Debug, Clone, Default)]
pub(crate) struct ClassLoss {
    change: Change,
    calls: Arc<AtomicU64>,
}

#[derive(Debug, Clone, Default)]
enum Change {
    #[default]
    None,
    Weights(Arc<[f32]>),
    Offsets(Arc<[f32]>),
    /// New rows between those of each class, from this seed.
    Interpolation(u64),
}

impl ClassLoss {
    /// The loss that trains on `task`.
    pub fn new(remedy: Imbalance, task: &Task, seed: u64) -> Result<Self> {
        remedy.expect_fit_for(task)?;
        let change = match remedy {
            Imbalance::None => Change::None,
            Imbalance::ReWeight => return Ok(Self::balanced(task.train())),
            Imbalance::EmbedSmote => Change::Interpolation(seed),
            Imbalance::BalancedSoftmax => {
                let counts = task.train().labels().class_counts();
                let most = largest(&counts) as f32;
                // With an offset of −∞, nothing would push down the logit of a class that has no nodes.
                let offset = |&count: &usize| if count == 0 { 0.0 } else { (count as f32 / most).ln() };
                Change::Offsets(counts.iter().map(offset).collect())
            }
            _ => {
                let name = remedy.name();
                return Err(Error::Setting(format!(
                    "{name} works around the training loop; fit it through a recipe"
                )));
            }
        };
        Ok(Self { change, ..Self::default() })
    }

    /// The loss in which each class of `labelled` counts the same.
    pub fn balanced(labelled: &Labelled) -> Self {
        let weights = labelled.labels().class_counts().into_iter().map(|count| (count.max(1) as f32).recip());
        Self { change: Change::Weights(weights.collect()), ..Self::default() }
    }

    /// The mean over `rows` of `logits`, which are the nodes of `labelled` with these `classes`.
    pub fn of(&self, logits: &Tensor, rows: &[u32], classes: &[u32], labelled: &Labelled) -> Result<Tensor> {
        let call = self.calls.fetch_add(1, Ordering::Relaxed);
        let plain = ClassTargets { rows, classes, class_weights: None, logit_offsets: None };
        let targets = match &self.change {
            Change::None => plain,
            Change::Weights(weights) => ClassTargets { class_weights: Some(weights), ..plain },
            Change::Offsets(offsets) => ClassTargets { logit_offsets: Some(offsets), ..plain },
            Change::Interpolation(seed) => {
                let own = select_rows(logits, rows)?;
                let new = Synthetic::between_rows(&own, labelled.labels(), derive_seed(*seed, "mix", call))?;
                return new.loss(&own, &propagate(&new.mixture()?, &own, None)?, classes);
            }
        };
        Ok(cross_entropy(logits, &targets)?)
    }

    /// The weight of each class, and what is added to its logit, for a learner that works out its own gradients.
    pub fn terms(&self, classes: usize) -> Result<[Vec<f32>; 2]> {
        Ok(match &self.change {
            Change::None => [vec![1.0; classes], vec![0.0; classes]],
            Change::Weights(weights) => [weights.to_vec(), vec![0.0; classes]],
            Change::Offsets(offsets) => [vec![1.0; classes], offsets.to_vec()],
            Change::Interpolation(_) => {
                return Err(Error::Setting("embed-smote needs a network's hidden layer".into()));
            }
        })
    }

    /// After a step, refuses a model whose own loss passed the remedy by.
    pub fn expect_used(&self) -> Result<()> {
        if matches!(self.change, Change::None) || self.calls.load(Ordering::Relaxed) > 0 {
            return Ok(());
        }
        Err(Error::Setting(
            "this model has a loss of its own, which that remedy cannot change; use over-sampling or bagging"
                .into(),
        ))
    }
}
