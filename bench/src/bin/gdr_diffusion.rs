//! Shows how much of each walk's probability a restart-walk diffusion keeps, at a given tolerance.

use anyhow::Result;
use clap::Parser;
use nodewise::datasets::{Benchmark, Store};
use nodewise::graph::diffusion::Diffusion;
use serde_json::json;

/// Diffuses a graph with α 0.1, k 10 and the top 32, and prints a row's mean number of entries and their mean sum.
#[derive(Parser)]
struct Arguments {
    /// The benchmark, such as cora or ogbn-arxiv
    dataset: Benchmark,
    /// The least probability that a walk carries across an edge; 0 is exact
    #[arg(long, default_value_t = Diffusion::default().tolerance)]
    tolerance: f32,
}

fn main() -> Result<()> {
    let Arguments { dataset, tolerance } = Arguments::parse();
    let graph = Store::from_env()?.load(dataset)?.graph().clone();
    let diffused = Diffusion { tolerance, ..Diffusion::default() }.apply(&graph)?;
    let kept: f64 = diffused.edges().map(|(_, _, probability)| f64::from(probability)).sum();
    let (entries, nodes) = (diffused.pattern().entries() as f64, graph.nodes() as f64);
    println!("{}", json!({ "entries_per_row": entries / nodes, "mass_per_row": kept / nodes }));
    Ok(())
}
