//! Classification by the distance to class centroids, and the penalty that keeps it sensitive.

use candle_core::{DType, Tensor};
use nodewise_graph::{Labels, SparseMatrix};
use nodewise_kernels::{Activation, Dropout, Norm, activate, blend, linear, propagate, select_rows};
use nodewise_metrics::check::expect_size;

use crate::Centroids;
use crate::error::{Error, Result};

/// How far the logit of a class with no nodes lies below that of the class whose centroid it borrows.
const ABSENT: f32 = -20.0;
/// Keeps the root of a squared norm differentiable at 0.
const TINY: f64 = 1e-12;

/// The radial basis function head of van Amersfoort et al. (2020): K_c = exp(−‖z − e_c‖² / 2σ²).
///
/// Gradients flow through all of it, the centroids included.
#[derive(Debug, Clone)]
pub struct RbfHead {
    /// e, `[classes, width]`.
    pub centroids: Tensor,
    /// `[classes]`, added to ln K: 0, or far below it for a class that had no nodes.
    pub offsets: Tensor,
    /// σ.
    pub length_scale: f32,
}

impl RbfHead {
    /// Puts each centroid at the mean of its class's embeddings. `labels` has an entry for each of
    /// the listed `rows`.
    pub fn from_labelled(
        embeddings: &Tensor,
        rows: &[u32],
        labels: &Labels,
        length_scale: f32,
    ) -> Result<Self> {
        expect_size("labels, one per listed row", rows.len(), labels.nodes())?;
        let groups = labels.by_class();
        let first = groups.iter().find(|group| !group.is_empty());
        let first = first.ok_or(nodewise_metrics::Error::Empty("labelled nodes"))?;
        let means = groups.iter().map(|group| if group.is_empty() { first } else { group });
        let means = means.map(|group| group.iter().map(|&position| (position, (group.len() as f32).recip())));
        let offsets = groups.iter().map(|group| if group.is_empty() { ABSENT } else { 0.0 });
        Ok(Self {
            centroids: propagate(
                &SparseMatrix::from_rows(rows.len(), means)?,
                &select_rows(embeddings, rows)?,
                None,
            )?,
            offsets: Tensor::from_iter(offsets, embeddings.device())?,
            length_scale,
        })
    }

    /// The centroids as plain numbers, to measure distances to.
    pub fn centroids(&self) -> Result<Centroids> {
        Centroids::new(self.centroids.to_vec2()?)
    }

    /// Refuses a σ that is out of range.
    pub fn check(length_scale: f32) -> Result<()> {
        if (1e-6..=1e6).contains(&length_scale) {
            return Ok(());
        }
        Err(Error::Setting(format!("length_scale must be from 1e-6 to 1e6; got {length_scale}")))
    }

    /// ln K + ‖z‖² / 2σ², `[nodes, classes]`. Its softmax is that of ln K, and it still tells the
    /// classes apart far from them all, where K underflows.
    pub fn logits(&self, embeddings: &Tensor) -> Result<Tensor> {
        let precision = self.precision()?;
        let bias = (&self.offsets - (self.centroids.sqr()?.sum(1)? * (0.5 * precision))?)?;
        Ok(linear(embeddings, &(self.centroids.t()? * precision)?, Some(&bias))?)
    }

    /// The mean over the nodes of (‖∂S/∂xᵢ‖ − 1)², for S = Σ K over all nodes and classes, with the
    /// centroids held fixed in that derivative.
    ///
    /// The derivative is written as a forward expression, because candle cannot differentiate twice.
    /// Nothing in it is of size nodes × features.
    pub fn gradient_penalty(&self, pass: GcnPass) -> Result<Tensor> {
        let GcnPass { adjacency, first_weight, slopes, second_weight, embeddings: z } = pass;
        let (precision, (classes, width)) = (self.precision()?, self.centroids.dims2()?);
        let half_squares = row_sums(&z.sqr()?, classes)?;
        let exponent = blend(&[(0.5 * precision as f32, &half_squares), (-1.0, &self.logits(z)?)])?;
        // Rounding can push the exponent below 0.
        let kernel =
            blend(&[(-1.0, &activate(&exponent, Norm::None, Activation::Relu, Dropout::NONE)?)])?.exp()?;
        let away = blend(&[(-1.0, &(row_sums(&kernel, width)? * z)?)])?;
        let to_z = linear(&kernel, &self.centroids, Some(&away))?;

        let [first, second] = adjacency.map(SparseMatrix::transposed);
        let to_hidden = linear(&propagate(second, &to_z, None)?, &(second_weight.t()? * precision)?, None)?;
        let g = propagate(first, &(to_hidden * slopes)?, None)?;
        let gram = linear(&first_weight.t()?, first_weight, None)?;
        let squares = row_sums(&(linear(&g, &gram, None)? * g)?, 1)?;
        let norms = (activate(&squares, Norm::None, Activation::Relu, Dropout::NONE)? + TINY)?.sqrt()?;
        Ok((norms - 1.0)?.sqr()?.mean_all()?)
    }

    /// 1 / σ².
    fn precision(&self) -> Result<f64> {
        Self::check(self.length_scale)?;
        Ok(f64::from(self.length_scale).powi(-2))
    }
}

/// A forward pass of Z = Â · (slopes ⊙ Â·X·W₁) · W₂.
#[derive(Debug, Clone, Copy)]
pub struct GcnPass<'a> {
    /// Â in the first layer and in the second, each as targets × sources.
    pub adjacency: [&'a SparseMatrix; 2],
    /// W₁, `[features, hidden]`.
    pub first_weight: &'a Tensor,
    /// `[nodes, hidden]`: what ReLU and dropout multiplied each hidden value by.
    pub slopes: &'a Tensor,
    /// W₂, `[hidden, width]`.
    pub second_weight: &'a Tensor,
    /// Z, `[nodes, width]`.
    pub embeddings: &'a Tensor,
}

/// Each row's sum, repeated in `columns` columns. As a product, it is far quicker than candle's sum
/// and broadcast.
pub(crate) fn row_sums(matrix: &Tensor, columns: usize) -> Result<Tensor> {
    Ok(linear(matrix, &Tensor::ones((matrix.dims2()?.1, columns), DType::F32, matrix.device())?, None)?)
}
