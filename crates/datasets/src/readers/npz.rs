use std::path::Path;

use ndarray::{Array2, Axis};
use nodewise_graph::{Dataset, Features, Graph, Labels, Split};

use crate::error::{Parsed, Result, ensure, in_file};
use crate::formats::scipy::CompressedRows;
use crate::formats::source::Source;
use crate::readers::assemble::{
    dense_features, labels, most_classes, no_features, pairs, simple_graph, weighted_graph,
};
use nodewise_tables::binary::npy::{into_matrix, read_array, read_matrix, read_names, read_vector};

const MOST_SPLITS: usize = 1000;

/// Reads a graph from a NumPy `.npz` file of either family.
///
/// | | Shchur et al. | Platonov et al. |
/// |---|---|---|
/// | Edges | `adj_data`, `adj_indices`, `adj_indptr`, `adj_shape` | `edges` |
/// | Weights | `adj_data` | `edge_weights` or `edge_weight`, optional |
/// | Labels | `labels` | `node_labels` |
/// | Features, optional | `attr_data` and so on, or `attr_matrix` | `node_features` |
/// | Also optional | `class_names` | `train_masks`, `val_masks`, `test_masks` |
///
/// The graph is undirected and has no self-loops. It has weights unless they are all 0 or 1, and a weight of
/// 0 is no edge. An edge that is given in both directions has the larger of its two weights.
pub fn read_npz(path: impl AsRef<Path>) -> Result<Dataset> {
    read(path.as_ref(), true)
}

/// The benchmarks' protocols take no weights, whatever their files hold.
pub(crate) fn read_unweighted_npz(path: &Path) -> Result<Dataset> {
    read(path, false)
}

fn read(path: &Path, weighted: bool) -> Result<Dataset> {
    in_file(path, || {
        let mut npz = Source::archive(path)?;
        let name = first_of(&npz, ["node_labels.npy", "labels.npy"])
            .ok_or("it has no array named `node_labels` or `labels`")?;
        let mut labels = npz.read(name, |contents| labels(read_matrix(contents)?))?;
        let nodes = labels.nodes();
        let names = first_of(&npz, ["class_names.npy"])
            .map(|name| npz.read(name, |contents| read_names(contents, most_classes(nodes))))
            .transpose()?
            .flatten();
        // The last classes may have names but no nodes.
        if let (Some(names), Some(of_node)) = (&names, labels.as_single()) {
            labels = Labels::single(names.len().max(labels.classes()), of_node.to_vec())?;
        }
        let mut other = npz.reopen()?;
        let (features, graph) =
            rayon::join(|| features(&mut other, nodes), || graph(&mut npz, nodes, weighted));
        let mut dataset = Dataset::new(graph?, features?, labels)?;
        if let Some(names) = names {
            dataset = dataset.with_class_names(names)?;
        }
        Ok(dataset.with_splits(splits(&mut npz, nodes)?)?)
    })
}

fn first_of<const N: usize>(npz: &Source, names: [&'static str; N]) -> Option<&'static str> {
    names.into_iter().find(|name| npz.has(name))
}

fn graph(npz: &mut Source, nodes: usize, weighted: bool) -> Parsed<Graph> {
    if npz.has("edges.npy") {
        let name = first_of(npz, ["edge_weights.npy", "edge_weight.npy"]).filter(|_| weighted);
        let weights: Option<Vec<f32>> = name.map(|name| npz.read(name, read_vector)).transpose()?;
        return Ok(npz.read("edges.npy", |contents| {
            let edges: Array2<u32> = read_matrix(contents)?;
            ensure!(
                edges.shape().contains(&2),
                "expected pairs of nodes, found the shape {:?}",
                edges.shape()
            );
            let edges = if edges.ncols() == 2 { edges } else { edges.reversed_axes() };
            match weights {
                Some(weights) => weighted_graph(nodes, &Vec::from_iter(pairs(&edges)), &weights),
                None => simple_graph(nodes, pairs(&edges)),
            }
        })?);
    }
    let adjacency = sparse(npz, "adj", nodes)?.ok_or("it has no array named `edges` or `adj_data`")?;
    let (mut edges, mut weights) = (Vec::new(), Vec::new());
    for row in 0..nodes {
        edges.extend(adjacency.row(row).map(|entry| (row as u32, entry.0)));
        weights.extend(
            adjacency.row(row).map(|entry| if weighted { entry.1 } else { f32::from(entry.1 != 0.0) }),
        );
    }
    drop(adjacency);
    weighted_graph(nodes, &edges, &weights)
}

fn features(npz: &mut Source, nodes: usize) -> Parsed<Features> {
    if let Some(name) = first_of(npz, ["node_features.npy", "attr_matrix.npy"]) {
        return Ok(npz.read(name, |contents| dense_features(nodes, read_matrix(contents)?))?);
    }
    match sparse(npz, "attr", nodes)? {
        Some(matrix) => matrix.into_features(),
        None => no_features(nodes),
    }
}

fn sparse(npz: &mut Source, prefix: &str, nodes: usize) -> Parsed<Option<CompressedRows>> {
    let names = ["shape", "indptr", "indices", "data"].map(|part| format!("{prefix}_{part}.npy"));
    if !names.iter().any(|name| npz.has(name)) {
        return Ok(None);
    }
    let (shape, offsets) = (npz.read(&names[0], read_vector)?, npz.read(&names[1], read_vector)?);
    let mut other = npz.reopen()?;
    let (indices, values) =
        rayon::join(|| npz.read(&names[2], read_vector), || other.read(&names[3], read_vector));
    let matrix = CompressedRows::new(&shape, &offsets, indices?, values?)
        .map_err(|cause| format!("in `{prefix}`, {cause}"))?;
    ensure!(matrix.rows() == nodes, "`{prefix}` has {} rows, but there are {nodes} labels", matrix.rows());
    Ok(Some(matrix))
}

fn splits(npz: &mut Source, nodes: usize) -> Parsed<Vec<Split>> {
    let names = ["train_masks.npy", "val_masks.npy", "test_masks.npy"];
    if first_of(npz, names).is_none() {
        return Ok(Vec::new());
    }
    let [train, valid, test] = names.map(|name| npz.read(name, |contents| masked_nodes(contents, nodes)));
    let (train, valid, test) = (train?, valid?, test?);
    ensure!(
        train.len() == valid.len() && valid.len() == test.len(),
        "its masks differ in their number of rows"
    );
    Ok(train
        .into_iter()
        .zip(valid)
        .zip(test)
        .map(|((train, valid), test)| Split { train, valid, test })
        .collect())
}

/// The nodes that each row of masks marks.
fn masked_nodes(contents: &mut dyn std::io::Read, nodes: usize) -> Parsed<Vec<Vec<u32>>> {
    let masks = read_array::<bool>(contents)?;
    let masks = into_matrix(if masks.ndim() == 1 { masks.insert_axis(Axis(0)) } else { masks })?;
    ensure!(
        masks.ncols() == nodes && masks.nrows() <= MOST_SPLITS,
        "expected up to {MOST_SPLITS} rows of {nodes} flags, found the shape {:?}",
        masks.shape()
    );
    let rows = masks.rows().into_iter();
    Ok(rows
        .map(|row| (0..).zip(row).filter(|(_, marked)| **marked).map(|(node, _)| node).collect())
        .collect())
}
