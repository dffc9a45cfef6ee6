use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_kernels::{Activation, Dropout, blend, first_rows};
use nodewise_layers::{
    Block, GcnConv, GraphLayer, LayerAttention, Linear, NodeRows, NormKind, NormLayer, Pass,
};
use serde::{Deserialize, Serialize};

use crate::model::stack::each_layer;
use crate::{Architecture, Error, Input, Layer, Model, Output, Reader, Result, Shape, Sweep};

/// GCNRN (Jiang et al. 2023): residual graph convolutions, joined by each node's attention over the layers.
///
/// eₖ = α·e₀ + β·eₖ₋₁ + γ·dropout(ReLU(norm(Â·eₖ₋₁·Wₖ + bₖ))), and the logits are a linear map of Σ attₖ·eₖ.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gcnrn {
    /// The number of convolutions.
    pub layers: usize,
    /// The columns of each layer.
    pub width: usize,
    /// α, the share of the embedded features in each layer.
    pub alpha: f32,
    /// β, the share of the layer before.
    pub beta: f32,
    /// γ, the share of the layer's own convolution.
    pub gamma: f32,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate of each convolution.
    pub dropout: f32,
    /// The norm of each convolution.
    pub norm: NormKind,
}

impl Default for Gcnrn {
    fn default() -> Self {
        Self {
            layers: 5,
            width: 64,
            alpha: 0.2,
            beta: 0.7,
            gamma: 1.0,
            input_dropout: 0.7,
            dropout: 0.8,
            norm: NormKind::Layer,
        }
    }
}

#[typetag::serde(name = "gcnrn")]
impl Architecture for Gcnrn {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        let Self { layers, width, alpha, beta, gamma, input_dropout, dropout, norm } = *self;
        Dropout::check(input_dropout)?;
        if ![alpha, beta, gamma].iter().all(|share| share.is_finite() && *share >= 0.0) {
            return Err(Error::Setting(format!(
                "alpha, beta and gamma must be finite and not negative; got {alpha}, {beta} and {gamma}"
            )));
        }
        Ok(Box::new(Network {
            settings: *self,
            embed: Linear::new(shape.features, width, vb.pp("embed"))?,
            layers: each_layer(layers, &vb, |_, vb| {
                let after = NormLayer::new(width, norm, Activation::Relu, dropout, vb.pp("norm"))?;
                Ok((GcnConv::new(width, width, vb)?, after))
            })?,
            head: Linear::new(width, shape.classes, vb.pp("head"))?,
        }))
    }

    fn hops(&self) -> Option<usize> {
        self.norm.reach(self.layers)
    }

    fn bf16_width(&self) -> Option<usize> {
        Some(self.width)
    }

    fn trains_on_every_node(&self) -> bool {
        self.norm.trains_on_every_node()
    }
}

struct Network {
    settings: Gcnrn,
    embed: Linear,
    layers: Vec<(GcnConv, NormLayer)>,
    head: Linear,
}

impl Network {
    fn step(
        &self,
        index: usize,
        block: &Block,
        e: &Tensor,
        start: &Tensor,
        pass: &mut Pass,
    ) -> Result<Tensor> {
        let (Gcnrn { alpha, beta, gamma, .. }, (convolution, after)) = (self.settings, &self.layers[index]);
        let own = after.forward(&convolution.forward(&e.into(), block, pass)?, pass)?;
        let targets = |rows| first_rows(rows, block.targets());
        Ok(blend(&[(alpha, &targets(start)?), (beta, &targets(e)?), (gamma, &own)])?)
    }

    fn attend(&self, input: &Input, pass: &mut Pass) -> Result<LayerAttention> {
        let start = self.embed.apply(&input.features.dropout(pass.dropout(self.settings.input_dropout)?)?)?;
        let (mut e, mut layers) = (start.clone(), vec![first_rows(&start, input.seeds())?]);
        for (index, block) in input.graph.blocks(self.layers.len()).enumerate() {
            e = self.step(index, &block, &e, &start, pass)?;
            layers.push(first_rows(&e, input.seeds())?);
        }
        Ok(LayerAttention::over(&layers)?)
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        Output::of_head(&self.head, self.attend(input, pass)?.mixed)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        if self.settings.hops().is_none() {
            return sweep.whole(self);
        }
        let start = sweep.rowwise(self.layers.len(), |x| Ok(self.embed.apply(x)?))?;
        let mut layers = vec![start.clone()];
        let step = |index, block: &Block, e: &NodeRows, start: &[Tensor]| {
            self.step(index, block, &e.to_tensor()?, &start[0], &mut Pass::evaluation())
        };
        sweep
            .steps((start.clone(), &[&start]), self.layers.len(), step, |layer| layers.push(layer.clone()))?;
        Ok(Box::new(move |nodes| {
            Output::of_head(&self.head, LayerAttention::over(&Layer::rows_of_each(&layers, nodes)?)?.mixed)
        }))
    }

    fn layer_attention(&self, input: &Input) -> Result<Option<Tensor>> {
        Ok(Some(self.attend(input, &mut Pass::evaluation())?.weights))
    }
}
