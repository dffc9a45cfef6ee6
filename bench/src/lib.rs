//! What the timing programs share.

mod floor;
pub mod peak;
pub mod profile;
pub mod step;
