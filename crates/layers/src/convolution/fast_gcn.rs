use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::random::Generator;
use nodewise_graph::{Normalisation, SparseMatrix};
use nodewise_kernels::propagate;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use crate::error::expect_count;
use crate::{Block, Error, GraphLayer, Linear, NodeRows, Pass};

const MOST_SAMPLES: usize = 1 << 20;

/// FastGCN's convolution ([Chen et al. 2018]). In training, Â is replaced by an unbiased estimate: each
/// `group` of targets shares `samples` draws from their sources, with chances in proportion to
/// ‖Â(:, j)‖². A prediction uses all of Â.
///
/// # Parameters
/// `weight` is `[inputs, outputs]` and `bias` is `[outputs]`.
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
///     ("weight".into(), Tensor::new(&[[2f32]], &Cpu)?),
///     ("bias".into(), Tensor::new(&[1f32], &Cpu)?),
/// ];
/// let vb = VarBuilder::from_tensors(weights.into(), DType::F32, &Cpu);
/// let layer = FastGcnConv::new(1, 1, 400, 256, vb)?;
///
/// let graph = PreparedGraph::new(Graph::from_edges(2, &[(0, 1)], Direction::Undirected)?);
/// let x = Tensor::new(&[[1f32], [3.]], &Cpu)?.into();
/// let y = layer.forward(&x, &graph.whole(), &mut Pass::evaluation())?;
/// // Outside training it is a plain convolution, and every entry of Â is ½.
/// assert_eq!(to_vec2_round(&y, 4)?, [[5.], [5.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [Chen et al. 2018]: https://arxiv.org/abs/1801.10247
#[derive(Debug, Clone)]
pub struct FastGcnConv {
    map: Linear,
    samples: usize,
    group: usize,
}

impl FastGcnConv {
    /// A layer from `inputs` to `outputs` columns.
    pub fn new(inputs: usize, outputs: usize, samples: usize, group: usize, vb: VarBuilder) -> Result<Self> {
        expect_count("samples", samples, MOST_SAMPLES)?;
        expect_count("group", group, MOST_SAMPLES)?;
        Ok(Self { map: Linear::new(inputs, outputs, vb)?, samples, group })
    }

    fn estimate(&self, operator: &SparseMatrix, random: &mut Generator) -> Result<SparseMatrix> {
        let (pattern, mut values) = (operator.pattern(), operator.values().to_vec());
        let mut importance = vec![0.0; operator.columns()];
        for (&source, &value) in pattern.indices().iter().zip(&values) {
            importance[source as usize] += f64::from(value).powi(2);
        }
        let mut factors = vec![0.0; operator.columns()];
        for first in (0..operator.rows()).step_by(self.group) {
            let entries =
                pattern.offsets()[first]..pattern.offsets()[operator.rows().min(first + self.group)];
            let sources = &pattern.indices()[entries.clone()];
            let mut candidates: Vec<usize> = sources.iter().map(|&source| source as usize).collect();
            candidates.sort_unstable();
            candidates.dedup();
            // It fails only if every edge has weight 0, and then the values are exact as they are.
            let Ok(chances) = WeightedIndex::new(candidates.iter().map(|&source| importance[source])) else {
                continue;
            };
            candidates.iter().for_each(|&source| factors[source] = 0.0);
            for source in (0..self.samples).map(|_| candidates[chances.sample(random)]) {
                factors[source] += chances.total_weight() / (importance[source] * self.samples as f64);
            }
            for (value, &source) in values[entries].iter_mut().zip(sources) {
                *value *= factors[source as usize] as f32;
            }
        }
        Ok(SparseMatrix::new(pattern.clone(), values).map_err(Error::from)?)
    }
}

impl GraphLayer for FastGcnConv {
    fn forward(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        let (weight, bias) = (self.map.weight(), self.map.bias());
        let Some(mut random) = pass.generator().filter(|_| pass.is_training()) else {
            return block.convolve(Normalisation::Symmetric, x, weight, bias);
        };
        let estimate = self.estimate(&block.operator(Normalisation::Symmetric)?, &mut random)?;
        propagate(&estimate, &x.first(block.sources())?.project(weight, None)?, bias)
    }
}
