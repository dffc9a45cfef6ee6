//! The crate as its users meet it, in one binary.

#[cfg(feature = "candle")]
mod pytorch;
mod scores;
mod trust;
