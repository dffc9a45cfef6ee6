//! Whether it means anything which end of an edge a table lists first.

use std::cmp::Ordering;

use nodewise_graph::Direction;
use nodewise_graph::random::derive_seed;

use crate::Ids;

/// It means nothing if every edge is listed both ways. Nor does it if bare pairs always start with the earlier node, or
/// always with the later: a node's incoming and outgoing edges would then only tell its row number.
pub(super) fn direction_of(ends: &[(u32, u32)], ids: &Ids, has_columns: bool) -> Direction {
    let hash = |a: u32, b: u32| derive_seed(0, "", u64::from(a) << 32 | u64::from(b));
    let is_mirrored =
        ends.iter().fold(0u64, |sum, &(a, b)| sum.wrapping_add(hash(a, b)).wrapping_sub(hash(b, a))) == 0;
    let is_ordered = |compare: &dyn Fn(u32, u32) -> Ordering| {
        [Ordering::Less, Ordering::Greater]
            .iter()
            .any(|&never| ends.iter().all(|&(a, b)| compare(a, b) != never))
    };
    let by_length = |node| ids.get(node).map(|id| (id.len(), id));
    let orders: [&dyn Fn(u32, u32) -> Ordering; 3] =
        [&|a, b| a.cmp(&b), &|a, b| ids.get(a).cmp(&ids.get(b)), &|a, b| by_length(a).cmp(&by_length(b))];
    match is_mirrored || (!has_columns && orders.into_iter().any(is_ordered)) {
        true => Direction::Undirected,
        false => Direction::Directed,
    }
}
