use candle_core::{Result, Tensor};
use candle_nn::{Init, VarBuilder};
use nodewise_kernels::{Activation, Dropout, Norm, RunningStatistics, activate, linear};
use serde::{Deserialize, Serialize};

use crate::dense::rowwise::Rowwise;
use crate::{Meter, Pass};

/// Added to PairNorm's mean squared length before its root is taken.
const PAIR_EPSILON: f64 = 1e-5;

/// How a hidden layer's values are standardised.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NormKind {
    /// Not at all.
    #[default]
    None,
    /// Each column over the nodes ([Ioffe and Szegedy 2015]).
    ///
    /// [Ioffe and Szegedy 2015]: https://arxiv.org/abs/1502.03167
    Batch,
    /// Each node over its columns ([Ba et al. 2016]).
    ///
    /// [Ba et al. 2016]: https://arxiv.org/abs/1607.06450
    Layer,
    /// NodeNorm ([Zhou et al. 2020]): each node over its columns, with no learned scale or shift.
    ///
    /// [Zhou et al. 2020]: https://arxiv.org/abs/2006.07107
    Node,
    /// PairNorm ([Zhao and Akoglu 2020]): the columns are centred, and the rows scaled to a mean squared
    /// length of 1. It reads every node of the graph, in a prediction too.
    ///
    /// [Zhao and Akoglu 2020]: https://arxiv.org/abs/1909.12223
    Pair,
}

impl NormKind {
    /// Whether a node's result in training depends on all the other nodes.
    pub fn trains_on_every_node(self) -> bool {
        matches!(self, Self::Batch | Self::Pair)
    }

    /// How far a model with this norm reaches if its layers reach `hops`: `None` if to every node.
    pub fn reach(self, hops: usize) -> Option<usize> {
        (self != Self::Pair).then_some(hops)
    }
}

/// A norm, an activation and dropout, in one pass over the values.
///
/// # Parameters
/// `scale` and `shift`, and for batch norm `running_mean` and `running_variance`, are all `[width]`.
/// NodeNorm and PairNorm have none.
///
/// # Example
/// ```
/// # use candle_core::{DType, Device::Cpu, Tensor, test_utils::to_vec2_round};
/// # use candle_nn::VarBuilder;
/// # use nodewise_layers::*;
/// # use nodewise_kernels::Activation;
/// let weights = [
///     ("scale".into(), Tensor::new(&[2f32, 2.], &Cpu)?),
///     ("shift".into(), Tensor::new(&[1f32, 1.], &Cpu)?),
/// ];
/// let vb = VarBuilder::from_tensors(weights.into(), DType::F32, &Cpu);
/// let layer = NormLayer::new(2, NormKind::Layer, Activation::Relu, 0.0, vb)?;
/// let y = layer.forward(&Tensor::new(&[[10f32, 30.]], &Cpu)?, &mut Pass::evaluation())?;
/// // The row is standardised to −1 and 1.
/// assert_eq!(to_vec2_round(&y, 3)?, [[0., 3.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct NormLayer {
    state: State,
    activation: Activation,
    dropout: f32,
}

#[derive(Debug, Clone)]
enum State {
    None,
    Batch { scale: Tensor, shift: Tensor, mean: Tensor, variance: Tensor },
    Layer { scale: Tensor, shift: Tensor },
    Pair,
}

impl NormLayer {
    /// Whether each row of a prediction depends on that row alone.
    pub fn is_local(&self) -> bool {
        !matches!(self.state, State::Pair)
    }

    /// The three stages for rows of `width` columns.
    pub fn new(
        width: usize,
        kind: NormKind,
        activation: Activation,
        dropout: f32,
        vb: VarBuilder,
    ) -> Result<Self> {
        Dropout::check(dropout)?;
        let filled = |name, value| vb.get_with_hints(width, name, Init::Const(value));
        let state = match kind {
            NormKind::None => State::None,
            NormKind::Pair => State::Pair,
            NormKind::Node => {
                let scale = Tensor::ones(width, vb.dtype(), vb.device())?;
                State::Layer { shift: scale.zeros_like()?, scale }
            }
            NormKind::Layer => State::Layer { scale: filled("scale", 1.0)?, shift: filled("shift", 0.0)? },
            NormKind::Batch => State::Batch {
                scale: filled("scale", 1.0)?,
                shift: filled("shift", 0.0)?,
                mean: filled("running_mean", 0.0)?,
                variance: filled("running_variance", 1.0)?,
            },
        };
        Ok(Self { state, activation, dropout })
    }

    /// dropout(activation(norm(x))), for `x` of shape `[rows, width]`.
    pub fn forward(&self, x: &Tensor, pass: &mut Pass) -> Result<Tensor> {
        let norm = match &self.state {
            State::None => Norm::None,
            State::Pair => {
                return activate(&pair_norm(x)?, Norm::None, self.activation, pass.dropout(self.dropout)?);
            }
            State::Layer { scale, shift } => Norm::Layer { scale, shift },
            State::Batch { scale, shift, mean, variance } => Norm::Batch {
                scale,
                shift,
                running: RunningStatistics { mean, variance },
                training: pass.is_training(),
            },
        };
        activate(Meter::see(x), norm, self.activation, pass.dropout(self.dropout)?).map(Meter::seen)
    }
}

/// Written as matrix products, which run on every thread where candle's sums and broadcasts do not.
fn pair_norm(x: &Tensor) -> Result<Tensor> {
    let (rows, width) = x.dims2()?;
    if rows == 0 {
        return Ok(x.clone());
    }
    let filled = |value: f32, shape: (usize, usize)| Tensor::full(value, shape, x.device());
    let mean_of_rows = filled((rows as f32).recip(), (1, rows))?;
    let centred = linear(&filled(-1.0, (rows, 1))?, &linear(&mean_of_rows, x, None)?, Some(x))?;
    let rowwise = Rowwise::new(rows)?;
    let spread = (linear(&mean_of_rows, &rowwise.dots(&centred, &centred)?, None)? + PAIR_EPSILON)?.sqrt()?;
    linear(&centred, &Tensor::eye(width, spread.dtype(), x.device())?.broadcast_div(&spread)?, None)
}
