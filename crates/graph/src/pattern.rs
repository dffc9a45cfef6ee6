use std::ops::Range;
use std::sync::{Arc, OnceLock};

use sprs::{CsMatI, CsMatViewI};

use crate::Attachments;
use crate::error::{Error, Result, expect_indexable};

/// Where the entries of a sparse matrix are, in compressed rows with ascending columns.
///
/// As an adjacency, a row is a target and its columns are the sources that it hears from.
/// Entries are numbered in row order, and per-edge values everywhere follow that order.
#[derive(Debug)]
pub struct Pattern {
    csr: CsMatI<(), u32, usize>,
    transpose: OnceLock<Transpose>,
    attachments: Attachments,
}

/// A pattern turned over, with the way back to the original's entries.
#[derive(Debug)]
pub struct Transpose {
    pattern: Arc<Pattern>,
    order: Vec<u32>,
}

impl Transpose {
    /// The transposed pattern.
    pub fn pattern(&self) -> &Arc<Pattern> {
        &self.pattern
    }

    /// For each entry of the transposed pattern, its number in the original.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// Rearranges one value per entry from the original's order into the transposed one.
    pub(crate) fn reorder(&self, values: &[f32]) -> Vec<f32> {
        self.order.iter().map(|&entry| values[entry as usize]).collect()
    }
}

impl Pattern {
    /// Checks and takes compressed rows: row `i` has `indices[offsets[i]..offsets[i + 1]]`.
    pub fn new(columns: usize, offsets: Vec<usize>, indices: Vec<u32>) -> Result<Self> {
        if offsets.first() != Some(&0) {
            return Err(Error::Structure("the row offsets must start at 0".into()));
        }
        let rows = offsets.len() - 1;
        expect_indexable("rows", rows)?;
        expect_indexable("columns", columns)?;
        expect_indexable("entries", indices.len())?;
        let nothing = vec![(); indices.len()];
        let csr = CsMatI::try_new((rows, columns), offsets, indices, nothing)
            .map_err(|(.., cause)| Error::Structure(cause.to_string()))?;
        Ok(Self { csr, transpose: OnceLock::new(), attachments: Attachments::default() })
    }

    /// For arrays that this crate derived from a valid pattern.
    pub(crate) fn derived(columns: usize, offsets: Vec<usize>, indices: Vec<u32>) -> Arc<Self> {
        Arc::new(Self::new(columns, offsets, indices).expect("derived from a valid pattern"))
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.csr.rows()
    }

    /// The number of columns. Every stored index is below it.
    #[inline]
    pub fn columns(&self) -> usize {
        self.csr.cols()
    }

    /// The number of entries.
    #[inline]
    pub fn entries(&self) -> usize {
        self.indices().len()
    }

    /// Where each row starts among the entries, and then their count.
    #[inline]
    pub fn offsets(&self) -> &[usize] {
        self.csr.indptr().into_raw_storage()
    }

    /// The column of each entry.
    #[inline]
    pub fn indices(&self) -> &[u32] {
        self.csr.indices()
    }

    /// The entry numbers of one row.
    ///
    /// # Panics
    /// As a slice does, if there is no such row.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        let offsets = self.offsets();
        offsets[row]..offsets[row + 1]
    }

    /// The columns of one row.
    ///
    /// # Panics
    /// As a slice does, if there is no such row.
    #[inline]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.indices()[self.span(row)]
    }

    /// Every entry as (row, column), in order.
    pub fn coordinates(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        (0..self.rows()).flat_map(|row| self.row(row).iter().map(move |&column| (row as u32, column)))
    }

    /// The transpose, built on first use and kept.
    ///
    /// # Complexity
    /// O(entries + columns) the first time.
    pub fn transpose(&self) -> &Transpose {
        self.transpose.get_or_init(|| {
            let numbers: Vec<u32> = (0..self.entries() as u32).collect();
            let (offsets, indices, order) = self.view(&numbers).to_other_storage().into_raw_storage();
            Transpose { pattern: Self::derived(self.rows(), offsets, indices), order }
        })
    }

    /// What other crates keep with it.
    #[doc(hidden)]
    pub fn attachments(&self) -> &Attachments {
        &self.attachments
    }

    pub(crate) fn view<'a, T>(&'a self, values: &'a [T]) -> CsMatViewI<'a, T, u32, usize> {
        CsMatViewI::new(self.csr.shape(), self.offsets(), self.indices(), values)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.csr == other.csr
    }
}
