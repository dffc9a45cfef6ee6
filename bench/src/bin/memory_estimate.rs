//! Checks the estimates of memory against the peaks that Linux measures, each in a process of its own.
//!
//! `cargo run --release -p nodewise-bench --bin memory_estimate -- --nodes 100000`

use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use mimalloc::MiMalloc;
use nodewise::Classifier;
use nodewise::datasets::Planted;
use nodewise::graph::Dataset;
use nodewise::kernels::Recycling;
use nodewise::models::{Memory, Recipe, Task, Trainer};

use nodewise_bench::peak;

#[global_allocator]
static ALLOCATOR: Recycling<MiMalloc> = Recycling::new(MiMalloc);

const MODELS: [&str; 12] = [
    "mlp",
    "gcn",
    "gcn layers=3 width=256 norm=batch input_dropout=0",
    "sage layers=3 width=256",
    "sage layers=3 width=256 batch_size=1024",
    "gat",
    "res-gcn",
    "appnp",
    "grand",
    "gcnii layers=16",
    "deeper-gcn",
    "gcnrn",
];

/// Prints a row for each model, and fails if an estimate is below the peak.
#[derive(Parser)]
struct Arguments {
    /// Each is a name and any settings, such as "gcn width=64"
    #[arg(default_values = MODELS)]
    models: Vec<String>,
    #[arg(long, default_value_t = 100_000)]
    nodes: usize,
    /// The mean degree
    #[arg(long, default_value_t = 20.0)]
    degree: f64,
    /// Measure all of `Classifier::fit` within this many megabytes, in place of the steps alone
    #[arg(long, value_name = "MB")]
    limit: Option<usize>,
    /// Measure only the model at this place in the list, in this process
    #[arg(long, hide = true)]
    only: Option<usize>,
}

/// The MiB that two epochs were estimated or allowed to take.
fn train(recipe: Recipe, data: &Dataset, limit: Option<usize>) -> Result<u64> {
    if let Some(bytes) = limit.map(|megabytes| megabytes * 1_000_000) {
        Classifier::builder().model(recipe.with("epochs", "2")?).memory(Memory::of(bytes)).fit(data)?;
        return Ok(bytes as u64 >> 20);
    }
    let task = Task::new(data, &data.split(0, 0)?)?;
    let mut trainer = Trainer::new(recipe.model.as_ref(), &task, &recipe.training, 0)?;
    (0..2).try_for_each(|_| trainer.epoch().map(drop))?;
    Ok(trainer.estimated_bytes() as u64 >> 20)
}

fn measure(arguments: &Arguments, line: &str) -> Result<()> {
    let recipe = nodewise_bench::recipe(line)?;
    let (nodes, mean_degree, class_shares) = (arguments.nodes, arguments.degree, vec![1.0; 10]);
    let planted =
        Planted { nodes, mean_degree, class_shares, heavy_tailed: true, features: 100, ..Planted::default() };
    let data = planted.generate(0)?;

    let peak = || peak::peak_mib().context("this system does not tell the peak");
    let before = peak()?;
    let (estimate, used) = (train(recipe, &data, arguments.limit)?, peak()? - before);
    println!("| `{line}` | {estimate} | {used} | {:.2} |", estimate as f64 / used as f64);
    ensure!(used <= estimate, "{line} took more than its estimate");
    Ok(())
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let Some(place) = arguments.only {
        return measure(&arguments, arguments.models.get(place).context("there is no such model")?);
    }
    println!("| Model | Estimate, MiB | Peak beyond the data, MiB | Ratio |\n|---|---|---|---|");
    let mut failures = 0;
    for place in 0..arguments.models.len() {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(std::env::args().skip(1)).arg(format!("--only={place}"));
        failures += usize::from(!command.status()?.success());
    }
    ensure!(failures == 0, "{failures} of the models failed");
    Ok(())
}
