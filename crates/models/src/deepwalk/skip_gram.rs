//! Skip-gram with negative sampling, in parallel and yet repeatable.
//!
//! The nodes are dealt at random into parts. A pair changes one part's vectors and one part's contexts, its
//! noise being drawn from the latter. So pairs that share neither part can be learned side by side, with no race.

use std::sync::LazyLock;

use ndarray::Array2;
use nodewise_graph::random::{Generator, generator};
use pulp::{Arch, Simd, WithSimd};
use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

const MOST_PARTS: usize = 16;
/// A part must be large enough for its noise to stand for the whole graph's.
const LEAST_PER_PART: usize = 512;
const NOISE_SLOTS_PER_NODE: usize = 16;
/// Vectors are padded with zeros to a multiple of this, which every instruction set's lanes divide.
const LANES: usize = 16;
const SIGMOID_REACH: f32 = 8.0;
const SIGMOID_STEPS_PER_UNIT: f32 = 64.0;

/// The sigmoid from −[`SIGMOID_REACH`] to as far above 0. Looking it up is much quicker than `exp`.
static SIGMOID: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let steps = (2.0 * SIGMOID_REACH * SIGMOID_STEPS_PER_UNIT) as usize;
    let middle = |step: usize| (step as f32 + 0.5) / SIGMOID_STEPS_PER_UNIT - SIGMOID_REACH;
    (0..steps).map(|step| 1.0 / (1.0 + (-middle(step)).exp())).collect()
});

/// A node's part, and its row in that part.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    part: u32,
    row: u32,
}

/// The rows of (node, context) pairs, listed by the two's parts.
pub(super) struct Pairs {
    parts: usize,
    blocks: Vec<Vec<(u32, u32)>>,
}

impl Pairs {
    pub fn push(&mut self, node: Place, context: Place) {
        self.blocks[node.part as usize * self.parts + context.part as usize].push((node.row, context.row));
    }
}

/// One part's nodes as contexts.
struct Contexts {
    part: usize,
    vectors: Vec<f32>,
    /// The part's rows, each as often as it should be drawn as noise.
    noise: Vec<u32>,
}

pub(super) struct SkipGram {
    places: Vec<Place>,
    vectors: Vec<Vec<f32>>,
    contexts: Vec<Contexts>,
    width: usize,
    negatives: usize,
}

impl SkipGram {
    /// Starts as word2vec does: small random vectors, and contexts of 0. Each node has at least one visit.
    pub fn new(visits: &[u64], width: usize, negatives: usize, seed: u64) -> Self {
        let (mut random, stride) = (generator(seed, "skip-gram", 0), width.next_multiple_of(LANES));
        let mut nodes: Vec<usize> = (0..visits.len()).collect();
        nodes.shuffle(&mut random);
        let parts = (nodes.len() / LEAST_PER_PART).clamp(1, MOST_PARTS);
        let (mut places, mut vectors, mut contexts) =
            (vec![Place::default(); nodes.len()], Vec::new(), Vec::new());
        for (part, members) in nodes.chunks(nodes.len().div_ceil(parts)).enumerate() {
            (0..).zip(members).for_each(|(row, &node)| places[node] = Place { part: part as u32, row });
            let zeros = vec![0.0; members.len() * stride];
            let mut own = zeros.clone();
            for vector in own.chunks_mut(stride) {
                vector[..width].fill_with(|| (2.0 * random.random::<f32>() - 1.0) / width as f32);
            }
            vectors.push(own);
            let noise = noise_table(members.iter().map(|&node| (visits[node] as f64).powf(0.75)).collect());
            contexts.push(Contexts { part, vectors: zeros, noise });
        }
        Self { places, vectors, contexts, width, negatives }
    }

    pub fn place(&self, node: u32) -> Place {
        self.places[node as usize]
    }

    pub fn no_pairs(&self) -> Pairs {
        let parts = self.vectors.len();
        Pairs { parts, blocks: vec![Vec::new(); parts * parts] }
    }

