/// Why a graph, its features, its labels or a split could not be built.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An edge names a node that the graph lacks.
    #[error("edge {edge} names node {node}, but the graph has {nodes} nodes, numbered from 0")]
    EdgeOutOfRange {
        /// The edge's position in the list.
        edge: usize,
        /// The node that it names.
        node: u32,
        /// The number of nodes.
        nodes: usize,
    },
    /// A list of nodes names one that the graph lacks.
    #[error("there is no node {node}: the graph has {nodes} nodes, numbered from 0")]
    NodeOutOfRange {
        /// The node named.
        node: u32,
        /// The number of nodes.
        nodes: usize,
    },
    /// A list of nodes, or a split, names one twice.
    #[error("node {0} is listed twice")]
    RepeatedNode(u32),
    /// An edge weight is negative, NaN or infinite.
    #[error("the edge from {from} to {to} has weight {weight}; weights must be finite and not negative")]
    Weight {
        /// The edge's source.
        from: u32,
        /// The edge's target.
        to: u32,
        /// The edge's weight.
        weight: f32,
    },
    /// A feature is NaN or infinite.
    #[error("feature {column} of node {node} is {value}; features must be finite")]
    Feature {
        /// The row.
        node: usize,
        /// The column.
        column: usize,
        /// The value found there.
        value: f32,
    },
    /// A label is past the number of classes.
    #[error("node {node} has class {class}, but there are {classes} classes, numbered from 0")]
    Class {
        /// The node.
        node: usize,
        /// The node's class.
        class: u32,
        /// The number of classes.
        classes: usize,
    },
    /// A split holds a node that has no label.
    #[error("node {0} is in a split but has no label")]
    Unlabelled(u32),
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, found {found}")]
    Size {
        /// What was counted.
        what: &'static str,
        /// The count needed.
        expected: usize,
        /// The count found.
        found: usize,
    },
    /// A count does not fit the 32-bit indices.
    #[error("{count} {what} are past the limit of {}", u32::MAX - 1)]
    TooMany {
        /// What was counted.
        what: &'static str,
        /// The count.
        count: usize,
    },
    /// The arrays of a sparse matrix contradict each other.
    #[error("not a valid sparse matrix: {0}")]
    Structure(String),
    /// A file of features could not be mapped into memory.
    #[error("cannot map the file: {0}")]
    Mapping(String),
    /// A setting is out of its range, or does not suit the data.
    #[error("{0}")]
    Setting(String),
}

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn expect_size(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    Err(Error::Size { what, expected, found })
}

pub(crate) fn expect_indexable(what: &'static str, count: usize) -> Result<()> {
    if count < u32::MAX as usize {
        return Ok(());
    }
    Err(Error::TooMany { what, count })
}

pub(crate) fn expect_nodes(listed: &[u32], nodes: usize) -> Result<()> {
    match listed.iter().find(|&&node| node as usize >= nodes) {
        Some(&node) => Err(Error::NodeOutOfRange { node, nodes }),
        None => Ok(()),
    }
}
