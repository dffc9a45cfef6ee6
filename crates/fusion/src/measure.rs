use ndarray::Array2;
use nodewise_metrics::check::expect_size;
use serde::{Deserialize, Serialize};

use crate::Rule;
use crate::error::{Error, Result, expect_all, expect_fractions, expect_members};
use crate::lambda;

/// Densities below this count as 0, which keeps λ finite; sums this near 1 count as 1.
const NEGLIGIBLE: f64 = 1e-12;

/// A fuzzy measure: the worth of each set of members, from 0 for none to 1 for all, never falling as
/// a set grows. It is checked when built, and when loaded.
///
/// ```
/// use nodewise_fusion::Measure;
///
/// // Either member alone is worth 0.25, so high scores count most when both give them.
/// let measure = Measure::sugeno(&[0.25, 0.25])?;
/// assert!((measure.lambda().unwrap() - 8.0).abs() < 1e-12);
/// assert!((measure.choquet_integral(&[1.0, 0.2])? - 0.4).abs() < 1e-12);
/// # Ok::<(), nodewise_fusion::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Saved", into = "Saved")]
pub struct Measure(Kind);

#[derive(Debug, Clone, PartialEq)]
enum Kind {
    Lambda { densities: Vec<f64>, lambda: f64 },
    General { worths: Vec<f64> },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Saved {
    Densities(Vec<f64>),
    Sets(Vec<f64>),
}

impl Measure {
    /// The measure whose Choquet integral is the mean under these weights. They are scaled to sum to 1;
    /// if all are 0, they are equal.
    pub fn additive(weights: &[f64]) -> Result<Self> {
        expect_members(weights.len())?;
        expect_all("weight", weights, "finite and not negative", |weight| {
            weight.is_finite() && weight >= 0.0
        })?;
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let scaled = weights.iter().map(|weight| if largest > 0.0 { weight / largest } else { 1.0 });
        let sum: f64 = scaled.clone().sum();
        Ok(Self(Kind::Lambda { densities: scaled.map(|weight| weight / sum).collect(), lambda: 0.0 }))
    }

    /// Sugeno's λ-measure, from each member's worth alone (its density, from 0 to 1). Two separate sets
    /// are together worth a + b + λab, with λ such that all the members are worth 1.
    ///
    /// There is no such λ unless two densities are above 0 (at least 10⁻¹²). A lone one is then raised
    /// to 1, and with none the members count equally.
    pub fn sugeno(densities: &[f64]) -> Result<Self> {
        expect_members(densities.len())?;
        expect_fractions("density", densities)?;
        let lambda = if (densities.iter().sum::<f64>() - 1.0).abs() < NEGLIGIBLE {
            0.0
        } else if densities.iter().filter(|&&density| density >= NEGLIGIBLE).count() < 2 {
            let flags: Vec<f64> = densities.iter().map(|&density| f64::from(density >= NEGLIGIBLE)).collect();
            return Self::additive(&flags);
        } else {
            lambda::solve(densities)
        };
        Ok(Self(Kind::Lambda { densities: densities.to_vec(), lambda }))
    }

    /// Any measure, from the worth of each of the 2^members sets. Member i is in set s where bit i of
    /// s is 1.
    pub fn general(worths: Vec<f64>) -> Result<Self> {
        if !worths.len().is_power_of_two() {
            return Err(Error::Sets(worths.len()));
        }
        let (members, all) = (worths.len().ilog2() as usize, worths.len() - 1);
        expect_members(members)?;
        let what = "the worth of set";
        expect_fractions(what, &worths)?;
        for (index, due, range) in [(0, 0.0, "0 for the empty set"), (all, 1.0, "1 for the full set")] {
            if (worths[index] - due).abs() > NEGLIGIBLE {
                return Err(Error::Range { what, index, value: worths[index], range });
            }
        }
        for set in 0..=all {
            let mut subsets = (0..members).map(|member| set & !(1 << member));
            if let Some(subset) = subsets.find(|&subset| worths[subset] > worths[set] + NEGLIGIBLE) {
                return Err(Error::NotMonotone { set, subset });
            }
        }
        Ok(Self(Kind::General { worths }))
    }

    /// The number of members.
    pub fn members(&self) -> usize {
        match &self.0 {
            Kind::Lambda { densities, .. } => densities.len(),
            Kind::General { worths } => worths.len().ilog2() as usize,
        }
    }

    /// λ: 0 for an additive measure, and `None` for a general one.
    pub fn lambda(&self) -> Option<f64> {
        self.as_lambda().map(|(_, lambda)| lambda)
    }

    /// The densities and λ, unless the measure is a general one.
    pub(crate) fn as_lambda(&self) -> Option<(&[f64], f64)> {
        match &self.0 {
            Kind::Lambda { densities, lambda } => Some((densities, *lambda)),
            Kind::General { .. } => None,
        }
    }

