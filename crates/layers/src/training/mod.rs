//! Parameters, their optimiser, and the randomness of a pass.

pub(crate) mod adam;
pub(crate) mod outline;
pub(crate) mod parameters;
pub(crate) mod pass;
pub(crate) mod pyg;
