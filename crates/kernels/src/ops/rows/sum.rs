//! The sum of two parts of a gradient.

use candle_core::Result;

use super::{cpu, cuda};
use crate::cuda::on_device;
use crate::gradient::{Fresh, Gradient};
use crate::operand::Operand;

/// a + b, in the storage of one of them where it can be.
pub(crate) fn sum(a: Gradient, b: Gradient) -> Result<Fresh> {
    match (a, b) {
        (Gradient::Fresh(mut total), part) | (part, Gradient::Fresh(mut total)) => {
            let part = Operand::from(part);
            on_device!(part, body::add_to(&mut total, &part)).map(|()| total)
        }
        (Gradient::Shared(a), Gradient::Shared(b)) => on_device!(a, body::blend(&[1.0, 1.0], &[a, b])),
    }
}
