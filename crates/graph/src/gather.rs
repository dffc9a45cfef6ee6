//! Reading dense rows where they are stored, with no copy of the whole.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use crate::error::{Result, expect_nodes};
use crate::{FeatureView, Features};

/// The values that one task writes.
const VALUES_PER_TASK: usize = 1 << 14;
const VALUES_PER_LINE: usize = 16;

impl Features {
    /// The rows of the listed nodes, in that order, with their zeros written out.
    pub fn dense_rows(&self, nodes: &[u32]) -> Result<Array2<f32>> {
        expect_nodes(nodes, self.nodes())?;
        if let FeatureView::Sparse(sparse) = self.view() {
            return Ok(sparse.select_rows(nodes)?.to_dense());
        }
        self.fill(nodes.len(), |rows, part, out| {
            touch(nodes[rows.clone()].iter().filter_map(|&node| part.row(node)));
            for (&node, out) in nodes[rows].iter().zip(out.chunks_exact_mut(part.width)) {
                part.row(node).into_iter().for_each(|stored| out.copy_from_slice(stored));
            }
        })
    }

    /// A matrix as wide as this one, in which `body` writes some rows at a time from each part of this one.
    fn fill(&self, rows: usize, body: impl Fn(Range<usize>, Part, &mut [f32]) + Sync) -> Result<Array2<f32>> {
        let width = self.width();
        // Zeroed by hand, since an allocator would map fresh pages for zeros and not reuse the last batch's.
        let mut out: Vec<f32> =
            rayon::iter::repeat_n(0.0, rows * width).with_min_len(VALUES_PER_TASK).collect();
        if !out.is_empty() {
            let task = VALUES_PER_TASK.div_ceil(width);
            self.for_each_part(|first, values| {
                let part = Part { first, rows: values.len() / width, width, values };
                let fill = |(index, out): (usize, &mut [f32])| {
                    body(index * task..index * task + out.len() / width, part, out)
                };
                out.par_chunks_mut(task * width).enumerate().for_each(fill);
            })?;
        }
        Ok(Array2::from_shape_vec((rows, width), out).expect("it has a value for each cell"))
    }
}

/// Consecutive rows of the stored matrix.
#[derive(Clone, Copy)]
struct Part<'a> {
    first: usize,
    rows: usize,
    width: usize,
    values: &'a [f32],
}

impl<'a> Part<'a> {
    fn row(self, node: u32) -> Option<&'a [f32]> {
        let row = (node as usize).wrapping_sub(self.first);
        (row < self.rows).then(|| &self.values[row * self.width..][..self.width])
    }
}

/// Reads a value in each cache line of the rows. The reads wait on nothing, so many are under way at once.
fn touch<'a>(rows: impl Iterator<Item = &'a [f32]>) {
    let lines = rows.flat_map(|row| row.iter().step_by(VALUES_PER_LINE));
    std::hint::black_box(lines.fold(0, |bits, value| bits | value.to_bits()));
}
