use ndarray::{Array2, ArrayView2, s};
use nodewise_metrics::check::expect_size;
use nodewise_metrics::check::is_probability;
use nodewise_metrics::{THRESHOLD, argmax};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cells::CellMeasures;
use crate::error::{Error, Result};
use crate::input::{check_members, check_shapes};
use crate::{Measure, Rule, product};

/// What the mean probability counts for, in votes.
const TIE_BREAK: f64 = 0.5;
/// About this many cells are fused at once, so that they stay in the nearest cache.
const CELLS_PER_RUN: usize = 512;
const RUNS_PER_TASK: usize = 16;

/// A fitted [`Rule`]: a [`Measure`] per class. It is checked when loaded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Fusion {
    rule: Rule,
    multi_label: bool,
    measures: Vec<Measure>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unchecked {
    rule: Rule,
    multi_label: bool,
    measures: Vec<Measure>,
}

impl TryFrom<Unchecked> for Fusion {
    type Error = Error;

    fn try_from(saved: Unchecked) -> Result<Self> {
        Self::new(saved.rule, saved.measures, saved.multi_label)
    }
}

impl Fusion {
    /// A fusion over your own measures, one per class. The Choquet and Sugeno rules take any measure,
    /// `WeightedMean` takes additive ones and `Product` one such for all, and the rest only those that [`Rule::fit`] gives them.
    pub fn new(rule: Rule, measures: Vec<Measure>, multi_label: bool) -> Result<Self> {
        let members = measures.first().ok_or(Error::NoClasses)?.members();
        let fixed = rule.fixed_measure(members)?;
        for (class, measure) in measures.iter().enumerate() {
            expect_size("members in every class's measure", members, measure.members())?;
            if fixed.as_ref().is_some_and(|fixed| fixed != measure)
                || (matches!(rule, Rule::WeightedMean | Rule::Product) && measure.lambda() != Some(0.0))
                || (rule == Rule::Product && *measure != measures[0])
            {
                return Err(Error::WrongMeasure { class, rule });
            }
        }
        Ok(Self { rule, multi_label, measures })
    }

    /// The rule.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The number of members.
    pub fn members(&self) -> usize {
        self.measures[0].members()
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.measures.len()
    }

    /// Whether a node may have several labels.
    pub fn is_multi_label(&self) -> bool {
        self.multi_label
    }

    /// Each class's measure, which also gives the members' [interaction](Measure::interaction).
    /// A vote has the mean's measure: its members count equally.
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// How far each member is trusted for each class: Shapley values, as classes × members. Each row
    /// sums to 1.
    pub fn importance(&self) -> Array2<f64> {
        let rows: Vec<Vec<f64>> = self.measures.iter().map(Measure::importance).collect();
        Array2::from_shape_fn((self.classes(), self.members()), |(class, member)| rows[class][member])
    }

    /// Fuses the members' probabilities (each nodes × classes, in the order of fitting). A node's result
    /// depends on its own rows alone, and sums to 1 unless nodes may have several labels.
    pub fn fuse(&self, members: &[ArrayView2<f32>]) -> Result<Array2<f32>> {
        expect_size("members, as when fitted", self.members(), members.len())?;
        let (nodes, classes) = check_shapes(members)?;
        expect_size("classes, as when fitted", self.classes(), classes)?;
        let rows = CELLS_PER_RUN.div_ceil(classes).min(nodes.max(1));
        let measures = CellMeasures::new(&self.measures, rows, self.rule == Rule::Sugeno);
        let mut fused = vec![0.0; nodes * classes];
        let runs = fused.par_chunks_mut(rows * classes).enumerate().with_min_len(RUNS_PER_TASK);
        let all_valid = runs.all(|(run, fused)| {
            let own = s![run * rows..nodes.min((run + 1) * rows), ..];
            let tables: Vec<_> = members.iter().map(|table| table.slice(own)).collect();
            Arch::new().dispatch(Run { fusion: self, measures: measures.as_ref(), tables: &tables, fused })
        });
        if !all_valid {
            check_members(members)?;
        }
        Ok(Array2::from_shape_vec((nodes, classes), fused).expect("a value per node and class"))
    }
}