    /// The worth of a set, given as a flag per member.
    pub fn worth(&self, set: &[bool]) -> Result<f64> {
        self.choquet_integral(&set.iter().copied().map(f64::from).collect::<Vec<_>>())
    }

    /// The Choquet integral of a finite score per member: from the highest down, each score is weighted
    /// by the worth that its member adds.
    pub fn choquet_integral(&self, scores: &[f64]) -> Result<f64> {
        expect_all("score", scores, "finite", f64::is_finite)?;
        Ok(self.choquet(&mut self.numbered(scores)?))
    }

    /// The Sugeno integral of a score from 0 to 1 per member: the highest level such that the members
    /// that reach it are worth as much.
    pub fn sugeno_integral(&self, scores: &[f64]) -> Result<f64> {
        expect_fractions("score", scores)?;
        Ok(self.sugeno_level(&mut self.numbered(scores)?))
    }

    /// Each member's Shapley value: the worth that it adds, on average over the orders in which the
    /// members could join. The values sum to 1.
    pub fn importance(&self) -> Vec<f64> {
        (0..self.members()).map(|member| self.index(&[member])).collect()
    }

    /// Each pair's Shapley interaction index, from −1 (either will do) to 1 (both are needed), as a
    /// symmetric members × members table with a diagonal of 0.
    pub fn interaction(&self) -> Array2<f64> {
        let pair = |(first, second)| if first < second { self.index(&[first, second]) } else { 0.0 };
        let upper = Array2::from_shape_fn((self.members(), self.members()), pair);
        &upper + &upper.t()
    }

    /// [`Self::choquet_integral`] of checked (score, member) pairs, which it may reorder.
    pub(crate) fn choquet(&self, scores: &mut [(f64, usize)]) -> f64 {
        if let Kind::Lambda { densities, lambda: 0.0 } = &self.0 {
            return scores.iter().map(|&(score, member)| score * densities[member]).sum();
        }
        let (mut integral, mut before) = (0.0, 0.0);
        self.descend(scores, |score, worth| {
            integral += score * (worth - before);
            before = worth;
        });
        integral
    }

    /// [`Self::sugeno_integral`] of checked (score, member) pairs, which it reorders.
    pub(crate) fn sugeno_level(&self, scores: &mut [(f64, usize)]) -> f64 {
        let mut level = 0.0;
        self.descend(scores, |score, worth| level = score.min(worth).max(level));
        level
    }

    /// Visits the scores from the highest down, each with the worth of the members visited so far.
    fn descend(&self, scores: &mut [(f64, usize)], mut visit: impl FnMut(f64, f64)) {
        sort_downwards(scores);
        let (mut worth, mut set) = (0.0, 0);
        for &(score, member) in &*scores {
            worth = match &self.0 {
                Kind::Lambda { densities, lambda } => lambda::union(worth, densities[member], *lambda),
                Kind::General { worths } => {
                    set |= 1 << member;
                    worths[set]
                }
            };
            visit(score, worth);
        }
    }

    fn numbered(&self, scores: &[f64]) -> Result<Vec<(f64, usize)>> {
        expect_size("values, one per member", self.members(), scores.len())?;
        Ok(scores.iter().copied().zip(0..).collect())
    }

    /// The Shapley interaction index of one member or two.
    fn index(&self, group: &[usize]) -> f64 {
        let worths = match &self.0 {
            Kind::Lambda { densities, lambda } => return lambda::index(densities, *lambda, group),
            Kind::General { worths } => worths,
        };
        let inside: usize = group.iter().map(|member| 1 << member).sum();
        // The sum and number, by size, of the group's effects on the sets of other members.
        let mut by_size = vec![(0.0, 0.0); self.members() - group.len() + 1];
        for (set, worth) in worths.iter().enumerate() {
            let (sum, count) = &mut by_size[(set & !inside).count_ones() as usize];
            *sum += if (inside & !set).count_ones().is_multiple_of(2) { *worth } else { -worth };
            *count += f64::from(set & inside == 0);
        }
        by_size.iter().map(|(sum, count)| sum / count).sum::<f64>() / by_size.len() as f64
    }
}

pub(crate) fn sort_downwards(scores: &mut [(f64, usize)]) {
    scores.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
}

impl TryFrom<Saved> for Measure {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        match saved {
            Saved::Densities(densities) => Self::sugeno(&densities),
            Saved::Sets(worths) => Self::general(worths),
        }
    }
}

impl From<Measure> for Saved {
    fn from(measure: Measure) -> Self {
        match measure.0 {
            Kind::Lambda { densities, .. } => Self::Densities(densities),
            Kind::General { worths } => Self::Sets(worths),
        }
    }
}

impl Rule {
    /// The measure of a rule that learns nothing.
    pub(crate) fn fixed_measure(self, members: usize) -> Result<Option<Measure>> {
        match self {
            Self::Mean | Self::Vote => Measure::additive(&vec![1.0; members]).map(Some),
            Self::Max => Measure::sugeno(&vec![1.0; members]).map(Some),
            _ => Ok(None),
        }
    }
}
