//! The library as its users meet it, in one binary.

mod auto;
#[cfg(feature = "cuda")]
mod cuda_card;
mod embedding;
mod every_model;
mod evidence;
mod imbalance;
mod large_graphs;
mod nesting;
mod own_tables;
mod papers;
mod precision;
mod predictions_file;
#[cfg(feature = "report")]
mod report;
mod safeguards;
mod saving;
mod serving;
mod training;
mod transfers;
mod trusted;
