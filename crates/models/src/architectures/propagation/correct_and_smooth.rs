use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_graph::random::derive_seed;
use nodewise_graph::{Graph, Normalisation, SparseMatrix};
use nodewise_kernels::{Activation, Dropout, Norm, activate, blend, propagate, select_rows, softmax};
use nodewise_layers::Pass;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{expect_count, expect_share};
use crate::model::member::Member;
use crate::{
    Architecture, Checkpoint, Error, FitContext, Input, Inputs, Mlp, Model, Output, Recipe, Result, Shape,
    State, Training,
};

/// The entry of the model's state that holds the [`Known`] labels.
const KNOWN: &str = "labels";
/// What the names of the base model's weights start with.
const BASE: &str = "base";
const MOST_STEPS: usize = 10_000;

/// Correct & Smooth ([Huang et al. 2021]): spreads a base model's errors on the training nodes and adds
/// them to its predictions, then spreads those with the training labels put in. With no base model it
/// is label propagation.
///
/// It keeps the training labels, so it predicts only on the graph that it was fitted to.
///
/// [Huang et al. 2021]: https://arxiv.org/abs/2010.13993
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CorrectAndSmooth {
    /// The base model. A training setting that is changed here is changed for it.
    pub base: Option<Recipe>,
    /// The steps of each spreading: Z ← α·S·Z + (1 − α)·Z⁰.
    pub steps: usize,
    /// α for the errors.
    pub correct: f32,
    /// α for the predictions.
    pub smooth: f32,
    /// Whether S is D^-½·A·D^-½, or else A·D⁻¹.
    pub symmetric: bool,
}

impl Default for CorrectAndSmooth {
    fn default() -> Self {
        Self { base: Some(Mlp::default().into()), steps: 50, correct: 0.8, smooth: 0.8, symmetric: true }
    }
}

impl CorrectAndSmooth {
    /// Label propagation: 50 steps of Z ← min(0.9·A·D⁻¹·Z + 0.1·Y, 1).
    pub fn label_propagation() -> Self {
        Self { base: None, smooth: 0.9, symmetric: false, ..Self::default() }
    }
}

/// The training labels, and which graph they belong to.
#[derive(Serialize, Deserialize)]
struct Known {
    graph: u64,
    nodes: Vec<u32>,
    classes: Vec<u32>,
}

#[typetag::serde(name = "correct-and-smooth")]
impl Architecture for CorrectAndSmooth {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        self.restore(shape, vb, &State::default())
    }

    fn restore(&self, shape: Shape, vb: VarBuilder, state: &State) -> Result<Box<dyn Model>> {
        self.check()?;
        let known = state.require(KNOWN)?;
        let base = Member::all(state, self.base.iter().map(|base| (BASE.into(), base.clone())).collect())?;
        let base = base.first().map(|base| base.restore(shape, &vb, state)).transpose()?;
        Ok(Box::new(Spreader { base, known, classes: shape.classes, settings: self.clone() }))
    }

    fn check(&self) -> Result<()> {
        expect_count("steps", self.steps, MOST_STEPS)?;
        expect_share("correct", self.correct)?;
        expect_share("smooth", self.smooth)?;
        match &self.base {
            Some(base) => base.check(),
            None if self.correct == Self::default().correct => Ok(()),
            None => Err(Error::Setting("label propagation has no model's errors to correct".into())),
        }
    }

    fn hops(&self) -> Option<usize> {
        None
    }

    fn is_transductive(&self) -> bool {
        true
    }

    fn training(&self) -> Training {
        Training::inherited()
    }

    fn passes_on_training(&self) -> bool {
        true
    }

    fn inner_inputs(&self) -> Inputs {
        self.base.as_ref().map(Recipe::inputs).unwrap_or_default()
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let task = context.task;
        task.shape().target().expect_one_class("spreading labels")?;
        let mut checkpoint = Checkpoint::default();
        if let Some(base) = &self.base {
            let fitted =
                base.overridden(context.training)?.fit_with_progress(task, context.seed, context.progress)?;
            checkpoint = Member::join([(BASE.into(), fitted.recipe(), fitted.checkpoint())])?;
        } else if *context.training != self.training() {
            return Err(Error::Setting(
                "label propagation trains nothing, so it takes no training settings".into(),
            ));
        }
        let known = Known {
            graph: fingerprint(task.graph()),
            nodes: task.train().nodes().into(),
            classes: task.train().classes(),
        };
        checkpoint.state.insert(KNOWN, &known)?;
        Ok(checkpoint)
    }
}

