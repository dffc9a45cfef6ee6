//! The workloads of `bench/step_time.py`, timed in the same way.

use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use nodewise::candle_core::Device;
use nodewise::datasets::{Benchmark, Store};
use nodewise::graph::{Dataset, Features, Split, random};
use nodewise::kernels::{Precision, VectorPath, cuda_device, peak_device_memory};
use nodewise::layers::NormKind;
use nodewise::models::{Gat, Gcn, Recipe, Sage, Task, Trainer};
use nodewise::ndarray::Array2;
use rand::Rng;
use rand_distr::StandardNormal;
use serde_json::json;

use crate::{floor, peak, profile};

/// Prints one line of JSON: the medians in milliseconds, and the process's peak memory.
#[derive(Parser)]
struct Arguments {
    workload: Workload,
    /// How long to keep timing steps
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// Time nothing, and print the loss of this step instead
    #[arg(long, value_name = "N")]
    loss_at: Option<usize>,
    /// Where to run
    #[arg(long, default_value = "cpu", value_parser = ["cpu", "cuda"])]
    device: String,
    /// Time nothing, and print the least that a step and inference could take on this machine
    #[arg(long, conflicts_with_all = ["loss_at", "device"])]
    floor: bool,
    /// scalar, avx2, avx512 or neon [default: the widest]
    #[arg(long)]
    path: Option<String>,
    /// Of the step and of inference
    #[arg(long, value_name = "f32|bf16", default_value_t, conflicts_with = "floor")]
    precision: Precision,
    /// Also print the time of each op to standard error
    #[arg(long, conflicts_with_all = ["loss_at", "floor"])]
    profile: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    CoraGcn,
    CoraGat,
    PubmedGcn,
    PubmedGat,
    ArxivGcn,
    ArxivSage,
    ArxivGat,
    PpiGat,
}

impl Workload {
    fn recipe(self) -> Recipe {
        let (layers, width, input_dropout, norm) = (3, 256, 0.0, NormKind::Batch);
        let wide_gat = Gat { layers, heads: 4, input_dropout, attention_dropout: 0.0, ..Gat::default() };
        let (mut recipe, weight_decay): (Recipe, _) = match self {
            Self::CoraGcn | Self::PubmedGcn => (Gcn::default().into(), 5e-4),
            Self::CoraGat | Self::PubmedGat => (Gat::default().into(), 5e-4),
            Self::ArxivGcn => (Gcn { layers, width, input_dropout, norm, ..Gcn::default() }.into(), 0.0),
            Self::ArxivSage => (Sage { layers, width, input_dropout, norm, ..Sage::default() }.into(), 0.0),
            Self::ArxivGat => (Gat { width: 64, dropout: 0.5, norm, ..wide_gat }.into(), 0.0),
            Self::PpiGat => (Gat { width, dropout: 0.0, ..wide_gat }.into(), 0.0),
        };
        (recipe.training.learning_rate, recipe.training.weight_decay) = (0.01, weight_decay);
        recipe
    }

    /// The columns between two layers.
    fn hidden(self) -> usize {
        match self {
            Self::CoraGcn | Self::PubmedGcn => 16,
            Self::CoraGat | Self::PubmedGat => 64,
            Self::ArxivGcn | Self::ArxivSage | Self::ArxivGat => 256,
            Self::PpiGat => 1024,
        }
    }

    fn task(self) -> Result<Task> {
        let store = Store::from_env()?;
        let data = match self {
            Self::CoraGcn | Self::CoraGat => store.load(Benchmark::Cora)?,
            Self::PubmedGcn | Self::PubmedGat => store.load(Benchmark::Pubmed)?,
            Self::ArxivGcn | Self::ArxivSage | Self::ArxivGat => {
                with_random_features(store.load(Benchmark::OgbnArxiv)?)?
            }
            Self::PpiGat => validation_graphs(&store.load(Benchmark::Ppi)?)?,
        };
        Ok(Task::new(&data, &data.split(0, 0)?)?)
    }
}

