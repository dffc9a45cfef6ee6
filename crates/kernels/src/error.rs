use candle_core::{DType, DeviceLocation};

/// Why an op refused its operands. It reaches the caller wrapped in a [`candle_core::Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An operand has the wrong shape.
    #[error("{operand} must have shape {expected}, but has {found:?}")]
    Shape {
        /// The op and the operand.
        operand: &'static str,
        /// The shape needed.
        expected: String,
        /// The shape found.
        found: Vec<usize>,
    },
    /// An operand is neither `f32` nor, where that will do, bf16.
    #[error("{operand} must be f32, but is {found:?}")]
    Type {
        /// The op and the operand.
        operand: &'static str,
        /// The type found.
        found: DType,
    },
    /// An operand is not where the others are, or the ops have no body for its device.
    #[error("an op's operands must all be on the CPU or all on one CUDA device, but one is on {0:?}")]
    Device(DeviceLocation),
    /// A GPU was asked for in a build without the feature `cuda`.
    #[error("this build has no CUDA support; build it with --features cuda, or use the CPU")]
    NoCudaFeature,
    /// The GPU that was asked for is not there, or its driver does not work.
    #[error(
        "there is no CUDA device {ordinal}: {cause}; check that nvidia-smi lists it and that \
         CUDA_VISIBLE_DEVICES does not hide it, or use the CPU"
    )]
    NoCudaDevice {
        /// The GPU's number.
        ordinal: usize,
        /// What the driver said.
        cause: String,
    },
    /// The GPU's memory is used up.
    #[error(
        "the GPU is out of memory; choose a smaller model or batch, free the card of other work, or use the CPU"
    )]
    OutOfDeviceMemory,
    /// An index or a setting is out of its range.
    #[error("{0}")]
    Value(String),
}

impl Error {
    pub(crate) fn not_in_place() -> Self {
        Self::Value("only a contiguous f32 tensor can be updated in place".into())
    }
}

impl From<Error> for candle_core::Error {
    fn from(error: Error) -> Self {
        Self::Wrapped(Box::new(error))
    }
}
