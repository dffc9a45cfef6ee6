//! The loss that lets unlabelled nodes teach.

use candle_core::Tensor;
use nodewise_kernels::{blend, softmax};

use crate::Result;
use crate::error::{expect_at_least_0, expect_count};
use crate::model::stack::MOST_LAYERS;

/// Pulls several noisy views of the same nodes toward their mean, sharpened at a temperature.
pub(super) struct Consistency {
    pub views: usize,
    pub weight: f32,
    pub temperature: f32,
}

impl Consistency {
    pub fn check(&self) -> Result<()> {
        expect_count("views", self.views, MOST_LAYERS)?;
        expect_at_least_0("consistency", self.weight)?;
        expect_at_least_0("1 / temperature", self.temperature.recip())
    }

    /// The mean over the views of their loss on the labels and their weighted squared distance from that
    /// target. `view` draws the logits of one.
    pub fn loss(
        &self,
        mut view: impl FnMut() -> Result<Tensor>,
        on_labels: impl Fn(&Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let (share, mut losses, mut beliefs) = ((self.views as f32).recip(), Vec::new(), Vec::new());
        for _ in 0..self.views {
            let logits = view()?;
            losses.push(on_labels(&logits)?);
            beliefs.push(softmax(&logits)?);
        }
        let mean = blend(&beliefs.iter().map(|belief| (share, belief)).collect::<Vec<_>>())?.detach();
        let sharpened = softmax(&(mean.log()? / f64::from(self.temperature))?)?;
        for belief in &beliefs {
            let gaps = blend(&[(1.0, belief), (-1.0, &sharpened)])?;
            losses.push((gaps.sqr()?.sum_all()? * (f64::from(self.weight) / mean.dim(0)? as f64))?);
        }
        Ok((Tensor::stack(&losses, 0)?.sum_all()? * f64::from(share))?)
    }
}
