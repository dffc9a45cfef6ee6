use candle_core::Result;
use nodewise_graph::random::{Generator, derive_seed, generator};
use nodewise_kernels::Dropout;

/// One forward pass: whether it trains, and where its random draws come from.
///
/// Each draw is numbered as it is asked for, so a model needs no seeds of its own.
#[derive(Debug, Clone)]
pub struct Pass {
    epoch: Option<usize>,
    seed: Option<u64>,
    draws: u64,
}

impl Pass {
    /// A training step of this `epoch`, from 1, with dropout and batch statistics. Each step takes another `seed`.
    pub fn training(seed: u64, epoch: usize) -> Self {
        Self { epoch: Some(epoch), seed: Some(seed), draws: 0 }
    }

    /// A prediction: no dropout, and the statistics learned in training.
    pub fn evaluation() -> Self {
        Self { epoch: None, seed: None, draws: 0 }
    }

    /// A prediction with dropout left on, as in Monte Carlo dropout.
    pub fn sampling(seed: u64) -> Self {
        Self { epoch: None, seed: Some(seed), draws: 0 }
    }

    /// Whether this is a training step.
    pub fn is_training(&self) -> bool {
        self.epoch.is_some()
    }

    /// The epoch of a training step, for a loss that is annealed.
    pub fn epoch(&self) -> Option<usize> {
        self.epoch
    }

    /// The next draw of dropout, which keeps everything in an evaluation. The rate is checked either way.
    pub fn dropout(&mut self, rate: f32) -> Result<Dropout> {
        let dropout = Dropout::new(rate, self.next_seed().unwrap_or(0))?;
        Ok(if self.seed.is_some() { dropout } else { Dropout::NONE })
    }

    /// A generator for any other random choice, or `None` in an evaluation.
    pub fn generator(&mut self) -> Option<Generator> {
        self.next_seed().map(|seed| generator(seed, "", 0))
    }

    fn next_seed(&mut self) -> Option<u64> {
        self.draws += 1;
        self.seed.map(|seed| derive_seed(seed, "draw", self.draws))
    }
}
