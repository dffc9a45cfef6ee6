use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayView2};
use sprs::CsMatViewI;

use crate::error::{Error, Result, expect_nodes, expect_size};
use crate::{Attachments, Pattern};

/// A sparse `f32` matrix in compressed rows. Cloning shares the storage.
#[derive(Debug, Clone)]
pub struct SparseMatrix(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    pattern: Arc<Pattern>,
    values: Vec<f32>,
    transposed: OnceLock<SparseMatrix>,
    attachments: Attachments,
}

impl SparseMatrix {
    /// Puts one value on each entry of a pattern.
    pub fn new(pattern: impl Into<Arc<Pattern>>, values: Vec<f32>) -> Result<Self> {
        let pattern = pattern.into();
        expect_size("values, one per entry", pattern.entries(), values.len())?;
        Ok(Self::derived(pattern, values))
    }

    pub(crate) fn derived(pattern: Arc<Pattern>, values: Vec<f32>) -> Self {
        Self(Arc::new(Parts {
            pattern,
            values,
            transposed: OnceLock::new(),
            attachments: Attachments::default(),
        }))
    }

    /// Builds a matrix from each row's (column, value) pairs, in any order. Repeats add up.
    pub fn from_rows<R>(columns: usize, rows: impl IntoIterator<Item = R>) -> Result<Self>
    where
        R: IntoIterator<Item = (u32, f32)>,
    {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let mut pairs = Vec::new();
        for row in rows {
            pairs.clear();
            pairs.extend(row);
            pairs.sort_by_key(|pair| pair.0);
            for repeats in pairs.chunk_by(|a, b| a.0 == b.0) {
                indices.push(repeats[0].0);
                values.push(repeats.iter().map(|pair| pair.1).sum());
            }
            offsets.push(indices.len());
        }
        Self::new(Pattern::new(columns, offsets, indices)?, values)
    }

    /// Keeps the non-zeros of a dense matrix.
    pub fn from_dense(dense: ArrayView2<f32>) -> Result<Self> {
        let rows = dense.rows().into_iter();
        Self::from_rows(
            dense.ncols(),
            rows.map(|row| (0..).zip(row.into_iter().copied()).filter(|pair| pair.1 != 0.0)),
        )
    }

    /// Where the entries are.
    #[inline]
    pub fn pattern(&self) -> &Arc<Pattern> {
        &self.0.pattern
    }

    /// The value of each entry.
    #[inline]
    pub fn values(&self) -> &[f32] {
        &self.0.values
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.pattern().rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.pattern().columns()
    }

    /// One row's (column, value) pairs.
    ///
    /// # Panics
    /// As a slice does, if there is no such row.
    #[inline]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (u32, f32)> + Clone + '_ {
        let span = self.pattern().span(row);
        self.pattern().indices()[span.clone()].iter().copied().zip(self.values()[span].iter().copied())
    }

    /// The transpose, built on first use and kept.
    pub fn transposed(&self) -> &Self {
        self.0.transposed.get_or_init(|| {
            let transpose = self.pattern().transpose();
            Self::derived(transpose.pattern().clone(), transpose.reorder(self.values()))
        })
    }

    /// What other crates keep with it.
    #[doc(hidden)]
    pub fn attachments(&self) -> &Attachments {
        &self.0.attachments
    }

    /// The same pattern, with each value replaced by `f(row, column, value)`.
    pub fn map(&self, mut f: impl FnMut(u32, u32, f32) -> f32) -> Self {
        let mut values = self.values().to_vec();
        for row in 0..self.rows() {
            let span = self.pattern().span(row);
            for (value, &column) in values[span].iter_mut().zip(self.pattern().row(row)) {
                *value = f(row as u32, column, *value);
            }
        }
        Self::derived(self.pattern().clone(), values)
    }

    /// The sum of each row.
    pub fn row_sums(&self) -> Vec<f64> {
        (0..self.rows()).map(|row| self.row(row).map(|pair| f64::from(pair.1)).sum()).collect()
    }

    /// Each row divided by its sum. A row that sums to 0 is left as it is.
    pub fn with_unit_rows(&self) -> Self {
        let sums = self.row_sums();
        self.map(|row, _, value| share(value, sums[row as usize]))
    }

    /// The listed rows, in that order. A row may be listed more than once.
    pub fn select_rows(&self, rows: &[u32]) -> Result<Self> {
        expect_nodes(rows, self.rows())?;
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for &row in rows {
            indices.extend_from_slice(self.pattern().row(row as usize));
            values.extend_from_slice(&self.values()[self.pattern().span(row as usize)]);
            offsets.push(indices.len());
        }
        Self::new(Pattern::new(self.columns(), offsets, indices)?, values)
    }

    /// The first `rows` rows, as a matrix of `columns` columns. No entry of theirs may lie beyond.
    pub fn corner(&self, rows: usize, columns: usize) -> Result<Self> {
        if (rows, columns) == (self.rows(), self.columns()) {
            return Ok(self.clone());
        }
        let too_few = Error::Size { what: "rows or more", expected: rows, found: self.rows() };
        let offsets = self.pattern().offsets().get(..=rows).ok_or(too_few)?;
        let indices = self.pattern().indices()[..offsets[rows]].to_vec();
        let values = self.values()[..indices.len()].to_vec();
        Self::new(Pattern::new(columns, offsets.to_vec(), indices)?, values)
    }

    /// The matrix with its zeros written out.
    pub fn to_dense(&self) -> Array2<f32> {
        self.as_sprs().to_dense()
    }

    /// The matrix as `sprs` sees it, without a copy.
    pub fn as_sprs(&self) -> CsMatViewI<'_, f32, u32, usize> {
        self.pattern().view(self.values())
    }
}

impl PartialEq for SparseMatrix {
    fn eq(&self, other: &Self) -> bool {
        self.pattern() == other.pattern() && self.values() == other.values()
    }
}

/// `value / total`, or `value` where there is nothing to divide by.
pub(crate) fn share(value: f32, total: f64) -> f32 {
    if total == 0.0 { value } else { (f64::from(value) / total) as f32 }
}
