use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Pattern;
use nodewise_graph::random::{Generator, generator};
use nodewise_kernels::{Activation, blend, linear, select_rows};
use rand::seq::IndexedRandom;

use crate::{Linear, Meter, NodeRows, Pass, activated};

/// The sources that each target reads.
const SEQUENCE: usize = 10;
/// The input, forget and output gates, and the candidate for the cell.
const GATES: [(&str, Activation); 4] = [
    ("input", Activation::Sigmoid),
    ("forget", Activation::Sigmoid),
    ("output", Activation::Sigmoid),
    ("cell", Activation::Tanh),
];

/// An LSTM that reads a random sequence of each target's sources, and gives its last state.
#[derive(Debug, Clone)]
pub(crate) struct NeighbourLstm(Vec<Gate>);

#[derive(Debug, Clone)]
struct Gate {
    source: Linear,
    state: Linear,
    activation: Activation,
}

impl NeighbourLstm {
    pub fn new(inputs: usize, width: usize, vb: VarBuilder) -> Result<Self> {
        let gate = |(name, activation)| {
            let vb = vb.pp(name);
            let state = Linear::without_bias(width, width, vb.pp("state"))?;
            Ok(Gate { source: Linear::new(inputs, width, vb.pp("source"))?, state, activation })
        };
        GATES.into_iter().map(gate).collect::<Result<_>>().map(Self)
    }

    /// `x` has a row for each source. A prediction always draws the same sequences.
    pub fn read(&self, x: &NodeRows, edges: &Pattern, pass: &mut Pass) -> Result<Tensor> {
        let steps = sequences(edges, &mut pass.generator().unwrap_or_else(|| generator(0, "sequences", 0)));
        let projected = self.0.iter().map(|gate| gate.source.apply(x)).collect::<Result<Vec<_>>>()?;
        let zeros = Tensor::zeros((edges.rows(), projected[0].dim(1)?), projected[0].dtype(), x.device())?;
        Meter::hold(2 * GATES.len(), &projected[0]);
        let (mut state, mut cell) = (zeros.clone(), zeros);
        for sources in &steps {
            let gate = |index: usize| {
                let (gate, heard) = (&self.0[index], select_rows(&projected[index], sources)?);
                activated(&linear(&state, gate.state.weight(), Some(&heard))?, gate.activation)
            };
            cell = blend(&[(1.0, &(gate(1)? * cell)?), (1.0, &(gate(0)? * gate(3)?)?)])?;
            state = (gate(2)? * activated(&cell, Activation::Tanh)?)?;
        }
        Ok(state)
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
