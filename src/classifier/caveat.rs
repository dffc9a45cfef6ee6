//! What a user should know of a fit before trusting its figures.

use std::fmt;

use nodewise_graph::Labels;
use nodewise_uncertainty::{Assessment, Promise, Trust};

/// The most classes that a caveat names.
const MOST_NAMED: usize = 10;
/// Sets are wide from this many candidates on average.
const WIDE: f64 = 1.3;

/// Something that fitting did or found, and that the user should hear of.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Caveat {
    /// Some nodes are copies of each other, and each group of them was kept in one part of the split.
    Copies {
        /// The nodes in all the groups.
        nodes: usize,
        /// The groups.
        groups: usize,
    },
    /// Features that were given as numbers were far from 1 in size, and were scaled.
    Scaled,
    /// The memory has no room for summaries of the neighbourhoods, so no model reads any, nor the known labels.
    NoSummaries,
    /// The model was [trained again](crate::ClassifierBuilder::refit) on every label, after the figures were taken.
    Refitted,
    /// The candidates promise no coverage for these classes, which have too few labels.
    TooRare {
        /// Their names.
        classes: Vec<String>,
        /// The labels that a class needs outside the test nodes.
        needed: usize,
    },
    /// Too few labels calibrate to rule out any class.
    FullSets {
        /// The labels that the coverage needs.
        needed: usize,
    },
    /// The sets are wide, since the model often misses a class.
    WideSets {
        /// The mean number of candidates of a node that did not train.
        size: f64,
        /// The share of those nodes that the model gets right.
        accuracy: f64,
        /// The class that is most often a candidate without being predicted.
        class: String,
        /// The share of its validation nodes that the model finds, if that is under the coverage.
        recall: Option<f64>,
    },
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Copies { nodes, groups } => write!(
                f,
                "nodes whose rows are too alike for chance: {nodes}, in {groups} groups; each group is on one side \
                 of the split"
            ),
            Self::Scaled => write!(f, "the features were far from 1 in size, so each was scaled"),
            Self::NoSummaries => {
                write!(f, "the memory has no room for summaries of the neighbours' columns and labels")
            }
            Self::Refitted => write!(
                f,
                "the model was trained again on every label; its scores and its calibration are from before that"
            ),
            Self::TooRare { classes, needed } => {
                let named: Vec<_> = classes.iter().take(MOST_NAMED).map(|name| format!("{name:?}")).collect();
                let more = if classes.len() > MOST_NAMED { " and more" } else { "" };
                write!(
                    f,
                    "classes too rare to promise anything for, with under {needed} labels outside the test nodes: \
                     {} ({}{more})",
                    classes.len(),
                    named.join(", ")
                )
            }
            Self::FullSets { needed } => write!(
                f,
                "every class is a candidate for every node, since this coverage needs {needed} labels that the \
                 model did not train on"
            ),
            Self::WideSets { size, accuracy, class, recall } => {
                write!(
                    f,
                    "the sets are wide, with {size:.1} candidates on average, since each class must be covered and the \
                     model is right on only {:.0}% of the validation nodes; {class:?} joins the most sets",
                    100.0 * accuracy
                )?;
                recall.map_or(Ok(()), |recall| {
                    write!(f, ", since it finds only {:.0}% of that class", 100.0 * recall)
                })
            }
        }
    }
}

/// The caveats of the sets. `counts` are each class's labels outside the test nodes, and `held_out` the
/// validation and calibration nodes.
pub(crate) fn of_sets(
    trust: &Trust,
    verdict: &Assessment,
    labels: &Labels,
    held_out: &[u32],
    counts: &[usize],
    names: &[String],
) -> Vec<Caveat> {
    let needed = trust.levels().fewest_scores();
    if trust.conformal().thresholds.contains(&None) {
        return vec![Caveat::FullSets { needed: needed / 2 }];
    }
    let promises = trust.levels().promises(counts).into_iter().zip(names);
    let classes: Vec<_> = promises.filter(|pair| pair.0 != Promise::Own).map(|pair| pair.1.clone()).collect();
    let mut caveats = Vec::from_iter((!classes.is_empty()).then_some(Caveat::TooRare { classes, needed }));

    let Some(truth) = labels.as_single() else { return caveats };
    let rows = || held_out.iter().map(|&node| node as usize);
    let joins = |class: usize| {
        rows().filter(|&row| verdict.candidates[(row, class)] && !verdict.predicted[(row, class)]).count()
    };
    let joined: Vec<usize> = (0..names.len()).map(joins).collect();
    let size = 1.0 + joined.iter().sum::<usize>() as f64 / held_out.len().max(1) as f64;
    if let Some(class) = (0..names.len()).max_by_key(|&class| joined[class]).filter(|_| size >= WIDE) {
        let own = rows().filter(|&row| truth[row] == Some(class as u32));
        let (count, found) =
            (own.clone().count(), own.filter(|&row| verdict.predicted[(row, class)]).count());
        let recall = (count > 0).then(|| found as f64 / count as f64);
        let recall = recall.filter(|&recall| recall < trust.levels().coverage);
        let right =
            rows().filter(|&row| truth[row].is_some_and(|class| verdict.predicted[(row, class as usize)]));
        let accuracy = right.count() as f64 / held_out.len() as f64;
        caveats.push(Caveat::WideSets { size, accuracy, class: names[class].clone(), recall });
    }
    caveats
}
