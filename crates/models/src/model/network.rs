//! What a built model provides to training and prediction.

use candle_core::Tensor;
use nodewise_layers::{EdgeAttention, Pass};

use crate::{Batch, Input, Output, Reader, Result, Sweep};

/// A built model.
pub trait Model: Send + Sync {
    /// Scores the nodes of `input`: at least its seeds, which are the first rows.
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output>;

    /// What a training step minimises. Override it to add a term to the loss on the labels.
    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        batch.loss(&self.forward(batch.input(), pass)?.logits)
    }

    /// A prediction in bounded memory, which equals [`Self::forward`] on the whole graph. A model that can
    /// work [layer by layer](Sweep::layer) overrides it. By default one pass over the graph must fit.
    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        sweep.whole(self)
    }

    /// The ops of a prediction, on a small made-up input, to estimate their memory. A model that predicts
    /// only on its own graph overrides it.
    fn dry_run(&self, input: &Input) -> Result<Output> {
        self.forward(input, &mut Pass::evaluation())
    }

    /// The weights of each round of attention over edges in a prediction, first to last; none by default.
    fn attention(&self, _input: &Input) -> Result<Vec<EdgeAttention>> {
        Ok(Vec::new())
    }

    /// Each node's attention over the layers, `[nodes, layers]`, in a model that has it.
    fn layer_attention(&self, _input: &Input) -> Result<Option<Tensor>> {
        Ok(None)
    }
}
