//! Matrices that an op has just computed, and gradients on their way to its inputs.

use candle_core::op::BackpropOp;
use candle_core::{Storage, Tensor};

use crate::operand::Operand;

/// A matrix that a device body has just computed.
pub(crate) struct Fresh {
    pub storage: Storage,
    pub rows: usize,
    pub width: usize,
}

impl From<Fresh> for Operand {
    fn from(Fresh { storage, rows, width }: Fresh) -> Self {
        let tensor = Tensor::from_storage(storage, (rows, width), BackpropOp::none(), false);
        Self { tensor, rows, width }
    }
}

/// A gradient on its way to an input.
pub(crate) enum Gradient {
    /// Nothing else holds it, so more can be added to it in place.
    Fresh(Fresh),
    Shared(Operand),
}

impl From<Fresh> for Gradient {
    fn from(fresh: Fresh) -> Self {
        Self::Fresh(fresh)
    }
}

impl From<Operand> for Gradient {
    fn from(shared: Operand) -> Self {
        Self::Shared(shared)
    }
}

impl From<Gradient> for Operand {
    fn from(gradient: Gradient) -> Self {
        match gradient {
            Gradient::Fresh(fresh) => fresh.into(),
            Gradient::Shared(shared) => shared,
        }
    }
}
