use std::io::Write;

use anyhow::Result;
use clap::Args;
use nodewise::datasets::tables::Column;
use nodewise::graph::Direction;
use serde_json::{Map, json};

use crate::data::{Data, Loaded};
use crate::printable;

#[derive(Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data: Data,
}

pub fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let loaded = arguments.data.load(None, 0)?;
    let data = loaded.data().dataset;
    let (graph, labels) = (data.graph(), data.labels());
    let facts = [
        ("nodes", json!(graph.nodes())),
        ("edges", json!(graph.edge_count())),
        ("features", json!(data.features().width())),
        ("classes", json!(labels.classes())),
        ("labelled", json!(labels.labelled().len())),
        ("multi_label", json!(labels.is_multi_label())),
        ("directed", json!(graph.direction() == Direction::Directed)),
        ("weighted", json!(graph.weights().is_some())),
        ("self_loops", json!(graph.self_loops())),
        ("isolated", json!(graph.isolated_nodes())),
        ("homophily", json!(labels.homophily(graph).map(|share| (share * 1e4).round() / 1e4))),
        ("splits", json!(data.splits().len())),
    ];
    let counts = data.class_names().iter().zip(labels.class_counts());
    if arguments.json {
        let mut object: Map<_, _> = facts.into_iter().map(|(name, value)| (name.into(), value)).collect();
        object.insert(
            "class_counts".into(),
            counts.map(|(name, count)| (name.clone(), json!(count))).collect(),
        );
        if let Loaded::Tables(tables) = &loaded {
            object.insert("columns".into(), serde_json::to_value(&tables.columns)?);
            object.insert("edge_columns".into(), serde_json::to_value(&tables.edge_columns)?);
            object.insert("notes".into(), serde_json::to_value(&tables.notes)?);
        }
        return Ok(writeln!(out, "{}", json!(object))?);
    }
    for (name, value) in facts.iter().filter(|(_, value)| !value.is_null()) {
        writeln!(out, "{:<12} {value}", name.replace('_', "-"))?;
    }
    if let Loaded::Tables(tables) = &loaded {
        print_columns(out, "column", &tables.columns)?;
        if !tables.edge_columns.is_empty() {
            print_columns(out, "edge column", &tables.edge_columns)?;
        }
    }
    if labels.classes() > 0 {
        writeln!(out, "\n{:>9}  class", "nodes")?;
    }
    for (name, count) in counts {
        writeln!(out, "{count:>9}  {}", printable(name))?;
    }
    Ok(())
}

fn print_columns(out: &mut impl Write, title: &str, columns: &[Column]) -> Result<()> {
    let width =
        columns.iter().map(|column| column.name.chars().count()).fold(title.len(), usize::max).min(40);
    writeln!(out, "\n{:<width$}  {:<8}  {:>8}  why", title, "used as", "features")?;
    for Column { name, role, features, reason } in columns {
        let (name, role, reason) = (printable(name), role.to_string(), printable(reason));
        writeln!(out, "{name:<width$}  {role:<8}  {features:>8}  {reason}")?;
    }
    Ok(())
}
