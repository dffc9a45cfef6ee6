//! Chooses the summaries of one graph, and makes the same of any other.

use std::ops::Range;

use ndarray::{Array2, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::columns::ranked;
use super::evidence::Evidence;
use super::standard::Standard;
use super::{Known, Reduce, Relation, Summaries, along};
use crate::error::expect_size;
use crate::{Direction, Error, Features, Labels, Result};

/// The most features that are copied, that are also averaged over the neighbours, and that also get extremes.
const MOST_OWN: usize = 256;
const MOST_AVERAGED: usize = 96;
const MOST_RANGED: usize = 64;
/// Among more dense features than [`MOST_RANGED`], as in an embedding, few have extremes that tell anything.
const RANGED_OF_MANY: usize = 8;
/// With more than this share of the pairs linked both ways, the direction of the others has a meaning.
const MUTUAL: f64 = 0.05;
/// The most multiplications for the neighbours' columns, and for the labels.
const WORK: f64 = 2e10;

/// What a [`Summariser`] may use.
#[derive(Debug, Clone)]
pub struct Limits {
    /// The most hops that any summary reaches.
    pub hops: usize,
    /// The most summaries per node.
    pub columns: usize,
    /// Features to leave out.
    pub skipped: Range<usize>,
    /// Whether to add each node's degrees to the features.
    pub degrees: bool,
    /// Whether to add the evidence of known labels.
    pub labels: bool,
    /// Whether the incoming and the outgoing neighbours are also summed up together, since the direction may be
    /// arbitrary. It is not where many pairs are linked both ways.
    pub pooled: bool,
}

/// Makes [`Summaries`]: a node's own features, the mean, the highest and the lowest of its neighbours' over one
/// and two hops, and each class's share of the known labels around it. Every column is standardised.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summariser {
    direction: Direction,
    pooled: bool,
    hops: usize,
    /// How many relations' degrees come before the features.
    degrees: usize,
    features: Vec<u32>,
    /// How many of the degrees and features, from the first, are averaged, and how many get extremes.
    averaged: usize,
    ranged: usize,
    standard: Standard,
    evidence: Option<Evidence>,
}

impl Summariser {
    /// Learns from a graph's [relations](super::Links::relations) and features, and the `labels` of its training
    /// `nodes`, which are the ones `known`. It also gives that graph's summaries.
    pub fn fit(
        relations: &[Relation],
        features: &Features,
        (nodes, labels): (&[u32], &Labels),
        known: &Known,
        limits: &Limits,
    ) -> Result<(Self, Summaries)> {
        let direction = if relations.len() > 1 { Direction::Directed } else { Direction::Undirected };
        let degrees = if limits.degrees { relations.len() } else { 0 };
        let is_one_way =
            |out: &Relation| 2.0 * out.edges() as f64 <= (1.0 + MUTUAL) * relations[0].edges() as f64;
        let (hops, standard) = (limits.hops.min(2), Standard::default());
        let mut summariser = Self {
            direction,
            pooled: limits.pooled && relations.get(1).is_some_and(is_one_way),
            hops,
            degrees,
            features: Vec::new(),
            averaged: 0,
            ranged: 0,
            standard,
            evidence: None,
        };
        summariser.expect(relations, features)?;
        let found = limits
            .labels
            .then(|| Evidence::fit(relations, known, labels, limits.hops, limits.columns / 2, WORK));
        let (evidence, informed) = match found.transpose()?.flatten() {
            Some((evidence, rows, informed)) => {
                summariser.evidence = Some(evidence);
                (Some(rows), informed)
            }
            None => (None, vec![false; features.nodes()]),
        };

        let order = ranked(features, limits.skipped.clone(), nodes, labels);
        let room = limits.columns - evidence.as_ref().map_or(0, Features::width);
        summariser.choose(&order, room, (WORK / relations[0].edges().max(1) as f64) as usize);
        let rows = summariser.sum_up(relations, features)?;
        summariser.standard = Standard::fit(&rows);
        let columns = summariser.standard.apply(rows)?;
        Ok((summariser, Summaries { columns, evidence, informed }))
    }

    /// Takes the best features, within `room` columns and `steps` columns of sparse products.
    fn choose(&mut self, order: &[(u32, bool)], room: usize, steps: usize) {
        let paths = self.paths();
        let means = paths.iter().filter(|path| path.1 == Reduce::Mean).count();
        let (all, dense) =
            (self.degrees + order.len(), self.degrees + order.iter().filter(|pair| pair.1).count());
        let own = all.min(MOST_OWN).min(room / (1 + means).min(2)).max(1);
        // Paths take one and a half steps on average.
        let room = room.saturating_sub(own).min(2 * steps / 3);
        self.averaged = own.min(MOST_AVERAGED).min(room / means.max(1));
        let ranged = match (all, dense) {
            (..=MOST_RANGED, _) => all,
            (_, ..=MOST_RANGED) => dense,
            _ => RANGED_OF_MANY,
        };
        self.ranged = ranged.min(own).min((room - means * self.averaged) / (paths.len() - means).max(1));
        self.degrees = self.degrees.min(own);
        self.features = order.iter().take(own - self.degrees).map(|pair| pair.0).collect();
    }