/// A hash of the edges that is the same in every release and on every platform.
fn fingerprint(graph: &Graph) -> u64 {
    let of_target = |target: u32| {
        let of_source = |&source| derive_seed(0, "", u64::from(target) << 32 | u64::from(source));
        graph.sources(target).iter().map(of_source).fold(1, u64::wrapping_add)
    };
    (0..graph.nodes() as u32).into_par_iter().map(of_target).reduce(|| 0, u64::wrapping_add)
}

struct Spreader {
    base: Option<Box<dyn Model>>,
    known: Known,
    classes: usize,
    settings: CorrectAndSmooth,
}

impl Spreader {
    fn operator(&self, input: &Input) -> Result<SparseMatrix> {
        if self.settings.symmetric {
            return Ok(input.graph.whole().operator(Normalisation::SymmetricWithoutLoops)?);
        }
        let adjacency = input.graph.whole().operator(Normalisation::Sum)?;
        let sent = adjacency.transposed().row_sums();
        Ok(adjacency.map(|_, source, weight| {
            (f64::from(weight) / sent[source as usize].max(f64::MIN_POSITIVE)) as f32
        }))
    }

    /// Each step goes through `floor`, and is cut to the range from −1 to 1. Otherwise a hub would gather
    /// weight without bound.
    fn spread(
        &self,
        operator: &SparseMatrix,
        start: &Tensor,
        alpha: f32,
        floor: Activation,
    ) -> Result<Tensor> {
        let (operator, restart) =
            (operator.map(|_, _, value| alpha * value), blend(&[(1.0 - alpha, start)])?);
        let cut = |z: Tensor, activation| activate(&z, Norm::None, activation, Dropout::NONE);
        let step =
            |z: Tensor, _| cut(cut(propagate(&operator, &z, Some(&restart))?, floor)?, Activation::HardTanh);
        Ok((0..self.settings.steps).try_fold(start.clone(), step)?)
    }
}

impl Model for Spreader {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        if fingerprint(input.graph.graph()) != self.known.graph {
            return Err(Error::Data(
                "this model spreads its training labels over the graph that it was fitted to, and this is another; \
                 train it on this graph, or use a model that needs no labels to predict"
                    .into(),
            ));
        }
        self.run(input, &self.known, |base| base.forward(input, pass))
    }

    fn dry_run(&self, input: &Input) -> Result<Output> {
        self.run(input, &Known { graph: 0, nodes: vec![0], classes: vec![0] }, |base| base.dry_run(input))
    }
}

impl Spreader {
    fn run(
        &self,
        input: &Input,
        known: &Known,
        predict: impl FnOnce(&dyn Model) -> Result<Output>,
    ) -> Result<Output> {
        let (graph, device) = (input.graph.graph(), input.features.device());
        let mut class_of = vec![None; graph.nodes()];
        for (&node, &class) in known.nodes.iter().zip(&known.classes) {
            class_of.get_mut(node as usize).into_iter().for_each(|own| *own = Some(class));
        }
        let labels = SparseMatrix::from_rows(
            self.classes,
            class_of.iter().map(|class| class.map(|class| (class, 1.0))),
        )?;
        let labels = labels.to_dense().into_raw_vec_and_offset().0;
        let (labels, operator) =
            (Tensor::from_vec(labels, (graph.nodes(), self.classes), device)?, self.operator(input)?);

        let mut start = labels.clone();
        if let Some(base) = &self.base {
            let is_known = labels.sum_keepdim(1)?;
            let predicted = softmax(&predict(base.as_ref())?.logits)?;
            let errors = (&labels - predicted.broadcast_mul(&is_known)?)?;
            let mean_error = select_rows(&errors, &known.nodes)?.abs()?.sum(1)?.mean_all()?;
            // Each node's correction is scaled to the size of a training node's mean error.
            let spread = self.spread(&operator, &errors, self.settings.correct, Activation::Identity)?;
            let corrections =
                spread.broadcast_div(&(spread.abs()?.sum_keepdim(1)? + 1e-6)?)?.broadcast_mul(&mean_error)?;
            start = (labels + (predicted + corrections)?.broadcast_mul(&(1.0 - is_known)?)?)?;
        }
        // Labels alone never fall below 0.
        let floor = if self.base.is_some() { Activation::Relu } else { Activation::Identity };
        // A node that no label reaches gets equal scores.
        let scores = self.spread(&operator, &start, self.settings.smooth, floor)?.maximum(1e-20)?;
        let shares = scores.broadcast_div(&scores.sum_keepdim(1)?)?;
        Ok(Output::new(shares.log()?, shares))
    }
}
