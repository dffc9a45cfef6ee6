//! The result of summing up.

use ndarray::{Array2, s};

use crate::{Features, Result};

/// A row of summaries for each of some nodes. Cloning shares the rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Summaries {
    /// The node's own columns and its neighbours'.
    pub columns: Features,
    /// The evidence of the known labels around it, if any label is known.
    pub evidence: Option<Features>,
    /// Whether enough labels lie around it for that evidence to be like training's.
    pub informed: Vec<bool>,
}

impl Summaries {
    /// The width of [`Self::rows`].
    pub fn width(&self, with_evidence: bool) -> usize {
        self.columns.width() + self.evidence.as_ref().filter(|_| with_evidence).map_or(0, Features::width)
    }

    /// The listed nodes' columns, followed by any evidence if that is asked for.
    pub fn rows(&self, nodes: &[u32], with_evidence: bool) -> Result<Array2<f32>> {
        let columns = self.columns.dense_rows(nodes)?;
        let Some(evidence) = self.evidence.as_ref().filter(|_| with_evidence) else { return Ok(columns) };
        let mut rows = Array2::zeros((nodes.len(), self.width(true)));
        rows.slice_mut(s![.., ..columns.ncols()]).assign(&columns);
        rows.slice_mut(s![.., columns.ncols()..]).assign(&evidence.dense_rows(nodes)?);
        Ok(rows)
    }

    /// The summaries of the listed nodes, in that order.
    pub fn select(&self, nodes: &[u32]) -> Result<Self> {
        Ok(Self {
            columns: self.columns.select(nodes)?,
            evidence: self.evidence.as_ref().map(|evidence| evidence.select(nodes)).transpose()?,
            informed: nodes.iter().map(|&node| self.informed[node as usize]).collect(),
        })
    }

    /// These rows, and then those of `other`.
    pub fn followed_by(self, other: Self) -> Result<Self> {
        let evidence = self.evidence.zip(other.evidence).map(|(a, b)| Features::stack(&[a, b]));
        Ok(Self {
            columns: Features::stack(&[self.columns, other.columns])?,
            evidence: evidence.transpose()?,
            informed: [self.informed, other.informed].concat(),
        })
    }

    /// The memory that the rows take.
    pub fn bytes(&self) -> usize {
        self.columns.bytes() + self.evidence.as_ref().map_or(0, Features::bytes)
    }
}
