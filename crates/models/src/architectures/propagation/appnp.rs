use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;
use nodewise_kernels::{Activation, blend, first_rows, propagate};
use nodewise_layers::{Block, Linear, NodeRows, NormKind, NormLayer, Pass};
use serde::{Deserialize, Serialize};

use crate::error::{expect_count, expect_share};
use crate::model::stack::MOST_LAYERS;
use crate::{Architecture, Input, Model, Output, Reader, Result, Shape, Sweep, Training};

/// APPNP ([Gasteiger et al. 2019]): an MLP predicts H, and personalised PageRank spreads it:
/// Z ← (1 − α)·Â·Z + α·H.
///
/// [Gasteiger et al. 2019]: https://arxiv.org/abs/1810.05997
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Appnp {
    /// The columns of the MLP's hidden layer.
    pub width: usize,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate of the hidden layer.
    pub dropout: f32,
    /// The number of propagation steps.
    pub steps: usize,
    /// α, the share of a node's own prediction that each step puts back.
    pub restart: f32,
}

impl Default for Appnp {
    fn default() -> Self {
        Self { width: 64, input_dropout: 0.5, dropout: 0.5, steps: 10, restart: 0.1 }
    }
}

#[typetag::serde(name = "appnp")]
impl Architecture for Appnp {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        expect_count("steps", self.steps, MOST_LAYERS)?;
        expect_share("input_dropout", self.input_dropout)?;
        expect_share("restart", self.restart)?;
        Ok(Box::new(Network {
            first: Linear::new(shape.features, self.width, vb.pp("first"))?,
            hidden: NormLayer::new(
                self.width,
                NormKind::None,
                Activation::Relu,
                self.dropout,
                vb.pp("norm"),
            )?,
            head: Linear::new(self.width, shape.classes, vb.pp("head"))?,
            settings: *self,
        }))
    }

    fn hops(&self) -> Option<usize> {
        Some(self.steps)
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(self.width)
    }

    fn training(&self) -> Training {
        Training { epochs: 1000, patience: Some(100), ..Training::default() }
    }
}

struct Network {
    first: Linear,
    hidden: NormLayer,
    head: Linear,
    settings: Appnp,
}

impl Network {
    /// H.
    fn own(&self, x: &NodeRows, pass: &mut Pass) -> Result<Tensor> {
        let x = x.dropout(pass.dropout(self.settings.input_dropout)?)?;
        Ok(self.head.apply(&self.hidden.forward(&self.first.apply(&x)?, pass)?.into())?)
    }

    fn step(&self, block: &Block, z: &Tensor, own: &Tensor) -> Result<Tensor> {
        let (heard, restart) =
            (propagate(&block.operator(Normalisation::Symmetric)?, z, None)?, self.settings.restart);
        Ok(blend(&[(1.0 - restart, &heard), (restart, &first_rows(own, block.targets())?)])?)
    }
}

// The hidden layer has not seen the graph, so the logits stand for the node.
impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let steps = self.settings.steps;
        let own = self.own(&input.features.first(input.graph.within(steps))?, pass)?;
        let z = input.graph.blocks(steps).try_fold(own.clone(), |z, block| self.step(&block, &z, &own))?;
        Ok(Output::new(z.clone(), z))
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let steps = self.settings.steps;
        let own = sweep.rowwise(steps, |x| self.own(x, &mut Pass::evaluation()))?;
        let step =
            |_, block: &Block, z: &NodeRows, own: &[Tensor]| self.step(block, &z.to_tensor()?, &own[0]);
        let z = sweep.steps((own.clone(), &[&own]), steps, step, |_| ())?;
        Ok(Box::new(move |nodes| z.rows(nodes).map(|z| Output::new(z.clone(), z))))
    }
}