    /// Takes a step on each pair. In each turn, every part's vectors meet another part's contexts.
    pub fn learn(&mut self, pairs: &[Pairs], rate: f32, seed: u64) {
        let (parts, stride, negatives) =
            (self.vectors.len(), self.width.next_multiple_of(LANES), self.negatives);
        for _ in 0..parts {
            let meetings = self.vectors.par_iter_mut().zip(&mut self.contexts).enumerate();
            meetings.for_each(|(part, (vectors, contexts))| {
                let index = part * parts + contexts.part;
                let random = generator(seed, "block", index as u64);
                Arch::new().dispatch(Block {
                    vectors,
                    contexts,
                    pairs,
                    index,
                    stride,
                    negatives,
                    rate,
                    random,
                });
            });
            self.contexts.rotate_left(1);
        }
    }

    /// Nodes × width.
    pub fn vectors(&self) -> Array2<f32> {
        let stride = self.width.next_multiple_of(LANES);
        Array2::from_shape_fn((self.places.len(), self.width), |(node, column)| {
            let Place { part, row } = self.places[node];
            self.vectors[part as usize][row as usize * stride + column]
        })
    }
}

fn noise_table(weights: Vec<f64>) -> Vec<u32> {
    let slots_per_weight = (NOISE_SLOTS_PER_NODE * weights.len()) as f64 / weights.iter().sum::<f64>();
    let (mut table, mut sum) = (Vec::new(), 0.0);
    for (row, weight) in (0..).zip(weights) {
        sum += weight;
        table.resize((sum * slots_per_weight).round() as usize, row);
    }
    table
}

/// The pairs between one part's vectors and one part's contexts.
struct Block<'a> {
    vectors: &'a mut [f32],
    contexts: &'a mut Contexts,
    pairs: &'a [Pairs],
    index: usize,
    stride: usize,
    negatives: usize,
    rate: f32,
    random: Generator,
}

impl WithSimd for Block<'_> {
    type Output = ();

    /// For each pair, raises the likelihood that the node goes with the context, and not with the noise.
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (vectors, contexts) =
            (S::as_mut_simd_f32s(self.vectors).0, S::as_mut_simd_f32s(&mut self.contexts.vectors).0);
        let (stride, noise, sigmoid) = (self.stride / S::F32_LANES, &self.contexts.noise, &*SIGMOID);
        // The true context and then the noise: where each one's vector starts, and how far it moves.
        let mut targets = vec![(0, 0.0); 1 + self.negatives];
        for &(row, context) in self.pairs.iter().flat_map(|task| &task.blocks[self.index]) {
            let vector = &mut vectors[row as usize * stride..][..stride];
            for (index, target) in targets.iter_mut().enumerate() {
                let slot = (u64::from(self.random.random::<u32>()) * noise.len() as u64) >> 32;
                let other = if index == 0 { context } else { noise[slot as usize] };
                let (start, mut sums) = (other as usize * stride, simd.splat_f32s(0.0));
                for (&a, &b) in vector.iter().zip(&contexts[start..]) {
                    sums = simd.mul_add_e_f32s(a, b, sums);
                }
                let place = (simd.reduce_sum_f32s(sums) + SIGMOID_REACH) * SIGMOID_STEPS_PER_UNIT;
                let error = f32::from(index == 0) - sigmoid[(place as u32 as usize).min(sigmoid.len() - 1)];
                *target = (start, if index > 0 && other == context { 0.0 } else { self.rate * error });
            }
            for (at, lanes) in vector.iter_mut().enumerate() {
                let (before, mut after) = (*lanes, *lanes);
                for &(start, step) in &targets {
                    let (other, step) = (&mut contexts[start + at], simd.splat_f32s(step));
                    after = simd.mul_add_e_f32s(step, *other, after);
                    *other = simd.mul_add_e_f32s(step, before, *other);
                }
                *lanes = after;
            }
        }
    }
}
