//! The plan that most models share: graph layers of one kind, one after another.

use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_kernels::{Activation, Dropout, blend};
use nodewise_layers::{Block, EdgeAttention, GraphLayer, Linear, NodeRows, NormKind, NormLayer, Pass};
use serde::{Deserialize, Serialize};

use crate::error::expect_count;
use crate::{Input, Layer, Model, Output, Reader, Result, Shape, Sweep};

/// Deeper models would overflow the thread's stack in candle's `backward()`.
pub(crate) const MOST_LAYERS: usize = 256;

/// A way around each layer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Residual {
    /// There is none.
    #[default]
    None,
    /// A hidden layer's input is added to its activated output, from the second layer on.
    Identity,
    /// A learned map of each layer's input is added to its output, before the norm.
    Linear,
}

/// The shape of a stack of graph layers. Each hidden layer is followed by a norm, an activation and dropout.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stack {
    /// The number of graph layers.
    pub layers: usize,
    /// The columns of each hidden layer.
    pub width: usize,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate of the hidden layers.
    pub dropout: f32,
    /// The share of the edges that each training step leaves out (DropEdge).
    pub edge_dropout: f32,
    /// The norm of the hidden layers.
    pub norm: NormKind,
    /// The activation of the hidden layers.
    pub activation: Activation,
    /// The way around each layer.
    pub residual: Residual,
    /// Whether every graph layer is hidden and a linear map gives the logits, or the last layer does.
    pub linear_head: bool,
}

impl Default for Stack {
    /// Two layers of width 16, with ReLU and dropout 0.5.
    fn default() -> Self {
        Self {
            layers: 2,
            width: 16,
            input_dropout: 0.5,
            dropout: 0.5,
            edge_dropout: 0.0,
            norm: NormKind::None,
            activation: Activation::Relu,
            residual: Residual::None,
            linear_head: false,
        }
    }
}

/// Declares an architecture's settings: those of a [`Stack`] but the activation, and then its own. `width` is
/// listed among its own, since its meaning varies. The method `as_stack` gives them as a stack with ReLU.
macro_rules! stack_settings {
    ($(#[$doc:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            /// The number of layers.
            pub layers: usize,
            $($own)*
            /// The dropout rate of the features.
            pub input_dropout: f32,
            /// The dropout rate of the hidden layers.
            pub dropout: f32,
            /// The share of the edges that each training step leaves out (DropEdge).
            pub edge_dropout: f32,
            /// The norm of the hidden layers.
            pub norm: nodewise_layers::NormKind,
            /// The way around each layer.
            pub residual: $crate::model::stack::Residual,
            /// Whether a linear map after the last layer gives the logits.
            pub linear_head: bool,
        }

        impl $name {
            fn as_stack(&self) -> $crate::model::stack::Stack {
                let Self { layers, width, input_dropout, dropout, edge_dropout, norm, residual, linear_head, .. } =
                    *self;
                let activation = nodewise_kernels::Activation::Relu;
                $crate::model::stack::Stack {
                    layers, width, input_dropout, dropout, edge_dropout, norm, activation, residual, linear_head,
                }
            }
        }
    };
}
pub(crate) use stack_settings;

/// One layer that a [`Stack`] needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LayerPlan {
    /// Its place in the stack, from 0.
    pub index: usize,
    /// The columns that it reads.
    pub inputs: usize,
    /// The columns that it must give.
    pub outputs: usize,
    /// Whether those are the logits.
    pub gives_logits: bool,
}

/// Builds `count` layers, each from its number and a builder for the names under `layer<number>`.
pub(crate) fn each_layer<T>(
    count: usize,
    vb: &VarBuilder,
    layer: impl Fn(usize, VarBuilder) -> Result<T>,
) -> Result<Vec<T>> {
    expect_count("layers", count, MOST_LAYERS)?;
    (0..count).map(|index| layer(index, vb.pp(format!("layer{index}")))).collect()
}

impl Stack {
    /// Builds the model, with `layer` making each graph layer.
    pub fn build<L: GraphLayer + 'static>(
        &self,
        shape: Shape,
        vb: VarBuilder,
        layer: impl Fn(LayerPlan, VarBuilder) -> candle_core::Result<L>,
    ) -> Result<Box<dyn Model>> {
        Dropout::check(self.edge_dropout)?;
        Dropout::check(self.input_dropout)?;
        let stage = |index: usize, vb: VarBuilder| -> Result<Stage<L>> {
            let gives_logits = index + 1 == self.layers && !self.linear_head;
            let inputs = if index == 0 { shape.features } else { self.width };
            let outputs = if gives_logits { shape.classes } else { self.width };
            let after = || NormLayer::new(outputs, self.norm, self.activation, self.dropout, vb.pp("norm"));
            Ok(Stage {
                layer: layer(LayerPlan { index, inputs, outputs, gives_logits }, vb.clone())?,
                shortcut: (self.residual == Residual::Linear)
                    .then(|| Linear::without_bias(inputs, outputs, vb.pp("shortcut")))
                    .transpose()?,
                after: (!gives_logits).then(after).transpose()?,
                adds_input: self.residual == Residual::Identity && index > 0 && !gives_logits,
            })
        };
        Ok(Box::new(Stacked {
            stages: each_layer(self.layers, &vb, stage)?,
            head: self
                .linear_head
                .then(|| Linear::new(self.width, shape.classes, vb.pp("head")))
                .transpose()?,
            input_dropout: self.input_dropout,
            edge_dropout: self.edge_dropout,
        }))
    }
}

