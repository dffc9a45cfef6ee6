//! Several models as one: each trained by itself, their probabilities fused.

pub(crate) mod fused;

use candle_nn::VarBuilder;
use nodewise_fusion::{Rule, Truth};
use nodewise_graph::random::derive_seed;
use nodewise_layers::Weights;
use serde::{Deserialize, Serialize};

use crate::ensemble::fused::{FUSION, build_fused};
use crate::error::expect_count;
use crate::imbalance::bagging::MOST_MEMBERS;
use crate::model::stored::store;
use crate::{
    Architecture, Checkpoint, FitContext, Fitted, Gat, Gcn, Model, Recipe, Result, Sage, Shape, Task,
    Training,
};

/// An ensemble of any models. Each trains by its own recipe, and the rule is fitted on the validation nodes.
///
/// A training setting that is changed on the ensemble is changed for every member.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ensemble {
    /// The members. As a setting, each is a recipe or a model's name.
    pub members: Vec<Recipe>,
    /// How their probabilities are fused.
    pub rule: Rule,
}

impl Default for Ensemble {
    fn default() -> Self {
        Self {
            members: vec![Gcn::default().into(), Gat::default().into(), Sage::default().into()],
            rule: Rule::ChoquetLearned,
        }
    }
}

#[typetag::serde(name = "fusion")]
impl Architecture for Ensemble {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        build_fused(self.members.iter().map(|member| member.model.as_ref()), shape, vb)
    }

    fn check(&self) -> Result<()> {
        expect_count("the number of members", self.members.len(), MOST_MEMBERS)?;
        self.members.iter().try_for_each(Recipe::check)
    }

    fn hops(&self) -> Option<usize> {
        self.members.iter().try_fold(0, |most, member| Some(most.max(member.model.hops()?)))
    }

    fn takes_weights(&self) -> bool {
        self.members.iter().all(|member| member.model.takes_weights())
    }

    fn is_transductive(&self) -> bool {
        self.members.iter().any(|member| member.model.is_transductive())
    }

    fn training(&self) -> Training {
        // No single count of epochs stands for the members', so any that is set must differ from this.
        Training { epochs: Training::MOST, ..Training::default() }
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let members =
            context.task.memory().repeat(context.task.graph(), self.members.len(), |index, memory| {
                let member = self.members[index].with_changes(&self.training(), context.training)?;
                let seed = derive_seed(context.seed, "member", index as u64);
                member.fit_with_progress(&context.task.within(memory), seed, context.progress)
            })?;
        fuse_members(&members, self.rule, context.task)
    }
}

/// The state of an ensemble of trained members, with `rule` fitted on the task's validation nodes.
/// Its history is the first member's.
pub(crate) fn fuse_members(members: &[Fitted], rule: Rule, task: &Task) -> Result<Checkpoint> {
    let valid = task.valid();
    let scores = members
        .iter()
        .map(|member| member.probabilities_of(task, valid.nodes()))
        .collect::<Result<Vec<_>>>()?;
    let classes = valid.classes();
    let truth = valid.labels().as_multi().map_or(Truth::classes(&classes), Truth::Labels);
    let fusion = rule.fit(&scores.iter().map(|member| member.view()).collect::<Vec<_>>(), truth)?;

    let mut weights = Weights::new();
    for (index, member) in members.iter().enumerate() {
        weights.extend(
            member.weights().iter().map(|(name, tensor)| (format!("member{index}.{name}"), tensor.clone())),
        );
    }
    weights.insert(FUSION.into(), store(&fusion, task.device())?);
    Ok(Checkpoint {
        weights,
        history: members.first().map(|first| first.history().clone()).unwrap_or_default(),
    })
}
