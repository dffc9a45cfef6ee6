//! The rounds of self-training, each a fit of its own.

use ndarray::{Array2, Axis};
use nodewise_graph::random::derive_seed;
use nodewise_graph::{Labels, Normalisation};
use nodewise_kernels::{blend, propagate};
use nodewise_metrics::{argmax, log_loss};

use super::progress::Parts;
use crate::data::skew::largest;
use crate::imbalance::remedy::Imbalance;
use crate::imbalance::self_training::SelfTraining;
use crate::predict::arrays::{to_array, to_tensor};
use crate::{Checkpoint, FitContext, Fitted, Labelled, Monitor, Phase, Recipe, Result, Task, Training};

/// Sinkhorn's steps toward probabilities in which every class has the same mass.
const BALANCING_STEPS: usize = 10;
/// The share of its own probabilities that a node takes back at each step of smoothing.
const RESTART: f32 = 0.1;
/// Round r gives each class r³ times this share of an equal part of the unlabelled nodes.
const FIRST_SHARE: f32 = 0.07;
/// The most of the nodes predicted for a class that it may gain. The rest are too near another class.
const SUREST_SHARE: f32 = 0.9;

impl SelfTraining {
    /// The weights of the round that does best on the validation nodes, or with none, of the last.
    pub(super) fn fit(
        &self,
        recipe: &Recipe,
        context: FitContext,
        fit: &dyn Fn(FitContext) -> Result<Checkpoint>,
    ) -> Result<Checkpoint> {
        let FitContext { task, seed, .. } = context;
        // Beside each round's training, it holds the smoothing's operator and several sets of probabilities.
        let (nodes, entries) = (task.graph().nodes(), task.graph().pattern().entries());
        let own = 8 * entries + nodes * (64 + 24 * task.shape().classes);
        let task = &task.within(task.memory().reserve("self-training", own)?);
        let monitor = context.training.monitor.for_task(task, context.training.imbalance);
        let training =
            Training { imbalance: Imbalance::BalancedSoftmax, monitor, ..context.training.clone() };
        let parts = Parts::new(self.rounds + 1, context.progress);
        let round = |number: usize, task: &Task| -> Result<_> {
            let seed = if number == 0 { seed } else { derive_seed(seed, "round", number as u64) };
            let checkpoint = parts.run(number, Phase::SelfTraining(number), |progress| {
                fit(FitContext { task, training: &training, seed, progress })
            })?;
            let fitted = Fitted::new(recipe.clone(), task.shape(), checkpoint.clone(), task.device())?;
            let probabilities = fitted.probabilities_of(task, &Vec::from_iter(0..nodes as u32))?;
            Ok((merit(monitor, &probabilities, task.valid())?, checkpoint, probabilities))
        };
        let (mut best_merit, mut best, mut mean) = round(0, task)?;
        for number in 1..=self.rounds {
            let labels = self.pseudo_labelled(task, &self.confidence(task, mean.clone())?, number)?;
            let (merit, checkpoint, probabilities) = round(number, &task.with_train(labels)?)?;
            if merit >= best_merit {
                (best_merit, best) = (merit, checkpoint);
            }
            mean = (mean + probabilities) / 2.0;
        }
        Ok(best)
    }

    /// The probabilities, balanced and then smoothed. A class with no training node gets none.
    fn confidence(&self, task: &Task, mut probabilities: Array2<f32>) -> Result<Array2<f32>> {
        let counts = task.train().labels().class_counts();
        for _ in 0..BALANCING_STEPS {
            for (mut class, &count) in probabilities.columns_mut().into_iter().zip(&counts) {
                let mass = class.sum().max(f32::MIN_POSITIVE);
                class.mapv_inplace(|probability| if count > 0 { probability / mass } else { 0.0 });
            }
            for mut node in probabilities.rows_mut() {
                let mass = node.sum().max(f32::MIN_POSITIVE);
                node /= mass;
            }
        }
        let walk = task.input()?.graph.whole().operator(Normalisation::RandomWalk)?;
        let own = to_tensor(probabilities, task.device())?;
        let step = |heard, _| blend(&[(1.0 - RESTART, &propagate(&walk, &heard, None)?), (RESTART, &own)]);
        to_array(&(0..self.smoothing).try_fold(own.clone(), step)?)
    }

    /// The training labels, and those that each class gains in this round.
    fn pseudo_labelled(&self, task: &Task, confidence: &Array2<f32>, round: usize) -> Result<Labelled> {
        let (predicted, counts) = (argmax(confidence.view())?, task.train().labels().class_counts());
        let mut candidates = vec![Vec::new(); counts.len()];
        task.unlabelled()
            .into_iter()
            .for_each(|node| candidates[predicted[node as usize] as usize].push(node));
        let equal_part = candidates.iter().map(Vec::len).sum::<usize>() as f32 / counts.len() as f32;
        let size =
            largest(&counts).saturating_add((FIRST_SHARE * equal_part * (round as f32).powi(3)) as usize);
        let (mut nodes, mut classes) = (task.train().nodes().to_vec(), task.train().classes());
        for (class, mut gained) in candidates.into_iter().enumerate().filter(|(class, _)| counts[*class] > 0)
        {
            gained.sort_by(|&a, &b| {
                confidence[(b as usize, class)].total_cmp(&confidence[(a as usize, class)])
            });
            gained.truncate((size - counts[class]).min((SUREST_SHARE * gained.len() as f32) as usize));
            classes.extend(gained.iter().map(|_| class as u32));
            nodes.extend(gained);
        }
        Labelled::new(nodes, Labels::single(counts.len(), classes.into_iter().map(Some).collect())?)
    }
}

/// How well a round did, higher being better. `None` where no validation label is to be read.
fn merit(monitor: Monitor, probabilities: &Array2<f32>, valid: &Labelled) -> Result<Option<f64>> {
    if monitor == Monitor::LastEpoch || valid.nodes().is_empty() {
        return Ok(None);
    }
    let rows: Vec<usize> = valid.nodes().iter().map(|&node| node as usize).collect();
    let own = probabilities.select(Axis(0), &rows);
    Ok(Some(match monitor.score(own.view(), valid)? {
        Some(score) => score,
        None => -log_loss(own.view(), &valid.classes())?,
    }))
}
