//! The parts that read or write a classifier's files.

use std::path::Path;

use anyhow::Result;
use nodewise::Classifier;
use nodewise::datasets::read_npz;
use nodewise::models::Gcn;

use crate::time;

fn parameters(classifier: &Classifier) -> Result<Vec<f64>> {
    Ok(vec![classifier.fitted().parameter_count() as f64])
}

pub fn save(folder: &Path) -> Result<()> {
    let classifier = Classifier::load(folder.join("model"))?;
    time(|| Ok(classifier.save(folder.join("copy"))?), |()| parameters(&classifier))
}

pub fn load(folder: &Path) -> Result<()> {
    time(|| Ok(Classifier::load(folder.join("model"))?), |classifier| parameters(&classifier))
}

pub fn write_predictions(folder: &Path) -> Result<()> {
    let predictions =
        Classifier::load(folder.join("model"))?.predict(&read_npz(folder.join("graph.npz"))?)?;
    time(|| Ok(predictions.file().save(folder.join("ours.csv"))?), |_| Ok(Vec::new()))
}

pub fn report(folder: &Path) -> Result<()> {
    let data = read_npz(folder.join("graph.npz"))?;
    let classifier = Classifier::builder().model(Gcn::default()).fit(&data)?;
    time(|| Ok(classifier.save_report(&data, folder.join("report.html"))?), |()| Ok(Vec::new()))
}
