//! Features read and rewritten by column, whichever way they are stored.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::error::expect_size;
use crate::random::derive_seed;
use crate::{Error, FeatureFile, FeatureView, Features, Result, SparseMatrix};

/// The values that a sample of rows may hold, and the fewest and the most rows that it may have.
const SAMPLE_VALUES: usize = 1 << 20;
const SAMPLE_ROWS: (usize, usize) = (1000, 5000);
const ROWS_PER_WRITE: usize = 1024;

impl Features {
    /// The (feature, value) of each non-zero of a node, by ascending feature.
    ///
    /// # Panics
    /// As a slice does, if there is no such node.
    pub fn row(&self, node: u32) -> impl Iterator<Item = (u32, f32)> + Clone + '_ {
        let (dense, sparse) = match self.view() {
            FeatureView::Dense(dense) => {
                let values = dense.to_slice().expect("features are row-major");
                (&values[node as usize * dense.ncols()..][..dense.ncols()], None)
            }
            FeatureView::Sparse(sparse) => (&[][..], Some(sparse.row(node as usize))),
        };
        (0..).zip(dense.iter().copied()).chain(sparse.into_iter().flatten()).filter(|entry| entry.1 != 0.0)
    }

    /// Enough of `nodes` to judge the columns by: all of them, or a few thousand that are the same each time.
    pub fn sample(&self, nodes: impl ExactSizeIterator<Item = u32>) -> Vec<u32> {
        let per_row = match self.view() {
            FeatureView::Dense(dense) => dense.ncols(),
            FeatureView::Sparse(sparse) => sparse.values().len() / sparse.rows().max(1),
        };
        let wanted = (SAMPLE_VALUES / per_row.max(1)).clamp(SAMPLE_ROWS.0, SAMPLE_ROWS.1);
        // A hash picks them, since every n-th row may fall in step with a pattern in the table.
        let count = nodes.len() as u64;
        nodes.filter(|&node| derive_seed(0, "", node.into()) % count < wanted as u64).collect()
    }

    /// The non-zeros of the listed nodes, with a row for each feature and a column for each place in the list.
    pub fn by_feature(&self, nodes: &[u32]) -> Result<SparseMatrix> {
        Ok(self.select(nodes)?.to_sparse()?.transposed().clone())
    }

    /// These features followed by the columns of `more`, dense or sparse like these. With `in_file`, dense ones go
    /// to a temporary file, and take no memory.
    pub fn beside(&self, more: ArrayView2<f32>, in_file: bool) -> Result<Self> {
        expect_size("rows, one per node", self.nodes(), more.nrows())?;
        let width = self.width() + more.ncols();
        let (FeatureView::Dense(own), true) = (self.view(), in_file) else {
            return self.rewritten(width, |node, row| {
                row.extend(
                    (self.width() as u32..)
                        .zip(more.row(node as usize).iter().copied())
                        .filter(|entry| entry.1 != 0.0),
                );
            });
        };
        let failed =
            |cause| Error::Setting(format!("cannot keep the features in the temporary folder: {cause}"));
        let mut file = FeatureFile::new().map_err(failed)?;
        for (own, more) in
            own.axis_chunks_iter(Axis(0), ROWS_PER_WRITE).zip(more.axis_chunks_iter(Axis(0), ROWS_PER_WRITE))
        {
            let mut values = Vec::with_capacity(own.nrows() * width);
            own.outer_iter()
                .zip(more.outer_iter())
                .for_each(|(own, more)| values.extend(own.into_iter().chain(more)));
            file.push(&values).map_err(failed)?;
        }
        file.finish((self.nodes(), width))
    }

    /// Features of another `width`, dense or sparse like these. `rewrite` is given each node and its
    /// [row](Self::row), which it may change and leave in any order.
    pub fn rewritten(
        &self,
        width: usize,
        rewrite: impl Fn(u32, &mut Vec<(u32, f32)>) + Sync,
    ) -> Result<Self> {
        let fill = |row: &mut Vec<_>, node: usize| {
            row.clear();
            row.extend(self.row(node as u32));
            rewrite(node as u32, row);
        };
        if let FeatureView::Sparse(_) = self.view() {
            let rows = (0..self.nodes()).map(|node| {
                let mut row = Vec::new();
                fill(&mut row, node);
                row
            });
            return Self::sparse(SparseMatrix::from_rows(width, rows)?);
        }
        let mut values = vec![0.0; self.nodes() * width];
        values.par_chunks_mut(width.max(1)).enumerate().for_each_init(Vec::new, |row, (node, values)| {
            fill(row, node);
            row.iter().for_each(|&(feature, value)| values[feature as usize] = value);
        });
        Self::dense(Array2::from_shape_vec((self.nodes(), width), values).expect("each cell has a value"))
    }
}
