//! GraphSAGE in sampled batches on a generated graph of ogbn-products' shape. `bench/products.py` runs it.
//!
//! `cargo run --release -p nodewise-bench --bin products -- write FOLDER`, and then `-- train FOLDER`

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use mimalloc::MiMalloc;
use nodewise::Classifier;
use nodewise::datasets::tables::Unchanging;
use nodewise::datasets::{Planted, map_npy_in_place};
use nodewise::graph::{Dataset, Sampler, Split};
use nodewise::kernels::{Precision, Recycling};
use nodewise::models::{Auto, Epoch, Memory, Recipe, Sage, Task, Trainer, Training};
use serde_json::{Value, json};

use nodewise_bench::{peak, profile};

#[global_allocator]
static ALLOCATOR: Recycling<MiMalloc> = Recycling::new(MiMalloc);

const BATCH_SIZE: usize = 1024;
const FAN_OUT: [usize; 3] = [15, 10, 5];

/// Prints one line of JSON.
#[derive(Parser)]
struct Arguments {
    task: Action,
    /// Where the graph's `.npy` files are
    folder: PathBuf,
    #[arg(long, default_value_t = 2_449_029)]
    nodes: usize,
    /// Train on only enough nodes for this many batches
    #[arg(long, value_name = "N")]
    batches: Option<usize>,
    /// The gigabytes that the work may take, beside the graph and the pages of the features' file
    #[arg(long, value_name = "GB", default_value_t = 2.0)]
    memory: f64,
    /// The epochs of `fit`
    #[arg(long, default_value_t = 1)]
    epochs: usize,
    /// Of training [default: the library's]
    #[arg(long, value_name = "f32|bf16")]
    precision: Option<Precision>,
    /// Also print the time of each op to standard error
    #[arg(long)]
    profile: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Action {
    /// Write the graph, the features and the labels
    Write,
    /// Time an epoch
    Train,
    /// Time all of `Classifier::fit`: training, validation, and every node's verdict
    Fit,
    /// The same for `auto`
    Auto,
}

impl Arguments {
    /// The graph and the labels do not depend on the number of features.
    fn generate(&self, features: usize) -> Result<Dataset> {
        let (nodes, class_shares) = (self.nodes, vec![1.0; 47]);
        let planted = Planted {
            nodes,
            class_shares,
            mean_degree: 50.7,
            heavy_tailed: true,
            features,
            ..Planted::default()
        };
        Ok(planted.generate(0)?)
    }

    /// The first 8% of the nodes train, and the next 2% validate.
    fn split(&self) -> Split {
        let [train, valid, all] = [8, 10, 100].map(|percent| (self.nodes * percent / 100) as u32);
        let trained = self.batches.map_or(usize::MAX, |batches| batches * BATCH_SIZE);
        Split {
            train: (0..train).take(trained).collect(),
            valid: (train..valid).collect(),
            test: (valid..all).collect(),
        }
    }

    fn load(&self) -> Result<Dataset> {
        #[allow(unsafe_code)]
        // SAFETY: the `write` command made this file, and nothing changes it after.
        let promise = unsafe { Unchanging::promise() };
        let features = map_npy_in_place(self.folder.join("features.npy"), promise)?;
        Ok(self.generate(0)?.with_features(features)?.with_splits(vec![self.split()])?)
    }

    fn memory(&self) -> Memory {
        Memory::of((self.memory * 1e9) as usize)
    }
}

fn sage(arguments: &Arguments) -> Recipe {
    let training = Training {
        epochs: arguments.epochs,
        precision: arguments.precision,
        learning_rate: 0.003,
        weight_decay: 0.0,
        batch_size: Some(BATCH_SIZE),
        fan_out: Some(FAN_OUT.into()),
        ..Training::default()
    };
    Recipe { training, ..Sage { layers: 3, width: 256, input_dropout: 0.0, ..Sage::default() }.into() }
}

fn save(path: &Path, kind: &str, shape: &str, mut values: impl Iterator<Item = [u8; 4]>) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(b"\x93NUMPY\x01\x00\x76\x00")?;
    writeln!(
        file,
        "{:117}",
        format!("{{'descr': '<{kind}4', 'fortran_order': False, 'shape': ({shape}), }}")
    )?;
    values.try_for_each(|value| file.write_all(&value))?;
    Ok(file.flush()?)
}

