//! The part of an LSTM's step that follows its products, in one pass.

mod cpu;
mod cuda;

use candle_core::{Result, Tensor};

use crate::autograd::record;
use crate::cuda::on_device;
use crate::operand::{ANY, Operand, wrong_shape};

/// The gates of a cell.
const GATES: usize = 4;

/// One step of an LSTM ([Hochreiter and Schmidhuber 1997]): c ← σ(f)·c + σ(i)·tanh(g), and h ← σ(o)·tanh(c).
///
/// # Shapes
/// `gates` is `[rows, 4 · width]`: i, f, o and g side by side. The result is `[2 · rows, width]`: the rows of h,
/// and below them those of c. `before` is the result of the step before; without it, c starts at 0.
///
/// [Hochreiter and Schmidhuber 1997]: https://doi.org/10.1162/neco.1997.9.8.1735
pub fn lstm_cell(gates: &Tensor, before: Option<&Tensor>) -> Result<Tensor> {
    let inputs = [Some(gates), before];
    let gates = Operand::matrix("lstm_cell: the gates", gates, ANY, ANY)?;
    if !gates.width.is_multiple_of(GATES) {
        return Err(wrong_shape(
            "lstm_cell: the gates",
            &gates.tensor,
            format!("[any, a multiple of {GATES}]"),
        ));
    }
    let state =
        |before| Operand::matrix("lstm_cell: the step before", before, 2 * gates.rows, gates.width / GATES);
    let before = before.map(state).transpose()?;
    let result = on_device!(gates, body::forward(&gates, before.as_ref()))?;
    record(result, &inputs, move |gradient: &Operand, _: &[bool]| {
        let gradients = on_device!(gates, body::backward(&gates, before.as_ref(), gradient))?;
        Ok(gradients.map(|gradient| Some(gradient.into())).into())
    })
}
