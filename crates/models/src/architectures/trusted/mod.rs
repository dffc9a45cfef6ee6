//! Models that measure for themselves how unlike every known class a node is.

mod dirichlet;
mod drop_gcn;
mod open_set;
mod rbf;
mod scale;

pub use dirichlet::{DpnGcn, EdlGcn};
pub use drop_gcn::DropGcn;
pub use open_set::OpenSet;
pub use rbf::Trusted;

use std::ops::RangeInclusive;

use candle_core::{Device, Tensor};
use ndarray::Array1;

use crate::{Error, Result};

/// A score per node, as [`Output::novelty`](crate::Output::novelty) holds it.
pub(super) fn column(scores: Array1<f32>, device: &Device) -> Result<Tensor> {
    Ok(Tensor::from_iter(scores, device)?.unsqueeze(1)?)
}

pub(super) fn expect_within(setting: &str, value: f64, range: RangeInclusive<f64>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Setting(format!("{setting} must be from {} to {}; got {value}", range.start(), range.end())))
}
