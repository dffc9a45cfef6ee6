//! The files that a command writes.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use nodewise::datasets::tables::Ids;
use nodewise::{Classifier, Error, Predictions, PredictionsFile, Role, check_outputs};

use crate::{WrongCall, note};

/// Refuses outputs that cannot be written, or would replace an input or each other.
pub fn check(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    match check_outputs(outputs, inputs) {
        Err(same @ Error::SameFile { .. }) => Err(WrongCall(same.to_string()).into()),
        checked => Ok(checked?),
    }
}

/// How the predictions file is written.
#[derive(Args)]
pub struct Layout {
    /// Write a p_<class> column for each class, even with more than 20
    #[arg(long, requires = "predictions")]
    all_probabilities: bool,
    /// Put no ' before ids and classes that a spreadsheet would run as formulas, such as @name
    #[arg(long, requires = "predictions")]
    verbatim: bool,
}

impl Layout {
    pub fn write(
        &self,
        predictions: &Predictions,
        ids: Option<&Ids>,
        roles: &[Option<Role>],
        path: &Path,
    ) -> Result<()> {
        let mut file = predictions.file().ids(ids).roles(roles);
        let classes = predictions.probabilities().ncols();
        if self.all_probabilities {
            file = file.all_probabilities();
        } else if classes > PredictionsFile::MOST_CLASSES {
            note(format!(
                "the probabilities of the {classes} classes are left out; --all-probabilities writes them"
            ));
        }
        let escapes = if self.verbatim { file.verbatim() } else { file }.save(path)?;
        if escapes.formulas > 0 {
            note(format!(
                "cells that got a ' in front, so that a spreadsheet will not run them as formulas: {} \
                 (--verbatim leaves them as they are)",
                escapes.formulas
            ));
        }
        if escapes.bars {
            note("a class name holds |, so where names are joined, their own | and \\ have a \\ in front");
        }
        Ok(())
    }
}

/// Says what part known labels had in the predictions.
pub fn note_labels(classifier: &Classifier, predictions: &Predictions) {
    let (known, all) = (predictions.known_labels(), predictions.nodes());
    let without = (0..all).filter(|&node| predictions.is_without_labels(node)).count();
    if classifier.reads_labels() {
        note(format!("known labels used as evidence, each for other nodes only: {known}"));
    }
    if without > 0 {
        note(format!(
            "nodes with too few known labels around them, judged by a model that needs none: {without} of {all}"
        ));
    }
}
