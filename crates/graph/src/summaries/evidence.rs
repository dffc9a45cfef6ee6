//! Known labels, spread over the graph so that none comes back to its own node.

use std::ops::RangeInclusive;

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::known::FOLDS;
use super::relation::reciprocal;
use super::standard::Standard;
use super::{Known, Relation};
use crate::error::expect_size;
use crate::{Features, Labels, Result};

/// The longest walk, and what each step multiplies a label's weight by.
const MOST_STEPS: usize = 8;
const DECAY: f32 = 0.9;
/// With more classes than this, only the nearest labels and the sum over all walks are given.
const FEW_CLASSES: usize = 12;
/// The most values per node that are spread at once.
const WIDEST: usize = 48;
/// A node is uninformed under this share of the labelling that all but a twentieth of training's nodes had near them.
const UNINFORMED: f32 = 0.25;

/// How known labels become columns, a group of them for each length of walk along each relation.
///
/// A short walk gives each class's excess over its usual share, among the n labels that it meets, times about √n: many
/// labels that agree say more than a few. All the walks together give the logarithm of each class's share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Evidence {
    /// The classes that get columns, each with its share of training's labels.
    classes: Vec<(u32, f32)>,
    /// The longest of the short walks along each relation.
    short: Vec<usize>,
    /// The longest of all the walks, which follow the first relation.
    steps: usize,
    /// The share of the nodes that had a label in training.
    labelled: f32,
    /// The least share of labelled nodes around an informed one.
    least_labelled: f32,
    standard: Standard,
}

impl Evidence {
    /// The evidence of training, in at most `columns` columns and from about `work` multiplications, if that can be.
    pub fn fit(
        relations: &[Relation],
        known: &Known,
        labels: &Labels,
        hops: usize,
        columns: usize,
        work: f64,
    ) -> Result<Option<(Self, Features, Vec<bool>)>> {
        let share = |count: usize| (count as f32 + 0.5) / (labels.nodes() as f32 + 1.0);
        let mut classes: Vec<_> = (0..).zip(labels.class_counts().into_iter().map(share)).collect();
        if classes.len() == 2 && !labels.is_multi_label() {
            classes.remove(usize::from(classes[0].1 < classes[1].1));
        }
        let per_step = (usize::from(FOLDS + 1) * (classes.len() + 1) * relations[0].edges()) as f64;
        let steps = ((work / per_step) as usize).min(hops).min(MOST_STEPS);
        let short = if classes.len() <= FEW_CLASSES { [3, 2, 2] } else { [1, 0, 0] };
        let short = short.iter().take(relations.len()).map(|&most| steps.min(most)).collect();
        let labelled = known.count() as f32 / known.folds.len() as f32;
        let mut evidence =
            Self { classes, short, steps, labelled, least_labelled: 0.0, standard: Standard::default() };
        if steps == 0 || relations[0].edges() == 0 || evidence.width() > columns {
            return Ok(None);
        }
        let (rows, around) = evidence.spread(relations, known)?;
        let mut usual: Vec<f32> = around.iter().copied().filter(|&share| share > 0.0).collect();
        let Some(low) = usual.len().checked_sub(1).map(|last| last / 20) else { return Ok(None) };
        evidence.least_labelled = UNINFORMED * *usual.select_nth_unstable_by(low, f32::total_cmp).1;
        evidence.standard = Standard::fit(&rows);
        let (rows, informed) = evidence.finish(rows, &around)?;
        Ok(Some((evidence, rows, informed)))
    }

    /// A row for each node, and whether the node is informed.
    pub fn apply(&self, relations: &[Relation], known: &Known) -> Result<(Features, Vec<bool>)> {
        let (rows, around) = self.spread(relations, known)?;
        self.finish(rows, &around)
    }

    fn finish(&self, rows: Array2<f32>, around: &[f32]) -> Result<(Features, Vec<bool>)> {
        Ok((self.standard.apply(rows)?, around.iter().map(|&share| share > self.least_labelled).collect()))
    }

    pub fn width(&self) -> usize {
        self.classes.len() * (1 + self.short.iter().sum::<usize>())
    }

    pub fn hops(&self) -> usize {
        self.steps
    }

    /// The columns, and the share of labelled nodes along all the walks from each node.
    fn spread(&self, relations: &[Relation], known: &Known) -> Result<(Array2<f32>, Vec<f32>)> {
        let (nodes, classes) = (known.folds.len(), self.classes.len());
        expect_size("folds, one per node", relations[0].degrees().len(), nodes)?;
        let mut rows = Array2::zeros((nodes, self.width()));
        let long = Walker { relation: &relations[0], walks: vec![1..=self.steps], is_symmetric: true };
        let (heard, mut first) = (self.heard(&long, known), classes);
        self.write(&mut rows, 0, &heard, 1, |node, (own, all), usual| {
            // A little of the usual shares steadies those that rest on few labels.
            let doubt = 0.05 * self.labelled / (1 + relations[0].neighbours(node)) as f32;
            ((own + doubt * usual) / (all + doubt) + 0.25 * usual.min(0.2)).ln()
        });
        for (relation, &longest) in relations.iter().zip(&self.short).filter(|pair| *pair.1 > 0) {
            let short = Walker {
                relation,
                walks: (1..=longest).map(|length| length..=length).collect(),
                is_symmetric: false,
            };
            self.write(&mut rows, first, &self.heard(&short, known), longest, |node, (own, all), usual| {
                let neighbours = relation.neighbours(node) as f32;
                // Far more labels than training had must not make a model surer than it ever was.
                let count = (all * neighbours).min(2.0 * (1.0 + self.labelled * neighbours));
                (own * reciprocal(all) - usual) * count / (1.0 + count).sqrt()
            });
            first += longest * classes;
        }
        Ok((rows, heard.into_iter().skip(classes).step_by(classes + 1).collect()))
    }

