//! Finds nodes whose rows are too alike for chance, such as one record exported twice.
//!
//! Two rows are copies if they are far nearer to each other than to the rows around them, or agree
//! exactly in most features, and if independent features would hardly ever bring two rows so near.

use std::cell::LazyCell;

use rand::Rng;
use rayon::prelude::*;

use crate::random::generator;
use crate::{Features, Result};

/// Rows are compared through this many random projections.
const SKETCH: usize = 24;
/// Each tree halves the rows by one projection after another, down to leaves of at most `LEAF` rows.
const TREES: usize = 3;
const LEAF: usize = 32;
/// A copy's squared distance, as a share of the median one in its leaf.
const NEAR: f32 = 0.12;
/// The odds against a row having a copy by chance.
const ODDS: f64 = 1000.0;
/// Unrelated values have a mean surprise of 1, which must not add up to evidence.
const UNEQUAL_PENALTY: f64 = 1.5;
/// The surprise of a value that one row in twenty has.
const RARE: f64 = 3.0;
/// More than one in this many nodes with the same row is a common profile, not a copied record.
const COMMON: usize = 10;

type Sketch = [f32; SKETCH];
/// Two places in the list of nodes.
type Pair = (u32, u32);

/// The groups of two or more copies among `nodes`, each in the order of that list.
pub(crate) fn find(features: &Features, nodes: &[u32]) -> Result<Vec<Vec<u32>>> {
    let search = Search::new(features, nodes)?;
    if search.most_surprise() < search.least_surprise {
        return Ok(Vec::new());
    }
    let sketches = sketches(features, nodes);
    let places = || Vec::from_iter(0..nodes.len() as u32);
    let in_tree = |tree: usize| search.near_pairs(&mut places(), &sketches, tree * SKETCH / TREES);
    let mut pairs: Vec<Pair> = (0..TREES).into_par_iter().flat_map(in_tree).collect();
    pairs
        .par_extend(search.telling_features().into_par_iter().flat_map(|feature| search.tied_pairs(feature)));

    let mut leader = places();
    for (a, b) in pairs {
        let (a, b) = (root(&mut leader, a), root(&mut leader, b));
        leader[a.max(b) as usize] = a.min(b);
    }
    let mut members: Vec<Pair> = places().into_iter().map(|at| (root(&mut leader, at), at)).collect();
    members.sort_unstable();
    let sizes = 2..=(nodes.len() / COMMON).max(2);
    let groups = members.chunk_by(|a, b| a.0 == b.0).filter(|group| sizes.contains(&group.len()));
    Ok(groups.map(|group| group.iter().map(|member| nodes[member.1 as usize]).collect()).collect())
}

/// The root of a union-find forest, halving the path to it.
fn root(leader: &mut [u32], mut place: u32) -> u32 {
    while leader[place as usize] != place {
        leader[place as usize] = leader[leader[place as usize] as usize];
        place = leader[place as usize];
    }
    place
}

fn sketches(features: &Features, nodes: &[u32]) -> Vec<Sketch> {
    let mut random = generator(0, "copies", 0);
    let directions: Vec<Sketch> =
        (0..features.width()).map(|_| std::array::from_fn(|_| random.random_range(-1.0..1.0))).collect();
    let sketch = |&node: &u32| {
        let mut sketch = [0.0; SKETCH];
        features.row(node).for_each(|(feature, value)| {
            sketch.iter_mut().zip(&directions[feature as usize]).for_each(|(sum, step)| *sum += value * step);
        });
        sketch
    };
    nodes.par_iter().with_min_len(256).map(sketch).collect()
}

fn squared_distance(a: &Sketch, b: &Sketch) -> f32 {
    // Eight running sums let the loop be vectorised.
    let mut sums = [0.0; 8];
    (0..SKETCH).for_each(|axis| sums[axis % 8] += (a[axis] - b[axis]).powi(2));
    sums.iter().sum()
}

/// Half of the number of dimensions in which the rows of a leaf really lie, from how fast the count of
/// its pairs grows with their squared distance.
fn half_dimension(leaf: &[Sketch]) -> f64 {
    let pairs = (1..leaf.len())
        .flat_map(|own| leaf[..own].iter().map(move |other| squared_distance(&leaf[own], other)));
    let mut distances: Vec<f32> = pairs.collect();
    distances.sort_unstable_by(f32::total_cmp);
    f64::from(distances[distances.len() / 2] / distances[distances.len() / 4]).log2().recip()
}

struct Search<'a> {
    features: &'a Features,
    nodes: &'a [u32],
    /// Each feature's non-zeros in a sample of the rows, ascending.
    sorted: Vec<Vec<f32>>,
    sampled: usize,
    least_surprise: f64,
}

impl<'a> Search<'a> {
    fn new(features: &'a Features, nodes: &'a [u32]) -> Result<Self> {
        let sample = features.sample(nodes.iter().copied());
        let columns = features.by_feature(&sample)?;
        let sort = |feature| {
            let mut values: Vec<f32> = columns.row(feature).map(|entry| entry.1).collect();
            values.sort_unstable_by(f32::total_cmp);
            values
        };
        let sorted = (0..features.width()).into_par_iter().map(sort).collect();
        let least_surprise = (ODDS * nodes.len().max(1) as f64).ln();
        Ok(Self { features, nodes, sorted, sampled: sample.len(), least_surprise })
    }

