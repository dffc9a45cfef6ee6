//! A model of single rows, given the summaries in place of the features.

use candle_core::Device;
use candle_nn::VarBuilder;
use ndarray::Array2;
use nodewise_graph::summaries::Summaries;
use nodewise_graph::{Direction, Features, Graph};
use nodewise_layers::Pass;
use serde::{Deserialize, Serialize};

use super::mixed::in_precision;
use crate::{
    Architecture, Checkpoint, Error, Input, Inputs, Model, Output, Reader, Result, Shape, State, Sweep,
};

/// The entry of a model's state that holds its [`Reading`], unless it reads the features.
const READING: &str = "reading";

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Reading {
    inputs: Inputs,
    /// The columns of its summaries; 0 in a network that reads the features, and the known labels themselves.
    width: usize,
}

impl Checkpoint {
    /// Records that it was fitted to rows of `width` such `inputs`.
    pub(crate) fn reading(mut self, inputs: Inputs, width: usize) -> Result<Self> {
        if inputs != Inputs::Features {
            self.state.insert(READING, &Reading { inputs, width })?;
        }
        Ok(self)
    }
}

/// The most that the model of this `state` reads, or any inside it.
pub(crate) fn inputs_of(state: &State) -> Result<Inputs> {
    Ok(state.every::<Reading>(READING)?.into_iter().map(|reading| reading.inputs).max().unwrap_or_default())
}

/// Builds a fitted model on the inputs that it was fitted to.
pub(crate) fn restore(
    architecture: &dyn Architecture,
    shape: Shape,
    vb: VarBuilder,
    state: &State,
) -> Result<Box<dyn Model>> {
    let reading = state.get::<Reading>(READING)?.filter(|reading| reading.width > 0);
    let shape = Shape { features: reading.map_or(shape.features, |reading| reading.width), ..shape };
    let device = vb.device().clone();
    let inner = in_precision(architecture, architecture.restore(shape, vb, state)?, state.precision);
    Ok(match reading {
        Some(reading) => Box::new(Summarised { inner, reading, device }),
        None => inner,
    })
}

struct Summarised {
    inner: Box<dyn Model>,
    reading: Reading,
    device: Device,
}

impl Summarised {
    fn rows(&self, summaries: Option<&Summaries>, nodes: &[u32]) -> Result<Array2<f32>> {
        let with_labels = self.reading.inputs == Inputs::Labels;
        let summaries = summaries.filter(|summaries| summaries.width(with_labels) == self.reading.width);
        let lacking = || {
            Error::Data(
                "this model reads summaries of each node's surroundings, which the input lacks; predict through \
                 Classifier::predict or a Scorer"
                    .into(),
            )
        };
        Ok(summaries.ok_or_else(lacking)?.rows(nodes, with_labels)?)
    }

    fn input(&self, rows: Array2<f32>) -> Result<Input> {
        Input::new(
            &Graph::from_edges(rows.nrows(), &[], Direction::Undirected)?,
            &Features::dense(rows)?,
            &self.device,
        )
    }
}

impl Model for Summarised {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let rows = self.rows(input.summaries.as_ref(), &Vec::from_iter(0..input.seeds() as u32))?;
        self.inner.forward(&self.input(rows)?, pass)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let summaries = sweep.summaries();
        Ok(Box::new(move |nodes| {
            self.inner.forward(&self.input(self.rows(summaries.as_ref(), nodes)?)?, &mut Pass::evaluation())
        }))
    }

    fn dry_run(&self, input: &Input) -> Result<Output> {
        let input = self.input(Array2::zeros((input.seeds(), self.reading.width)))?;
        // The copy of the rows counts toward the estimate.
        input.features.to_tensor()?;
        self.inner.dry_run(&input)
    }
}
