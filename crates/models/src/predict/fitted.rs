use candle_core::Device;
use ndarray::{Array2, Axis};
use nodewise_fusion::Fusion;
use nodewise_kernels::Precision;
use nodewise_layers::{EdgeAttention, Parameters, Pass, Weights};

use super::arrays::to_array;
use super::graph_scores::indices;
use crate::auto::search::SEARCH;
use crate::ensemble::fused::FUSION;
use crate::model::architecture::builder_of;
use crate::model::member::Member;
use crate::model::mixed::{expect_precision, expect_precision_on};
use crate::model::summarised;
use crate::{
    Checkpoint, Error, GraphScores, History, Input, Inputs, Model, Recipe, Result, Scores, Search, Shape,
    Task, Workspace,
};

/// The entry of a model's state that holds its fallback as a [`Member`], and the prefix of that one's weights.
pub(crate) const FALLBACK: &str = "fallback";

/// A trained model.
pub struct Fitted {
    recipe: Recipe,
    shape: Shape,
    checkpoint: Checkpoint,
    model: Box<dyn Model>,
    device: Device,
}

impl Fitted {
    /// Builds the recipe's model on weights that were trained or loaded.
    pub fn new(recipe: Recipe, shape: Shape, checkpoint: Checkpoint, device: &Device) -> Result<Self> {
        let recipe = checkpoint.state.get::<Search>(SEARCH)?.map_or(recipe, |search| search.chosen);
        expect_precision_on(checkpoint.state.precision, device)?;
        let model = summarised::restore(
            recipe.model.as_ref(),
            shape,
            builder_of(&checkpoint.weights, device),
            &checkpoint.state,
        )?;
        Ok(Self { recipe, shape, checkpoint, model, device: device.clone() })
    }

    /// The same model on another device.
    pub fn on(&self, device: &Device) -> Result<Self> {
        self.device.synchronize()?;
        let moved = Self::new(self.recipe.clone(), self.shape, self.checkpoint.clone(), device)?;
        // Any thread may use it from here on.
        device.synchronize()?;
        Ok(moved)
    }

    /// The same model, predicting in `precision`. One that was just fitted or loaded predicts in float32, whatever it
    /// was trained in. In an ensemble, the members that work only in float32 stay so.
    ///
    /// # Errors
    /// [`Error::Setting`] for bf16 on a GPU, or if no part of the model [takes it](crate::Architecture::bf16_width).
    pub fn in_precision(&self, precision: Precision) -> Result<Self> {
        expect_precision(precision, self.recipe.name(), self.takes_bf16()?)?;
        let mut checkpoint = self.checkpoint.clone();
        checkpoint.state.precision = precision;
        Self::new(self.recipe.clone(), self.shape, checkpoint, &self.device)
    }

    /// The precision that it predicts in.
    pub fn precision(&self) -> Precision {
        self.checkpoint.state.precision
    }

    fn takes_bf16(&self) -> Result<bool> {
        let mut inner = self.members()?.into_iter().chain(self.fallback()?);
        inner.try_fold(self.recipe.model.bf16_width().is_some(), |any, inner| Ok(any || inner.takes_bf16()?))
    }

    /// Where it runs. Its inputs must be there too.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Scores the seeds of `input`: in a whole graph, every node. It takes one pass, whatever memory that
    /// needs; [`Self::score`] keeps within a limit.
    ///
    /// # Errors
    /// [`Error::Data`] if the input has another width than in training, or fewer hops than the model reaches.
    pub fn predict(&self, input: &Input) -> Result<Scores> {
        self.expect_width(input.features.dims()?.1)?;
        if let Some(held) =
            input.graph.hops().filter(|&held| self.recipe.model.hops().is_none_or(|needed| needed > held))
        {
            return Err(Error::Data(format!(
                "{} reaches further than this neighbourhood's {held} hops",
                self.recipe.name()
            )));
        }
        Scores::of(self.shape, self.model.forward(input, &mut Pass::evaluation())?, input.seeds(), |row| row)
    }

    pub(crate) fn expect_width(&self, found: usize) -> Result<()> {
        let expected = self.shape.features;
        if found != expected {
            return Err(Error::Data(format!(
                "the model was trained on {expected} features per node, but was given {found}"
            )));
        }
        Ok(())
    }

