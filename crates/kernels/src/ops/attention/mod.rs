//! GAT's multi-head attention as one op. Per edge it keeps at most one weight per head.

mod cpu;
mod cuda;

use std::sync::Arc;

use candle_core::{Result, Tensor};
use nodewise_graph::Pattern;

use super::rows::AddendGradient;
use crate::autograd::record;
use crate::cuda::on_device;
use crate::operand::{ANY, Operand, wrong_shape};
use crate::timer::Timer;
use crate::{Dropout, Precision};

/// A head that fits one vector is slower in bf16, which has no masked load.
const NARROWEST_BF16_HEAD: usize = 17;

/// How attention scores the edge from j to i: LeakyReLU(`target` · xᵢ + `source` · xⱼ) + `edge_bias`.
#[derive(Debug, Clone, Copy)]
pub struct Attention<'a> {
    /// `[heads, width]`.
    pub target: &'a Tensor,
    /// `[heads, width]`.
    pub source: &'a Tensor,
    /// The slope of the LeakyReLU below 0.
    pub negative_slope: f32,
    /// `[edges]`, added for every head.
    pub edge_bias: Option<&'a Tensor>,
    /// Applied to the weights, after the softmax.
    pub dropout: Dropout,
}

impl Attention<'_> {
    /// The columns of so many `heads` of this `width` that stay bf16: all, or with narrow heads, none.
    pub fn bf16_width(heads: usize, width: usize) -> usize {
        if width < NARROWEST_BF16_HEAD { 0 } else { heads.saturating_mul(width) }
    }
}

/// The checked operands.
struct Scoring {
    pattern: Arc<Pattern>,
    x: Operand,
    /// For targets, then for sources.
    vectors: [Operand; 2],
    negative_slope: f32,
    edge_bias: Option<Operand>,
    dropout: Dropout,
}

impl Scoring {
    fn new(pattern: &Arc<Pattern>, x: &Tensor, scoring: &Attention) -> Result<Self> {
        let target = Operand::matrix("attention: the target vectors", scoring.target, ANY, ANY)?;
        let source =
            Operand::matrix("attention: the source vectors", scoring.source, target.rows, target.width)?;
        if pattern.rows() > pattern.columns() {
            return Err(wrong_shape(
                "attention: x",
                x,
                format!("[{} or more, any], the targets first", pattern.rows()),
            ));
        }
        let x = Operand::node_rows("attention: x", x, pattern.columns(), target.rows * target.width)?;
        Ok(Self {
            pattern: pattern.clone(),
            x: if target.width < NARROWEST_BF16_HEAD { x.in_precision(Precision::F32)? } else { x },
            vectors: [target, source],
            negative_slope: scoring.negative_slope,
            edge_bias: scoring
                .edge_bias
                .map(|bias| Operand::vector("attention: the edge bias", bias, pattern.entries()))
                .transpose()?,
            dropout: scoring.dropout,
        })
    }
}

/// For each head, each target's mean of its sources' rows under the softmax of their scores, plus
/// `addend`. A target with no sources gets only the addend.
///
/// # Shapes
/// `x` is `[sources, heads · width]`, and its first rows are the targets. `addend` is a bias
/// `[heads · width]` or a matrix `[targets, heads · width]`.
pub fn attention(
    pattern: &Arc<Pattern>,
    x: &Tensor,
    scoring: &Attention,
    addend: Option<&Tensor>,
) -> Result<Tensor> {
    let inputs = [Some(x), Some(scoring.target), Some(scoring.source), scoring.edge_bias, addend];
    let addend_gradient = AddendGradient::of(addend);
    let scoring = Scoring::new(pattern, x, scoring)?;
    let addend = Operand::addend("attention: the addend", addend, pattern.rows(), scoring.x.width)?;
    on_device!(scoring.x, {
        let (result, weighed) = body::forward(&scoring, addend.as_ref())?;
        record(result, &inputs, move |gradient: &Operand, wanted: &[bool]| {
            let _timer = Timer::start(module_path!(), "backward", gradient.width);
            let mut gradients = body::backward(&scoring, &weighed, gradient, wanted[3])?;
            gradients.push(addend_gradient.from(gradient, wanted[4])?);
            Ok(gradients)
        })
    })
}

/// The weights that [`attention`] uses, before dropout, as `[edges, heads]`. No gradient flows back.
pub fn attention_weights(pattern: &Arc<Pattern>, x: &Tensor, scoring: &Attention) -> Result<Tensor> {
    let scoring = Scoring::new(pattern, x, scoring)?;
    Ok(Operand::from(on_device!(scoring.x, body::weights(&scoring))?).tensor)
}
