//! Fused, differentiable candle ops for graph neural networks.
//!
//! Every op takes and returns [`Tensor`](candle_core::Tensor)s, works under candle's own
//! `backward()`, and gives the same bits on any number of threads. An adjacency is rectangular,
//! targets × sources. Values per edge are `[edges, heads]`, in the order of the pattern's entries.
//!
//! Each op runs where its operands are: on the CPU, or with the feature `cuda`, on a [`cuda_device`].
//!
//! Weights and sums are `f32`. On the CPU a matrix may also be bf16, after a [`cast`]. Then [`linear`], [`propagate`],
//! [`attention`], [`activate`], [`blend`], [`first_rows`] and [`concat_columns`] give bf16 too, unless
//! [the result is narrow](Precision::for_width). The other ops work on a float32 copy.
//!
//! Each op's body logs its time at the trace level, under the target `nodewise::ops`.
//!
//! A new kind of attention needs no kernel code:
//!
//! ```
//! use candle_core::{Device, Tensor};
//! use nodewise_graph::{Direction, Graph};
//! use nodewise_kernels::{aggregate, edge_dot, edge_softmax};
//!
//! let star = Graph::from_edges(3, &[(1, 0), (2, 0)], Direction::Directed)?;
//! let x = Tensor::new(&[[0f32, 0.], [2., 0.], [0., 4.]], &Device::Cpu)?;
//! let scores = edge_dot(star.pattern(), &x, &x, 1)?;
//! let weights = edge_softmax(star.pattern(), &scores)?;
//! let heard = aggregate(star.pattern(), &weights, &x, None)?;
//! assert_eq!(heard.to_vec2::<f32>()?[0], [1., 2.]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![allow(unsafe_code)]

mod autograd;
mod cpu;
mod cuda;
mod dropout;
mod error;
mod gradient;
mod operand;
mod ops;
mod precision;
mod recycling;
mod timer;

pub use autograd::backward_once;
pub use cpu::VectorPath;
#[doc(hidden)]
pub use cuda::emulation;
pub use cuda::{cuda_device, explain_device_error, free_device_memory, peak_device_memory};
pub use dropout::Dropout;
pub use error::Error;
pub use ops::activate::{Activation, Norm, RunningStatistics, activate};
pub use ops::adam::{AdamUpdate, adam_update};
pub use ops::aggregate::stored::propagate_dense;
pub use ops::aggregate::{aggregate, project_sparse, propagate};
pub use ops::attention::{Attention, attention, attention_weights};
pub use ops::cast::cast;
pub use ops::edge_scores::{edge_dot, edge_sum};
pub use ops::edge_softmax::edge_softmax;
pub use ops::linear::{linear, project_dense};
pub use ops::loss::{ClassTargets, binary_cross_entropy, cross_entropy, softmax};
pub use ops::lstm::lstm_cell;
pub use ops::max::max_aggregate;
pub use ops::rows::{blend, concat_columns, first_rows, select_rows};
pub use precision::Precision;
pub use recycling::Recycling;