fn with_random_features(data: Dataset) -> Result<Dataset> {
    let mut random = random::generator(0, "features", 0);
    let features =
        Array2::from_shape_simple_fn((data.graph().nodes(), 128), || random.sample(StandardNormal));
    Ok(data.with_features(Features::dense(features)?)?)
}

/// PPI's two validation graphs as one, with every node a training node.
fn validation_graphs(ppi: &Dataset) -> Result<Dataset> {
    let nodes = ppi.split(0, 0)?.valid;
    let data = Dataset::new(
        ppi.graph().subgraph(&nodes)?,
        ppi.features().select(&nodes)?,
        ppi.labels().select(&nodes)?,
    )?;
    Ok(data.with_splits(vec![Split { train: (0..nodes.len() as u32).collect(), ..Split::default() }])?)
}

/// The milliseconds of the first call, and the median of those after the second.
fn time<T>(seconds: f64, mut run: impl FnMut() -> nodewise::models::Result<T>) -> Result<(f64, f64)> {
    let (mut times, mut timed) = (Vec::new(), 0.0);
    while times.len() < 5 || timed < seconds {
        let start = Instant::now();
        run()?;
        times.push(1e3 * start.elapsed().as_secs_f64());
        timed += if times.len() > 2 { start.elapsed().as_secs_f64() } else { 0.0 };
    }
    times[2..].sort_by(f64::total_cmp);
    Ok((times[0], times[1 + times.len() / 2]))
}

fn measure(arguments: &Arguments, path: VectorPath) -> Result<serde_json::Value> {
    let device = if arguments.device == "cuda" { cuda_device(0)? } else { Device::Cpu };
    let (mut recipe, task) = (arguments.workload.recipe(), arguments.workload.task()?.on(&device));
    recipe.training.precision = Some(arguments.precision);
    if arguments.floor {
        return floor::floors(&recipe, arguments.workload.hidden(), &task);
    }
    let workload =
        arguments.workload.to_possible_value().context("every workload has a name")?.get_name().to_owned();
    let start = Instant::now();
    let mut trainer = Trainer::new(recipe.model.as_ref(), &task, &recipe.training, 0)?;
    let building_ms = 1e3 * start.elapsed().as_secs_f64();
    if let Some(steps) = arguments.loss_at {
        let loss = (0..steps).try_fold(f32::NAN, |_, _| trainer.epoch())?;
        return Ok(
            json!({ "workload": workload, "variant": "nodewise", "parameters": trainer.parameters().count(), "loss": loss }),
        );
    }
    let (first_ms, train_ms) = time(arguments.seconds, || trainer.epoch())?;
    let input = task.input()?;
    let (_, infer_ms) =
        time(arguments.seconds / 2.0, || Ok((trainer.evaluate(&input)?, device.synchronize()?)))?;
    if arguments.profile {
        const ROUNDS: usize = 10;
        profile::listen()?;
        profile::print("step", || {
            (0..ROUNDS).try_fold(0, |done, _| Ok(trainer.epoch().map(|_| done + 1)?))
        })?;
        profile::print("inference", || {
            (0..ROUNDS).try_fold(0, |done, _| Ok(trainer.evaluate(&input).map(|_| done + 1)?))
        })?;
    }
    let rounded = |ms: f64| (1e3 * ms).round() / 1e3;
    Ok(json!({
        "workload": workload,
        "variant": "nodewise",
        "train_ms": rounded(train_ms),
        "infer_ms": rounded(infer_ms),
        // The first step also derives all that depends on the graph and the features alone.
        "first_step_ms": rounded(building_ms + first_ms),
        "peak_mib": peak::peak_mib(),
        "device_mib": peak_device_memory(&device).map(|bytes| bytes >> 20),
        "threads": rayon::current_num_threads(),
        "path": path.name(),
        "precision": trainer.precision(),
    }))
}

/// Times the workload that the arguments name.
pub fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let wanted = |path: &VectorPath| arguments.path.as_ref().is_none_or(|name| name == path.name());
    let path = VectorPath::available().into_iter().rfind(wanted).context("this CPU has no such path")?;
    println!("{}", path.run(0, || measure(&arguments, path))??);
    Ok(())
}
