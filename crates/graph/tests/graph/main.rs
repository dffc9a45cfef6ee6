//! Seeded property tests against plain dense references, in one binary.

mod conversions;
mod data;
mod diffusion;
mod edges;
mod locality;
mod mapped;
mod matrices;
mod neighbourhoods;
mod reference;
mod samples;
mod splits;
mod summaries;
