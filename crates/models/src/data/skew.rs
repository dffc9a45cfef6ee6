//! How unequal the classes are in size.

use nodewise_graph::Labels;

/// From this ratio of the largest class to the smallest, classes count as skewed.
pub const SKEWED_RATIO: usize = 10;

/// Whether the largest class has at least [`SKEWED_RATIO`] times the nodes of the smallest that has any.
///
/// Classes that share nodes do not compete for them, so with several labels per node this is `false`.
pub fn is_skewed(labels: &Labels) -> bool {
    let counts = labels.class_counts();
    !labels.is_multi_label() && largest(&counts) >= SKEWED_RATIO * smallest(&counts)
}

pub(crate) fn largest(counts: &[usize]) -> usize {
    counts.iter().copied().max().unwrap_or(0)
}

/// The least count but 0, or 1 if there is none.
pub(crate) fn smallest(counts: &[usize]) -> usize {
    counts.iter().copied().filter(|&count| count > 0).min().unwrap_or(1)
}
