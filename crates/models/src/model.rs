//! What a model must provide to be trained, fused and saved.

use std::fmt::Debug;

use candle_core::Tensor;
use candle_nn::VarBuilder;
use ndarray::Array2;
use nodewise_layers::{EdgeAttention, Outline, Pass, Weights};
use serde::{Deserialize, Serialize};

use crate::fitted::to_array;
use crate::{Batch, Error, Fitted, Input, Job, Reader, Recipe, Result, Sweep, Trained, Training};

/// The sizes that the data fixes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The features per node.
    pub features: usize,
    /// The number of classes.
    pub classes: usize,
    /// Whether a node may have several classes.
    pub multi_label: bool,
}

/// What a model's loss needs of a sampled batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Batching {
    /// The seeds are the batch's training nodes.
    Labelled,
    /// As many random nodes are seeds too, for a loss on unlabelled nodes.
    WithRandomNodes,
    /// It reads the whole graph or all the training nodes, so batches are refused.
    Never,
}

/// A model's settings. Their `Default` is the published recipe.
///
/// Put `#[typetag::serde(name = "my-model")]` on the `impl`. It gives the model its name in
/// [`Recipe::named`](crate::Recipe::named) and in saved files.
#[typetag::serde(tag = "name")]
pub trait Architecture: Debug + Send + Sync {
    /// Checks the settings and builds the model. All of its state must come from `vb`.
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>>;

    /// Checks the settings without any data. By default it builds the model for the smallest shape.
    fn check(&self) -> Result<()> {
        let shape = Shape { features: 1, classes: 2, multi_label: false };
        self.build(shape, Outline::default().builder()).map(drop)
    }

    /// How many hops away a node's prediction can be affected from, or `None` if from anywhere.
    ///
    /// A model that gives a number is run on just that neighbourhood of the nodes that matter.
    fn hops(&self) -> Option<usize>;

    /// Whether training needs nodes beyond those hops, as batch norm or a loss on unlabelled nodes does.
    fn trains_on_every_node(&self) -> bool {
        false
    }

    /// Whether edge weights have a say. A model that reads edges but not their weights refuses to train on them.
    fn takes_weights(&self) -> bool {
        true
    }

    /// Whether it predicts only on the very graph that it was fitted to.
    fn is_transductive(&self) -> bool {
        false
    }

    /// How it trains in sampled batches, given a limit to its hops.
    fn batching(&self) -> Batching {
        Batching::Labelled
    }

    /// The published training settings.
    fn training(&self) -> Training {
        Training::default()
    }

    /// The L2 factor of the parameter with this name, where it is not the training's own.
    fn weight_decay(&self, _parameter: &str) -> Option<f32> {
        None
    }

    /// The recipe that fitted `weights` really belong to, where fitting chooses one.
    fn chosen(&self, _weights: &Weights) -> Result<Option<Recipe>> {
        Ok(None)
    }

    /// Finds the weights that [`Self::build`] needs. An ensemble overrides this to fit its members.
    fn fit(&self, job: Job) -> Result<Trained> {
        job.train(self)
    }
}

/// A built model.
pub trait Model: Send + Sync {
    /// Scores the nodes of `input`: at least its seeds, which are the first rows.
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output>;

    /// What a training step minimises. Override it to add a term to the loss on the labels.
    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        batch.loss(&self.forward(batch.input(), pass)?.logits)
    }

    /// A prediction in bounded memory, which equals [`Self::forward`] on the whole graph. A model that can
    /// work [layer by layer](Sweep::layer) overrides it. By default one pass over the graph must fit.
    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        sweep.whole(self)
    }

    /// The ops of a prediction, on a small made-up input, to estimate their memory. A model that predicts
    /// only on its own graph overrides it.
    fn rehearse(&self, input: &Input) -> Result<Output> {
        self.forward(input, &mut Pass::evaluation())
    }

    /// The weights of each round of attention over edges in a prediction, first to last; none by default.
    fn attention(&self, _input: &Input) -> Result<Vec<EdgeAttention>> {
        Ok(Vec::new())
    }

    /// Each node's attention over the layers, `[nodes, layers]`, in a model that has it.
    fn layer_attention(&self, _input: &Input) -> Result<Option<Tensor>> {
        Ok(None)
    }
}

impl Fitted {
    /// Each layer's attention over the edges of a whole graph, first to last. It is empty for a model
    /// that has none, and for an ensemble.
    pub fn attention(&self, input: &Input) -> Result<Vec<EdgeAttention>> {
        self.model().attention(whole(input)?)
    }

    /// Each node's attention over the layers, nodes × layers, in a model that has it: [`Gcnrn`](crate::Gcnrn).
    pub fn layer_attention(&self, input: &Input) -> Result<Option<Array2<f32>>> {
        self.model().layer_attention(whole(input)?)?.as_ref().map(to_array).transpose()
    }
}

/// A neighbourhood would give weights under its own numbering of the nodes.
fn whole(input: &Input) -> Result<&Input> {
    match input.graph.hops() {
        None => Ok(input),
        Some(_) => Err(Error::Data("attention is read out on a whole graph, not a neighbourhood".into())),
    }
}

/// A model's result, with a row per node.
#[derive(Debug, Clone)]
pub struct Output {
    /// `[nodes, classes]`. Their softmax, or with several labels their sigmoid, gives the probabilities.
    pub logits: Tensor,
    /// `[nodes, any]`: the last hidden layer.
    pub embeddings: Tensor,
    /// `[nodes, 1]`, from a model with a measure of its own: higher is less like any known class.
    pub novelty: Option<Tensor>,
}

impl Output {
    /// The result of a model with no novelty score of its own.
    pub fn new(logits: Tensor, embeddings: Tensor) -> Self {
        Self { logits, embeddings, novelty: None }
    }
}
