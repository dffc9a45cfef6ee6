//! The rounds of boosting. forust grows each tree; its own booster could not pause, and has no softmax.

use candle_core::{Device, Tensor};
use forust_ml::Matrix;
use forust_ml::gradientbooster::GrowPolicy;
use forust_ml::sampler::SampleMethod;
use forust_ml::splitter::MissingImputerSplitter;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use nodewise_graph::random::{derive_seed, generator};
use rand::Rng;
use rayon::prelude::*;

use super::bins::Bins;
use super::forest::{BLOCK, Forest, Node, Tree};
use crate::data::batch::Truth;
use crate::imbalance::class_loss::ClassLoss;
use crate::predict::arrays::{to_array, to_tensor};
use crate::train::early_stopping::EarlyStopping;
use crate::{Cancel, Checkpoint, FitContext, Learner, Merit, Progress, Result, State, Target};

const FEWEST_COLUMNS: usize = 16;
const DEEPEST: usize = 12;
/// The largest Newton step of a leaf. Where a class is very rare, a full one overshoots.
const LONGEST_STEP: f32 = 5.0;
/// With more rows than this, even one with a gradient of the mean size may be passed over.
const AMPLE_ROWS: f64 = 1e4;
/// From this many rows, one tree is worth growing on several threads.
const MANY_ROWS: usize = 1 << 15;

/// The settings of [`Trees`](super::Trees).
pub(super) struct Growth {
    pub leaves: usize,
    pub least_leaf: f32,
    pub bins: usize,
    pub rows: f32,
    pub columns: f32,
}

pub(super) struct Boosting {
    growth: Growth,
    splitter: MissingImputerSplitter,
    /// The training nodes' rows, and then the validation nodes'.
    bins: Bins,
    logits: Array2<f32>,
    /// Training nodes × classes, as 0 or 1.
    members: Array2<f32>,
    /// Each training node's weight in the loss, and what a remedy adds to each class's logit there.
    weights: Vec<f32>,
    offsets: Array1<f32>,
    train: Truth,
    valid: Option<Truth>,
    target: Target,
    forest: Forest,
    /// It saves the number of trees.
    stopping: EarlyStopping<usize>,
    cancel: Cancel,
    seed: u64,
}

impl Boosting {
    pub fn new(growth: Growth, FitContext { task, training, seed, .. }: FitContext) -> Result<Self> {
        let (train, classes, target) = (task.train(), task.shape().classes, task.shape().target());
        let (count, nodes) = (train.nodes().len(), [train.nodes(), task.valid().nodes()].concat());
        let per_node = size_of::<u16>() * task.features().width() + 32 * (classes + 2);
        task.memory()
            .reserve("growing trees", nodes.len() * per_node + (1 << 14) * task.features().width())?;

        let [class_weights, offsets] = ClassLoss::new(training.imbalance, task, seed)?.terms(classes)?;
        let (mut members, mut weights) = (Array2::zeros((count, classes)), vec![1.0; count]);
        for (class, rows) in train.labels().by_class().into_iter().enumerate() {
            for row in rows.into_iter().map(|row| row as usize) {
                (members[(row, class)], weights[row]) = (1.0, class_weights[class]);
            }
        }
        let mean_weight = weights.iter().sum::<f32>() / count as f32;
        weights.iter_mut().for_each(|weight| *weight /= mean_weight);
        let offsets = Array1::from(offsets);
        let shares = (Array1::from(weights.clone()).dot(&members) + 0.5) / (count as f32 + 1.0);
        let biases = to_array(&target.logits(&shares.insert_axis(Axis(0)), &Device::Cpu)?)? - &offsets;

        let stopping = EarlyStopping::new("trees", task, training)?;
        let valid = Vec::from_iter(count as u32..nodes.len() as u32);
        let splitter = MissingImputerSplitter {
            l1: 0.0,
            l2: training.weight_decay.max(1e-6),
            max_delta_step: LONGEST_STEP,
            gamma: 0.0,
            min_leaf_weight: growth.least_leaf.max(1e-6),
            learning_rate: training.learning_rate,
            allow_missing_splits: false,
            constraints_map: Default::default(),
        };
        Ok(Self {
            bins: Bins::new(task.features(), &nodes, count, growth.bins)?,
            logits: Array2::from_shape_fn((nodes.len(), classes), |(_, class)| biases[(0, class)]),
            train: Truth::new((0..count as u32).collect(), train.clone(), &Device::Cpu)?,
            valid: stopping.validates().then(|| stopping.truth(task, valid, &Device::Cpu)).transpose()?,
            forest: Forest { biases: biases.into_iter().collect(), trees: Vec::new() },
            cancel: task.cancel().clone(),
            growth,
            splitter,
            members,
            weights,
            offsets,
            target,
            stopping,
            seed,
        })
    }

