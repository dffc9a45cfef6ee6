//! Lets the tests run the CUDA bodies with no card: on tensors in the CPU's memory, with each launch
//! handed to an emulator. It is no part of the stable interface.

use std::cell::RefCell;
use std::sync::Arc;

use candle_core::Result;

use crate::Error;

/// The type of a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Kind {
    Grid = b'G',
    Floats = b'F',
    Words = b'W',
    Out = b'O',
    Dropout = b'D',
    Number = b'u',
    Float = b'f',
}

/// One argument. A parameter of four bytes is the first word.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct Argument {
    pub(super) words: [u32; 4],
    pub(super) kind: Kind,
}

/// The NaN that fills a fresh buffer, so that an emulator can tell when one is read too early.
pub(super) const UNWRITTEN: f32 = f32::from_bits(0x7fed_beef);

/// Runs a kernel on a number of blocks, or says what went wrong.
pub type Emulator =
    Arc<dyn Fn(&'static str, u32, &[Argument]) -> std::result::Result<(), String> + Send + Sync>;

thread_local! {
    static EMULATOR: RefCell<Option<Emulator>> = const { RefCell::new(None) };
}

/// From now on, the ops that this thread calls take their CUDA bodies.
pub fn install(emulator: Emulator) {
    EMULATOR.set(Some(emulator));
}

pub(crate) fn is_on() -> bool {
    EMULATOR.with_borrow(Option::is_some)
}

pub(super) fn launch(kernel: &'static str, blocks: u32, arguments: &[Argument]) -> Result<()> {
    let emulator = EMULATOR.with_borrow(Clone::clone);
    let outcome =
        emulator.map_or(Err("this thread has no emulator".into()), |run| run(kernel, blocks, arguments));
    Ok(outcome.map_err(|fault| Error::Value(format!("{kernel}: {fault}")))?)
}
