//! What `train` prints.

use std::io::Write;

use anyhow::Result;
use nodewise::datasets::tables::Tables;
use nodewise::graph::{Dataset, Labels};
use nodewise::metrics::{Spread, Summary};
use nodewise::models::imbalance::{Imbalance, is_skewed};
use nodewise::models::{Search, Trial};
use nodewise::uncertainty::Decision;
use nodewise::{Classifier, Evaluation};
use serde_json::json;

use crate::{note, printable};

/// The most classes that a note names.
const MOST_NAMED: usize = 10;

/// A longer table would push the scores off the screen.
const MOST_LISTED: usize = 40;

/// A validation AUROC below this is hardly better than a coin's 0.5.
const NEAR_CHANCE: f64 = 0.55;

/// One or more runs of a model.
pub struct Outcome<'a> {
    pub model: String,
    pub remedy: Imbalance,
    /// What `auto` did in the first run.
    pub search: Option<Search>,
    pub runs: &'a [Classifier],
    pub seconds: f64,
    pub dataset: &'a Dataset,
    pub tables: Option<&'a Tables>,
}

impl Outcome<'_> {
    pub fn print_notes(&self) -> Result<()> {
        self.search.iter().flat_map(|search| &search.trials).map(describe).for_each(note);
        self.runs[0].evaluation().caveats.iter().for_each(note);
        if self.mean(|run| run.valid.as_ref()?.auroc).is_some_and(|auroc| auroc < NEAR_CHANCE) {
            note(
                "the model is hardly better than chance on the validation nodes; try another --model, or more --epochs",
            );
        }
        if self.dataset.graph().edge_count() == 0 {
            note("the graph has no edges, so the model had only the nodes' own features");
        }
        let [train, _] = self.labels()?;
        if is_skewed(&train) && self.remedy == Imbalance::None && self.decision().is_none() {
            note(
                "some classes are rare; to find more of their nodes, add --optimise macro-f1 or --imbalance balanced-softmax",
            );
        }
        let counts = self.dataset.class_names().iter().zip(train.class_counts());
        let absent: Vec<_> = counts.filter(|(_, count)| *count == 0).map(|(name, _)| name.as_str()).collect();
        if !absent.is_empty() {
            let (count, names) = (absent.len(), absent[..absent.len().min(MOST_NAMED)].join(", "));
            let more = if count > MOST_NAMED { " and more" } else { "" };
            note(format!(
                "classes with no training node, which the model cannot learn: {count} ({names}{more})"
            ));
        }
        Ok(())
    }

    pub fn print_json(&self, out: &mut impl Write) -> Result<()> {
        let [valid, test] =
            self.parts().map(|part| (!part.is_empty()).then(|| Summary::mean(part)).transpose());
        let object = json!({
            "model": self.model,
            "imbalance": self.remedy.name(),
            "runs": self.runs.len(),
            "epochs": self.epochs()?,
            "seconds": self.seconds,
            "valid": valid?,
            "test": test?,
            "optimise": self.decision().map(Decision::goal),
            "threshold": self.threshold(),
            "reads_labels": self.runs[0].reads_labels(),
            "aupr_class": self.aupr_class(),
            "columns": self.tables.map(|tables| &tables.columns),
            "edge_columns": self.tables.map(|tables| &tables.edge_columns),
            "notes": self.tables.map(|tables| &tables.notes),
            "trials": self.search.as_ref().map(|search| &search.trials),
            "coverage": self.mean(|run| run.coverage),
            "set_size": self.mean(|run| run.set_size),
        });
        Ok(writeln!(out, "{object}")?)
    }

    /// `asked` is the remedy that a flag chose, which the model's name does not tell.
    pub fn print(&self, out: &mut impl Write, asked: Option<Imbalance>) -> Result<()> {
        let (Self { model, seconds, .. }, runs, epochs) = (self, self.runs.len(), self.epochs()?);
        let plural = if runs == 1 { "" } else { "s" };
        let with = asked.map_or(String::new(), |remedy| format!(" with {}", remedy.name()));
        writeln!(out, "{model}{with}: {runs} run{plural} of {epochs} epochs in {seconds:.2} s\n")?;
        let [valid, test] = self.parts();
        print_scores(out, [&valid, &test], self.aupr_class())?;
        writeln!(out, "\n{}", self.rule())?;
        if let Some((coverage, size)) = self.mean(|run| run.coverage).zip(self.mean(|run| run.set_size)) {
            let coverage = 100.0 * coverage;
            writeln!(
                out,
                "A test node has {size:.1} candidates on average; they hold {coverage:.1}% of the true classes."
            )?;
        }
        if self.labels()?.iter().any(is_skewed) || self.remedy != Imbalance::None {
            print_classes(out, self.dataset.class_names(), [&valid, &test])?;
        }
        Ok(())
    }

    fn decision(&self) -> Option<&Decision> {
        self.runs[0].trust().decision()
    }

    /// With two classes, the probability above which the rarer is predicted.
    fn threshold(&self) -> Option<f32> {
        self.decision()?.threshold(self.runs[0].evaluation().aupr_class? as usize)
    }

    /// How the predictions are chosen.
    fn rule(&self) -> String {
        let Some(decision) = self.decision() else {
            let favours = if self.remedy.balances() {
                ", which favours rare classes even where they are unlikely"
            } else {
                ""
            };
            return format!("Predictions are the model's own choice{favours}; --optimise sets a rule.");
        };
        let range = |values: &mut dyn Iterator<Item = f32>| {
            values.fold((f32::MAX, 0f32), |(a, b), value| (a.min(value), b.max(value)))
        };
        let weights = range(&mut decision.weights().iter().copied());
        let how = match (self.aupr_class().zip(self.threshold()), decision.threshold(0)) {
            (Some((class, threshold)), _) => {
                format!("the class {} above a probability of {threshold:.3}", printable(class))
            }
            (None, Some(_)) => {
                let (least, most) =
                    range(&mut (0..decision.weights().len()).filter_map(|label| decision.threshold(label)));
                match least < most {
                    true => format!("each label above its own probability, from {least:.3} to {most:.3}"),
                    false => format!("each label above a probability of {least:.3}"),
                }
            }
            _ if weights.0 == weights.1 => "the likeliest class".into(),
            _ => format!(
                "the likeliest class, with a rare one's probability counted up to {:.1} times",
                weights.1 / weights.0
            ),
        };
        format!("Predictions optimise {}: {how}.", decision.goal())
    }

    fn aupr_class(&self) -> Option<&str> {
        self.runs[0].evaluation().aupr_class.map(|class| self.dataset.class_names()[class as usize].as_str())
    }

    /// The first run's training and validation labels.
    fn labels(&self) -> Result<[Labels; 2]> {
        let (labels, split) = (self.dataset.labels(), &self.runs[0].evaluation().split);
        Ok([labels.select(&split.train)?, labels.select(&split.valid)?])
    }

    /// Each run's validation figures, and each run's test figures.
    fn parts(&self) -> [Vec<&Summary>; 2] {
        let runs = || self.runs.iter().map(Classifier::evaluation);
        [runs().flat_map(|run| &run.valid).collect(), runs().flat_map(|run| &run.test).collect()]
    }

    fn mean(&self, figure: fn(&Evaluation) -> Option<f64>) -> Option<f64> {
        Spread::new(self.runs.iter().filter_map(|run| figure(run.evaluation())))
            .ok()
            .map(|spread| spread.mean)
    }

    fn epochs(&self) -> Result<usize> {
        let counts = self.runs.iter().map(|run| run.fitted().history().epochs.len() as f64);
        Ok(Spread::new(counts)?.mean.round() as usize)
    }
}

