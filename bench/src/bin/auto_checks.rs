//! `auto` beside the named models that are best at finding unknown classes and rare ones. It prints a line per graph.
//!
//! `cargo run --release -p nodewise-bench --bin auto_checks -- novelty`

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use nodewise::Classifier;
use nodewise::datasets::{Benchmark, LeftOut, Store};
use nodewise::graph::{Dataset, Split};
use nodewise::metrics::{Ranking, Spread};
use nodewise::models::imbalance::cut_classes;
use nodewise::models::{Auto, Recipe};
use nodewise::uncertainty::Goal;

#[derive(Parser)]
struct Arguments {
    check: Check,
    /// The graphs [default: cora, citeseer and pubmed]
    datasets: Vec<Benchmark>,
    #[arg(long, default_value_t = 5)]
    runs: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Check {
    /// The AUROC of novelty on the test nodes, where the last half of the classes have no labels
    Novelty,
    /// Balanced accuracy, where the last half of the classes have two training nodes each
    Rare,
}

/// `named` is the model to compare with, or `None` for `auto`.
fn score(check: Check, named: Option<&str>, data: &Dataset, seed: u64) -> Result<f64> {
    let split = match data.splits().first() {
        Some(own) => own.clone(),
        None => Split::per_class(data.labels(), &vec![20; data.labels().classes()], 500, 1000, seed)?,
    };
    let builder =
        Classifier::builder().seed(seed).model(named.map_or(Ok(Auto::default().into()), Recipe::named)?);
    match check {
        Check::Novelty => {
            let classes = data.labels().classes() as u32;
            let LeftOut { known, novel } =
                LeftOut::new(data, &split, &Vec::from_iter(classes - classes / 2..classes))?;
            let predictions = builder.fit(&known)?.predict(&known)?;
            let of_node = |&node: &u32| (predictions.novelty(node as usize), novel[node as usize]);
            let (novelty, is_novel): (Vec<f32>, Vec<bool>) = split.test.iter().map(of_node).unzip();
            Ranking::new(&novelty, &is_novel)?.auroc().context("no test node is novel")
        }
        Check::Rare => {
            let data = data.clone().with_splits(vec![cut_classes(&split, data.labels(), 2, seed)?])?;
            let builder = if named.is_none() { builder.optimise(Goal::BalancedAccuracy) } else { builder };
            Ok(builder.fit(&data)?.evaluation().test.as_ref().context("no test nodes")?.balanced_accuracy)
        }
    }
}

fn main() -> Result<()> {
    let Arguments { check, mut datasets, runs } = Arguments::parse();
    if datasets.is_empty() {
        datasets = vec![Benchmark::Cora, Benchmark::Citeseer, Benchmark::Pubmed];
    }
    let named = match check {
        Check::Novelty => "open-set",
        Check::Rare => "self-training",
    };
    for benchmark in datasets {
        let data = Store::from_env()?.load(benchmark)?;
        let mean = |model| -> Result<f64> {
            let scores =
                (0..runs).map(|seed| score(check, model, &data, seed)).collect::<Result<Vec<_>>>()?;
            Ok(100.0 * Spread::new(scores)?.mean)
        };
        println!("{benchmark}: auto {:.1}, {named} {:.1}", mean(None)?, mean(Some(named))?);
    }
    Ok(())
}
