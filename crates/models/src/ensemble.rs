//! Several models as one: each trained by itself, their probabilities fused.

use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_fusion::{Fusion, Rule, Truth};
use nodewise_graph::random::derive_seed;
use nodewise_kernels::{blend, concat_columns, first_rows};
use nodewise_layers::{Pass, Weights};
use serde::{Deserialize, Serialize};

use crate::error::expect_count;
use crate::fitted::{logits_of, probabilities, to_array};
use crate::stored::{read_stored, store, stored_in};
use crate::{
    Architecture, Fitted, Gat, Gcn, Input, Job, Model, Output, Reader, Recipe, Result, Sage, Shape, Sweep,
    Task, Trained, Training,
};

/// The tensor of bytes that holds the fitted fusion, as JSON.
const FUSION: &str = "running_fusion";
pub(crate) const MOST_MEMBERS: usize = 256;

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

    fn fit(&self, job: Job) -> Result<Trained> {
        let members = job.task.memory().repeat(job.task.graph(), self.members.len(), |index, memory| {
            let member = self.members[index].with_changes(&self.training(), job.training)?;
            let seed = derive_seed(job.seed, "member", index as u64);
            member.fit_with_progress(&job.task.within(memory), seed, job.progress)
        })?;
        fuse_members(&members, self.rule, job.task)
    }
}

/// The state of an ensemble of trained members, with `rule` fitted on the task's validation nodes.
/// Its history is the first member's.
pub(crate) fn fuse_members(members: &[Fitted], rule: Rule, task: &Task) -> Result<Trained> {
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
    Ok(Trained { weights, history: members.first().map(|first| first.history().clone()).unwrap_or_default() })
}

/// The model whose state [`fuse_members`] gives.
pub(crate) fn build_fused<'a>(
    members: impl IntoIterator<Item = &'a dyn Architecture>,
    shape: Shape,
    vb: VarBuilder,
) -> Result<Box<dyn Model>> {
    let fusion = read_stored(&stored_in(&vb, FUSION, "an ensemble")?)?;
    let members = members
        .into_iter()
        .enumerate()
        .map(|(index, member)| member.build(shape, vb.pp(format!("member{index}"))));
    let members = members.collect::<Result<_>>()?;
    Ok(Box::new(Fused { members, fusion, multi_label: shape.multi_label }))
}

impl Fitted {
    /// An ensemble's fitted rule, which tells how far each member is trusted for each class.
    pub fn fusion(&self) -> Result<Option<Fusion>> {
        self.weights().get(FUSION).map(read_stored).transpose()
    }
}

struct Fused {
    members: Vec<Box<dyn Model>>,
    fusion: Fusion,
    multi_label: bool,
}

impl Model for Fused {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.fuse(self.members.iter().map(|member| member.forward(input, pass)), input.seeds())
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let readers = self.members.iter().map(|member| member.sweep(sweep)).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move |nodes| self.fuse(readers.iter().map(|read| read(nodes)), nodes.len())))
    }

    fn rehearse(&self, input: &Input) -> Result<Output> {
        self.fuse(self.members.iter().map(|member| member.rehearse(input)), input.seeds())
    }
}

impl Fused {
    /// From the first `count` rows of each member's output.
    fn fuse(&self, outputs: impl Iterator<Item = Result<Output>>, count: usize) -> Result<Output> {
        let (mut scores, mut embeddings, mut novelties) = (Vec::new(), Vec::new(), Vec::new());
        let seeds = |rows: &Tensor| first_rows(rows, count);
        for output in outputs {
            let output = output?;
            scores.push(to_array(&probabilities(&seeds(&output.logits)?, self.multi_label)?)?);
            embeddings.push(seeds(&output.embeddings)?);
            novelties.extend(output.novelty.as_ref().map(seeds).transpose()?);
        }
        let embeddings = concat_columns(&embeddings.iter().collect::<Vec<_>>())?;
        let fused = self.fusion.fuse(&scores.iter().map(|member| member.view()).collect::<Vec<_>>())?;
        let share = (self.members.len() as f32).recip();
        let mean_novelty = || blend(&novelties.iter().map(|novelty| (share, novelty)).collect::<Vec<_>>());
        Ok(Output {
            logits: logits_of(&fused, self.multi_label, embeddings.device())?,
            embeddings,
            novelty: (novelties.len() == self.members.len()).then(mean_novelty).transpose()?,
        })
    }
}
