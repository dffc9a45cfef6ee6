//! A model's settings, from which it is built and fitted.

use candle_core::DType;
use candle_core::Device;
use candle_nn::VarBuilder;
use nodewise_layers::{Outline, Weights};
use std::fmt::Debug;

use crate::{Checkpoint, FitContext, Model, Recipe, Result, Shape, Training};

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
    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        context.train(self)
    }
}

/// A model that reads these very tensors.
pub(crate) fn build_from<A: Architecture + ?Sized>(
    architecture: &A,
    shape: Shape,
    weights: &Weights,
    device: &Device,
) -> Result<Box<dyn Model>> {
    architecture.build(shape, builder_of(weights, device))
}

/// A builder that hands out these very tensors.
pub(crate) fn builder_of(weights: &Weights, device: &Device) -> VarBuilder<'static> {
    VarBuilder::from_tensors(weights.clone().into_iter().collect(), DType::F32, device)
}
