use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;
use nodewise_kernels::{Activation, linear, max_aggregate};
use serde::{Deserialize, Serialize};

use crate::dense::lstm::NeighbourLstm;
use crate::{Block, GraphLayer, Linear, MessageLayer, NodeRows, Pass, activated};

/// How a [`SageConv`] sums up a node's sources.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aggregator {
    /// The neighbours' mean, weighted in a weighted graph.
    #[default]
    Mean,
    /// The same mean over the node and its sources, with no term for the node alone.
    Gcn,
    /// Each column's largest ReLU(xⱼ·W + b). Edge weights play no part.
    Pool,
    /// The last state of an LSTM that reads ten of them in random order. Edge weights play no part, and
    /// the order depends on how the nodes are numbered.
    Lstm,
}

/// GraphSAGE ([Hamilton et al. 2017]): xᵢ·W₁ + b + aggregate(xⱼ)·W₂, over the sources j of i.
///
/// # Parameters
/// With the mean, `own.weight` and `neighbours.weight` are `[inputs, outputs]`, and `own.bias` is
/// `[outputs]`. [`Aggregator::Gcn`] has `own` alone. The other two add theirs under `pool` or `lstm`, and
/// their `neighbours.weight` is `[hidden, outputs]`.
///
/// # Shapes
/// `[sources, inputs]` → `[targets, outputs]`.
///
/// # Example
/// ```
/// # use candle_core::{DType, Device::Cpu, Tensor, test_utils::to_vec2_round};
/// # use candle_nn::VarBuilder;
/// # use nodewise_graph::{Direction, Graph};
/// # use nodewise_layers::*;
/// let weights = [
///     ("own.weight".into(), Tensor::new(&[[2f32]], &Cpu)?),
///     ("own.bias".into(), Tensor::new(&[1f32], &Cpu)?),
///     ("neighbours.weight".into(), Tensor::new(&[[10f32]], &Cpu)?),
/// ];
/// let vb = VarBuilder::from_tensors(weights.into(), DType::F32, &Cpu);
/// let layer = SageConv::new(1, 1, vb)?;
///
/// let graph = PreparedGraph::new(Graph::from_edges(2, &[(0, 1)], Direction::Undirected)?);
/// let x = Tensor::new(&[[1f32], [3.]], &Cpu)?.into();
/// let y = layer.forward(&x, &graph.whole(), &mut Pass::evaluation())?;
/// assert_eq!(to_vec2_round(&y, 4)?, [[33.], [17.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [Hamilton et al. 2017]: https://arxiv.org/abs/1706.02216
#[derive(Debug, Clone)]
pub struct SageConv {
    own: Linear,
    neighbours: Neighbours,
}

#[derive(Debug, Clone)]
enum Neighbours {
    Mean(Linear),
    WithOwn,
    Pool(Linear, Linear),
    Lstm(NeighbourLstm, Linear),
}

impl SageConv {
    /// A layer from `inputs` to `outputs` columns, with the mean aggregator.
    pub fn new(inputs: usize, outputs: usize, vb: VarBuilder) -> Result<Self> {
        Self::with_aggregator(inputs, inputs, outputs, Aggregator::Mean, vb)
    }

    /// A layer with any aggregator. Pooling and the LSTM work in `hidden` columns.
    pub fn with_aggregator(
        inputs: usize,
        hidden: usize,
        outputs: usize,
        aggregator: Aggregator,
        vb: VarBuilder,
    ) -> Result<Self> {
        let map = |inputs| Linear::without_bias(inputs, outputs, vb.pp("neighbours"));
        let neighbours = match aggregator {
            Aggregator::Mean => Neighbours::Mean(map(inputs)?),
            Aggregator::Gcn => Neighbours::WithOwn,
            Aggregator::Pool => Neighbours::Pool(Linear::new(inputs, hidden, vb.pp("pool"))?, map(hidden)?),
            Aggregator::Lstm => {
                Neighbours::Lstm(NeighbourLstm::new(inputs, hidden, vb.pp("lstm"))?, map(hidden)?)
            }
        };
        Ok(Self { own: Linear::new(inputs, outputs, vb.pp("own"))?, neighbours })
    }
}

impl GraphLayer for SageConv {
    fn forward(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        let (sources, edges) = (|| x.first(block.sources()), || block.operator(Normalisation::Mean));
        let (heard, map) = match &self.neighbours {
            Neighbours::Mean(map) => {
                let own = self.own.forward(x, block, pass)?;
                return block.convolve(Normalisation::Mean, x, map.weight(), Some(&own));
            }
            Neighbours::WithOwn => {
                return block.convolve(Normalisation::RandomWalk, x, self.own.weight(), self.own.bias());
            }
            Neighbours::Pool(pool, map) => {
                let largest = max_aggregate(edges()?.pattern(), &pool.apply(&sources()?)?)?;
                (activated(&largest, Activation::Relu)?, map)
            }
            Neighbours::Lstm(lstm, map) => (lstm.read(&sources()?, edges()?.pattern(), pass)?, map),
        };
        linear(&heard, map.weight(), Some(&self.own.forward(x, block, pass)?))
    }

    fn is_local(&self) -> bool {
        !matches!(self.neighbours, Neighbours::Lstm(..))
    }

    fn in_halves(&self) -> Option<&dyn MessageLayer> {
        (matches!(self.neighbours, Neighbours::Mean(_) | Neighbours::WithOwn) && self.own.narrows())
            .then_some(self)
    }
}

impl MessageLayer for SageConv {
    fn send(&self, x: &NodeRows) -> Result<Tensor> {
        match &self.neighbours {
            Neighbours::Mean(map) => map.apply(x),
            Neighbours::WithOwn => x.project(self.own.weight(), None),
            Neighbours::Pool(..) | Neighbours::Lstm(..) => x.to_tensor(),
        }
    }

    fn receive(&self, messages: &NodeRows, own: &NodeRows, block: &Block) -> Result<Tensor> {
        match &self.neighbours {
            Neighbours::Mean(_) => block.sum(Normalisation::Mean, messages, Some(&self.own.apply(own)?)),
            Neighbours::WithOwn => block.sum(Normalisation::RandomWalk, messages, self.own.bias()),
            Neighbours::Pool(..) | Neighbours::Lstm(..) => {
                self.forward(messages, block, &mut Pass::evaluation())
            }
        }
    }
}
