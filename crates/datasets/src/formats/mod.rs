//! The file formats inside those layouts.

pub(crate) mod number_table;
pub(crate) mod pickle;
pub(crate) mod scipy;
pub(crate) mod source;
