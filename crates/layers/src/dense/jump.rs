//! Ways to join what each layer of a model made of a node.

use candle_core::{Result, Tensor};
use nodewise_kernels::{Activation, Precision, blend, cast, concat_columns, linear, softmax};
use serde::{Deserialize, Serialize};

use crate::dense::rowwise::Rowwise;
use crate::{Error, Meter, activated};

/// Jumping knowledge ([Xu et al. 2018]).
///
/// ```
/// # use candle_core::{Device::Cpu, Tensor};
/// let layers = [Tensor::new(&[[1f32, 4.]], &Cpu)?, Tensor::new(&[[3f32, 2.]], &Cpu)?];
/// assert_eq!(nodewise_layers::Jump::Max.join(&layers)?.to_vec2::<f32>()?, [[3., 4.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [Xu et al. 2018]: https://arxiv.org/abs/1806.03536
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Jump {
    /// The layers side by side.
    #[default]
    Concat,
    /// Each column's largest value in any layer.
    Max,
}

impl Jump {
    /// The columns that `layers` layers of `width` columns are joined into.
    pub fn width(self, layers: usize, width: usize) -> usize {
        if self == Self::Concat { layers.saturating_mul(width) } else { width }
    }

    /// Joins layers that are each `[nodes, width]`.
    pub fn join(self, layers: &[Tensor]) -> Result<Tensor> {
        layers.iter().for_each(|layer| Meter::hold(layers.len(), layer));
        match self {
            Self::Concat => concat_columns(&layers.iter().collect::<Vec<_>>()),
            Self::Max => layers.iter().skip(1).try_fold(first(layers)?.clone(), |most, layer| {
                let excess = activated(&blend(&[(1.0, layer), (-1.0, &most)])?, Activation::Relu)?;
                blend(&[(1.0, &most), (1.0, &excess)])
            }),
        }
    }
}

/// GCNRN's attention over layers: for each node, the softmax over k of ReLU(⟨e₀, eₖ⟩) / √width.
///
/// ```
/// # use candle_core::{Device::Cpu, Tensor};
/// let layers = [Tensor::new(&[[0f32]], &Cpu)?, Tensor::new(&[[4f32]], &Cpu)?];
/// // Both scores are 0, so both layers get half.
/// assert_eq!(nodewise_layers::LayerAttention::over(&layers)?.mixed.to_vec2::<f32>()?, [[2.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct LayerAttention {
    /// `[nodes, layers]`. Each row sums to 1.
    pub weights: Tensor,
    /// `[nodes, width]`: the layers' mean under those weights.
    pub mixed: Tensor,
}

impl LayerAttention {
    /// Attends over layers that are each `[nodes, width]`, of which the first is e₀.
    pub fn over(layers: &[Tensor]) -> Result<Self> {
        // Each layer is read twice by ops that work in float32, so it is widened once here.
        let widened = |layer| cast(layer, Precision::F32).map(Meter::seen);
        let layers = &layers.iter().map(widened).collect::<Result<Vec<_>>>()?;
        let start = first(layers)?;
        let (nodes, width) = start.dims2()?;
        Meter::hold(layers.len(), start);
        let rowwise = Rowwise::new(nodes)?;
        let dots = layers.iter().map(|layer| rowwise.dots(start, layer)).collect::<Result<Vec<_>>>()?;
        let scores = activated(&Jump::Concat.join(&dots)?, Activation::Relu)?;
        let weights = softmax(&blend(&[((width as f32).sqrt().recip(), &scores)])?)?;

        let columns = Tensor::eye(layers.len(), weights.dtype(), weights.device())?;
        let share = |index| linear(&weights, &columns.narrow(1, index, 1)?, None);
        let mut mixed = rowwise.scale(&share(0)?, start, None)?;
        for (index, layer) in layers.iter().enumerate().skip(1) {
            mixed = rowwise.scale(&share(index)?, layer, Some(&mixed))?;
        }
        Ok(Self { weights, mixed })
    }
}

fn first(layers: &[Tensor]) -> Result<&Tensor> {
    Ok(layers.first().ok_or_else(|| Error::Setting("there are no layers to join".into()))?)
}
