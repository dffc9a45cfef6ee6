use candle_core::{Result, Tensor};
use candle_nn::{Init, VarBuilder};
use nodewise_graph::Normalisation;
use nodewise_kernels::first_rows;

use crate::error::expect_count;
use crate::{Block, EdgeAttention, Error, GatConv, GatSettings, GraphLayer, Jump, NodeRows, Pass};

const MOST_ORDERS: usize = 16;

/// Structural attention, after Zhou and Li (2021). Order r applies a [`GatConv`]'s attention to order
/// r − 1, with sᵣ · log Âᵢⱼ added to each score, and the orders are put side by side.
///
/// Â is the symmetric form of the transition matrix, and s is the learned structure vector.
///
/// # Parameters
/// The parameters of a [`GatConv`], and `structure`, which is `[orders]` and starts at 1.
///
/// # Shapes
/// `[sources, inputs]` → `[targets, orders · heads · width]`.
///
/// # Example
/// ```
/// # use candle_core::{DType, Device::Cpu, Tensor, test_utils::to_vec2_round};
/// # use candle_nn::VarBuilder;
/// # use nodewise_graph::{Direction, Graph};
/// # use nodewise_layers::*;
/// let weights = [
///     ("weight".into(), Tensor::new(&[[2f32]], &Cpu)?),
///     ("bias".into(), Tensor::new(&[0f32], &Cpu)?),
///     ("target".into(), Tensor::new(&[[0f32]], &Cpu)?),
///     ("source".into(), Tensor::new(&[[0f32]], &Cpu)?),
///     ("structure".into(), Tensor::new(&[1f32, 1.], &Cpu)?),
/// ];
/// let vb = VarBuilder::from_tensors(weights.into(), DType::F32, &Cpu);
/// let layer = SanConv::new(1, GatSettings { heads: 1, width: 1, ..GatSettings::default() }, 2, vb)?;
///
/// let graph = PreparedGraph::new(Graph::from_edges(2, &[(0, 1)], Direction::Undirected)?);
/// let x = Tensor::new(&[[1f32], [3.]], &Cpu)?.into();
/// let y = layer.forward(&x, &graph.whole(), &mut Pass::evaluation())?;
/// // With equal scores, each order is the mean of the one before.
/// assert_eq!(to_vec2_round(&y, 4)?, [[4., 4.], [4., 4.]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct SanConv {
    attention: GatConv,
    structure: Tensor,
}

impl SanConv {
    /// A layer from `inputs` columns to `orders` times a [`GatConv`]'s. Averaged heads allow one order.
    pub fn new(inputs: usize, settings: GatSettings, orders: usize, vb: VarBuilder) -> Result<Self> {
        expect_count("orders", orders, MOST_ORDERS)?;
        if settings.average && orders > 1 {
            return Err(Error::Setting(format!("averaged heads allow one order; got {orders}")).into());
        }
        let structure = vb.get_with_hints(orders, "structure", Init::Const(1.0))?;
        Ok(Self { attention: GatConv::new(inputs, settings, vb)?, structure })
    }

    /// Each order's rows. `observe` is given each order's input, block and edge bias.
    fn orders(
        &self,
        x: &NodeRows,
        block: &Block,
        pass: &mut Pass,
        mut observe: impl FnMut(&Tensor, &Block, &Tensor) -> Result<()>,
    ) -> Result<Vec<Tensor>> {
        let mut h = self.attention.project(x, &block.outward(self.hops() - 1))?;
        let order = |order: usize| {
            let reach = block.outward(self.hops() - 1 - order);
            let log_transitions = reach.log_values(Normalisation::Symmetric, h.device())?;
            // An edge of weight 0 would give a gradient of 0 · ∞.
            let finite = log_transitions.maximum(f32::MIN_POSITIVE.ln())?;
            let bias = finite.broadcast_mul(&self.structure.narrow(0, order, 1)?)?;
            observe(&h, &reach, &bias)?;
            h = self.attention.attend(&h, &reach, Some(&bias), pass)?;
            first_rows(&h, block.targets())
        };
        (0..self.hops()).map(order).collect()
    }
}

impl GraphLayer for SanConv {
    fn forward(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        Jump::Concat.join(&self.orders(x, block, pass, |_, _, _| Ok(()))?)
    }

    fn hops(&self) -> usize {
        self.structure.elem_count()
    }

    fn attention(&self, x: &NodeRows, block: &Block) -> Result<Vec<EdgeAttention>> {
        let mut found = Vec::new();
        self.orders(x, block, &mut Pass::evaluation(), |h, block, bias| {
            self.attention.weigh(h, block, Some(bias)).map(|weights| found.push(weights))
        })?;
        Ok(found)
    }
}
