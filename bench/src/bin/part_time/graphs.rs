//! The parts that read, build or walk a graph.

use std::path::Path;

use anyhow::{Result, bail};
use nodewise::datasets::tables::{Options, Tables};
use nodewise::datasets::{read_blogcatalog, read_npy, read_npz, read_ogb, read_planetoid, read_ppi};
use nodewise::graph::diffusion::Diffusion;
use nodewise::graph::{Dataset, Direction, Graph, Normalisation};
use nodewise::models::deepwalk::DeepWalk;

use crate::{sum_of_squares, time, whole_numbers};

pub fn read(path: &Path, format: &str) -> Result<()> {
    let table = |name: &str| path.join(name).with_extension(format);
    let read = || {
        Ok(match format {
            "planetoid" => read_planetoid(path, "pubmed")?,
            "npz" => read_npz(path)?,
            "ogb" => read_ogb(path)?,
            "ppi" => read_ppi(path)?,
            "blogcatalog" => read_blogcatalog(path)?,
            "csv" | "parquet" => Tables::read(&Options::new(table("nodes"), table("edges")))?.dataset,
            _ => bail!("there is no format {format:?}"),
        })
    };
    time(read, |data: Dataset| Ok(vec![data.graph().nodes() as f64, data.graph().edge_count() as f64]))
}

/// The number of nodes, and the edges.
fn edges(folder: &Path) -> Result<(usize, Vec<(u32, u32)>)> {
    let ends = whole_numbers(&folder.join("edges.npy"))?;
    let nodes = ends.iter().max().map_or(0, |&last| last as usize + 1);
    Ok((nodes, ends.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect()))
}

fn undirected(folder: &Path) -> Result<Graph> {
    let (nodes, edges) = edges(folder)?;
    Ok(Graph::from_edges(nodes, &edges, Direction::Undirected)?)
}

pub fn build(folder: &Path, form: &str) -> Result<()> {
    let (nodes, edges) = edges(folder)?;
    let direction = if form.starts_with("directed") { Direction::Directed } else { Direction::Undirected };
    let weights = form.ends_with("weighted").then(|| read_npy(folder.join("weights.npy"))).transpose()?;
    let weights = weights.as_ref().and_then(|column| column.as_slice());
    time(
        || Ok(Graph::new(nodes, &edges, weights, direction)?.normalised(Normalisation::Symmetric)),
        |matrix| Ok(vec![matrix.values().len() as f64, sum_of_squares(matrix.values())]),
    )
}

pub fn diffuse(folder: &Path) -> Result<()> {
    let graph = undirected(folder)?;
    time(|| Ok(Diffusion::default().apply(&graph)?), |kept| Ok(vec![kept.pattern().entries() as f64]))
}

/// Leaves the vectors in the folder, for the script to score.
pub fn embed(folder: &Path) -> Result<()> {
    let graph = undirected(folder)?;
    time(
        || Ok(DeepWalk::default().embed(&graph, 0)?),
        |vectors| {
            let bytes: Vec<u8> = vectors.to_dense().iter().flat_map(|value| value.to_le_bytes()).collect();
            std::fs::write(folder.join("vectors"), bytes)?;
            Ok(Vec::new())
        },
    )
}
