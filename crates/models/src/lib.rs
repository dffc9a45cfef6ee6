//! Node classification models, and the one loop that trains them.
//!
//! An [`Architecture`] is a model's settings. With its [`Training`] settings it makes a [`Recipe`],
//! which is fitted to a [`Task`]: a graph with its training and validation labels, and no others.
//!
//! ```
//! use ndarray::array;
//! use nodewise_graph::{Dataset, Direction, Features, Graph, Labels, Split};
//! use nodewise_models::{Gcn, Recipe, Task};
//!
//! let graph = Graph::from_edges(4, &[(0, 1), (2, 3)], Direction::Undirected)?;
//! let features = Features::dense(array![[1., 0.], [0., 0.], [0., 1.], [0., 0.]])?;
//! let labels = Labels::single(2, vec![Some(0), None, Some(1), None])?;
//! let split = Split { train: vec![0, 2], ..Split::default() };
//! let task = Task::new(&Dataset::new(graph, features, labels)?, &split)?;
//!
//! let fitted = Recipe::new(Gcn::default()).fit(&task, 7)?;
//! let probabilities = fitted.predict(&task.input()?)?.probabilities;
//! assert!(probabilities[(1, 0)] > 0.9 && probabilities[(3, 1)] > 0.9);
//! # Ok::<(), nodewise_models::Error>(())
//! ```

mod architectures;
mod auto;
mod batch;
mod course;
mod cross_fit;
pub mod deepwalk;
mod ensemble;
mod error;
mod fitted;
mod footprint;
pub mod imbalance;
mod input;
mod memory;
mod model;
mod monitor;
mod names;
mod presets;
mod recipe;
mod runs;
mod scored;
mod stack;
mod steps;
mod stored;
mod sweep;
mod task;
mod trainer;
mod training;
pub mod trusted;
mod workspace;

pub use architectures::*;
pub use auto::{Auto, Profile, Search, Trial};
pub use batch::Batch;
pub use ensemble::Ensemble;
pub use error::{Error, Result};
pub use fitted::{Fitted, Scores};
pub use input::Input;
pub use memory::Memory;
pub use model::{Architecture, Batching, Model, Output, Shape};
pub use monitor::Monitor;
pub use names::names;
pub use recipe::Recipe;
pub use runs::{Run, repeat};
pub use scored::Scored;
pub use stack::{LayerPlan, Residual, Stack};
pub use sweep::{Layer, Reader, Sweep};
pub use task::{Labelled, Task};
pub use trainer::{Epoch, History, Job, Progress, Trained, Trainer};
pub use training::Training;
pub use workspace::Workspace;