struct Stage<L> {
    layer: L,
    shortcut: Option<Linear>,
    after: Option<NormLayer>,
    adds_input: bool,
}

impl<L: GraphLayer> Stage<L> {
    fn forward(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        self.finish(self.layer.forward(x, block, pass)?, x, block, pass)
    }

    /// The same in a prediction, for the nodes of a `sweep` that matter with `hops_left` more hops to come.
    fn sweep(&self, sweep: &mut Sweep, x: &Layer, hops_left: usize) -> Result<Layer> {
        let hops = self.layer.hops();
        let Some(halves) = self.layer.in_halves().filter(|_| x.is_dense()) else {
            return sweep.layer(x, hops, hops_left, |input| {
                self.forward(&input.features, &input.graph.block(0), &mut Pass::evaluation())
            });
        };
        let messages = sweep.layer(x, 0, hops_left + hops, |input| Ok(halves.send(&input.features)?))?;
        sweep.layer_beside(&messages, &[x], [hops, hops_left], |input, own| {
            let (own, block) =
                (NodeRows::from(&own[0]).in_precision(input.features.precision()), input.graph.block(0));
            self.finish(halves.receive(&input.features, &own, &block)?, &own, &block, &mut Pass::evaluation())
        })
    }

    /// What follows the layer's result `h`. `x` is its input, of which only the targets' rows are read.
    fn finish(&self, mut h: Tensor, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        if let Some(shortcut) = &self.shortcut {
            h = x.first(block.targets())?.project(shortcut.weight(), Some(&h))?;
        }
        if let Some(after) = &self.after {
            h = after.forward(&h, pass)?;
        }
        if self.adds_input {
            h = blend(&[(1.0, &h), (1.0, &x.first(block.targets())?.to_tensor()?)])?;
        }
        Ok(h)
    }
}

struct Stacked<L> {
    stages: Vec<Stage<L>>,
    head: Option<Linear>,
    input_dropout: f32,
    edge_dropout: f32,
}

impl<L: GraphLayer> Model for Stacked<L> {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.run(input, pass, |_, _, _| Ok(()))
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        if !self
            .stages
            .iter()
            .all(|stage| stage.layer.is_local() && stage.after.iter().all(NormLayer::is_local))
        {
            return sweep.whole(self);
        }
        let mut hops_left: usize = self.stages.iter().map(|stage| stage.layer.hops()).sum();
        let (mut x, mut hidden) = (sweep.features(), None);
        for stage in &self.stages {
            hops_left -= stage.layer.hops();
            x = stage.sweep(sweep, &x, hops_left)?;
            if stage.after.is_some() {
                hidden = Some(x.clone());
            }
        }
        Ok(Box::new(move |nodes| {
            let last = x.rows(nodes)?;
            Ok(match (&self.head, &hidden) {
                (Some(head), _) => Output::of_head(head, last)?,
                (None, Some(hidden)) => Output::new(last, hidden.rows(nodes)?),
                (None, None) => Output::new(last.clone(), last),
            })
        }))
    }

    fn attention(&self, input: &Input) -> Result<Vec<EdgeAttention>> {
        let mut found = Vec::new();
        self.run(input, &mut Pass::evaluation(), |layer, x, block| {
            layer.attention(x, block).map(|weights| found.extend(weights))
        })?;
        Ok(found)
    }
}

impl<L: GraphLayer> Stacked<L> {
    /// The forward pass, in which `observe` is shown what each layer is given.
    fn run(
        &self,
        input: &Input,
        pass: &mut Pass,
        mut observe: impl FnMut(&L, &NodeRows, &Block) -> candle_core::Result<()>,
    ) -> Result<Output> {
        let graph = match self.edge_dropout {
            0.0 => input.graph.clone(),
            rate => input.graph.without_edges(pass.dropout(rate)?)?,
        };
        let mut hops_left: usize = self.stages.iter().map(|stage| stage.layer.hops()).sum();
        let mut x = input.features.dropout(pass.dropout(self.input_dropout)?)?;
        let mut hidden: Option<Tensor> = None;
        for stage in &self.stages {
            hops_left -= stage.layer.hops();
            let block = graph.block(hops_left);
            observe(&stage.layer, &x, &block)?;
            let h = stage.forward(&x, &block, pass)?;
            if stage.after.is_none() {
                return Ok(Output::new(h.clone(), hidden.unwrap_or(h)));
            }
            (x, hidden) = (NodeRows::from(&h), Some(h));
        }
        let head = self.head.as_ref().expect("a stack whose layers are all hidden has a head");
        Ok(Output::new(head.apply(&x)?, x.to_tensor()?))
    }
}
