use std::collections::HashMap;
use std::path::Path;

use ndarray::{Array2, Axis};
use nodewise_graph::{Dataset, Features, Graph, Labels, Split};
use rayon::prelude::*;
use serde::Deserialize;

use crate::error::{Parsed, Result, ensure, in_file};
use crate::formats::source::Source;
use crate::readers::assemble::{dense_features, simple_graph};
use nodewise_tables::binary::npy::{read_matrix, read_vector};
use nodewise_tables::binary::unpack::read_all;

#[derive(Deserialize)]
struct NodeLinks {
    links: Vec<Link>,
}

#[derive(Deserialize)]
struct Link {
    source: u32,
    target: u32,
}

/// The training, the validation or the test graphs.
struct Part {
    graph: Graph,
    features: Features,
    members: Array2<bool>,
    graph_ids: Vec<u32>,
}

/// Reads `ppi.zip` as one batch: the training graphs, then the validation and the test graphs.
/// Graphs are numbered from 0 in that order.
pub fn read_ppi(path: impl AsRef<Path>) -> Result<Dataset> {
    let path = path.as_ref();
    let parts: Vec<_> = ["train", "valid", "test"].par_iter().map(|name| read_part(path, name)).collect();
    let parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
    in_file(path, || join(&parts))
}

fn read_part(path: &Path, name: &str) -> Result<Part> {
    let mut zip = Source::archive(path)?;
    let graph_ids: Vec<u32> = zip.read(&format!("{name}_graph_id.npy"), read_vector)?;
    let nodes = graph_ids.len();
    let features =
        zip.read(&format!("{name}_feats.npy"), |contents| dense_features(nodes, read_matrix(contents)?))?;
    let members = zip.read(&format!("{name}_labels.npy"), |contents| {
        let members = read_matrix(contents)?;
        ensure!(nodes > 0 && members.nrows() == nodes, "it has {} rows for {nodes} nodes", members.nrows());
        Ok(members)
    })?;
    let graph = zip.read(&format!("{name}_graph.json"), |contents| {
        let NodeLinks { links } = serde_json::from_slice(&read_all(contents)?)?;
        simple_graph(nodes, links.iter().map(|link| (link.source, link.target)))
    })?;
    Ok(Part { graph, features, members, graph_ids })
}

fn join(parts: &[Part]) -> Parsed<Dataset> {
    let (graphs, features): (Vec<_>, Vec<_>) =
        parts.iter().map(|part| (part.graph.clone(), part.features.clone())).unzip();
    let members: Vec<_> = parts.iter().map(|part| part.members.view()).collect();
    let members =
        ndarray::concatenate(Axis(0), &members).map_err(|_| "its parts differ in their number of labels")?;
    let known = vec![true; members.nrows()];

    let (mut split, mut numbers, mut graph_ids) = (Split::default(), HashMap::new(), Vec::new());
    for (place, nodes) in [&mut split.train, &mut split.valid, &mut split.test].into_iter().enumerate() {
        for id in &parts[place].graph_ids {
            nodes.push(graph_ids.len() as u32);
            let unused = numbers.len() as u32;
            graph_ids.push(*numbers.entry((place, id)).or_insert(unused));
        }
    }
    let features = Features::stack(&features)?.compact()?;
    let dataset = Dataset::new(Graph::batch(&graphs)?, features, Labels::multi(members, known)?)?;
    Ok(dataset.with_splits(vec![split])?.with_graph_ids(graph_ids)?)
}
