//! Models made for rare classes.

mod drgcn;
mod graph_smote;
mod rect;

pub use drgcn::DrGcn;
pub use graph_smote::GraphSmote;
use nodewise_graph::random::Generator;
use nodewise_layers::Pass;
pub use rect::Rect;

use crate::{Error, Result};

pub(crate) fn training_generator(pass: &mut Pass) -> Result<Generator> {
    pass.generator()
        .ok_or_else(|| Error::Setting("this model's loss is random, so it needs a training pass".into()))
}
