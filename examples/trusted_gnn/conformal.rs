//! How well a GCN's probabilities are calibrated, and how its sets cover.

use anyhow::{Context, Result};
use nodewise::Classifier;
use nodewise::candle_core::Device;
use nodewise::graph::Dataset;
use nodewise::graph::random::generator;
use nodewise::models::{Gcn, Input, Labelled, repeat};
use nodewise::ndarray::{Array2, Axis};
use nodewise::uncertainty::{Conformal, Levels, Roles, Trust, aps_scores, smooth};
use rand::Rng;
use rand::seq::SliceRandom;

use crate::paper::Table;

const SPLITS_PER_RUN: u64 = 10;
const SETS: [&str; 3] = ["aps", "daps", "classifier"];

struct Figures {
    /// Before and after calibration.
    calibration_errors: [f64; 2],
    /// For each split and each kind of set, its coverage and its mean size.
    sets: Vec<[[f64; 2]; 3]>,
}

/// Fits a classifier, then deals its calibration and test nodes out afresh for each split.
fn measure(data: &Dataset, run: usize) -> Result<Figures> {
    let classifier = Classifier::builder().model(Gcn::default()).run(run).fit(data)?;
    let (evaluation, labels, levels) = (classifier.evaluation(), data.labels(), Levels::default());
    let scores =
        classifier.fitted().predict(&Input::new(data.graph(), &classifier.features(data)?, &Device::Cpu)?)?;
    let probabilities = classifier.trust().scaling().probabilities(scores.logits.view())?;
    let mut pool = [&evaluation.calibration[..], &evaluation.split.test].concat();
    let sets = |split| {
        let mut random = generator(run as u64, "calibration split", split);
        pool.shuffle(&mut random);
        let (calibration, test) = pool.split_at(evaluation.calibration.len());
        let draws: Vec<f32> = (0..labels.nodes()).map(|_| random.random()).collect();
        let aps = aps_scores(probabilities.view(), |node| draws[node])?;
        let daps = smooth(data.graph(), aps.view(), 0.5, 1)?;
        let pooled = |scores: Array2<f32>| {
            let own =
                scores.select(Axis(0), &calibration.iter().map(|&node| node as usize).collect::<Vec<_>>());
            let one_group = vec![0; labels.classes()];
            Conformal::fit(own.view(), &labels.select(calibration)?, levels.coverage, &one_group)?
                .sets(scores.view())
        };
        let roles = Roles { train: &evaluation.split.train, valid: &evaluation.split.valid, calibration };
        let ours = Trust::fit(scores.outputs(), labels, roles, levels)?.assess(scores.outputs())?.candidates;
        let truth = Labelled::select(labels, test)?.classes();
        Ok([pooled(aps)?, pooled(daps)?, ours].map(|sets| {
            let rows = test.iter().map(|&node| sets.row(node as usize));
            let covered = rows.clone().zip(&truth).filter(|(set, class)| set[**class as usize]).count();
            [covered, rows.flatten().filter(|&&held| held).count()]
                .map(|count| count as f64 / test.len() as f64)
        }))
    };
    let sets = (0..SPLITS_PER_RUN).map(sets).collect::<Result<_>>()?;
    let before = Labelled::select(labels, &evaluation.split.test)?.score(scores.probabilities.view())?;
    let (before, after) = before.zip(evaluation.test.as_ref()).context("no test nodes")?;
    Ok(Figures { calibration_errors: [before.calibration_error, after.calibration_error], sets })
}

pub fn print(table: &Table, data: &Dataset, runs: usize) -> Result<()> {
    let runs = repeat(data.graph(), runs, |run| measure(data, run))?;
    for (at, method) in ["gcn", "classifier"].into_iter().enumerate() {
        table.cell(method, "calibration_error", runs.iter().map(|run| run.calibration_errors[at]), None)?;
    }
    for (kind, method) in SETS.into_iter().enumerate() {
        for (at, metric) in ["coverage", "set_size"].into_iter().enumerate() {
            table.cell(
                method,
                metric,
                runs.iter().flat_map(|run| &run.sets).map(|sets| sets[kind][at]),
                None,
            )?;
        }
    }
    Ok(())
}
