use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;
use nodewise_kernels::{blend, first_rows, propagate};

use crate::error::expect_count;
use crate::{Block, GraphLayer, Linear, NodeRows, Pass};

/// Each order adds ops to a chain that candle's `backward()` recurses through.
const HIGHEST_ORDER: usize = 16;

/// The Chebyshev convolution of [Defferrard et al. (2016)]: Σ Tₖ(L)·X·Wₖ + b, for k from 0 to the order.
///
/// L = −D^-½·A·D^-½ is the normalised Laplacian, scaled by taking its largest eigenvalue to be 2.
///
/// # Parameters
/// `term0.weight`, `term1.weight`, … are `[inputs, outputs]`, and `term0.bias` is `[outputs]`.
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
///     ("term0.weight".into(), Tensor::new(&[[2f32]], &Cpu)?),
///     ("term0.bias".into(), Tensor::new(&[1f32], &Cpu)?),
///     ("term1.weight".into(), Tensor::new(&[[1f32]], &Cpu)?),
/// ];
/// let vb = VarBuilder::from_tensors(weights.into(), DType::F32, &Cpu);
/// let layer = ChebConv::new(1, 1, 1, vb)?;
///
/// let graph = PreparedGraph::new(Graph::from_edges(2, &[(0, 1)], Direction::Undirected)?);
/// let x = Tensor::new(&[[1f32], [3.]], &Cpu)?.into();
/// let y = layer.forward(&x, &graph.whole(), &mut Pass::evaluation())?;
/// // Twice a node's own value, less its neighbour's, plus 1.
/// assert_eq!(to_vec2_round(&y, 4)?, [[0.], [6.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [Defferrard et al. (2016)]: https://arxiv.org/abs/1606.09375
#[derive(Debug, Clone)]
pub struct ChebConv(Vec<Linear>);

impl ChebConv {
    /// A convolution that reaches `order` hops.
    pub fn new(inputs: usize, outputs: usize, order: usize, vb: VarBuilder) -> Result<Self> {
        expect_count("order", order, HIGHEST_ORDER)?;
        let term = |k| match k {
            0 => Linear::new(inputs, outputs, vb.pp("term0")),
            _ => Linear::without_bias(inputs, outputs, vb.pp(format!("term{k}"))),
        };
        (0..=order).map(term).collect::<Result<_>>().map(Self)
    }
}

impl GraphLayer for ChebConv {
    /// Clenshaw's recurrence, bₖ = X·Wₖ + 2·L·bₖ₊₁ − bₖ₊₂, propagates the outputs and not the inputs,
    /// so sparse features stay sparse.
    fn forward(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        let order = self.hops();
        let (mut next, mut after_next) = (self.0[order].forward(x, &block.outward(order), pass)?, None);
        for k in (0..order).rev() {
            let block = block.outward(k);
            let own = self.0[k].forward(x, &block, pass)?;
            let heard = propagate(&block.operator(Normalisation::SymmetricWithoutLoops)?, &next, None)?;
            let earlier = after_next.map(|rows| first_rows(&rows, block.targets())).transpose()?;
            let mut terms = vec![(1.0, &own), (if k == 0 { -1.0 } else { -2.0 }, &heard)];
            terms.extend(earlier.iter().map(|rows| (-1.0, rows)));
            (next, after_next) = (blend(&terms)?, Some(next));
        }
        Ok(next)
    }

    fn hops(&self) -> usize {
        self.0.len() - 1
    }
}
