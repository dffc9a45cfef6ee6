//! A matrix that stays in a file.

use std::fs::File;
use std::ops::Range;

use memmap2::{Mmap, MmapOptions};

use crate::error::{Error, Result};

/// Row-major `f32` values in this machine's byte order.
#[derive(Debug)]
pub(crate) struct Mapped {
    file: File,
    offset: u64,
    pub nodes: usize,
    pub width: usize,
    whole: Mmap,
}

impl Mapped {
    /// The values must run from `offset` to the end of the file.
    pub fn new(file: File, offset: u64, (nodes, width): (usize, usize)) -> Result<Self> {
        let length = file.metadata().map_err(failed)?.len();
        let bytes = nodes.checked_mul(width).and_then(|values| values.checked_mul(size_of::<f32>()));
        let Some(bytes) = bytes.filter(|&bytes| length.checked_sub(offset) == Some(bytes as u64)) else {
            return Err(failed(format!("it does not hold {nodes} × {width} values after byte {offset}")));
        };
        if !offset.is_multiple_of(size_of::<f32>() as u64) {
            return Err(failed(format!("its values start at byte {offset}, which is no multiple of 4")));
        }
        Ok(Self { whole: map(&file, offset, bytes)?, file, offset, nodes, width })
    }

    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.whole)
    }

    /// Shows `visit` some rows through a mapping of their own, so that their pages leave the process after.
    pub fn visit<T>(&self, rows: Range<usize>, visit: impl FnOnce(&[f32]) -> T) -> Result<T> {
        let row = self.width * size_of::<f32>();
        let window = map(&self.file, self.offset + (rows.start * row) as u64, rows.len() * row)?;
        Ok(visit(bytemuck::cast_slice(&window)))
    }
}

#[allow(unsafe_code)]
fn map(file: &File, offset: u64, bytes: usize) -> Result<Mmap> {
    // SAFETY: the range lies inside the file, the mapping is read-only, and any bits are a valid `f32`.
    // That nothing changes the file meanwhile is the safety condition of `Features::mapped`.
    unsafe { MmapOptions::new().offset(offset).len(bytes).map(file) }.map_err(failed)
}

fn failed(cause: impl ToString) -> Error {
    Error::Mapping(cause.to_string())
}
