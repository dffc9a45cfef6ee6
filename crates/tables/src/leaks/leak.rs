//! A leak predicts the label among the labelled nodes, and loses that power among the nodes to predict.
//!
//! An honest column loses it too where the nodes to predict are a corner of the data, such as the least
//! active users, or are mostly of one class. So where they hold values that the witnesses hold too, only a
//! strong or a nearly constant column is a leak, and only if no other mix of classes explains it.

use super::variable::Variable;
use super::{Column, Findings};

/// The least share of the labels' entropy that a leak tells.
const LEAST_INFORMATION: f64 = 0.02;
/// The share that a strong column tells.
const STRONG: f64 = 0.3;
/// The shares of the nodes to predict with one value, from which a column is constant or nearly so.
const CONSTANT: f64 = 0.99;
const NEARLY_CONSTANT: f64 = 0.95;
/// The most of its information that a leak keeps among the nodes to predict; and the most if many of
/// them have values that the witnesses hardly have.
const KEPT: f64 = 0.25;
const KEPT_IF_FOREIGN: f64 = 0.6;
/// A share of the nodes to predict that counts as many.
const MANY: f64 = 0.3;
/// The log-likelihood by which the other columns speak for or against a mix of classes.
const CLEAR: f64 = 5.0;
/// With this many columns empty, and two thirds of those that vary, the nodes to predict are stubs or of another type.
const FEWEST_BLANK: usize = 4;

pub(super) fn find(columns: &[Column]) -> Findings {
    let variables = || columns.iter().flat_map(|column| &column.variables);
    if variables().all(|variable| variable.unknown.sum() == 0.0) {
        return Findings::default();
    }
    let blank = columns.iter().filter(|column| column.empty[1] - column.empty[0] >= MANY).count();
    if blank >= FEWEST_BLANK && 3 * blank >= 2 * columns.iter().filter(|column| column.varies()).count() {
        return Findings { mostly_blank: true, ..Findings::default() };
    }
    // Chance lifts one of all the variables past this about once in a thousand tables.
    let sure = (2.0 * (1000.0 * variables().count() as f64).ln()).sqrt() - 0.6;
    if variables().all(|variable| variable.difference() < sure) {
        return Findings::default();
    }
    let (mut suspects, mut bystanders) = (Vec::new(), Vec::new());
    for (place, column) in columns.iter().enumerate() {
        let telling = column.variables.iter().filter(|variable| variable.dependence() >= sure);
        let telling: Vec<_> =
            telling.map(|variable| (variable, variable.information(&variable.sizes()))).collect();
        let strongest = telling.iter().map(|pair| pair.1).fold(0.0, f64::max);
        for (variable, information) in telling {
            let entropy: f64 = variable.prior().iter().map(|share| -share * share.ln()).sum();
            let is_foreign = foreign_share(variable).max(column.empty[1] - column.empty[0]) >= MANY;
            let kept = variable.information(&variable.unknown) / information;
            if kept > if is_foreign { KEPT_IF_FOREIGN } else { KEPT } || variable.difference() < sure {
                bystanders.push(variable);
            } else if information >= (LEAST_INFORMATION * entropy).max(strongest / 2.0) {
                let stands_out = information >= STRONG * entropy
                    || variable.uniformity - variable.unknown.sum().recip() >= NEARLY_CONSTANT;
                suspects.push((place, variable, is_foreign, stands_out));
            }
        }
    }
    suspects.retain(|&(place, variable, is_foreign, stands_out)| {
        let is_lacking = columns[place].variables.iter().all(|variable| variable.uniformity >= CONSTANT);
        is_lacking || is_foreign || (stands_out && !fits_another_mix(variable, &bystanders))
    });
    suspects.dedup_by_key(|suspect| suspect.0);
    let leaks = suspects.iter().map(|&(place, ..)| (place, columns[place].empty[1] > 0.5)).collect();
    Findings { leaks, used_labels: true, ..Findings::default() }
}

/// The share of the nodes to predict in bins that are ten times emptier among the witnesses.
fn foreign_share(variable: &Variable) -> f64 {
    let (known, unknown) =
        (variable.sizes() / variable.known.sum(), &variable.unknown / variable.unknown.sum());
    // A rare class fills such bins of a number honestly, and a rare value of a category does so by chance.
    let is_foreign = |bin: usize| {
        10.0 * known[bin] <= unknown[bin] && (bin == 0 || known[bin] == 0.0 || unknown[bin] >= MANY)
    };
    (0..known.len()).filter(|&bin| is_foreign(bin)).map(|bin| unknown[bin]).sum()
}

fn fits_another_mix(variable: &Variable, bystanders: &[&Variable]) -> bool {
    let (mix, count) = (variable.best_mix(), variable.unknown.sum());
    let misfit = (variable.expected(&mix) - &variable.unknown / count).abs().sum() / 2.0;
    let for_the_mix = |other: &&Variable| {
        let odds = other.expected(&mix) / other.expected(&other.prior());
        // The witnesses' own sampling error bounds what many nodes to predict can show.
        odds.ln().dot(&other.unknown) * (other.known.sum() / count).min(1.0)
    };
    let support: f64 = bystanders.iter().map(for_the_mix).sum();
    misfit < MANY + count.sqrt().recip()
        && support > if variable.uniformity >= CONSTANT { CLEAR } else { -CLEAR }
}
