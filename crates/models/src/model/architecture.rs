//! A model's settings, from which it is built and fitted.

use candle_core::DType;
use candle_core::Device;
use candle_nn::VarBuilder;
use nodewise_layers::{Outline, Weights};
use std::fmt::Debug;

use crate::{Checkpoint, FitContext, Inputs, Learner, Model, Result, Shape, State, Training};

/// What a model's loss needs of a sampled batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Batching {
    /// The seeds are the batch's training nodes.
    Labelled,
    /// As many random nodes are seeds too, for a loss on unlabelled nodes.
    WithRandomNodes,
    /// This many random nodes are seeds too, each with a neighbour, as [`Batch::pairs`](crate::Batch::pairs).
    WithRandomPairs(usize),
    /// It reads the whole graph or all the training nodes, so batches are refused.
    Never,
}

/// A model's settings. Their `Default` is the published recipe.
///
/// Put `#[typetag::serde(name = "my-model")]` on the `impl`. It gives the model its name in
/// [`Recipe::named`](crate::Recipe::named) and in saved files.
#[typetag::serde(tag = "name")]
pub trait Architecture: Debug + Send + Sync {
    /// Checks the settings and builds the model. All of its tensors must come from `vb`.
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

    /// If the model also works on features [in bf16](nodewise_layers::NodeRows::in_precision): the columns of its
    /// hidden layers that then are bf16. Where they hold many values, training takes that precision by itself, and
    /// lists the nodes in an order of its own.
    fn bf16_width(&self) -> Option<usize> {
        None
    }

    /// The published training settings.
    fn training(&self) -> Training {
        Training::default()
    }

    /// The L2 factor of the parameter with this name, where it is not the training's own.
    fn weight_decay(&self, _parameter: &str) -> Option<f32> {
        None
    }

    /// Whether a training setting that is changed on it is meant for the models inside it.
    fn passes_on_training(&self) -> bool {
        false
    }

    /// The most that the models inside it [read](Inputs).
    fn inner_inputs(&self) -> Inputs {
        Inputs::Features
    }

    /// The most hops that its summaries may reach, if it limits them.
    fn summary_hops(&self) -> Option<usize> {
        None
    }

    /// Starts to learn from the context's task. By default the learner takes gradient steps on what
    /// [`Self::build`] gives.
    fn learner(&self, context: FitContext) -> Result<Box<dyn Learner>> {
        context.training_loop(self)
    }

    /// Finds the weights and the state that [`Self::restore`] needs, by default by running its learner to
    /// the end. An ensemble overrides this to fit its members.
    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        context.run(self.learner(context)?)
    }

    /// Builds the fitted model. One that has learned more than tensors overrides this to read its `state`.
    fn restore(&self, shape: Shape, vb: VarBuilder, _state: &State) -> Result<Box<dyn Model>> {
        self.build(shape, vb)
    }
}

/// A builder that hands out these very tensors.
pub(crate) fn builder_of(weights: &Weights, device: &Device) -> VarBuilder<'static> {
    VarBuilder::from_tensors(weights.clone().into_iter().collect(), DType::F32, device)
}
