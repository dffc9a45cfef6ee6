//! SMOTE's new points, for features, embeddings and logits alike.

use candle_core::Tensor;
use ndarray::{Array2, ArrayView2};
use nodewise_graph::random::generator;
use nodewise_graph::{FeatureView, Features, Labels, SparseMatrix};
use nodewise_kernels::{ClassTargets, cross_entropy};
use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::data::skew::largest;
use crate::predict::arrays::to_array;
use crate::{Labelled, Result, Task};

/// In a larger class, the nearest are sought among this many random classmates, so the time stays linear.
const MOST_CANDIDATES: usize = 128;
/// How many nearest classmates SMOTE on features chooses among.
const NEAREST_BY_FEATURES: usize = 5;

/// A new point, `share` of the way from one labelled point to another of its class.
pub(crate) struct Between {
    pub from: u32,
    pub to: u32,
    share: f32,
    class: u32,
}

/// The new points that make each class, unless it is empty, as large as the largest.
pub(crate) struct Synthetic {
    pub points: Vec<Between>,
    labelled: usize,
}

impl Synthetic {
    /// Each point lies toward one of the `nearest` classmates. A node that is alone in its class is copied.
    fn new(labels: &Labels, nearest: usize, seed: u64, distance: impl Fn(u32, u32) -> f32 + Sync) -> Self {
        let size = largest(&labels.class_counts());
        let fill = |(class, mut members): (usize, Vec<u32>)| {
            let (mut random, wanted) = (generator(seed, "smote", class as u64), size - members.len());
            members.shuffle(&mut random);
            let with_partners = |(place, &from): (usize, &u32)| {
                let others = members[place + 1..].iter().chain(&members[..place]).take(MOST_CANDIDATES);
                let mut others: Vec<_> = others.map(|&other| (distance(from, other), other)).collect();
                if others.len() > nearest {
                    others.select_nth_unstable_by(nearest, |a, b| a.0.total_cmp(&b.0));
                }
                (from, others.iter().take(nearest).map(|other| other.1).collect::<Vec<_>>())
            };
            let parents: Vec<_> = members.iter().enumerate().take(wanted).map(with_partners).collect();
            let point = |&(from, ref partners): &(u32, Vec<u32>)| Between {
                from,
                to: if partners.is_empty() { from } else { partners[random.random_range(0..partners.len())] },
                share: random.random(),
                class: class as u32,
            };
            parents.iter().cycle().take(wanted).map(point).collect::<Vec<_>>()
        };
        let points = labels.by_class().into_par_iter().enumerate().flat_map_iter(fill).collect();
        Self { points, labelled: labels.nodes() }
    }

    /// Points between each of `rows`, which has one per label, and its nearest classmate.
    pub fn between_rows(rows: &Tensor, labels: &Labels, seed: u64) -> Result<Self> {
        let rows = to_array(rows)?;
        Ok(Self::new(labels, 1, seed, |a, b| squared_distance(rows.view(), a, b)))
    }

    /// New points × labelled points: the share of each in each.
    pub fn mixture(&self) -> Result<SparseMatrix> {
        let rows = self.points.iter().map(|point| [(point.from, 1.0 - point.share), (point.to, point.share)]);
        Ok(SparseMatrix::from_rows(self.labelled, rows)?)
    }

    /// The mean cross-entropy over the logits of the labelled points, of these `classes`, and the new ones.
    pub fn loss(&self, labelled: &Tensor, new: &Tensor, classes: &[u32]) -> Result<Tensor> {
        let classes: Vec<u32> = classes.iter().copied().chain(self.classes()).collect();
        let rows: Vec<u32> = (0..classes.len() as u32).collect();
        let logits =
            if self.points.is_empty() { labelled.clone() } else { Tensor::cat(&[labelled, new], 0)? };
        let targets =
            ClassTargets { rows: &rows, classes: &classes, class_weights: None, logit_offsets: None };
        Ok(cross_entropy(&logits, &targets)?)
    }

    fn classes(&self) -> impl Iterator<Item = u32> {
        self.points.iter().map(|point| point.class)
    }
}

fn squared_distance(rows: ArrayView2<f32>, a: u32, b: u32) -> f32 {
    let (a, b) = (rows.row(a as usize), rows.row(b as usize));
    a.dot(&a) - 2.0 * a.dot(&b) + b.dot(&b)
}

/// The task with SMOTE's new nodes among its training nodes.
pub(crate) fn with_new_nodes(task: &Task, seed: u64) -> Result<Task> {
    let (train, width) = (task.train(), task.features().width());
    let own = task.features().select(train.nodes())?;
    let (new, features) = match own.view() {
        FeatureView::Dense(rows) => {
            let new = Synthetic::new(train.labels(), NEAREST_BY_FEATURES, seed, |a, b| {
                squared_distance(rows, a, b)
            });
            let mixed: Array2<f32> = &new.mixture()?.as_sprs() * &rows;
            (new, Features::dense(mixed)?)
        }
        FeatureView::Sparse(rows) => {
            let matrix = rows.as_sprs();
            let row = |index: u32| matrix.outer_view(index as usize).expect("there is a row per label");
            // The first node's own length is the same for each of its candidates.
            let distance = |a, b| row(b).squared_l2_norm() - 2.0 * row(a).dot(row(b));
            let new = Synthetic::new(train.labels(), NEAREST_BY_FEATURES, seed, distance);
            let mixture = new.mixture()?;
            let scaled = |(node, share): (u32, f32)| {
                rows.row(node as usize).map(move |(at, value)| (at, share * value))
            };
            let mixed = (0..mixture.rows()).map(|point| mixture.row(point).flat_map(scaled));
            let features = Features::sparse(SparseMatrix::from_rows(width, mixed)?)?;
            (new, features)
        }
    };
    let parents: Vec<u32> = new.points.iter().map(|point| train.nodes()[point.from as usize]).collect();
    let nodes = train.nodes().iter().copied().chain((task.graph().nodes() as u32..).take(parents.len()));
    let classes = train.classes().into_iter().chain(new.classes()).map(Some);
    let labels = Labels::single(train.labels().classes(), classes.collect())?;
    task.with_synthetic_nodes(&parents, features)?.with_train(Labelled::new(nodes.collect(), labels)?)
}
