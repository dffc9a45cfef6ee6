//! Plots as SVG text, from plain numbers, a 2-D map of embeddings to plot, and a [`Page`] that holds them.
//!
//! A plot needs no font or system library, and can be saved as a file or put inside a page. Titles and
//! names stay text whatever they hold; one too long for its place is cut short.
//!
//! ```
//! use nodewise_report::LineChart;
//!
//! let svg = LineChart::new("Accuracy by depth", "Layers", "Accuracy")
//!     .log_x()
//!     .series("GCN", [(2.0, 0.81), (8.0, 0.69), (32.0, 0.31)])
//!     .svg()?;
//! assert!(svg.starts_with("<svg"));
//! # Ok::<(), nodewise_report::Error>(())
//! ```

mod error;
mod map;
mod page;
mod plot;

pub use error::{Error, Result};
pub use map::EmbeddingMap;
pub use page::{Example, Neighbour, Page, PartScores};
pub use plot::{BarChart, LineChart, ScatterMap};
