//! Training a fitted model's recipe once more: without the known labels, or on more of them.

use nodewise_graph::random::derive_seed;
use nodewise_graph::summaries::Summaries;

use super::progress::Parts;
use crate::ensemble::fused::FUSION;
use crate::model::member::Member;
use crate::predict::fitted::FALLBACK;
use crate::{Checkpoint, Fitted, Inputs, Phase, Progress, Result, Task};

impl Checkpoint {
    pub(crate) fn with_fallback(mut self, fallback: &Fitted) -> Result<Self> {
        let member = Member::add(&mut self, FALLBACK.into(), fallback.recipe(), fallback.checkpoint());
        self.state.insert(FALLBACK, &member)?;
        Ok(self)
    }
}

impl Fitted {
    /// The same model with a [fallback](Self::fallback), if it reads known labels. Unless it has one already, that is
    /// its recipe trained on `task` without them.
    pub fn with_fallback(self, task: &Task, seed: u64, progress: Progress) -> Result<Self> {
        if self.inputs()? < Inputs::Labels || self.checkpoint().state.get::<Member>(FALLBACK)?.is_some() {
            return Ok(self);
        }
        let task = without_labels(task);
        let fallback = Parts::new(1, progress)
            .run(0, Phase::Fallback, |progress| self.recipe().fit_with_progress(&task, seed, progress))?;
        self.rebuilt(self.checkpoint().clone().with_fallback(&fallback)?)
    }

    /// Trains every model inside it anew on `task`, for as many epochs as did best before. So the task needs no
    /// validation nodes. The way that they are fused stays.
    pub fn refit(&self, task: &Task, seed: u64, progress: Progress) -> Result<Self> {
        let (mut checkpoint, members) =
            (self.checkpoint().clone(), Member::all(&self.checkpoint().state, Vec::new())?);
        if checkpoint.state.get::<nodewise_fusion::Fusion>(FUSION)?.is_some() {
            let parts = Parts::new(members.len(), progress);
            let refitted = task.memory().repeat(task.graph(), members.len(), |index, memory| {
                let (member, seed) =
                    (self.inner(&members[index])?, derive_seed(seed, "member", index as u64));
                parts.run(index, Phase::Member(index), |progress| {
                    member.refit(&task.within(memory), seed, progress)
                })
            })?;
            for (member, new) in members.into_iter().zip(refitted) {
                Member::add(&mut checkpoint, member.prefix, new.recipe(), new.checkpoint());
            }
        } else {
            let recipe = match self.history().best_epoch {
                0 => self.recipe().clone(),
                epochs => self.recipe().with("epochs", &epochs.to_string())?,
            };
            let new = recipe.fit_with_progress(task, seed, progress)?;
            checkpoint.weights.extend(new.weights().clone());
            checkpoint.state.extend(&new.checkpoint().state);
        }
        if let Some(fallback) = self.fallback()? {
            let task = without_labels(task);
            checkpoint = checkpoint.with_fallback(&fallback.refit(&task, seed, progress)?)?;
        }
        self.rebuilt(checkpoint)
    }

    fn rebuilt(&self, checkpoint: Checkpoint) -> Result<Self> {
        Self::new(self.recipe().clone(), self.shape(), checkpoint, self.device())
    }
}

fn without_labels(task: &Task) -> Task {
    task.with_known(None)
        .with_summaries(task.summaries().map(|all| Summaries { evidence: None, ..all.clone() }))
}