    /// Fills the columns of some `walks` from `first` on. `value` is given the node, the shares of a class and of any label
    /// among the nodes that the walk meets, and the class's usual share.
    fn write(
        &self,
        rows: &mut Array2<f32>,
        first: usize,
        heard: &[f32],
        walks: usize,
        value: impl Fn(usize, (f32, f32), f32) -> f32 + Sync,
    ) {
        let (classes, rows) = (self.classes.len(), rows.as_slice_mut().expect("the rows are row-major"));
        let rows = rows.par_chunks_mut(self.width().max(1)).zip(heard.par_chunks(walks * (classes + 1)));
        rows.enumerate().with_min_len(256).for_each(|(node, (row, heard))| {
            for (out, heard) in row[first..].chunks_mut(classes.max(1)).zip(heard.chunks(classes + 1)) {
                for ((out, &own), &(_, usual)) in out.iter_mut().zip(heard).zip(&self.classes) {
                    *out = value(node, (own, heard[classes]), usual);
                }
            }
        });
    }

    /// For each node and walk, the share of the nodes met that have each class as a label of another fold, and then any.
    fn heard(&self, walker: &Walker, known: &Known) -> Vec<f32> {
        let (nodes, width) = (known.folds.len(), self.classes.len() + 1);
        let mut place_of = vec![None; known.members.columns()];
        for (place, class) in self.classes.iter().map(|class| class.0).chain([known.classes()]).enumerate() {
            place_of.get_mut(class as usize).into_iter().for_each(|own| *own = Some(place));
        }
        let all = Vec::from_iter(0..=FOLDS);
        let of_folds = |folds: &[u8]| {
            let mut start = vec![0.0; nodes * folds.len() * width];
            start.par_chunks_mut(folds.len() * width).enumerate().with_min_len(256).for_each(
                |(node, start)| {
                    for (own, _) in
                        start.chunks_mut(width).zip(folds).filter(|(_, fold)| **fold != known.folds[node])
                    {
                        let places =
                            known.members.row(node).filter_map(|(class, _)| place_of[class as usize]);
                        places.for_each(|place| own[place] = 1.0);
                    }
                },
            );
            let group = |node: usize| folds.iter().position(|&fold| fold == known.folds[node]);
            walker.sums(start, folds.len() * width, width, group)
        };
        let add = |mut total: Vec<f32>, part: Vec<f32>| {
            total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
            total
        };
        let mut heard = all.chunks((WIDEST / width).max(1)).map(of_folds).reduce(add).unwrap_or_default();
        for (heard, met) in heard.chunks_mut(width).zip(walker.sums(vec![1.0; nodes], 1, 1, |_| Some(0))) {
            heard.iter_mut().for_each(|weight| *weight *= reciprocal(met));
        }
        heard
    }
}

/// Walks along one relation.
struct Walker<'a> {
    relation: &'a Relation,
    /// The lengths that are summed in each result.
    walks: Vec<RangeInclusive<usize>>,
    /// Whether a step is D^-½·A·D^-½, in which a hub's label counts for less, or else the mean.
    is_symmetric: bool,
}

impl Walker<'_> {
    /// Spreads rows of `stride` values. Each node gets, for each walk, the sum of its `group` of `width` values.
    fn sums(
        &self,
        mut rows: Vec<f32>,
        stride: usize,
        width: usize,
        group: impl Fn(usize) -> Option<usize> + Sync,
    ) -> Vec<f32> {
        let degrees = self.relation.degrees();
        // (D^-½·A·D^-½)ᵏ·x is D^½·(D⁻¹·A)ᵏ·D^-½·x, and the last factor cancels in a share.
        for (row, &degree) in rows.chunks_mut(stride).zip(degrees).filter(|_| self.is_symmetric) {
            row.iter_mut().for_each(|value| *value *= reciprocal(degree).sqrt());
        }
        let mut sums = vec![0.0; degrees.len() * self.walks.len() * width];
        for length in 1..=self.walks.iter().map(|lengths| *lengths.end()).max().unwrap_or(0) {
            rows = self.relation.sum(&rows, stride, |node| DECAY * reciprocal(degrees[node]));
            sums.par_chunks_mut(self.walks.len() * width).enumerate().with_min_len(1024).for_each(
                |(node, sums)| {
                    let Some(group) = group(node) else { return };
                    let own = &rows[node * stride + group * width..][..width];
                    for (sums, _) in
                        sums.chunks_mut(width).zip(&self.walks).filter(|(_, walk)| walk.contains(&length))
                    {
                        sums.iter_mut().zip(own).for_each(|(sum, value)| *sum += value);
                    }
                },
            );
        }
        sums
    }
}
