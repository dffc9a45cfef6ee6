//! Node classification models, and the one loop that trains them.
//!
//! An [`Architecture`] is a model's settings. With its [`Training`] settings it makes a [`Recipe`],
//! which is fitted to a [`Task`]: a graph with its training and validation labels, and no others.
//! Every model maps a graph and its `[nodes, features]` to logits of `[nodes, classes]`.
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
mod data;
pub mod deepwalk;
mod ensemble;
mod error;
pub mod imbalance;
mod memory;
mod model;
mod predict;
mod recipe;
mod train;

pub use architectures::*;
pub use auto::search::{Search, Trial};
pub use auto::{Auto, Profile};
pub use data::batch::Batch;
pub use data::cancel::Cancel;
pub use data::input::Input;
pub use data::inputs::Inputs;
pub use data::labelled::Labelled;
pub use data::shape::Shape;
pub use data::target::Target;
pub use data::task::Task;
pub use data::workspace::Workspace;
pub use ensemble::Ensemble;
pub use error::{Error, Result};
pub use memory::budget::Memory;
pub use memory::parallel::repeat;
pub use model::architecture::{Architecture, Batching};
pub use model::network::Model;
pub use model::output::Output;
pub use model::stack::{LayerPlan, Residual, Stack};
pub use model::state::State;
pub use predict::fitted::Fitted;
pub use predict::graph_scores::GraphScores;
pub use predict::layer::Layer;
pub use predict::layerwise::{Reader, Sweep};
pub use predict::scores::Scores;
pub use recipe::Recipe;
pub use recipe::names::names;
pub use train::context::{Checkpoint, FitContext};
pub use train::cross_fit::cross_fit;
pub use train::history::{Epoch, History, Phase, Progress, Stage};
pub use train::learner::{Learner, Merit};
pub use train::monitor::Monitor;
pub use train::runs::Run;
pub use train::settings::Training;
pub use train::trainer::Trainer;
