//! The saved-model format, and writes that never leave half a file.

pub(crate) mod format;
pub(crate) mod output;
