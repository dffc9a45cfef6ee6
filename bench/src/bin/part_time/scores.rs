//! The parts that work on a model's scores.

use std::path::Path;

use anyhow::{Result, bail};
use nodewise::datasets::read_npy;
use nodewise::fusion::{Rule, Truth};
use nodewise::graph::Labels;
use nodewise::metrics::{Average, Counts, Ranking, Summary, argmax, confusion_matrix, log_loss};
use nodewise::ndarray::{Array2, s};
use nodewise::report::{EmbeddingMap, ScatterMap};
use nodewise::uncertainty::{Conformal, Scaling, aps_scores};

use crate::{sum_of_squares, time, whole_numbers};

/// What is fitted sees the first of this many equal parts of the nodes.
const PARTS: usize = 5;

/// The rows of scores, and each node's class.
fn read(folder: &Path) -> Result<(Array2<f32>, Vec<u32>)> {
    Ok((read_npy(folder.join("scores.npy"))?, whole_numbers(&folder.join("truth.npy"))?))
}

/// The scores, and the labels of the nodes to fit on.
fn read_for_fitting(folder: &Path) -> Result<(Array2<f32>, Labels)> {
    let (scores, truth) = read(folder)?;
    let known = truth[..truth.len() / PARTS].iter().copied().map(Some).collect();
    let labels = Labels::single(scores.ncols(), known)?;
    Ok((scores, labels))
}

/// The members' rows come one member after another.
pub fn fuse(folder: &Path, rule: &str) -> Result<()> {
    let ((scores, truth), rule) = (read(folder)?, rule.parse::<Rule>()?);
    let members: Vec<_> = scores.exact_chunks((truth.len(), scores.ncols())).into_iter().collect();
    let truth = &truth[..truth.len() / PARTS];
    let known: Vec<_> = members.iter().map(|member| member.slice(s![..truth.len(), ..])).collect();
    time(
        || Ok(rule.fit(&known, Truth::classes(truth))?.fuse(&members)?),
        |fused| Ok(vec![sum_of_squares(&fused)]),
    )
}

pub fn calibrate(folder: &Path) -> Result<()> {
    let (logits, labels) = read_for_fitting(folder)?;
    time(
        || Ok(Scaling::fit(logits.slice(s![..labels.nodes(), ..]), &labels)?.probabilities(logits.view())?),
        |probabilities| Ok(vec![sum_of_squares(&probabilities)]),
    )
}

pub fn conformal_sets(folder: &Path) -> Result<()> {
    let (probabilities, labels) = read_for_fitting(folder)?;
    let sets = || {
        let scores = aps_scores(probabilities.view(), |_| 0.0)?;
        let known = scores.slice(s![..labels.nodes(), ..]);
        Ok(Conformal::fit(known, &labels, 0.9, &vec![0; labels.classes()])?.sets(scores.view())?)
    };
    time(sets, |sets| Ok(vec![sets.iter().filter(|&&held| held).count() as f64]))
}

pub fn measure(folder: &Path, metrics: &str) -> Result<()> {
    let (table, truth) = read(folder)?;
    let (predicted, classes) = (argmax(table.view())?, table.ncols());
    let figures = || {
        Ok(match metrics {
            "counts" => {
                let counts = Counts::new(&predicted, &truth, classes)?;
                let confused = confusion_matrix(&predicted, &truth, classes)?[[0, 1]];
                vec![Some(counts.accuracy()), Some(counts.f1(Average::Macro)), Some(confused as f64)]
            }
            "log-loss" => vec![Some(log_loss(table.view(), &truth)?)],
            "areas" => {
                let ranking = Ranking::one_vs_rest(table.column(1), &truth, 1)?;
                vec![ranking.auroc(), ranking.aupr()]
            }
            "summary" => vec![Summary::new(table.view(), &truth)?.auroc],
            _ => bail!("there are no metrics {metrics:?}"),
        })
    };
    time(figures, |figures| Ok(figures.into_iter().flatten().collect()))
}

pub fn map(folder: &Path) -> Result<()> {
    let (embeddings, truth) = read(folder)?;
    let names: Vec<_> = (0..embeddings.ncols()).map(|class| class.to_string()).collect();
    let draw = || {
        let map = EmbeddingMap::new(embeddings.view(), 0)?;
        let classes: Vec<_> = map.nodes.iter().map(|&node| Some(truth[node])).collect();
        Ok(ScatterMap { title: "Map", points: map.points.view(), classes: &classes, names: &names }.svg()?)
    };
    time(draw, |_| Ok(Vec::new()))
}
