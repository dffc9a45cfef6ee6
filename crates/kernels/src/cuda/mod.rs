//! What the CUDA bodies of the ops share.
//!
//! Only `card` talks to the driver. All else is plain Rust, which the tests run against [`emulation`].

mod arguments;
#[cfg_attr(not(feature = "cuda"), path = "no_card.rs")]
mod card;
mod columns;
pub mod emulation;
mod gpu;
mod grid;
mod kept;
mod segments;

pub(crate) use arguments::{Call, InPlace, Push, launch, push};
pub(crate) use card::allocate;
pub use card::{cuda_device, explain_device_error, free_device_memory, peak_device_memory};
pub(crate) use columns::Chunked;
pub(crate) use gpu::Gpu;
pub(crate) use grid::Grid;
pub(crate) use segments::Rows;

/// Evaluates `work` with `body` naming the op's module for the device of `operand`: `cpu` or `cuda`.
macro_rules! on_device {
    ($operand:expr, $work:expr) => {{
        let _timer = $crate::timer::Timer::start(module_path!(), stringify!($work), $operand.width);
        if $operand.tensor.device().is_cpu() && !$crate::cuda::emulation::is_on() {
            use self::cpu as body;
            $work
        } else {
            use self::cuda as body;
            $work
        }
    }};
}
pub(crate) use on_device;
