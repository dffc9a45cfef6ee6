//! Reads two tables, and prints what was decided and a digest of the result, as JSON.
//!
//! `cargo run --release -p nodewise-tables --example read_tables -- nodes.csv edges.csv '{"label": "subject"}'`

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::ExitCode;

use nodewise_tables::{Options, Tables};
use serde_json::json;

fn digest(items: impl Iterator<Item = impl Hash>) -> String {
    let mut hasher = DefaultHasher::new();
    items.for_each(|item| item.hash(&mut hasher));
    format!("{:016x}", hasher.finish())
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [nodes, edges, options] = &arguments[..] else {
        return Err("usage: read_tables NODES EDGES OPTIONS_AS_JSON".into());
    };
    let tables = Tables::read(&Options {
        nodes: nodes.into(),
        edges: edges.into(),
        ..serde_json::from_str(options)?
    })?;
    let (data, graph) = (&tables.dataset, tables.dataset.graph());
    for column in &tables.columns {
        eprintln!("{}: {}, {}", column.name, column.role, column.reason);
    }
    tables.notes.iter().for_each(|note| eprintln!("{note}"));
    let features = data.features().to_sparse()?;
    let summary = json!({
        "nodes": graph.nodes(),
        "edges": graph.edge_count(),
        "features": data.features().width(),
        "classes": data.class_names().len(),
        "digest": {
            "ids": digest(tables.ids.iter()),
            "edges": digest(graph.edges().map(|(source, target, weight)| (source, target, weight.to_bits()))),
            "features": digest(features.pattern().coordinates().zip(features.values().iter().map(|value| value.to_bits()))),
            "labels": digest(data.class_names().iter().zip(data.labels().by_class())),
        },
    });
    println!("{summary}");
    Ok(())
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
