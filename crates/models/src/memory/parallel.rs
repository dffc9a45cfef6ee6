//! Runs side by side, where the graph is small enough for that to pay.

use nodewise_graph::Graph;
use rayon::prelude::*;

use crate::Result;

/// Nodes plus edges past which one fit keeps every core busy, and several would only take more memory.
const LARGE_GRAPH: usize = 300_000;

pub(crate) fn is_large(graph: &Graph) -> bool {
    graph.nodes() + graph.pattern().entries() > LARGE_GRAPH
}

/// `run(0)` to `run(count - 1)`, in order. On a small graph they go side by side, whatever memory
/// that takes; [`Memory::repeat`](crate::Memory::repeat)
/// keeps within a limit.
pub fn repeat<T: Send, E: Send>(
    graph: &Graph,
    count: usize,
    run: impl Fn(usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    if is_large(graph) {
        return (0..count).map(run).collect();
    }
    // Collected whole first, so that the error returned does not depend on which thread was quicker.
    (0..count).into_par_iter().with_max_len(1).map(&run).collect::<Vec<_>>().into_iter().collect()
}
