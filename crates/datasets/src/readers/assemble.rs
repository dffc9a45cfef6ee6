//! From a file's arrays to the parts of a dataset, with the limits that every reader shares.

use ndarray::Array2;
use nodewise_graph::{Direction, Features, Graph, Labels};

use crate::error::{Parsed, ensure};

/// Any graph may have this many classes; a larger one may have as many as it has nodes.
const ALWAYS_CLASSES: usize = 1 << 16;

pub(crate) fn most_classes(nodes: usize) -> usize {
    nodes.max(ALWAYS_CLASSES)
}

/// The undirected graph of these edges, without self-loops.
pub(crate) fn simple_graph(nodes: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> Parsed<Graph> {
    let mut edges = Vec::from_iter(edges);
    if let Some(edge) = edges.iter().position(|pair| pair.0.max(pair.1) as usize >= nodes) {
        let node = edges[edge].0.max(edges[edge].1);
        return Err(nodewise_graph::Error::EdgeOutOfRange { edge, node, nodes }.into());
    }
    edges.retain(|pair| pair.0 != pair.1);
    Ok(Graph::from_edges(nodes, &edges, Direction::Undirected)?)
}

/// [`simple_graph`] with weights, unless they are all 0 or 1. A weight of 0 is no edge.
///
/// Repeats in one direction add up. The two directions are one edge, with the larger of their weights.
pub(crate) fn weighted_graph(nodes: usize, edges: &[(u32, u32)], weights: &[f32]) -> Parsed<Graph> {
    ensure!(weights.len() == edges.len(), "it has {} weights for {} edges", weights.len(), edges.len());
    if weights.iter().all(|&weight| weight == 0.0 || weight == 1.0) {
        return simple_graph(
            nodes,
            edges.iter().zip(weights).filter(|pair| *pair.1 != 0.0).map(|pair| *pair.0),
        );
    }
    let arcs = Graph::from_weighted_edges(nodes, edges, weights, Direction::Directed)?;
    let weight_of = |source: u32, target: u32| {
        let place = arcs.sources(target).binary_search(&source).ok();
        place.and_then(|place| Some(arcs.weights()?[arcs.pattern().span(target as usize).start + place]))
    };
    let leads = |&(source, target, weight): &(u32, u32, f32)| {
        weight > 0.0 && (weight, source) > (weight_of(target, source).unwrap_or(0.0), target)
    };
    let (edges, weights): (Vec<_>, Vec<_>) =
        arcs.edges().filter(leads).map(|(source, target, weight)| ((source, target), weight)).unzip();
    Ok(Graph::from_weighted_edges(nodes, &edges, &weights, Direction::Undirected)?)
}

/// The rows of a table that has two columns.
pub(crate) fn pairs(table: &Array2<u32>) -> impl Iterator<Item = (u32, u32)> + '_ {
    (0..table.nrows()).map(|row| (table[(row, 0)], table[(row, 1)]))
}

pub(crate) fn dense_features(nodes: usize, matrix: Array2<f32>) -> Parsed<Features> {
    ensure!(matrix.nrows() == nodes, "expected {nodes} feature rows, one per node, found {}", matrix.nrows());
    Ok(Features::dense(matrix)?.compact()?)
}

pub(crate) fn no_features(nodes: usize) -> Parsed<Features> {
    Ok(Features::dense(Array2::zeros((nodes, 0)))?)
}

/// One column holds each node's class; several hold 0 or 1 for each class.
pub(crate) fn labels(table: Array2<Option<u32>>) -> Parsed<Labels> {
    ensure!(!table.is_empty(), "it holds no labels");
    let highest = table.iter().flatten().max().map(|&class| class as usize);
    if table.ncols() > 1 {
        ensure!(highest <= Some(1), "labels in several columns must be 0 or 1");
        let known = table.rows().into_iter().map(|row| row.iter().all(Option::is_some)).collect();
        return Ok(Labels::multi(table.mapv(|flag| flag == Some(1)), known)?);
    }
    let (classes, most) = (highest.map_or(0, |class| class + 1), most_classes(table.nrows()));
    ensure!(classes <= most, "class {} is past the limit of {most} classes", classes - 1);
    Ok(Labels::single(classes, table.into_raw_vec_and_offset().0)?)
}
