//! Counts the memory of a forward pass, so that a run on a small sample tells what a large one takes.

use std::cell::RefCell;
use std::collections::HashMap;

use candle_core::{Tensor, TensorId};

thread_local! {
    static METER: RefCell<Option<Meter>> = const { RefCell::new(None) };
}

/// What the layers read and wrote in a pass.
#[derive(Debug, Default)]
pub struct Meter {
    /// The bytes of each matrix of node rows that went into a layer or came out of one.
    pub tensors: HashMap<TensorId, usize>,
    /// The most bytes that a layer with many steps of its own holds at once.
    pub at_once: usize,
    /// The bytes of the dense features, and of their products with the graph, that the input keeps.
    pub features: usize,
    /// The entries in the cuts of the sparse features that the input keeps.
    pub feature_entries: usize,
    /// The entries of the operators that the input keeps.
    pub operator_entries: usize,
    /// The values per edge that layers hold.
    pub edge_values: usize,
}

impl Meter {
    /// The bytes of a tensor's values.
    pub fn bytes_of(tensor: &Tensor) -> usize {
        tensor.elem_count() * tensor.dtype().size_in_bytes()
    }

    /// Runs `pass`, and counts what the layers do on this thread meanwhile.
    pub fn run<T>(pass: impl FnOnce() -> T) -> (T, Self) {
        let outer = METER.replace(Some(Self::default()));
        (pass(), METER.replace(outer).unwrap_or_default())
    }

    pub(crate) fn count(change: impl FnOnce(&mut Self)) {
        METER.with_borrow_mut(|meter| meter.as_mut().map(change));
    }

    /// Counts a tensor once, however often it is shown, and hands it back.
    pub(crate) fn see(tensor: &Tensor) -> &Tensor {
        Self::count(|meter| _ = meter.tensors.insert(tensor.id(), Self::bytes_of(tensor)));
        tensor
    }

    pub(crate) fn seen(tensor: Tensor) -> Tensor {
        Self::see(&tensor);
        tensor
    }

    /// Counts that a layer holds `count` tensors like this one at once.
    pub(crate) fn hold(count: usize, like: &Tensor) {
        Self::count(|meter| meter.at_once = meter.at_once.max(count * Self::bytes_of(like)));
    }

    /// Counts a tensor that the input keeps between passes.
    pub(crate) fn kept(tensor: Tensor) -> Tensor {
        Self::count(|meter| meter.features += Self::bytes_of(&tensor));
        tensor
    }
}