    fn round(&mut self, progress: Progress) -> Result<()> {
        self.cancel.check()?;
        let shifted = &self.logits.slice(s![..self.weights.len(), ..]) + &self.offsets;
        let probabilities = to_array(&self.target.probabilities(&to_tensor(shifted, &Device::Cpu)?)?)?;
        let first = usize::from(self.target == Target::OneClass && self.offsets.len() == 2);
        let grow = |class| {
            let tree = self.grow(class, &probabilities);
            let mut values = vec![0.0; self.bins.rows];
            values.par_chunks_mut(BLOCK).enumerate().with_min_len(MANY_ROWS / BLOCK).for_each(
                |(block, values)| {
                    let found =
                        tree.values(values.len(), |row, column| self.bins.value(block * BLOCK + row, column));
                    values.iter_mut().zip(found).for_each(|(value, found)| *value = found);
                },
            );
            (tree, values)
        };
        for (tree, values) in (first..self.offsets.len()).into_par_iter().map(grow).collect::<Vec<_>>() {
            self.logits
                .column_mut(tree.class)
                .iter_mut()
                .zip(values)
                .for_each(|(logit, value)| *logit += value);
            self.forest.trees.push(tree);
        }
        let logits: Tensor = to_tensor(self.logits.clone(), &Device::Cpu)?;
        let validated =
            self.valid.as_ref().map(|valid| self.stopping.validate(valid, &logits)).transpose()?;
        let loss = self.train.loss(&logits)?.to_scalar()?;
        self.stopping.record(loss, None, validated, || Ok(self.forest.trees.len()), progress)
    }

    fn grow(&self, class: usize, probabilities: &Array2<f32>) -> Tree {
        let rows = probabilities.column(class).into_iter().zip(self.members.column(class)).zip(&self.weights);
        let derivatives = |((&share, &member), &weight): ((&f32, &f32), &f32)| {
            (weight * (share - member), weight * (share * (1.0 - share)).max(1e-9))
        };
        let (mut gradients, mut hessians): (Vec<_>, Vec<_>) = rows.map(derivatives).unzip();
        let mut random =
            generator(derive_seed(self.seed, "round", self.epochs() as u64), "tree", class as u64);
        let rows = draw_rows(&mut gradients, &mut hessians, self.growth.rows, &mut random);
        let width = self.bins.values.len() / self.bins.rows;
        let count = ((self.growth.columns * width as f32) as usize).max(FEWEST_COLUMNS).min(width);
        let mut columns = rand::seq::index::sample(&mut random, width, count).into_vec();
        columns.sort_unstable();

        let mut grown = forust_ml::tree::Tree::new();
        grown.fit(
            &Matrix::new(&self.bins.values, self.bins.rows, width),
            rows,
            &columns,
            &self.bins.cuts,
            &gradients,
            &hessians,
            &self.splitter,
            self.growth.leaves,
            DEEPEST,
            gradients.len() >= MANY_ROWS,
            &SampleMethod::Random,
            &GrowPolicy::LossGuide,
        );
        // forust numbers a split's right child just after its left one.
        let nodes = grown.nodes.iter().map(|node| Node {
            feature: node.split_feature as u32,
            threshold: node.split_value.clamp(f32::MIN.into(), f32::MAX.into()) as f32,
            left: if node.is_leaf { 0 } else { node.left_child as u32 },
            value: node.weight_value,
        });
        Tree { class, nodes: nodes.collect() }
    }
}

/// Draws a `share` of the rows, but fewer of those that have little left to teach, as CatBoost's minimal variance sampling
/// does. The derivatives of such a row grow to stand for the others.
fn draw_rows(gradients: &mut [f32], hessians: &mut [f32], share: f32, random: &mut impl Rng) -> Vec<usize> {
    let (count, total) =
        (gradients.len() as f64, gradients.iter().map(|&value| f64::from(value.abs())).sum::<f64>());
    let per_gradient = ((AMPLE_ROWS * count).sqrt() / total.max(1e-20)) as f32;
    let mut rows = Vec::new();
    for (row, (gradient, hessian)) in gradients.iter_mut().zip(hessians).enumerate() {
        let chance = (per_gradient * gradient.abs()).min(1.0);
        if random.random::<f32>() < share * chance {
            (*gradient, *hessian) = (*gradient / chance, *hessian / chance);
            rows.push(row);
        }
    }
    rows.extend(rows.is_empty().then_some(0));
    rows
}

impl Learner for Boosting {
    fn advance(&mut self, epochs: usize, progress: Progress) -> Result<()> {
        let end = self.epochs().saturating_add(epochs);
        rayon::scope(|_| {
            while !self.is_over() && self.epochs() < end {
                self.round(progress)?;
            }
            Ok(())
        })
    }

    fn is_over(&self) -> bool {
        self.stopping.is_over()
    }

    fn epochs(&self) -> usize {
        self.stopping.epochs()
    }

    fn merit(&self) -> Option<Merit> {
        self.stopping.merit()
    }

    fn validation(&self) -> Option<ArrayView2<'_, f32>> {
        self.stopping.validation()
    }

    fn finish(mut self: Box<Self>) -> Result<Checkpoint> {
        let (trees, history) = self.stopping.finish(|| Ok(self.forest.trees.len()))?;
        self.forest.trees.truncate(trees);
        Ok(Checkpoint { weights: self.forest.weights()?, state: State::default(), history })
    }
}
