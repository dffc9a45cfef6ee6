//! Columns that nearly decide the label, or one class.

use ndarray::{Array1, Axis};
use nodewise_graph::random::derive_seed;

use super::variable::Variable;

const LEAST_PAIRS: usize = 20;
/// The share of chance disagreements that a column must remove.
const LEAST_GAIN: f64 = 0.95;
/// How pure a value must be, and the share of a class that such values must hold.
const PURE: f64 = 0.98;
const LEAST_COVERED: f64 = 1.0 / 3.0;
/// That share for one word of many, since an honest text has words for its topic.
const LEAST_COVERED_BY_WORD: f64 = 0.6;
/// The most probability that chance makes a value so pure.
const CHANCE: f64 = 1e-8;

/// Sorts the witnesses by their `keys`, and compares the labels of each and the next. Gives the share
/// that agree, if that is nearly all. Keys without an order are compared only where they are equal.
pub(super) fn agreement(keys: &[f64], is_ordered: bool, labels: &[u32]) -> Option<f64> {
    // Ties are broken at random, since tables are often sorted by label.
    let entry = |place: usize| (keys[place], derive_seed(0, "", place as u64), labels[place]);
    let mut keyed: Vec<_> = (0..keys.len()).map(entry).collect();
    keyed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let tied = keyed.windows(2).filter(|pair| pair[0].0 == pair[1].0).count();
    let use_order = is_ordered && 2 * tied < keyed.len();
    let pairs = keyed.windows(2).filter(|pair| use_order || pair[0].0 == pair[1].0);
    let count = pairs.clone().count();
    let agreement = pairs.filter(|pair| pair[0].2 == pair[1].2).count() as f64 / count as f64;

    let mut sizes = vec![0.0; labels.len()];
    labels.iter().for_each(|&label| sizes[label as usize] += 1.0 / labels.len() as f64);
    let chance: f64 = sizes.iter().map(|share| share * share).sum();
    let is_enough = count >= LEAST_PAIRS.max(keyed.len() / 3);
    (is_enough && agreement - chance >= LEAST_GAIN * (1.0 - chance)).then_some(agreement)
}

/// Where a word, some values of a category, or being filled at all marks much of a class other than the
/// commonest, and hardly any other node: the share of the marked nodes that have that class.
pub(super) fn purity(variables: &[Variable]) -> Option<f64> {
    let least = if variables.len() > 2 { LEAST_COVERED_BY_WORD } else { LEAST_COVERED };
    variables.iter().find_map(|variable| {
        let (known, prior) = (&variable.known, variable.prior());
        let marks: Vec<Array1<f64>> = match variable.is_ordered {
            true => vec![known.row(0).to_owned(), known.sum_axis(Axis(0)) - known.row(0)],
            false => known.outer_iter().map(|row| row.to_owned()).collect(),
        };
        (1..prior.len()).find_map(|class| {
            let is_pure = |mark: &&Array1<f64>| {
                mark[class] >= PURE * mark.sum() && prior[class].powf(mark[class]) < CHANCE
            };
            let pure = marks.iter().filter(is_pure);
            let (right, all) =
                pure.fold((0.0, 0.0), |(right, all), mark| (right + mark[class], all + mark.sum()));
            (right >= least * known.column(class).sum()).then(|| right / all)
        })
    })
}