    /// Scores every node exactly: in one pass if that fits the workspace's memory, or else layer by layer.
    pub fn score<'a>(&'a self, workspace: &'a Workspace) -> Result<GraphScores<'a>> {
        self.expect_width(workspace.features.width())?;
        GraphScores::new(self.model(), self.shape, workspace)
    }

    /// The probabilities of some of a task's nodes, computing no more of the graph than they need.
    pub(crate) fn probabilities_of(&self, task: &Task, nodes: &[u32]) -> Result<Array2<f32>> {
        if nodes.is_empty() {
            return Ok(Array2::zeros((0, self.shape().classes)));
        }
        let (task, hops) = (task.without_caches(), self.recipe().model.hops());
        if !task.holds_pass(self.model(), nodes, hops)? {
            let logits = task.workspace().swept_logits(self.model(), nodes, self.shape().classes)?;
            return to_array(&self.shape().target().probabilities(&logits)?);
        }
        let (input, rows) = task.input_for(nodes, hops)?;
        Ok(self.predict(&input)?.probabilities.select(Axis(0), &indices(&rows)))
    }

    /// Each layer's attention over the edges of a whole graph, first to last. It is empty for a model
    /// that has none, and for an ensemble, whose [members](Self::members) have their own.
    pub fn attention(&self, input: &Input) -> Result<Vec<EdgeAttention>> {
        self.model().attention(whole(input)?)
    }

    /// Each node's attention over the layers, nodes × layers, in a model that has it: [`Gcnrn`](crate::Gcnrn).
    pub fn layer_attention(&self, input: &Input) -> Result<Option<Array2<f32>>> {
        self.model().layer_attention(whole(input)?)?.as_ref().map(to_array).transpose()
    }

    /// An ensemble's fitted rule, which tells how far each member is trusted for each class.
    pub fn fusion(&self) -> Result<Option<Fusion>> {
        self.checkpoint.state.get(FUSION)
    }

    /// The models inside this one, each with its own recipe, history and attention: the members of an
    /// ensemble, or the base of Correct & Smooth. A file of format version 1 lists none.
    pub fn members(&self) -> Result<Vec<Self>> {
        Member::all(&self.checkpoint.state, Vec::new())?.iter().map(|member| self.inner(member)).collect()
    }

    /// The model to use where no label is known, if this one [has one](Self::with_fallback).
    pub fn fallback(&self) -> Result<Option<Self>> {
        self.checkpoint.state.get(FALLBACK)?.map(|member| self.inner(&member)).transpose()
    }

    pub(crate) fn inner(&self, member: &Member) -> Result<Self> {
        Self::new(member.recipe.clone(), self.shape, member.checkpoint(&self.checkpoint), &self.device)
    }

    /// The most that it reads of each node.
    pub fn inputs(&self) -> Result<Inputs> {
        summarised::inputs_of(&self.checkpoint.state)
    }

    /// What was tried and chosen, if this model came from [`Auto`](crate::Auto).
    pub fn search(&self) -> Result<Option<Search>> {
        self.checkpoint.state.get(SEARCH)
    }

    /// The settings that it was trained with.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The sizes that it was trained for.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The model itself.
    pub fn model(&self) -> &dyn Model {
        self.model.as_ref()
    }

    /// All that training found.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// Its tensors, by name.
    pub fn weights(&self) -> &Weights {
        &self.checkpoint.weights
    }

    /// The number of values that were fitted.
    pub fn parameter_count(&self) -> usize {
        self.weights()
            .iter()
            .filter(|(name, _)| Parameters::is_trained(name))
            .map(|(_, tensor)| tensor.elem_count())
            .sum()
    }

    /// The record of its training.
    pub fn history(&self) -> &History {
        &self.checkpoint.history
    }
}

impl std::fmt::Debug for Fitted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("Fitted")
            .field("recipe", &self.recipe)
            .field("shape", &self.shape)
            .finish_non_exhaustive()
    }
}

/// A neighbourhood would give weights under its own numbering of the nodes.
fn whole(input: &Input) -> Result<&Input> {
    match input.graph.hops() {
        None => Ok(input),
        Some(_) => Err(Error::Data("attention is read out on a whole graph, not a neighbourhood".into())),
    }
}
