//! Measures of doubt. Each takes a row per node and gives a number per node, higher for more doubt.
//! Logarithms are natural. A measure of probabilities is NaN for a row that holds none, such as logits.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use nodewise_metrics::check::expect_size;
use special::Gamma;

use crate::error::Result;
use crate::rows::{reduce, softmax};

/// How far rounding may take a sum of probabilities from 1.
const ROUNDING: f64 = 0.02;

/// −Σ p · ln p, of probabilities that add up to 1.
pub fn entropy(probabilities: ArrayView2<f32>) -> Array1<f32> {
    of_probabilities(probabilities, true, |row| row.iter().map(|&share| surprise(share.into())).sum())
}

/// With several labels per node, the sum of each label's entropy.
pub fn label_entropy(probabilities: ArrayView2<f32>) -> Array1<f32> {
    let both_sides = |&share: &f32| surprise(share.into()) + surprise(1.0 - f64::from(share));
    of_probabilities(probabilities, false, |row| row.iter().map(both_sides).sum())
}

/// 1 − the highest probability (Hendrycks and Gimpel 2017).
pub fn max_softmax(probabilities: ArrayView2<f32>) -> Array1<f32> {
    of_probabilities(probabilities, false, |row| {
        1.0 - row.fold(0.0, |highest, &share| f64::from(share).max(highest))
    })
}

fn of_probabilities(
    rows: ArrayView2<f32>,
    add_to_1: bool,
    measure: impl Fn(ArrayView1<f32>) -> f64 + Sync,
) -> Array1<f32> {
    reduce(rows, |row| {
        let are_shares = row.iter().all(|share| (0.0..=1.0001).contains(share));
        if are_shares && (!add_to_1 || (total(row) - 1.0).abs() <= ROUNDING) {
            measure(row)
        } else {
            f64::NAN
        }
    })
}

/// −ln Σ exp(logit) (Liu et al. 2020).
pub fn energy(logits: ArrayView2<f32>) -> Array1<f32> {
    reduce(logits, |row| -softmax(&mut row.iter().map(|&logit| logit.into()).collect::<Vec<_>>()))
}

/// The lack of evidence in a Dirichlet distribution: classes / Σ α (Sensoy et al. 2018).
pub fn vacuity(alphas: ArrayView2<f32>) -> Array1<f32> {
    reduce(alphas, |row| row.len() as f64 / total(row))
}

/// The conflict in a Dirichlet distribution's evidence (Jøsang et al. 2018): the sum over the beliefs
/// bₖ = (αₖ − 1) / Σ α, each times how evenly the other beliefs match it.
pub fn dissonance(alphas: ArrayView2<f32>) -> Array1<f32> {
    reduce(alphas, |row| {
        let total = total(row);
        let beliefs: Vec<f64> = row
            .iter()
            .map(|&alpha| (f64::from(alpha) - 1.0) / total)
            .filter(|&belief| belief > 0.0)
            .collect();
        let conflict = |(class, &own): (usize, &f64)| {
            let others = beliefs.iter().enumerate().filter(|pair| pair.0 != class).map(|pair| *pair.1);
            let balanced: f64 =
                others.clone().map(|other| other * (1.0 - (other - own).abs() / (other + own))).sum();
            own * balanced / others.sum::<f64>().max(f64::MIN_POSITIVE)
        };
        beliefs.iter().enumerate().map(conflict).sum()
    })
}

/// What the class tells of the probabilities under a Dirichlet distribution (Malinin and Gales 2018):
/// the entropy of its mean, less its mean entropy.
pub fn mutual_information(alphas: ArrayView2<f32>) -> Array1<f32> {
    reduce(alphas, |row| {
        let total = total(row);
        let term = |alpha: f64| surprise(alpha / total) + alpha / total * (alpha + 1.0).digamma();
        row.iter().map(|&alpha| term(f64::from(alpha).max(0.0))).sum::<f64>()
            - (total.max(0.0) + 1.0).digamma()
    })
}

/// How far an ensemble's members, or passes with dropout, differ: the entropy of their mean
/// probabilities, less their mean entropy.
pub fn disagreement(samples: &[ArrayView2<f32>]) -> Result<Array1<f32>> {
    let (nodes, classes) = samples.first().ok_or(nodewise_metrics::Error::Empty("samples"))?.dim();
    let (mut mean, mut mean_entropy) = (Array2::zeros((nodes, classes)), Array1::zeros(nodes));
    let share = (samples.len() as f32).recip();
    for &sample in samples {
        expect_size("nodes in each sample", nodes, sample.nrows())?;
        expect_size("classes in each sample", classes, sample.ncols())?;
        nodewise_metrics::check::probabilities(sample)?;
        mean.scaled_add(share, &sample);
        mean_entropy.scaled_add(share, &entropy(sample));
    }
    Ok(entropy(mean.view()) - mean_entropy)
}

fn total(row: ArrayView1<f32>) -> f64 {
    row.iter().copied().map(f64::from).sum()
}

/// −p · ln p, which is 0 at 0.
fn surprise(share: f64) -> f64 {
    if share <= 0.0 { 0.0 } else { -share * share.ln() }
}
