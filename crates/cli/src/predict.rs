use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use nodewise::graph::{Dataset, Split};
use nodewise::kernels::Precision;
use nodewise::{Classifier, Error, Predictions, Role};

use crate::data::Data;
use crate::memory::Limit;
use crate::{WrongCall, device, note, outputs};

#[derive(Args)]
pub struct Arguments {
    /// A model that `train --out` saved
    #[arg(value_name = "FILE")]
    model: PathBuf,
    /// Where to write a row for each node
    #[arg(long, value_name = "FILE.csv")]
    predictions: PathBuf,
    /// Predict even if the data differs grossly from that of training
    #[arg(long)]
    allow_shift: bool,
    /// bf16 is faster on a CPU that has it, and moves the probabilities a little
    #[arg(long, value_name = "f32|bf16", default_value_t)]
    precision: Precision,
    #[command(flatten)]
    memory: Limit,
    #[command(flatten)]
    device: device::Choice,
    #[command(flatten)]
    layout: outputs::Layout,
    #[command(flatten)]
    data: Data,
}

pub fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let Arguments { model, predictions: path, allow_shift, precision, memory, device, layout, data } =
        arguments;
    memory.enforce();
    outputs::check(&[path], &[data.files(), vec![model]].concat())?;
    let classifier = Classifier::load(model)?.on(&device.open()?)?.in_precision(*precision)?;
    if classifier.encoder().is_some() != data.is_tables() {
        let advice = match data.is_tables() {
            true => "was not trained on tables; give it --dataset or --npz",
            false => "was trained on tables; give it --nodes and --edges",
        };
        return Err(WrongCall(format!("{} {advice}", model.display())).into());
    }
    let loaded = data.load(Some(&classifier), 0)?;
    let nodewise::Data { dataset, ids, .. } = loaded.data();
    let classifier = if *allow_shift { classifier.allow_shift() } else { classifier };
    let predictions = match classifier.predict_within(loaded.data(), memory.beside(dataset)?) {
        Err(shift @ Error::Shift(_)) => bail!("{shift}. Correct the data, train again, or use --allow-shift"),
        predictions => predictions?,
    };
    outputs::note_labels(&classifier, &predictions);
    predictions.shifts().iter().for_each(|shift| note(format!("unlike training: {shift}")));

    // A benchmark's own split says nothing of what this model was trained on.
    let split = dataset.splits().first().filter(|_| data.is_tables());
    let roles = Role::of_nodes(split.unwrap_or(&Split::default()), &[], predictions.nodes());
    layout.write(&predictions, ids, &roles, path)?;
    writeln!(out, "Predicted {} nodes into {}.", predictions.nodes(), path.display())?;
    if dataset.labels().classes() > 0 && (data.names_label() || !data.is_tables()) {
        print_accuracy(out, &predictions, dataset, classifier.fitted_to(loaded.data())?)?;
    }
    Ok(())
}

/// `fitted_to` tells which nodes' labels the model has seen, if it knows.
fn print_accuracy(
    out: &mut impl Write,
    predictions: &Predictions,
    dataset: &Dataset,
    fitted_to: Option<Vec<bool>>,
) -> Result<()> {
    let names = dataset.class_names().iter().zip(predictions.match_classes(dataset.class_names()));
    let unknown: Vec<_> = names.filter(|(_, class)| class.is_none()).map(|(name, _)| name).collect();
    if let Some(first) = unknown.first() {
        note(format!(
            "labels that are no class of the model, and count as wrong: {} (such as {first:?})",
            unknown.len()
        ));
    }
    let is_fresh = |node: &u32| fitted_to.as_ref().is_none_or(|fitted_to| !fitted_to[*node as usize]);
    let (fresh, seen): (Vec<u32>, Vec<u32>) = dataset.labels().labelled().into_iter().partition(is_fresh);
    let aside = match (&fitted_to, seen.len()) {
        (None, _) => ", counting any that it was trained on".into(),
        (_, 0) => ", none of which it knows from training".into(),
        (_, seen) => format!(", leaving out the {seen} that it was trained or validated on"),
    };
    Ok(match predictions.accuracy_on(dataset, &fresh) {
        Some(accuracy) => {
            writeln!(out, "Right on {:.1}% of the {} labelled nodes{aside}.", 100.0 * accuracy, fresh.len())
        }
        None if fresh.is_empty() => writeln!(out, "No score: there are no labelled nodes{aside}."),
        None => writeln!(out, "No score: none of the labels is a class of the model."),
    }?)
}
