use candle_core::Tensor;
use candle_nn::{Init, VarBuilder};
use nodewise_graph::Normalisation;
use nodewise_kernels::{Activation, blend, first_rows, linear, propagate};
use nodewise_layers::{Block, Linear, NodeRows, NormKind, NormLayer, Pass};
use serde::{Deserialize, Serialize};

use crate::error::{expect_at_least_0, expect_share};
use crate::model::stack::each_layer;
use crate::{Architecture, Input, Model, Output, Reader, Result, Shape, Sweep, Training};

/// GCNII ([Chen et al. 2020]): H ← ReLU(((1 − α)·Â·H + α·H⁰)·((1 − β)·I + β·W)), with β = ln(λ/l + 1) in
/// layer l. The default is the paper's recipe for Cora.
///
/// [Chen et al. 2020]: https://arxiv.org/abs/2007.02133
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gcnii {
    /// The number of graph layers.
    pub layers: usize,
    /// The columns of each.
    pub width: usize,
    /// The dropout rate of the features and of each layer.
    pub dropout: f32,
    /// α, the share of H⁰ in each layer.
    pub restart: f32,
    /// λ, how far the layers may stray from the identity.
    pub lambda: f32,
    /// The L2 factor of the graph layers. The first and the last map take the training's own.
    pub layer_weight_decay: f32,
}

impl Default for Gcnii {
    fn default() -> Self {
        Self { layers: 64, width: 64, dropout: 0.6, restart: 0.1, lambda: 0.5, layer_weight_decay: 0.01 }
    }
}

#[typetag::serde(name = "gcnii")]
impl Architecture for Gcnii {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        expect_share("restart", self.restart)?;
        expect_at_least_0("lambda", self.lambda)?;
        expect_at_least_0("layer_weight_decay", self.layer_weight_decay)?;
        // The paper's code starts every parameter within 1 / √inputs of 0.
        let start = |inputs: usize| {
            let bound = (inputs as f64).sqrt().recip();
            Init::Uniform { lo: -bound, up: bound }
        };
        let map = |inputs, outputs, vb: VarBuilder| {
            vb.get_with_hints((inputs, outputs), "weight", start(inputs))?;
            vb.get_with_hints(outputs, "bias", start(inputs))?;
            Linear::new(inputs, outputs, vb)
        };
        let width = self.width;
        let weight = |_, vb: VarBuilder| Ok(vb.get_with_hints((width, width), "weight", start(width))?);
        Ok(Box::new(Network {
            first: map(shape.features, width, vb.pp("first"))?,
            weights: each_layer(self.layers, &vb, weight)?,
            identity: Tensor::eye(width, vb.dtype(), vb.device())?,
            after: NormLayer::new(width, NormKind::None, Activation::Relu, self.dropout, vb.pp("norm"))?,
            head: map(width, shape.classes, vb.pp("head"))?,
            settings: *self,
        }))
    }

    fn hops(&self) -> Option<usize> {
        Some(self.layers)
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(self.width)
    }

    fn training(&self) -> Training {
        Training { epochs: 1500, patience: Some(100), monitor: crate::Monitor::Loss, ..Training::default() }
    }

    fn weight_decay(&self, parameter: &str) -> Option<f32> {
        parameter.starts_with("layer").then_some(self.layer_weight_decay)
    }
}

struct Network {
    first: Linear,
    weights: Vec<Tensor>,
    identity: Tensor,
    after: NormLayer,
    head: Linear,
    settings: Gcnii,
}

impl Network {
    /// With 1 − α moved into the weights, α·H⁰ is the sparse product's addend.
    fn restarts(&self, first: &Tensor) -> Result<Tensor> {
        Ok(blend(&[(self.settings.restart / (1.0 - self.settings.restart), first)])?)
    }

    fn step(
        &self,
        index: usize,
        block: &Block,
        h: &Tensor,
        restarts: &Tensor,
        pass: &mut Pass,
    ) -> Result<Tensor> {
        let (kept, beta) = (1.0 - self.settings.restart, (self.settings.lambda / (index + 1) as f32).ln_1p());
        let weight = blend(&[(kept * (1.0 - beta), &self.identity), (kept * beta, &self.weights[index])])?;
        let restarts = first_rows(restarts, block.targets())?;
        let mixed = propagate(&block.operator(Normalisation::Symmetric)?, h, Some(&restarts))?;
        Ok(self.after.forward(&linear(&mixed, &weight, None)?, pass)?)
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let Gcnii { layers, dropout, .. } = self.settings;
        let x = input.features.first(input.graph.within(layers))?.dropout(pass.dropout(dropout)?)?;
        let projected = self.first.apply(&x)?;
        let first = self.after.forward(&projected, &mut Pass::evaluation())?;
        let mut h = self.after.forward(&projected, pass)?;
        let restarts = self.restarts(&first)?;
        for (index, block) in input.graph.blocks(layers).enumerate() {
            h = self.step(index, &block, &h, &restarts, pass)?;
        }
        Output::of_head(&self.head, h)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let layers = self.settings.layers;
        let first = sweep
            .rowwise(layers, |x| Ok(self.after.forward(&self.first.apply(x)?, &mut Pass::evaluation())?))?;
        let step = |index, block: &Block, h: &NodeRows, first: &[Tensor]| {
            self.step(index, block, &h.to_tensor()?, &self.restarts(&first[0])?, &mut Pass::evaluation())
        };
        let h = sweep.steps((first.clone(), &[&first]), layers, step, |_| ())?;
        Ok(Box::new(move |nodes| Output::of_head(&self.head, h.rows(nodes)?)))
    }
}
