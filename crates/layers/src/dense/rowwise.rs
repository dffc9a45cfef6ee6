use std::sync::{Arc, Mutex, PoisonError};

use candle_core::{Result, Tensor};
use nodewise_graph::Pattern;
use nodewise_kernels::{aggregate, edge_dot};

use crate::Error;

/// The graphs of the latest few sizes are kept, so that no step derives them or sends them to a GPU again.
const KEPT: usize = 4;

/// Arithmetic within each row, as message passing over a graph of self-loops. candle's broadcasts and
/// sums would do the same on one thread.
pub(crate) struct Rowwise(Arc<Pattern>);

impl Rowwise {
    pub fn new(rows: usize) -> Result<Self> {
        static LATEST: Mutex<Vec<Arc<Pattern>>> = Mutex::new(Vec::new());
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        let loops = match latest.iter().position(|loops| loops.rows() == rows) {
            Some(age) => latest.remove(age),
            None => {
                let loops = Pattern::new(rows, (0..=rows).collect(), (0..rows as u32).collect());
                Arc::new(loops.map_err(Error::from)?)
            }
        };
        latest.truncate(KEPT - 1);
        latest.insert(0, loops.clone());
        Ok(Self(loops))
    }

    /// The dot product of each row of `a` with the same row of `b`, as `[rows, 1]`.
    pub fn dots(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        edge_dot(&self.0, a, b, 1)
    }

    /// Each row of `x` times its own factor among `[rows, 1]`, plus `addend`.
    pub fn scale(&self, factors: &Tensor, x: &Tensor, addend: Option<&Tensor>) -> Result<Tensor> {
        aggregate(&self.0, factors, x, addend)
    }
}
