use ndarray::{ArrayView1, ArrayView2, Axis};
use nodewise_metrics::check::expect_size;

use crate::error::Result;
use crate::rows::expect_numbers;

/// What a model gave for some nodes, a row for each.
#[derive(Debug, Clone, Copy)]
pub struct Outputs<'a> {
    /// Nodes × classes.
    pub logits: ArrayView2<'a, f32>,
    /// Nodes × any width: the last hidden layer, or failing that the logits again.
    pub embeddings: ArrayView2<'a, f32>,
    /// The model's own measure of novelty, if it has one.
    pub novelty: Option<ArrayView1<'a, f32>>,
}

impl Outputs<'_> {
    pub(crate) fn check(&self) -> Result<()> {
        expect_size("embeddings, one per row of logits", self.logits.nrows(), self.embeddings.nrows())?;
        self.novelty.map_or(Ok(()), |novelty| {
            expect_size("novelty scores, one per row of logits", self.logits.nrows(), novelty.len())?;
            expect_numbers(novelty.insert_axis(Axis(1)))
        })
    }

    /// Calls `read` on the rows of these nodes, which must exist.
    pub(crate) fn with_rows<T>(&self, nodes: &[u32], read: impl FnOnce(Outputs) -> T) -> T {
        let rows: Vec<usize> = nodes.iter().map(|&node| node as usize).collect();
        let novelty = self.novelty.map(|novelty| novelty.select(Axis(0), &rows));
        read(Outputs {
            logits: self.logits.select(Axis(0), &rows).view(),
            embeddings: self.embeddings.select(Axis(0), &rows).view(),
            novelty: novelty.as_ref().map(|novelty| novelty.view()),
        })
    }
}