fn write(arguments: &Arguments) -> Result<Value> {
    let (data, folder) = (arguments.generate(100)?, &arguments.folder);
    fs::create_dir_all(folder)?;
    let list = |name: &str, values: &[u32]| {
        save(
            &folder.join(name),
            "i",
            &format!("{},", values.len()),
            values.iter().map(|value| value.to_le_bytes()),
        )
    };
    let (pattern, features) = (data.graph().pattern(), data.features().to_dense());
    list("offsets.npy", &Vec::from_iter(pattern.offsets().iter().map(|&offset| offset as u32)))?;
    list("sources.npy", pattern.indices())?;
    list(
        "labels.npy",
        &Vec::from_iter(data.labels().as_single().context("one label each")?.iter().flatten().copied()),
    )?;
    list("train.npy", &arguments.split().train)?;
    let shape = format!("{}, {}", features.nrows(), features.ncols());
    save(&folder.join("features.npy"), "f", &shape, features.iter().map(|value| value.to_le_bytes()))?;
    let most = (0..arguments.nodes as u32).map(|node| data.graph().sources(node).len()).max();
    Ok(json!({ "nodes": arguments.nodes, "edges": data.graph().edge_count(), "highest_degree": most }))
}

fn train(arguments: &Arguments) -> Result<Value> {
    let (data, split, recipe) = (arguments.load()?, arguments.split(), sage(arguments));
    let start = Instant::now();
    let task = Task::new(&data, &split)?.within(arguments.memory());
    let mut trainer = Trainer::new(recipe.model.as_ref(), &task, &recipe.training, 0)?;
    let loss = trainer.epoch()?;
    let seconds = start.elapsed().as_secs_f64();

    let sample =
        Sampler::new(data.graph()).sample(&split.train[..BATCH_SIZE.min(split.train.len())], &FAN_OUT, 0)?;
    let rows = [2, 1, 0].map(|hops| sample.within(hops));
    Ok(json!({
        "variant": "nodewise",
        "epoch_s": seconds,
        "batches": split.train.len().div_ceil(BATCH_SIZE),
        "loss": loss,
        "precision": trainer.precision(),
        "parameters": trainer.parameters().count(),
        "rows": rows,
        "edges": rows.map(|rows| sample.graph().pattern().offsets()[rows]),
        "estimated_mib": trainer.estimated_bytes() >> 20,
        "peak_mib": peak::peak_mib(),
    }))
}

fn fit(arguments: &Arguments, recipe: Recipe) -> Result<Value> {
    let (data, start) = (arguments.load()?, Instant::now());
    let note = |epoch: &Epoch| eprintln!("{:.1} s: {:?}", start.elapsed().as_secs_f64(), epoch.stage.phase);
    let classifier =
        Classifier::builder().model(recipe).memory(arguments.memory()).progress(&note).fit(&data)?;
    Ok(json!({
        "fit_s": start.elapsed().as_secs_f64(),
        "accuracy": classifier.evaluation().test.as_ref().map(|test| test.accuracy),
        "trials": classifier.fitted().search()?.map(|search| search.trials),
        "peak_mib": peak::peak_mib(),
    }))
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let run = || match arguments.task {
        Action::Write => write(&arguments),
        Action::Train => train(&arguments),
        Action::Fit => fit(&arguments, sage(&arguments)),
        Action::Auto => fit(&arguments, Auto::default().into()),
    };
    let print = || run().map(|result| println!("{result}"));
    if !arguments.profile {
        return print();
    }
    profile::listen()?;
    profile::print("all", || print().map(|()| 1))
}
