//! Times a step and a prediction of any model on a file of edges, for `bench/models.py`.

use nodewise_bench::{peak, profile, recipe};

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use mimalloc::MiMalloc;
use nodewise::datasets::Planted;
use nodewise::graph::{Dataset, Direction, Graph, Split};
use nodewise::kernels::Recycling;
use nodewise::models::Task;
use serde_json::json;

#[global_allocator]
static ALLOCATOR: Recycling<MiMalloc> = Recycling::new(MiMalloc);

const FEATURES: usize = 100;
const CLASSES: usize = 10;
const STEPS: usize = 6;

/// Prints one line of JSON, with the quickest times in milliseconds. Three nodes in five are labelled.
#[derive(Parser)]
struct Arguments {
    /// Little-endian: a u32 source, a u32 target and an f32 weight for each edge
    edges: PathBuf,
    nodes: usize,
    model: String,
    /// KEY=VALUE
    settings: Vec<String>,
    #[arg(long)]
    directed: bool,
    #[arg(long)]
    weighted: bool,
    /// Also print the time of each op to standard error
    #[arg(long)]
    profile: bool,
}

fn task(arguments: &Arguments) -> Result<Task> {
    let bytes = std::fs::read(&arguments.edges)?;
    let edge = |&[source, target, weight]: &[[u8; 4]; 3]| {
        ((u32::from_le_bytes(source), u32::from_le_bytes(target)), f32::from_le_bytes(weight))
    };
    let (edges, weights): (Vec<_>, Vec<_>) = bytes.as_chunks().0.as_chunks().0.iter().map(edge).unzip();
    let direction = if arguments.directed { Direction::Directed } else { Direction::Undirected };
    let graph = Graph::new(arguments.nodes, &edges, arguments.weighted.then_some(&weights), direction)?;
    let (nodes, class_shares) = (arguments.nodes, vec![1.0; CLASSES]);
    let rows = Planted { nodes, class_shares, features: FEATURES, mean_degree: 1.0, ..Planted::default() }
        .generate(0)?;
    let data = Dataset::new(graph, rows.features().clone(), rows.labels().clone())?;
    let train = (0..nodes as u32).filter(|node| node % 5 < 3).collect();
    Ok(Task::new(&data, &Split { train, ..Split::default() })?)
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut recipe = recipe(&format!("{} {}", arguments.model, arguments.settings.join(" ")))?;
    if arguments.model != "label-propagation" {
        recipe.training.epochs = STEPS;
    }
    let (task, ends) = (task(&arguments)?, Mutex::new(Vec::new()));
    let fitted =
        recipe.fit_with_progress(&task, 0, &|_| ends.lock().expect("no panic").push(Instant::now()))?;
    let step = ends.into_inner()?.windows(2).map(|pair| pair[1] - pair[0]).min();

    let (input, mut predictions) = (task.input()?, Vec::new());
    for _ in 0..STEPS {
        let start = Instant::now();
        rayon::scope(|_| fitted.predict(&input))?;
        predictions.push(start.elapsed());
    }
    if arguments.profile {
        profile::listen()?;
        profile::print("step, with a share of the set-up", || Ok(recipe.fit(&task, 0).map(|_| STEPS)?))?;
        profile::print("prediction", || Ok(rayon::scope(|_| fitted.predict(&input)).map(|_| 1)?))?;
    }
    let [train_ms, infer_ms] =
        [step, predictions.into_iter().min()].map(|time| Some(1e3 * time?.as_secs_f64()));
    let parameters = fitted.parameter_count();
    println!(
        "{}",
        json!({ "train_ms": train_ms, "infer_ms": infer_ms, "parameters": parameters, "peak_mib": peak::peak_mib() })
    );
    Ok(())
}
