use std::ops::Range;

use ndarray::Array2;
use nodewise_graph::{Features, Pattern, SparseMatrix};
use rayon::prelude::*;

use crate::error::{Parsed, ensure};

/// A sparse matrix's width costs nothing to store, but a model needs a row of weights per column.
const MOST_COLUMNS: usize = 1 << 24;

/// SciPy's compressed rows, checked. A row's columns may be unsorted, and repeats add up.
pub(crate) struct CompressedRows {
    columns: usize,
    offsets: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f32>,
}

impl CompressedRows {
    pub(crate) fn new(shape: &[u32], offsets: &[u32], indices: Vec<u32>, values: Vec<f32>) -> Parsed<Self> {
        let &[rows, columns] = shape else { return Err("a sparse matrix needs two dimensions".into()) };
        let (rows, columns) = (rows as usize, columns as usize);
        ensure!(columns <= MOST_COLUMNS.max(rows), "{columns} columns are past the limit of {MOST_COLUMNS}");
        ensure!(
            offsets.len() == rows + 1
                && offsets[0] == 0
                && offsets.is_sorted()
                && offsets[rows] as usize == indices.len()
                && indices.len() == values.len(),
            "the offsets, indices and values of a sparse {rows} × {columns} matrix disagree"
        );
        let column = indices.iter().copied().fold(0, u32::max);
        if !indices.is_empty() && column as usize >= columns {
            return Err(
                format!("a sparse matrix of {columns} columns has an entry in column {column}").into()
            );
        }
        Ok(Self {
            columns,
            offsets: offsets.iter().map(|&offset| offset as usize).collect(),
            indices,
            values,
        })
    }

    pub(crate) fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (u32, f32)> + '_ {
        self.indices[self.span(row)].iter().copied().zip(self.values[self.span(row)].iter().copied())
    }

    fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    pub(crate) fn into_sparse(self) -> Parsed<SparseMatrix> {
        if (0..self.rows()).all(|row| self.indices[self.span(row)].is_sorted_by(|a, b| a < b)) {
            return Ok(SparseMatrix::new(
                Pattern::new(self.columns, self.offsets, self.indices)?,
                self.values,
            )?);
        }
        Ok(SparseMatrix::from_rows(self.columns, (0..self.rows()).map(|row| self.row(row)))?)
    }

    pub(crate) fn into_features(self) -> Parsed<Features> {
        // A matrix this full ends up dense, so sorting its rows would be wasted.
        if self.rows().saturating_mul(self.columns) / 4
            >= self.values.iter().filter(|&&value| value != 0.0).count()
        {
            return Ok(Features::sparse(self.into_sparse()?)?.compact()?);
        }
        let mut dense = vec![0.0; self.rows() * self.columns];
        dense.par_chunks_mut(self.columns).enumerate().with_min_len(256).for_each(|(row, cells)| {
            self.row(row).for_each(|(column, value)| cells[column as usize] += value);
        });
        Ok(Features::dense(Array2::from_shape_vec((self.rows(), self.columns), dense)?)?)
    }
}
