//! Times one part of the library on the files that `bench/features.py` wrote, with the system's allocator.
//!
//! It prints a line of JSON: the best time, and some numbers to compare with the peer's.

mod classifiers;
mod graphs;
mod scores;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Parser;
use nodewise::datasets::read_npy;
use serde_json::json;

/// How long work is repeated for, as the peer's is.
const REPEAT_FOR: Duration = Duration::from_millis(300);
/// A first run that is shorter than this is always repeated, since it also pays for fresh memory.
const LONG_RUN: Duration = Duration::from_secs(4);

#[derive(Parser)]
struct Arguments {
    /// What to time
    part: String,
    /// Its input: a file, or a folder of them
    path: PathBuf,
    /// Which of the part's forms
    #[arg(default_value = "")]
    form: String,
}

fn main() -> Result<()> {
    let Arguments { part, path, form } = Arguments::parse();
    match &*part {
        "read" => graphs::read(&path, &form),
        "graph" => graphs::build(&path, &form),
        "diffusion" => graphs::diffuse(&path),
        "deepwalk" => graphs::embed(&path),
        "fusion" => scores::fuse(&path, &form),
        "calibration" => scores::calibrate(&path),
        "conformal" => scores::conformal_sets(&path),
        "metrics" => scores::measure(&path, &form),
        "map" => scores::map(&path),
        "save" => classifiers::save(&path),
        "load" => classifiers::load(&path),
        "predictions" => classifiers::write_predictions(&path),
        "report" => classifiers::report(&path),
        _ => bail!("there is no part {part:?}"),
    }
}

/// Prints the best time of `work`, and the `answer` that its result gives.
fn time<T>(work: impl Fn() -> Result<T>, answer: impl FnOnce(T) -> Result<Vec<f64>>) -> Result<()> {
    let (first, mut best, mut enough) = (Instant::now(), Duration::MAX, LONG_RUN);
    loop {
        let start = Instant::now();
        let result = std::hint::black_box(work()?);
        best = best.min(start.elapsed());
        if first.elapsed() >= enough {
            println!("{}", json!({"seconds": best.as_secs_f64(), "answer": answer(result)?}));
            return Ok(());
        }
        enough = REPEAT_FOR;
    }
}

fn whole_numbers(path: &Path) -> Result<Vec<u32>> {
    Ok(read_npy(path)?.iter().map(|&number| number as u32).collect())
}

/// Unlike a plain sum, it tells apart two sets of shares that each sum to 1.
fn sum_of_squares<'a>(values: impl IntoIterator<Item = &'a f32>) -> f64 {
    values.into_iter().map(|&value| f64::from(value).powi(2)).sum()
}