    /// Each path, by the places of its relations, with what is taken along it.
    fn paths(&self) -> Vec<(&'static [usize], Reduce)> {
        let all = |path| [Reduce::Mean, Reduce::Max, Reduce::Min].map(|reduce| (path, reduce));
        let mut paths: Vec<(&[usize], _)> = match self.direction {
            Direction::Undirected => [all(&[0][..]), all(&[0, 0])].concat(),
            Direction::Directed => [&all(&[1][..])[..], &all(&[2]), &[(&[0, 0], Reduce::Mean)]].concat(),
        };
        if self.pooled {
            paths.extend(all(&[0]));
        }
        paths.retain(|path| path.0.len() <= self.hops);
        paths
    }

    fn expect(&self, relations: &[Relation], features: &Features) -> Result<()> {
        expect_size("relations", if self.direction == Direction::Directed { 3 } else { 1 }, relations.len())?;
        expect_size("feature rows, one per node", relations[0].degrees().len(), features.nodes())?;
        let fits = self.features.iter().all(|&feature| (feature as usize) < features.width())
            && self.degrees <= relations.len()
            && self.averaged.max(self.ranged) <= self.degrees + self.features.len();
        fits.then_some(())
            .ok_or_else(|| Error::Setting("these summaries were made for other features".into()))
    }

    fn sum_up(&self, relations: &[Relation], features: &Features) -> Result<Array2<f32>> {
        let count = |reduce| if reduce == Reduce::Mean { self.averaged } else { self.ranged };
        let (paths, mut first) = (self.paths(), self.degrees + self.features.len());
        let width = first + paths.iter().map(|path| count(path.1)).sum::<usize>();
        let mut place_of = vec![None; features.width()];
        (self.degrees..)
            .zip(&self.features)
            .for_each(|(place, &feature)| place_of[feature as usize] = Some(place));
        let mut rows = Array2::zeros((features.nodes(), width));
        let values = rows.as_slice_mut().expect("the rows are row-major");
        values.par_chunks_mut(width.max(1)).enumerate().with_min_len(256).for_each(|(node, row)| {
            for (value, relation) in row.iter_mut().zip(&relations[..self.degrees]) {
                *value = relation.degrees()[node].ln_1p();
            }
            features.row(node as u32).for_each(|(feature, value)| {
                place_of[feature as usize].into_iter().for_each(|place| row[place] = value);
            });
        });
        for (path, reduce) in paths {
            let path: Vec<_> = path.iter().map(|&place| &relations[place]).collect();
            let part = along(&path, rows.slice(s![.., ..count(reduce)]), reduce)?;
            rows.slice_mut(s![.., first..first + part.ncols()]).assign(&part);
            first += part.ncols();
        }
        Ok(rows)
    }

    /// The summaries of any graph with the same features, given the labels that are `known` in it.
    pub fn apply(
        &self,
        relations: &[Relation],
        features: &Features,
        known: Option<&Known>,
    ) -> Result<Summaries> {
        self.expect(relations, features)?;
        self.with_evidence(self.standard.apply(self.sum_up(relations, features)?)?, relations, known)
    }

    /// As [`Self::apply`], given the [`Summaries::columns`] that it gave before.
    pub fn with_evidence(
        &self,
        columns: Features,
        relations: &[Relation],
        known: Option<&Known>,
    ) -> Result<Summaries> {
        let known = known.filter(|known| known.count() > 0);
        let found =
            self.evidence.as_ref().zip(known).map(|(evidence, known)| evidence.apply(relations, known));
        let (evidence, informed) = found.transpose()?.unzip();
        Ok(Summaries {
            informed: informed.unwrap_or_else(|| vec![false; columns.nodes()]),
            columns,
            evidence,
        })
    }

    /// The same, giving no evidence of labels.
    #[must_use]
    pub fn without_labels(self) -> Self {
        Self { evidence: None, ..self }
    }

    /// Whether it gives the evidence of known labels.
    pub fn reads_labels(&self) -> bool {
        self.evidence.is_some()
    }

    /// Whether it tells incoming from outgoing edges.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// How many hops away a summary can be affected from, along edges of either direction.
    pub fn hops(&self) -> usize {
        self.hops.max(self.evidence.as_ref().map_or(0, Evidence::hops))
    }

    /// The summaries per node, with the evidence.
    pub fn width(&self) -> usize {
        self.standard.width() + self.evidence.as_ref().map_or(0, Evidence::width)
    }
}
