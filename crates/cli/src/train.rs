use std::io::Write;
use std::path::PathBuf;
use std::sync::Once;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, value_parser};
use nodewise::graph::Dataset;
use nodewise::kernels::Precision;
use nodewise::models::deepwalk::DeepWalk;
use nodewise::models::imbalance::Imbalance;
use nodewise::models::{Epoch, Memory, Recipe};
use nodewise::uncertainty::{Goal, Levels};
use nodewise::{Caveat, Classifier, ClassifierBuilder};
use serde_json::json;

use crate::data::{Data, Loaded};
use crate::memory::Limit;
use crate::scores::Outcome;
use crate::{WrongCall, columns, device, note, outputs, progress};

#[derive(Args)]
pub struct Arguments {
    /// The model, such as auto, trees, gcn, gat, sage or mlp. An unknown name lists them all
    #[arg(long, value_name = "NAME", default_value = Classifier::builder().recipe().name())]
    model: String,
    /// A remedy for rare classes, such as balanced-softmax, bagging or self-training. An unknown name lists them all
    #[arg(long, value_name = "NAME", value_parser = Imbalance::named)]
    imbalance: Option<Imbalance>,
    /// What to choose the predictions for, after calibration [default: for auto, accuracy, or macro-f1 where classes are
    /// skewed; a named model keeps its own choice]
    #[arg(long, value_name = "accuracy|macro-f1|balanced-accuracy")]
    optimise: Option<Goal>,
    /// After scoring the model, train it again on every label, for the saved model and the predictions
    #[arg(long)]
    refit: bool,
    /// Train on 64 DeepWalk features, learned from the edges, in place of the nodes' own. They fit no other
    /// graph, so the model cannot be saved
    #[arg(long, conflicts_with_all = ["out", "split_by"])]
    deepwalk: bool,
    /// Change a setting of the model or its training, such as width=64. An unknown key lists them all
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// The most epochs [default: the model's own]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    epochs: Option<u32>,
    /// Train in batches of this many nodes, each with a sample of its neighbourhood [default: only where a
    /// step on all of them would not fit the memory]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    batch_size: Option<u32>,
    /// The most neighbours that a node keeps at each hop, from a batch outward [default: 15,10,5]
    #[arg(long, value_name = "N,N…", value_delimiter = ',', requires = "batch_size")]
    fan_out: Option<Vec<u32>>,
    /// How hidden layers are stored and multiplied in training [default: bf16 where the CPU has it and the layers are
    /// large]
    #[arg(long, value_name = "f32|bf16")]
    precision: Option<Precision>,
    #[command(flatten)]
    memory: Limit,
    /// How often a node's candidates must hold its true class
    #[arg(long, value_name = "SHARE", default_value_t = Levels::default().coverage)]
    coverage: f64,
    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Train this many times, on successive seeds and splits, and give the means. Files come from the first
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    runs: u16,
    #[command(flatten)]
    device: device::Choice,
    /// Save the model, for `nodewise predict`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write a row for each node
    #[arg(long, value_name = "FILE.csv")]
    predictions: Option<PathBuf>,
    #[command(flatten)]
    layout: outputs::Layout,
    /// Write a page of scores, charts and doubtful nodes, which works offline
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data: Data,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
}

impl Arguments {
    fn recipe(&self) -> nodewise::models::Result<Recipe> {
        let flags = [
            ("epochs", json!(self.epochs)),
            ("batch_size", json!(self.batch_size)),
            ("fan_out", json!(self.fan_out)),
            ("precision", json!(self.precision)),
        ];
        let flags = flags
            .iter()
            .filter(|flag| !flag.1.is_null())
            .map(|(key, value)| ((*key).into(), value.to_string()));
        let mut recipe = Recipe::named(&self.model)?;
        if let Some(imbalance) = self.imbalance {
            if ![Imbalance::None, imbalance].contains(&recipe.training.imbalance) {
                let cause = format!("--model {} has a remedy already; leave out --imbalance", self.model);
                return Err(nodewise::models::Error::Setting(cause));
            }
            recipe = recipe.with("imbalance", &json!(imbalance).to_string())?;
        }
        let recipe = flags
            .chain(self.set.clone())
            .try_fold(recipe, |recipe, (key, value)| recipe.with(&key, &value))?;
        recipe.check()?;
        Ok(recipe)
    }
}

