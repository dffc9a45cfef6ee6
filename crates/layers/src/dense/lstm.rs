use std::ops::Range;

use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Pattern;
use nodewise_graph::random::{Generator, generator};
use nodewise_kernels::{Precision, cast, concat_columns, first_rows, linear, lstm_cell, select_rows};
use rand::seq::IndexedRandom;

use crate::{Linear, Meter, NodeRows, Pass};

/// The sources that each target reads.
const SEQUENCE: usize = 10;
/// The input, forget and output gates, and the candidate for the cell.
const GATES: [&str; 4] = ["input", "forget", "output", "cell"];
/// A prediction takes this many targets through all the steps at a time, which keeps their gates in cache.
const TARGETS_AT_ONCE: usize = 4096;

/// An LSTM that reads a random sequence of each target's sources, and gives its last state.
#[derive(Debug, Clone)]
pub(crate) struct NeighbourLstm(Vec<Gate>);

#[derive(Debug, Clone)]
struct Gate {
    source: Linear,
    state: Linear,
}

impl NeighbourLstm {
    pub fn new(inputs: usize, width: usize, vb: VarBuilder) -> Result<Self> {
        let gate = |name| {
            let vb = vb.pp(name);
            let state = Linear::without_bias(width, width, vb.pp("state"))?;
            Ok(Gate { source: Linear::new(inputs, width, vb.pp("source"))?, state })
        };
        GATES.into_iter().map(gate).collect::<Result<_>>().map(Self)
    }

    /// `x` has a row for each source. A prediction always draws the same sequences.
    pub fn read(&self, x: &NodeRows, edges: &Pattern, pass: &mut Pass) -> Result<Tensor> {
        let steps = sequences(edges, &mut pass.generator().unwrap_or_else(|| generator(0, "sequences", 0)));
        let side_by_side =
            |map: fn(&Gate) -> &Tensor| concat_columns(&Vec::from_iter(self.0.iter().map(map)));
        let bias = Tensor::cat(&Vec::from_iter(self.0.iter().filter_map(|gate| gate.source.bias())), 0)?;
        let projected = x.project(&side_by_side(|gate| gate.source.weight())?, Some(&bias))?;
        let projected = cast(&projected, Precision::F32)?;
        let recurrent = side_by_side(|gate| gate.state.weight())?;
        Meter::hold(3, &projected);
        let read = |targets: Range<usize>| {
            let heard = |sources: &[u32]| select_rows(&projected, &sources[targets.clone()]);
            let mut step = lstm_cell(Meter::see(&heard(&steps[0])?), None)?;
            for sources in &steps[1..] {
                let gates = linear(&first_rows(&step, targets.len())?, &recurrent, Some(&heard(sources)?))?;
                step = Meter::seen(lstm_cell(Meter::see(&gates), Some(&step))?);
            }
            first_rows(&step, targets.len())
        };
        if projected.track_op() || !x.device().is_cpu() || edges.rows() <= TARGETS_AT_ONCE {
            return read(0..edges.rows());
        }
        let parts = (0..edges.rows())
            .step_by(TARGETS_AT_ONCE)
            .map(|first| read(first..edges.rows().min(first + TARGETS_AT_ONCE)));
        Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 0)
    }
}

/// For each step, the source that each target reads. Too few sources repeat, and a target with none reads itself.
fn sequences(edges: &Pattern, random: &mut Generator) -> Vec<Vec<u32>> {
    let mut steps = vec![(0..edges.rows() as u32).collect::<Vec<_>>(); SEQUENCE];
    for target in 0..edges.rows() {
        let drawn: Vec<u32> = edges.row(target).choose_multiple(random, SEQUENCE).copied().collect();
        for (step, &source) in steps.iter_mut().zip(drawn.iter().cycle()) {
            step[target] = source;
        }
    }
    steps
}
