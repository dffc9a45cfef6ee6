//! Several models as one: each trained by itself, their probabilities fused.

pub(crate) mod fused;

use candle_nn::VarBuilder;
use ndarray::ArrayView2;
use nodewise_fusion::{Fusion, Rule, Truth};
use nodewise_graph::random::derive_seed;
use serde::{Deserialize, Serialize};

use crate::ensemble::fused::{FUSION, Fused};
use crate::error::expect_count;
use crate::imbalance::bagging::MOST_MEMBERS;
use crate::model::member::Member;
use crate::train::progress::Parts;
use crate::{
    Architecture, Checkpoint, FitContext, Fitted, Gat, Gcn, Inputs, Labelled, Model, Phase, Recipe, Result,
    Sage, Shape, State, Training,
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
        self.restore(shape, vb, &State::default())
    }

    fn restore(&self, shape: Shape, vb: VarBuilder, state: &State) -> Result<Box<dyn Model>> {
        let fusion = state.require(FUSION)?;
        let members = Member::all(state, (0..).map(prefix).zip(self.members.clone()).collect())?;
        let members =
            members.iter().map(|member| member.restore(shape, &vb, state)).collect::<Result<_>>()?;
        Ok(Box::new(Fused { members, fusion, target: shape.target() }))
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
        Training::inherited()
    }

    fn passes_on_training(&self) -> bool {
        true
    }

    fn inner_inputs(&self) -> Inputs {
        self.members.iter().map(Recipe::inputs).max().unwrap_or_default()
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let parts = Parts::new(self.members.len(), context.progress);
        let members =
            context.task.memory().repeat(context.task.graph(), self.members.len(), |index, memory| {
                let member = self.members[index].overridden(context.training)?;
                let seed = derive_seed(context.seed, "member", index as u64);
                parts.run(index, Phase::Member(index), |progress| {
                    member.fit_with_progress(&context.task.within(memory), seed, progress)
                })
            })?;
        let valid = context.task.valid();
        let scores = members
            .iter()
            .map(|member| member.probabilities_of(context.task, valid.nodes()))
            .collect::<Result<Vec<_>>>()?;
        join(
            &Vec::from_iter(&members),
            &fit_rule(self.rule, &Vec::from_iter(scores.iter().map(|member| member.view())), valid)?,
        )
    }
}

/// Fits `rule` on each member's probabilities for the `labelled` nodes.
pub(crate) fn fit_rule(rule: Rule, scores: &[ArrayView2<f32>], labelled: &Labelled) -> Result<Fusion> {
    let classes = labelled.classes();
    Ok(rule.fit(scores, labelled.labels().as_multi().map_or(Truth::classes(&classes), Truth::Labels))?)
}

/// The checkpoint of an ensemble of trained members. Its history is the first member's. If there is one more member
/// than `fusion` takes, the last gives only the novelty.
pub(crate) fn join(members: &[&Fitted], fusion: &Fusion) -> Result<Checkpoint> {
    let parts = members
        .iter()
        .enumerate()
        .map(|(index, member)| (prefix(index), member.recipe(), member.checkpoint()));
    let mut checkpoint = Member::join(parts)?;
    checkpoint.state.insert(FUSION, fusion)?;
    Ok(checkpoint)
}

fn prefix(member: usize) -> String {
    format!("member{member}")
}