/// Some consecutive nodes, to be fused.
struct Run<'a> {
    fusion: &'a Fusion,
    measures: Option<&'a CellMeasures>,
    tables: &'a [ArrayView2<'a, f32>],
    fused: &'a mut [f32],
}

impl WithSimd for Run<'_> {
    /// Whether every score is a probability.
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        let Fusion { rule, multi_label, measures } = self.fusion;
        let in_order: Vec<_> = self.tables.iter().map(|table| table.as_standard_layout()).collect();
        let scores: Vec<&[f32]> = in_order.iter().filter_map(|table| table.as_slice()).collect();
        let mut valid = true;
        for scores in &scores {
            valid &= scores.iter().fold(true, |valid, &score| valid & is_probability(score));
        }
        if !valid {
            return false;
        }

        let mut values = vec![0.0; self.fused.len()];
        match (rule, self.measures) {
            (Rule::Max, _) => {
                for scores in &scores {
                    values
                        .iter_mut()
                        .zip(*scores)
                        .for_each(|(value, &score)| *value = f64::from(score).max(*value));
                }
            }
            (Rule::Mean | Rule::Vote, _) => {
                for scores in &scores {
                    values.iter_mut().zip(*scores).for_each(|(value, &score)| *value += f64::from(score));
                }
                let members = scores.len() as f64;
                values.iter_mut().for_each(|value| *value /= members);
            }
            (Rule::Product, _) => {
                product::fuse(&scores, &measures[0].importance(), *multi_label, &mut values)
            }
            (Rule::Sugeno, Some(cells)) => cells.sugeno(&scores, &mut values),
            (_, Some(cells)) => cells.choquet(&scores, &mut values),
            (_, None) => {
                let integral = if *rule == Rule::Sugeno { Measure::sugeno_level } else { Measure::choquet };
                let mut pairs = Vec::new();
                for (cell, (value, measure)) in values.iter_mut().zip(measures.iter().cycle()).enumerate() {
                    pairs.clear();
                    pairs.extend(scores.iter().map(|scores| f64::from(scores[cell])).zip(0..));
                    *value = integral(measure, &mut pairs);
                }
            }
        }
        if *rule == Rule::Vote {
            self.add_votes(&mut values);
        }
        values.iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0));
        if !multi_label {
            for (node, row) in values.chunks_exact_mut(measures.len()).enumerate() {
                normalise(row, |class| self.tables.iter().map(|table| table[[node, class]]).sum());
            }
        }
        self.fused.iter_mut().zip(values).for_each(|(cell, value)| *cell = value as f32);
        true
    }
}

impl Run<'_> {
    /// Turns each cell's mean probability into its share of the votes.
    fn add_votes(&self, values: &mut [f64]) {
        values.iter_mut().for_each(|value| *value *= TIE_BREAK);
        for &table in self.tables {
            if self.fusion.multi_label {
                values
                    .iter_mut()
                    .zip(table)
                    .for_each(|(value, &score)| *value += f64::from(score > THRESHOLD));
                continue;
            }
            let choices = argmax(table).expect("there are classes, and each score is a number");
            values.chunks_mut(table.ncols()).zip(choices).for_each(|(row, class)| row[class as usize] += 1.0);
        }
        values.iter_mut().for_each(|value| *value /= self.tables.len() as f64 + TIE_BREAK);
    }
}

/// Scales a row to sum to 1. Where no trusted member gives any class a chance, all the members'
/// `total` for each class decides.
#[inline(always)]
fn normalise(row: &mut [f64], total: impl Fn(usize) -> f32) {
    let mut sum: f64 = row.iter().sum();
    if sum < f64::MIN_POSITIVE {
        row.iter_mut()
            .enumerate()
            .for_each(|(class, value)| *value = total(class).max(f32::MIN_POSITIVE).into());
        sum = row.iter().sum();
    }
    let inverse = sum.recip();
    row.iter_mut().for_each(|value| *value *= inverse);
}
