use candle_core::Result;

use super::GATES;
use crate::cpu::{Chunks, Matrix, fresh, read, sigmoid, tanh, vectorised};
use crate::gradient::Fresh;
use crate::operand::Operand;

pub fn forward(gates: &Operand, before: Option<&Operand>) -> Result<Fresh> {
    let (height, width) = (gates.rows, gates.width / GATES);
    read!(gates);
    read!(optional before);
    let (mut values, zeros) = (Chunks::zeros(2 * height, width), vec![0.0; width]);
    let (states, cells) = values.split_at_mut(height * width);
    Chunks::dense(height, gates.width).update_both((states, width), (cells, width), |rows, states, cells| {
        vectorised!(|_| for (place, row) in rows.enumerate() {
            let step = Step::of(gates, before, row, &zeros, width);
            let (states, cells) =
                (&mut states[place * width..][..width], &mut cells[place * width..][..width]);
            for at in 0..width {
                let ([_, _, output, _], cell) = step.at(at);
                (states[at], cells[at]) = (output * tanh(cell), cell);
            }
        })
    });
    Ok(fresh(values, width))
}

/// The gradients to the gates, and to the step before.
pub fn backward(gates: &Operand, before: Option<&Operand>, gradient: &Operand) -> Result<[Fresh; 2]> {
    let (height, width) = (gates.rows, gates.width / GATES);
    read!(gates, gradient);
    read!(optional before);
    let (mut to_gates, mut to_before) =
        (Chunks::zeros(height, gates.width), Chunks::zeros(2 * height, width));
    let (outputs, zeros) = ((&mut to_before[height * width..], width), vec![0.0; width]);
    Chunks::dense(height, gates.width).update_both(
        (&mut to_gates, gates.width),
        outputs,
        |rows, to_gates, to_cells| {
            vectorised!(|_| for (place, row) in rows.enumerate() {
                let step = Step::of(gates, before, row, &zeros, width);
                let (from_state, from_cell) =
                    (&gradient.row(row)[..width], &gradient.row(height + row)[..width]);
                let (to_input, rest) = to_gates[place * gates.width..].split_at_mut(width);
                let (to_forget, rest) = rest.split_at_mut(width);
                let (to_output, rest) = rest.split_at_mut(width);
                let (to_candidate, to_cell) = (&mut rest[..width], &mut to_cells[place * width..][..width]);
                for at in 0..width {
                    let ([input, forget, output, candidate], cell) = step.at(at);
                    let shown = tanh(cell);
                    let passed = from_cell[at] + from_state[at] * output * (1.0 - shown * shown);
                    to_input[at] = passed * candidate * input * (1.0 - input);
                    to_forget[at] = passed * step.cell[at] * forget * (1.0 - forget);
                    to_output[at] = from_state[at] * shown * output * (1.0 - output);
                    to_candidate[at] = passed * input * (1.0 - candidate * candidate);
                    to_cell[at] = passed * forget;
                }
            })
        },
    );
    Ok([fresh(to_gates, gates.width), fresh(to_before, width)])
}

/// One row's gates, and its cell before the step. Each is cut to one length, so that a loop over them needs no checks.
struct Step<'a> {
    gates: [&'a [f32]; GATES],
    cell: &'a [f32],
}

impl<'a> Step<'a> {
    #[inline(always)]
    fn of(gates: Matrix<'a>, before: Option<Matrix<'a>>, row: usize, zeros: &'a [f32], width: usize) -> Self {
        let cell = match before {
            Some(before) => before.row(before.height() / 2 + row),
            None => zeros,
        };
        let row = gates.row(row);
        Self {
            gates: [
                &row[..width],
                &row[width..][..width],
                &row[2 * width..][..width],
                &row[3 * width..][..width],
            ],
            cell: &cell[..width],
        }
    }

    /// The gates of a column after their activations, and its new cell.
    #[inline(always)]
    fn at(&self, column: usize) -> ([f32; GATES], f32) {
        let [input, forget, output, candidate] = self.gates;
        let (input, forget) = (sigmoid(input[column]), sigmoid(forget[column]));
        let (output, candidate) = (sigmoid(output[column]), tanh(candidate[column]));
        ([input, forget, output, candidate], forget * self.cell[column] + input * candidate)
    }
}
