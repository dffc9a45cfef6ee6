//! Matrices that an op has just computed, and gradients on their way to its inputs.

use candle_core::op::BackpropOp;
use candle_core::{Result, Storage, Tensor};

use crate::Precision;
use crate::operand::Operand;

/// A matrix that a device body has just computed.
pub(crate) struct Fresh {
    pub storage: Storage,
    pub rows: usize,
    pub width: usize,
}

impl Fresh {
    pub fn precision(&self) -> Precision {
        Precision::of_type(self.storage.dtype())
    }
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

impl Gradient {
    /// Itself, or a copy if it has another precision.
    pub fn in_precision(self, precision: Precision) -> Result<Self> {
        match self {
            Self::Fresh(fresh) if fresh.precision() == precision => Ok(fresh.into()),
            Self::Shared(shared) if shared.precision() == precision => Ok(shared.into()),
            other => Operand::from(other).converted(precision).map(Into::into),
        }
    }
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
