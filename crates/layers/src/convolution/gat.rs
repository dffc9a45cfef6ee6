use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;
use nodewise_kernels::{Attention, Dropout, attention, attention_weights, linear};
use serde::{Deserialize, Serialize};

use crate::{Block, EdgeAttention, GraphLayer, Linear, MessageLayer, Meter, NodeRows, Pass, glorot};

/// The slope of the LeakyReLU on the scores.
const NEGATIVE_SLOPE: f32 = 0.2;

/// The settings of a [`GatConv`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GatSettings {
    /// The number of heads.
    pub heads: usize,
    /// The columns of each head.
    pub width: usize,
    /// Whether the heads are averaged, as in an output layer, and not put side by side.
    pub average: bool,
    /// The dropout rate of the attention weights.
    pub dropout: f32,
}

impl Default for GatSettings {
    fn default() -> Self {
        Self { heads: 8, width: 8, average: false, dropout: 0.6 }
    }
}

/// Graph attention ([Veličković et al. 2018]). For each head, with h = X·W, node i gets Σ αᵢⱼ·hⱼ + b over
/// itself and its sources, where αᵢ = softmax(LeakyReLU(a·hᵢ + a′·hⱼ)).
///
/// In a weighted graph, the logarithm of each edge's weight is added to its score.
///
/// # Parameters
/// `weight` is `[inputs, heads · width]`; `target` (a) and `source` (a′) are `[heads, width]`; `bias`
/// has a value per output column.
///
/// # Shapes
/// `[sources, inputs]` → `[targets, heads · width]`, or `[targets, width]` if the heads are averaged.
///
/// # Example
/// ```
/// # use candle_core::{DType, Device::Cpu, Tensor, test_utils::to_vec2_round};
/// # use candle_nn::VarBuilder;
/// # use nodewise_graph::{Direction, Graph};
/// # use nodewise_layers::*;
/// let weights = [
///     ("weight".into(), Tensor::new(&[[2f32]], &Cpu)?),
///     ("bias".into(), Tensor::new(&[1f32], &Cpu)?),
///     ("target".into(), Tensor::new(&[[0f32]], &Cpu)?),
///     ("source".into(), Tensor::new(&[[3f32.ln() / 4.]], &Cpu)?),
/// ];
/// let vb = VarBuilder::from_tensors(weights.into(), DType::F32, &Cpu);
/// let layer = GatConv::new(1, GatSettings { heads: 1, width: 1, ..GatSettings::default() }, vb)?;
///
/// let graph = PreparedGraph::new(Graph::from_edges(2, &[(0, 1)], Direction::Undirected)?);
/// let x = Tensor::new(&[[1f32], [3.]], &Cpu)?.into();
/// let y = layer.forward(&x, &graph.whole(), &mut Pass::evaluation())?;
/// // h is 2 and 6, and node 1 gets three times the attention of node 0.
/// assert_eq!(to_vec2_round(&y, 4)?, [[6.], [6.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [Veličković et al. 2018]: https://arxiv.org/abs/1710.10903
#[derive(Debug, Clone)]
pub struct GatConv {
    project: Linear,
    target: Tensor,
    source: Tensor,
    bias: Tensor,
    /// The constant matrix that averages the heads, if they are averaged.
    mean_of_heads: Option<Tensor>,
    dropout: f32,
}

impl GatConv {
    /// A layer from `inputs` columns to `heads · width`, or to `width` if the heads are averaged.
    pub fn new(inputs: usize, settings: GatSettings, vb: VarBuilder) -> Result<Self> {
        let GatSettings { heads, width, average, dropout } = settings;
        Dropout::check(dropout)?;
        let project = Linear::without_bias(inputs, heads.saturating_mul(width), vb.clone())?;
        let vectors = |name| vb.get_with_hints((heads, width), name, glorot(heads, width));
        let mean_of_heads =
            || Tensor::eye(width, vb.dtype(), vb.device())?.repeat((heads, 1))? / heads as f64;
        Ok(Self {
            project,
            target: vectors("target")?,
            source: vectors("source")?,
            bias: vb.get(if average { width } else { heads * width }, "bias")?,
            mean_of_heads: (average && heads > 1).then(mean_of_heads).transpose()?,
            dropout,
        })
    }

    /// h, for the block's sources.
    pub(crate) fn project(&self, x: &NodeRows, block: &Block) -> Result<Tensor> {
        self.project.apply(&x.first(block.sources())?)
    }

    /// The layer's result from h, with `edge_bias` added to the scores.
    pub(crate) fn attend(
        &self,
        h: &Tensor,
        block: &Block,
        edge_bias: Option<&Tensor>,
        pass: &mut Pass,
    ) -> Result<Tensor> {
        let edges = block.operator(Normalisation::SelfLoops)?;
        Meter::count(|meter| meter.edge_values += edges.values().len() * self.target.dims()[0]);
        let scoring = self.scoring(edge_bias, pass.dropout(self.dropout)?);
        match &self.mean_of_heads {
            None => attention(edges.pattern(), h, &scoring, Some(&self.bias)),
            Some(mean) => linear(&attention(edges.pattern(), h, &scoring, None)?, mean, Some(&self.bias)),
        }
    }

    /// The weights that [`Self::attend`] uses.
    pub(crate) fn weigh(
        &self,
        h: &Tensor,
        block: &Block,
        edge_bias: Option<&Tensor>,
    ) -> Result<EdgeAttention> {
        let edges = block.operator(Normalisation::SelfLoops)?;
        let weights = attention_weights(edges.pattern(), h, &self.scoring(edge_bias, Dropout::NONE))?;
        EdgeAttention::new(edges.pattern(), &weights)
    }

    fn scoring<'a>(&'a self, edge_bias: Option<&'a Tensor>, dropout: Dropout) -> Attention<'a> {
        Attention {
            target: &self.target,
            source: &self.source,
            negative_slope: NEGATIVE_SLOPE,
            edge_bias,
            dropout,
        }
    }
}

impl GraphLayer for GatConv {
    fn forward(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        let log_weights = block.log_weights(Normalisation::SelfLoops, x.device())?;
        self.attend(&self.project(x, block)?, block, log_weights.as_ref(), pass)
    }

    fn attention(&self, x: &NodeRows, block: &Block) -> Result<Vec<EdgeAttention>> {
        let log_weights = block.log_weights(Normalisation::SelfLoops, x.device())?;
        Ok(vec![self.weigh(&self.project(x, block)?, block, log_weights.as_ref())?])
    }

    fn in_halves(&self) -> Option<&dyn MessageLayer> {
        self.project.narrows().then_some(self)
    }
}

impl MessageLayer for GatConv {
    fn send(&self, x: &NodeRows) -> Result<Tensor> {
        self.project.apply(x)
    }

    fn receive(&self, messages: &NodeRows, _: &NodeRows, block: &Block) -> Result<Tensor> {
        let log_weights = block.log_weights(Normalisation::SelfLoops, messages.device())?;
        let h = messages.first(block.sources())?.to_tensor()?;
        self.attend(&h, block, log_weights.as_ref(), &mut Pass::evaluation())
    }
}
