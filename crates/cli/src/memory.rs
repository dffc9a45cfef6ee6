//! The flag that limits memory.

use clap::Args;
use nodewise::graph::Dataset;
use nodewise::models::{Memory, Result};

/// The bytes below which a limit is tight, and the least margin of a limit that is three times as large.
const TIGHT: usize = 2_000_000_000;
const MARGIN: usize = 70_000_000;

#[derive(Args)]
pub struct Limit {
    /// The gigabytes that the data and the work on it may take together [default: what is available]
    #[arg(long, value_name = "GB", value_parser = gigabytes)]
    memory: Option<usize>,
}

impl Limit {
    /// Under a tight limit, has the allocator hand freed memory back at once. It otherwise waits a second,
    /// which is faster, and in which a few steps free more than the limit.
    #[allow(unsafe_code)]
    pub fn enforce(&self) {
        if self.memory.is_some_and(|bytes| bytes < TIGHT) {
            // SAFETY: it stores one integer, and no other thread is allocating yet.
            unsafe { mimalloc::sys::mi_option_set(mimalloc::sys::mi_option_purge_delay, 0) }
        }
    }

    /// What is left for the work, beside the data and a margin for the program and its allocator.
    pub fn beside(&self, data: &Dataset) -> Result<Memory> {
        let Some(bytes) = self.memory else { return Ok(Memory::available()) };
        Memory::beside(data, bytes - (bytes / 10).max(MARGIN).min(bytes / 3))
    }
}

fn gigabytes(text: &str) -> Result<usize, &'static str> {
    let number = text.parse().ok().filter(|&number: &f64| number > 0.0);
    number.map(|number| (number * 1e9) as usize).ok_or("write it as a number of gigabytes, such as 4 or 0.5")
}