pub fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    arguments.memory.enforce();
    let recipe = arguments.recipe().map_err(|cause| WrongCall(cause.to_string()))?;
    let levels = Levels { coverage: arguments.coverage, ..Levels::default() };
    levels.check().map_err(|cause| WrongCall(cause.to_string()))?;
    let files = [&arguments.out, &arguments.predictions, &arguments.report].into_iter().flatten();
    outputs::check(&files.map(PathBuf::as_path).collect::<Vec<_>>(), &arguments.data.files())?;
    let device = arguments.device.open()?;

    let loaded = arguments.data.load(None, arguments.seed)?;
    let tables = if let Loaded::Tables(tables) = &loaded { Some(&**tables) } else { None };
    tables.map_or(Ok(()), columns::expect_labels)?;
    tables.filter(|_| !arguments.deepwalk).into_iter().for_each(columns::describe);
    let (mut data, walked) =
        (loaded.data(), arguments.deepwalk.then(|| with_deepwalk(&loaded, arguments)).transpose()?);
    if let Some(dataset) = &walked {
        data = nodewise::Data { dataset, encoder: None, edge_rows: None, ..data };
    } else if data.dataset.features().width() == 0 {
        note("the nodes have no features, so they get them from their degree and their neighbours");
    }

    let (start, bar) = (Instant::now(), progress::epochs());
    let switched = Once::new();
    let show = |epoch: &Epoch| {
        if let Some(size) = epoch.batch_size.filter(|_| epoch.stage.is_short_of_memory) {
            let text =
                format!("a full step would not fit the memory, so it trains in sampled batches of {size}");
            switched.call_once(|| bar.suspend(|| note(text)));
        }
        let (model, left) = (epoch.stage.model, 100.0 * epoch.stage.left);
        bar.set_message(format!("{model}, loss {:.3}, at most {left:.0}% left", epoch.train_loss));
        bar.inc(1);
    };
    let remedy = recipe.training.imbalance;
    let builder = Classifier::builder().model(recipe).seed(arguments.seed).levels(levels).progress(&show);
    let builder = arguments.optimise.into_iter().fold(builder.device(&device), ClassifierBuilder::optimise);
    let memory = arguments.memory.beside(data.dataset)?.on(&device);
    let runs = memory.repeat(data.dataset.graph(), arguments.runs.into(), |run, memory| {
        builder.clone().run(run).memory(memory).fit(data)
    })?;
    let refitted = arguments.refit.then(|| builder.memory(memory).refit(&runs[0], data)).transpose()?;
    let seconds = start.elapsed().as_secs_f64();
    bar.finish_and_clear();

    // Files come before printing, which a closed pipe would cut short.
    write_files(arguments, &runs[0], refitted.as_ref().unwrap_or(&runs[0]), data, memory)?;
    let model = arguments.model.to_lowercase();
    let search = runs[0].fitted().search()?;
    let remedy = search.as_ref().map_or(remedy, |search| search.remedy);
    let outcome = Outcome { model, remedy, search, runs: &runs, seconds, dataset: data.dataset, tables };
    outcome.print_notes()?;
    refitted.iter().for_each(|_| note(Caveat::Refitted));
    if arguments.json { outcome.print_json(out) } else { outcome.print(out, arguments.imbalance) }
}

fn with_deepwalk(loaded: &Loaded, arguments: &Arguments) -> Result<Dataset> {
    let (dataset, walks) = (loaded.data().dataset, DeepWalk::default());
    arguments.memory.beside(dataset)?.reserve("DeepWalk", walks.estimated_bytes(dataset.graph()))?;
    // Copies are found by the nodes' own features.
    let grouped = dataset.clone().with_groups(dataset.groups()?)?;
    Ok(grouped.with_features(walks.embed(dataset.graph(), arguments.seed)?)?)
}

/// The report is of the classifier that was `scored`.
fn write_files(
    arguments: &Arguments,
    scored: &Classifier,
    classifier: &Classifier,
    data: nodewise::Data,
    memory: Memory,
) -> Result<()> {
    if let Some(path) = &arguments.out {
        classifier.save(path)?;
    }
    if let Some(path) = &arguments.predictions {
        let roles = classifier.evaluation().roles(data.dataset.graph().nodes());
        let predictions = classifier.predict_within(data, memory)?;
        outputs::note_labels(classifier, &predictions);
        arguments.layout.write(&predictions, data.ids, &roles, path)?;
    }
    if let Some(path) = &arguments.report {
        scored.save_report_within(data, path, memory)?;
    }
    Ok(())
}
