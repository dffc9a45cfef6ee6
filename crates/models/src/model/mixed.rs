//! A model that keeps its node rows in bf16.

use candle_core::{Device, Tensor};
use nodewise_kernels::Precision;
use nodewise_layers::{EdgeAttention, Pass};

use crate::{Architecture, Batch, Error, Input, Model, Output, Reader, Result, Sweep};

/// The `model` that `architecture` has built, computing in `precision` if it can.
pub(crate) fn in_precision<A: Architecture + ?Sized>(
    architecture: &A,
    model: Box<dyn Model>,
    precision: Precision,
) -> Box<dyn Model> {
    match (precision, architecture.bf16_width()) {
        (Precision::Bf16, Some(_)) => Box::new(Mixed(model)),
        _ => model,
    }
}

/// Refuses bf16 for the model of this `name` unless it `takes_bf16`.
pub(crate) fn expect_precision(precision: Precision, name: &str, takes_bf16: bool) -> Result<()> {
    if precision == Precision::Bf16 && !takes_bf16 {
        return Err(Error::Setting(format!("{name} works only in float32, so its precision cannot be bf16")));
    }
    Ok(())
}

/// Refuses bf16 on a GPU.
pub(crate) fn expect_precision_on(precision: Precision, device: &Device) -> Result<()> {
    if precision == Precision::Bf16 && !device.is_cpu() {
        return Err(Error::Setting("the precision bf16 is for the CPU only".into()));
    }
    Ok(())
}

struct Mixed(Box<dyn Model>);

fn rounded(input: &Input) -> Input {
    Input { features: input.features.in_precision(Precision::Bf16), ..input.clone() }
}

impl Model for Mixed {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.0.forward(&rounded(input), pass)
    }

    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        self.0.loss(&batch.on(rounded(batch.input())), pass)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        sweep.in_precision(Precision::Bf16, |sweep| self.0.sweep(sweep))
    }

    /// In float32, since a prediction's results are widened to that.
    fn dry_run(&self, input: &Input) -> Result<Output> {
        self.0.dry_run(input)
    }

    fn attention(&self, input: &Input) -> Result<Vec<EdgeAttention>> {
        self.0.attention(&rounded(input))
    }

    fn layer_attention(&self, input: &Input) -> Result<Option<Tensor>> {
        self.0.layer_attention(&rounded(input))
    }
}