fn describe(Trial { name, epochs, valid_loss, kept, .. }: &Trial) -> String {
    let loss = valid_loss.map(|loss| format!("validation loss {loss:.3}")).unwrap_or_default();
    format!("auto {} {name:<22} {epochs:>5} epochs  {loss}", if *kept { "kept " } else { "tried" })
}

/// A figure's name, and how to read it from a summary.
type Figure = (&'static str, fn(&Summary) -> Option<f64>);

const FIGURES: [Figure; 6] = [
    ("accuracy", |scores| Some(scores.accuracy)),
    ("balanced accuracy", |scores| Some(scores.balanced_accuracy)),
    ("macro-F1", |scores| Some(scores.macro_f1)),
    ("micro-F1", |scores| Some(scores.micro_f1)),
    ("AUROC", |scores| scores.auroc),
    ("AUPR", |scores| scores.aupr),
];

fn print_scores(out: &mut impl Write, parts: [&[&Summary]; 2], aupr_class: Option<&str>) -> Result<()> {
    writeln!(out, "{:<18} {:>12} {:>12}", "%", "valid", "test")?;
    for (name, figure) in FIGURES {
        let [valid, test] = parts.map(|runs| percent(runs, figure));
        let class =
            aupr_class.filter(|_| name == "AUPR").map(|class| format!("  of the class {}", printable(class)));
        writeln!(out, "{name:<18} {valid:>12} {test:>12}{}", class.unwrap_or_default())?;
    }
    Ok(())
}

/// Each class's recall, and the precision that it costs.
fn print_classes(out: &mut impl Write, names: &[String], parts: [&[&Summary]; 2]) -> Result<()> {
    if names.len() > MOST_LISTED {
        return Ok(writeln!(
            out,
            "--report and --json give the scores of each of the {} classes.",
            names.len()
        )?);
    }
    let row = |cells: [&str; 5]| cells.map(|cell| format!("{cell:>15}")).join(" ");
    let heads = ["valid recall", "valid precision", "test recall", "test precision", "test nodes"];
    writeln!(out, "\n{}  class", row(heads))?;
    for (class, name) in names.iter().enumerate() {
        let recall = parts.map(|runs| percent(runs, |run| run.classes[class].recall));
        let precision = parts.map(|runs| percent(runs, |run| run.classes[class].precision));
        let nodes = parts[1].first().map_or(0, |run| run.classes[class].support).to_string();
        writeln!(
            out,
            "{}  {}",
            row([&recall[0], &precision[0], &recall[1], &precision[1], &nodes]),
            printable(name)
        )?;
    }
    Ok(())
}

/// A figure's mean and deviation over the runs in which it is defined.
fn percent(runs: &[&Summary], figure: impl Fn(&Summary) -> Option<f64>) -> String {
    match Spread::new(runs.iter().filter_map(|run| Some(100.0 * figure(run)?))) {
        Ok(Spread { mean, sd: None, .. }) => format!("{mean:.1}"),
        Ok(Spread { mean, sd: Some(sd), .. }) => format!("{mean:.1} ± {sd:.1}"),
        Err(_) => "-".into(),
    }
}
