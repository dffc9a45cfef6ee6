//! The test score of models trained in float32 and in bf16, on the same seeds and splits. It prints a table.
//!
//! `cargo run --release -p nodewise-bench --bin precision`

use std::time::Instant;

use anyhow::{Context, Result};
use mimalloc::MiMalloc;
use nodewise::datasets::{Planted, Store};
use nodewise::graph::Dataset;
use nodewise::kernels::Recycling;
use nodewise::metrics::Spread;
use nodewise::models::Run;
use nodewise_bench::recipe;

#[global_allocator]
static ALLOCATOR: Recycling<MiMalloc> = Recycling::new(MiMalloc);

/// The data, the runs and the model.
const CASES: [(&str, usize, &str); 5] = [
    ("photo", 10, "res-sage layers=3 epochs=300"),
    ("pubmed", 10, "sage"),
    ("tolokers", 10, "res-gcn epochs=300"),
    ("generated", 10, "res-sage layers=3 width=128 epochs=40"),
    (
        "ppi",
        1,
        "gat layers=3 heads=4 width=256 residual=linear dropout=0 input_dropout=0 attention_dropout=0 weight_decay=0 epochs=60",
    ),
];

fn load(name: &str) -> Result<Dataset> {
    if name != "generated" {
        return Ok(Store::from_env()?.load(name.parse()?)?);
    }
    let (nodes, class_shares) = (100_000, vec![1.0; 10]);
    Ok(Planted {
        nodes,
        class_shares,
        features: 100,
        homophily: 0.6,
        heavy_tailed: true,
        ..Planted::default()
    }
    .generate(0)?)
}

/// In %: AUROC with two classes, and else micro-F1, which with one label each is accuracy.
fn score(run: &Run) -> Result<f64> {
    let test = run.test.as_ref().context("no test nodes")?;
    Ok(100.0 * test.auroc.filter(|_| run.fitted.shape().classes == 2).unwrap_or(test.micro_f1))
}

fn main() -> Result<()> {
    println!(
        "| Data | Model | Runs | float32 | bf16 | Difference ± its standard error | Seconds |\n{}|",
        "|---".repeat(7)
    );
    for (name, runs, line) in CASES {
        let data = load(name)?;
        let scores_in = |precision| -> Result<_> {
            let start = Instant::now();
            let done = recipe(line)?.with("precision", precision)?.runs(&data, 0, runs)?;
            Ok((done.iter().map(score).collect::<Result<Vec<_>>>()?, start.elapsed().as_secs_f64()))
        };
        let ((full, slow), (mixed, quick)) = (scores_in("f32")?, scores_in("bf16")?);
        let gaps = Vec::from_iter(mixed.iter().zip(&full).map(|(mixed, full)| mixed - full));
        let [full, mixed, gap] =
            [full, mixed, gaps].map(|scores| Spread::new(scores).expect("there is a run"));
        println!(
            "| {name} | `{line}` | {runs} | {:.2} | {:.2} | {:+.2}{} | {slow:.0} / {quick:.0} |",
            full.mean,
            mixed.mean,
            gap.mean,
            gap.sd.map(|sd| format!(" ± {:.2}", sd / (runs as f64).sqrt())).unwrap_or_default()
        );
    }
    Ok(())
}
