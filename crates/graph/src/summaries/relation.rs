//! Values summed up along edges, one sparse product at a time.

use std::sync::Arc;

use foldhash::HashMap;
use ndarray::{Array2, ArrayView2, CowArray};
use rayon::prelude::*;

use crate::error::{Result, expect_size};
use crate::{Graph, Neighbours, Pattern, SparseMatrix};

/// The values that one task writes.
const VALUES_PER_TASK: usize = 1 << 12;

/// How the values of a node's neighbours become one. A node with no neighbour gets 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reduce {
    /// The mean, weighted by the edges.
    Mean,
    /// The highest value.
    Max,
    /// The lowest value.
    Min,
}

/// Edges from some near nodes to some far nodes, which may be of another type. Cloning shares them.
#[derive(Debug, Clone)]
pub struct Relation {
    /// Near × far.
    pattern: Arc<Pattern>,
    weights: Option<Arc<Vec<f32>>>,
    /// Each near node's total weight, in the whole graph if this is a part of one.
    degrees: Arc<[f32]>,
}

impl Relation {
    /// The relation with these weights of 0 or more, near × far.
    pub fn new(weights: &SparseMatrix) -> Self {
        Self {
            pattern: weights.pattern().clone(),
            weights: Some(weights.values().to_vec().into()),
            degrees: weights.row_sums().into_iter().map(|sum| sum as f32).collect(),
        }
    }

    /// From each node of `graph` to its sources.
    pub fn of(graph: &Graph) -> Self {
        let degrees: Vec<_> =
            (0..graph.nodes() as u32).into_par_iter().map(|node| degree(graph, node)).collect();
        Self { pattern: graph.pattern.clone(), weights: graph.weights.clone(), degrees: degrees.into() }
    }

    /// The same among the listed `nodes`, which `places` numbers in their order.
    pub(super) fn among(graph: &impl Neighbours, nodes: &[u32], places: &HashMap<u32, u32>) -> Result<Self> {
        let row =
            |&node: &u32| graph.incoming(node).filter_map(|(far, weight)| Some((*places.get(&far)?, weight)));
        let part = Self::new(&SparseMatrix::from_rows(nodes.len(), nodes.iter().map(row))?);
        Ok(Self { degrees: nodes.iter().map(|&node| degree(graph, node)).collect(), ..part })
    }

    /// Each near node's total weight.
    pub fn degrees(&self) -> &[f32] {
        &self.degrees
    }

    pub(super) fn neighbours(&self, near: usize) -> usize {
        self.pattern.span(near).len()
    }

    pub(super) fn edges(&self) -> usize {
        self.pattern.entries()
    }

    /// A row for each near node, from the row-major `values` of the far nodes.
    fn reduce(&self, values: &[f32], width: usize, reduce: Reduce) -> Vec<f32> {
        match reduce {
            Reduce::Mean => self.sum(values, width, |near| reciprocal(self.degrees[near])),
            Reduce::Max => self.extreme(values, width, |a, b| if b > a { b } else { a }),
            Reduce::Min => self.extreme(values, width, |a, b| if b < a { b } else { a }),
        }
    }

    /// Each near node's weighted sum, times its `factor`.
    pub(super) fn sum(&self, values: &[f32], width: usize, factor: impl Fn(usize) -> f32 + Sync) -> Vec<f32> {
        self.each_row(width, |near, out| {
            let factor = factor(near);
            for (entry, &far) in self.pattern.span(near).zip(self.pattern.row(near)) {
                let weight = self.weights.as_ref().map_or(factor, |weights| factor * weights[entry]);
                let row = &values[far as usize * width..][..width];
                out.iter_mut().zip(row).for_each(|(out, value)| *out += weight * value);
            }
        })
    }

    fn extreme(&self, values: &[f32], width: usize, pick: impl Fn(f32, f32) -> f32 + Sync) -> Vec<f32> {
        self.each_row(width, |near, out| {
            let mut rows = self.pattern.row(near).iter().map(|&far| &values[far as usize * width..][..width]);
            rows.next().into_iter().for_each(|first| out.copy_from_slice(first));
            rows.for_each(|row| out.iter_mut().zip(row).for_each(|(out, &value)| *out = pick(*out, value)));
        })
    }

    fn each_row(&self, width: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Vec<f32> {
        let (mut all, width) = (vec![0.0; self.pattern.rows() * width], width.max(1));
        let rows = all.par_chunks_mut(width).enumerate().with_min_len(VALUES_PER_TASK.div_ceil(width));
        rows.for_each(|(near, out)| fill(near, out));
        all
    }
}

fn degree(graph: &impl Neighbours, node: u32) -> f32 {
    graph.incoming(node).map(|(_, weight)| f64::from(weight)).sum::<f64>().min(f32::MAX.into()) as f32
}

/// 1 / `value`, or 0 where that is not finite.
pub(super) fn reciprocal(value: f32) -> f32 {
    if value.is_normal() { value.recip() } else { 0.0 }
}

/// Sums up the `values` of the nodes at the far end of a `path`, for each node at its near end. It works back
/// from the far end, and never builds the path's own matrix.
///
/// ```
/// use ndarray::array;
/// use nodewise_graph::SparseMatrix;
/// use nodewise_graph::summaries::{Reduce, Relation, along};
///
/// let wrote = Relation::new(&SparseMatrix::from_dense(array![[1., 1., 0.], [0., 0., 1.]].view())?);
/// let venue = Relation::new(&SparseMatrix::from_dense(array![[1., 0.], [0., 1.], [0., 1.]].view())?);
/// assert_eq!(along(&[&wrote, &venue], array![[2.0], [6.0]].view(), Reduce::Mean)?, array![[4.0], [6.0]]);
/// # Ok::<(), nodewise_graph::Error>(())
/// ```
pub fn along(path: &[&Relation], values: ArrayView2<f32>, reduce: Reduce) -> Result<Array2<f32>> {
    let (width, mut rows): (_, CowArray<_, _>) = (values.ncols(), values.as_standard_layout());
    for relation in path.iter().rev() {
        expect_size("rows, one per far node", relation.pattern.columns(), rows.nrows())?;
        let near = relation.reduce(rows.as_slice().expect("the rows are row-major"), width, reduce);
        rows = Array2::from_shape_vec((relation.pattern.rows(), width), near)
            .expect("each cell has a value")
            .into();
    }
    Ok(rows.into_owned())
}
