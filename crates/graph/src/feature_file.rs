//! Features that are written to disk as they arrive.

use std::fs::File;
use std::io::{self, Read, Write};

use crate::{Features, Result};

/// A temporary file that becomes mapped [`Features`]. It has no name, so nothing else can change it, and the
/// system removes it once they are dropped.
///
/// ```
/// let mut file = nodewise_graph::FeatureFile::new()?;
/// file.push(&[1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(file.finish((2, 2))?.to_dense()[(1, 0)], 3.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct FeatureFile(File);

impl FeatureFile {
    /// An empty file in the system's temporary folder.
    pub fn new() -> io::Result<Self> {
        tempfile::tempfile().map(Self)
    }

    /// Adds values, row by row.
    pub fn push(&mut self, values: &[f32]) -> io::Result<()> {
        self.0.write_all(bytemuck::cast_slice(values))
    }

    /// Adds all that `bytes` holds: `f32` values in this machine's byte order.
    pub fn copy(&mut self, bytes: &mut impl Read) -> io::Result<()> {
        io::copy(bytes, &mut self.0).map(drop)
    }

    /// Checks and maps the values, which must be those of this many (nodes, features).
    #[allow(unsafe_code)]
    pub fn finish(self, shape: (usize, usize)) -> Result<Features> {
        // SAFETY: the file has no name, and this is its only handle.
        unsafe { Features::mapped(self.0, 0, shape) }
    }
}
