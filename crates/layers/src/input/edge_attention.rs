use std::sync::Arc;

use candle_core::{Result, Tensor};
use nodewise_graph::Pattern;

/// What one head of a layer made of one edge.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AttentionWeight {
    /// The node that is heard.
    pub source: u32,
    /// The node that listens.
    pub target: u32,
    /// The head, from 0.
    pub head: usize,
    /// The source's share of the target's attention. For one target and head, they sum to 1.
    pub weight: f32,
}

/// A layer's attention to each edge, self-loops included.
#[derive(Debug, Clone, PartialEq)]
pub struct EdgeAttention {
    pattern: Arc<Pattern>,
    heads: usize,
    weights: Vec<f32>,
}

impl EdgeAttention {
    /// Takes `weights` of shape `[edges, heads]`, in the order of the pattern's entries.
    pub fn new(pattern: &Arc<Pattern>, weights: &Tensor) -> Result<Self> {
        let heads = weights.dims2()?.1;
        let weights = weights.reshape(pattern.entries() * heads)?.to_vec1()?;
        Ok(Self { pattern: pattern.clone(), heads, weights })
    }

    /// Every weight, by target, then source, then head.
    pub fn iter(&self) -> impl Iterator<Item = AttentionWeight> + '_ {
        self.pattern.coordinates().enumerate().flat_map(move |(edge, (target, source))| {
            let weights = self.weights[edge * self.heads..][..self.heads].iter().enumerate();
            weights.map(move |(head, &weight)| AttentionWeight { source, target, head, weight })
        })
    }
}
