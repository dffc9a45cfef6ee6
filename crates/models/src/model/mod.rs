//! What a model must provide, and the stack of layers that most are.

pub(crate) mod architecture;
pub(crate) mod member;
pub(crate) mod mixed;
pub(crate) mod network;
pub(crate) mod output;
pub(crate) mod stack;
pub(crate) mod state;
pub(crate) mod summarised;
