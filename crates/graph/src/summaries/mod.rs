//! Each node's surroundings as a row of numbers, for learners that read one row at a time.
//!
//! A [`Relation`] leads from nodes to other nodes, and values are summed up [`along`] a path of them. A
//! [`Summariser`] chooses the columns and the paths for one graph, and adds the evidence of [`Known`] labels.

mod columns;
mod evidence;
mod known;
mod links;
mod relation;
mod rows;
mod standard;
mod summariser;

pub use known::Known;
pub use links::Links;
pub use relation::{Reduce, Relation, along};
pub use rows::Summaries;
pub use summariser::{Limits, Summariser};