    /// What two rows would show if they shared every feature's rarest value.
    fn most_surprise(&self) -> f64 {
        let rarest = |values: &Vec<f32>| {
            let zeros = Some(self.sampled - values.len()).filter(|&zeros| zeros > 0);
            self.surprise(values.chunk_by(f32::eq).map(<[f32]>::len).chain(zeros).min().unwrap_or(0))
        };
        self.sorted.iter().map(rarest).sum()
    }

    /// −ln of the share that `count` rows have in the sample.
    fn surprise(&self, count: usize) -> f64 {
        ((self.sampled + 1) as f64 / (count + 1) as f64).ln()
    }

    /// Whether two rows are too alike for chance, and share so many rare values for each unequal one.
    fn are_copies(&self, (a, b): Pair, rare_per_unequal: usize) -> bool {
        let [mut first, mut second] = [a, b].map(|at| self.features.row(self.nodes[at as usize]).peekable());
        let (mut surprise, mut unequal, mut rare) = (0.0, 0, 0);
        while let Some(feature) = first.peek().into_iter().chain(second.peek()).map(|entry| entry.0).min() {
            let [x, y] = [&mut first, &mut second]
                .map(|row| row.next_if(|entry| entry.0 == feature).map_or(0.0, |entry| entry.1));
            let (values, gap) = (&self.sorted[feature as usize], (x - y).abs());
            let zeros = if x.abs() <= gap { self.sampled - values.len() } else { 0 };
            let as_near = values.partition_point(|&value| value <= x + gap)
                - values.partition_point(|&value| value < x - gap);
            let own = self.surprise(as_near + zeros);
            surprise += if x == y { own } else { own - UNEQUAL_PENALTY };
            (unequal, rare) = (unequal + usize::from(x != y), rare + usize::from(x == y && own >= RARE));
        }
        surprise >= self.least_surprise && rare >= rare_per_unequal * unequal
    }

    /// The copies that share a leaf of the tree that first halves `places` along `axis`.
    fn near_pairs(&self, places: &mut [u32], sketches: &[Sketch], axis: usize) -> Vec<Pair> {
        if places.len() > LEAF {
            let mut keyed: Vec<_> = places.iter().map(|&at| (sketches[at as usize][axis], at)).collect();
            keyed.select_nth_unstable_by(places.len() / 2, |a, b| a.0.total_cmp(&b.0));
            places.iter_mut().zip(keyed).for_each(|(place, keyed)| *place = keyed.1);
            let (low, high) = places.split_at_mut(places.len() / 2);
            let half = |places| self.near_pairs(places, sketches, (axis + 1) % SKETCH);
            let (low, high) = rayon::join(|| half(low), || half(high));
            return [low, high].concat();
        }
        let leaf: Vec<Sketch> = places.iter().map(|&at| sketches[at as usize]).collect();
        let (mut distances, power) = (Vec::with_capacity(LEAF), LazyCell::new(|| half_dimension(&leaf)));
        let with_nearest_earlier = |own: usize| {
            distances.clear();
            distances.extend(leaf.iter().map(|other| squared_distance(&leaf[own], other)));
            let nearest = (0..own).min_by(|&a, &b| distances[a].total_cmp(&distances[b]))?;
            let (pair, gap) = ((places[own], places[nearest]), distances[nearest]);
            let is_near = 2 * distances.iter().filter(|&&other| NEAR * other >= gap).count() >= leaf.len();
            let mut is_unlikely = || {
                let median = *distances.select_nth_unstable_by(leaf.len() / 2, f32::total_cmp).1;
                f64::from(gap / median).powf(*power) * LEAF as f64 * ODDS < 1.0
            };
            ((gap == 0.0 || is_near && is_unlikely()) && self.are_copies(pair, 0)).then_some(pair)
        };
        (1..leaf.len()).filter_map(with_nearest_earlier).collect()
    }

    /// Up to three features, far apart in the row, whose values seldom repeat by chance.
    fn telling_features(&self) -> Vec<u32> {
        let tells = |&feature: &u32| {
            let distinct = self.sorted[feature as usize].chunk_by(f32::eq).count();
            distinct >= LEAF.max(self.sampled / 20)
        };
        let all: Vec<u32> = (0..self.sorted.len() as u32).filter(tells).collect();
        all.iter().copied().step_by(all.len().div_ceil(3).max(1)).collect()
    }

    /// The copies that agree in `feature`. They may lie far apart in another, such as the date of the export.
    fn tied_pairs(&self, feature: u32) -> Vec<Pair> {
        let key = |(at, &node): (u32, &u32)| {
            let (found, value) = self.features.row(node).find(|entry| entry.0 >= feature)?;
            (found == feature).then_some((value.to_bits(), at))
        };
        let mut keyed: Vec<_> = (0..).zip(self.nodes).filter_map(key).collect();
        keyed.sort_unstable();
        let ties = keyed.chunk_by(|a, b| a.0 == b.0).filter(|tied| tied.len() <= LEAF / 2);
        let with_earlier = |tied: &[(u32, u32)], own: usize| {
            (0..own).map(|other| (tied[own].1, tied[other].1)).find(|&pair| self.are_copies(pair, 3))
        };
        ties.flat_map(|tied| (1..tied.len()).filter_map(move |own| with_earlier(tied, own))).collect()
    }
}
