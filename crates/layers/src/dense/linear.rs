use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;

use crate::{Block, GraphLayer, NodeRows, Pass, glorot};

/// x·W + b, for dense or sparse rows. W starts Glorot-uniform and b at 0.
///
/// # Parameters
/// `weight` is `[inputs, outputs]` and `bias` is `[outputs]`.
///
/// candle's and PyTorch's weights are the transpose, `[outputs, inputs]`; [`pyg_builder`](crate::pyg_builder) loads those.
///
/// # Shapes
/// `[rows, inputs]` → `[rows, outputs]`.
///
/// # Example
/// ```
/// # use candle_core::{DType, Device::Cpu, Tensor, test_utils::to_vec2_round};
/// # use candle_nn::VarBuilder;
/// # use nodewise_layers::*;
/// let weights = [
///     ("weight".into(), Tensor::new(&[[1f32, 2.], [3., 4.]], &Cpu)?),
///     ("bias".into(), Tensor::new(&[0f32, 10.], &Cpu)?),
/// ];
/// let vb = VarBuilder::from_tensors(weights.into(), DType::F32, &Cpu);
/// let y = Linear::new(2, 2, vb)?.apply(&Tensor::new(&[[1f32, 0.]], &Cpu)?.into())?;
/// assert_eq!(to_vec2_round(&y, 4)?, [[1., 12.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Linear {
    weight: Tensor,
    bias: Option<Tensor>,
}

impl Linear {
    /// A map with a bias.
    pub fn new(inputs: usize, outputs: usize, vb: VarBuilder) -> Result<Self> {
        let Self { weight, .. } = Self::without_bias(inputs, outputs, vb.clone())?;
        Ok(Self { weight, bias: Some(vb.get(outputs, "bias")?) })
    }

    /// A map with no bias.
    pub fn without_bias(inputs: usize, outputs: usize, vb: VarBuilder) -> Result<Self> {
        Ok(Self {
            weight: vb.get_with_hints((inputs, outputs), "weight", glorot(inputs, outputs))?,
            bias: None,
        })
    }

    /// W.
    pub fn weight(&self) -> &Tensor {
        &self.weight
    }

    /// b.
    pub fn bias(&self) -> Option<&Tensor> {
        self.bias.as_ref()
    }

    /// Whether it has fewer outputs than inputs.
    pub(crate) fn narrows(&self) -> bool {
        self.weight.dims()[1] < self.weight.dims()[0]
    }

    /// Maps every row.
    pub fn apply(&self, x: &NodeRows) -> Result<Tensor> {
        x.project(&self.weight, self.bias())
    }
}

impl GraphLayer for Linear {
    /// Maps the targets' own rows, and uses no edge.
    fn forward(&self, x: &NodeRows, block: &Block, _: &mut Pass) -> Result<Tensor> {
        self.apply(&x.first(block.targets())?)
    }

    fn hops(&self) -> usize {
        0
    }
}
