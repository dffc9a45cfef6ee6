//! Times one node's label and confidence on Pubmed with a 2-layer GCN, over every node in turn.
//!
//! `cargo run --release -p nodewise-bench --bin serving`

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nodewise::datasets::{Benchmark, Store};
use nodewise::models::Gcn;
use nodewise::{Arrival, Classifier, Predictions};

fn main() -> Result<()> {
    let pubmed = Store::from_env()?.load(Benchmark::Pubmed)?;
    let classifier = Classifier::builder().model(Gcn::default()).fit(&pubmed)?;
    let (scorer, whole) = (classifier.scorer(&pubmed)?, classifier.predict(&pubmed)?);

    let (mut known, mut arrivals, mut gap) = (Vec::new(), Vec::new(), 0f32);
    for (node, id) in (0..).zip(scorer.ids().iter()) {
        let confidence = time(&mut known, || scorer.predict(&[id]))?;
        gap = gap.max((confidence - whole.confidence(node as usize)).abs());
    }
    for node in 0..pubmed.graph().nodes() as u32 {
        // A new paper with this one's words and citations.
        let words = pubmed.features().select(&[node])?.to_dense().row(0).to_vec();
        let cite = |paper: Arrival, other: &u32| paper.edge("new", other.to_string());
        let paper = pubmed.graph().sources(node).iter().fold(Arrival::new("new").values(words), cite);
        time(&mut arrivals, || scorer.predict_arrival(&paper))?;
    }
    ensure!(gap < 1e-4, "a confidence differs from the whole graph's by {gap}");

    println!("{:<20} {:>8} {:>8} {:>8}", "milliseconds", "median", "99%", "most");
    for (name, mut times) in [("a node of the graph", known), ("an arrival", arrivals)] {
        times.sort();
        let [median, high, most] =
            [50, 99, 100].map(|rank| 1e3 * times[(times.len() - 1) * rank / 100].as_secs_f64());
        println!("{name:<20} {median:>8.3} {high:>8.3} {most:>8.3}");
    }
    println!("The largest gap to a pass over the whole graph is {gap:.1e}.");
    Ok(())
}

/// Adds the time of one answer to `times`, and returns its confidence.
fn time(times: &mut Vec<Duration>, predict: impl Fn() -> nodewise::Result<Predictions>) -> Result<f32> {
    let start = Instant::now();
    let predictions = predict()?;
    let (_, confidence) = black_box((predictions.class_names(0), predictions.confidence(0)));
    times.push(start.elapsed());
    Ok(confidence)
}
