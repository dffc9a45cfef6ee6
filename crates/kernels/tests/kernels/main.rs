//! Seeded property tests of every op, in one binary.

mod autograd;
mod cases;
mod cuda_emulated;
mod devices;
mod emulator;
mod limits;
mod precision;
mod properties;
mod random;
mod recycling;
