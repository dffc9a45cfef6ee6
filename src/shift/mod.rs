//! Whether new data is like the data that a model was fitted to.
//!
//! A change is gross if the new values lie where training had hardly any, and if undoing it would change
//! the predictions.

pub(crate) mod baseline;
mod edges;
pub(crate) mod finding;
mod numbers;
mod ranges;
mod tokens;

use ndarray::{Array2, ArrayView2, Axis};
use nodewise_datasets::tables::{FeatureBlock, Ids};
use nodewise_models::Memory;

use baseline::BlockChange;

use crate::classifier::features::bytes_of_copy;
use crate::classifier::seen::Match;
use crate::classifier::view::View;
use crate::{Classifier, Result, Shift, Subject};

/// A model relies on something if undoing its change moves the probabilities by this share of how far
/// they lie from their mean.
const RELIANCE: f32 = 0.05;
/// The share for counts of edges, which drift in any graph that grows.
const RELIANCE_ON_COUNTS: f32 = 0.3;
/// With more changed columns than this, they are judged together.
const MOST_TRIALS: usize = 8;
/// The nodes by which the graph of training is recognised.
const RECOGNISED_BY: usize = 256;

impl Classifier {
    /// How `view` differs from training. `probabilities` are the model's own on it, and `far` its far nodes.
    pub(crate) fn shifts(
        &self,
        view: &View,
        ids: Option<&Ids>,
        probabilities: &dyn Fn() -> Result<Array2<f32>>,
        far: &[(u32, u32, f32)],
        memory: Memory,
    ) -> Result<Vec<Shift>> {
        let Some(baseline) = &self.description.baseline else { return Ok(Vec::new()) };
        let (blocks, summariser) = (self.blocks(), self.description.summariser.as_ref());
        let summaries = view.summaries().map_or(0, |summaries| 2 * summaries.bytes());
        // What cannot be tried within the memory counts as relied on.
        let room = memory
            .reserve(
                "a trial",
                bytes_of_copy(&view.features) + summaries + 32 * view.graph.pattern().entries(),
            )
            .ok();
        let matters = |undone: &dyn Fn() -> Result<View>, reliance| -> Result<bool> {
            let Some(memory) = room else { return Ok(true) };
            Ok(moves(probabilities()?.view(), self.own_probabilities(&undone()?, memory)?.view(), reliance))
        };

        let is_known = self.has_training_rows(view, ids, baseline.nodes);
        // Known nodes may come with other edges, unless they are just a part of training's graph.
        let is_compared =
            |block: &FeatureBlock| !is_known || (block.is_of_edges() && view.graph.nodes() >= baseline.nodes);
        let mut changes =
            if blocks.iter().any(is_compared) { baseline.compare(view, ids, &blocks)? } else { Vec::new() };
        changes.retain(|found| is_compared(&blocks[found.block]));
        let redrawn_matters = |changes: &[&BlockChange]| {
            let are_counts = changes.iter().all(|found| Subject::of(&blocks[found.block]) == Subject::Edges);
            let redrawn = || {
                view.changed(
                    view.graph.clone(),
                    baseline.redrawn(&view.features, &blocks, changes)?,
                    summariser,
                )
            };
            matters(&redrawn, if are_counts { RELIANCE_ON_COUNTS } else { RELIANCE })
        };
        let gross: Vec<_> = changes.iter().filter(|found| found.change.is_gross).collect();
        // Features from the edges are nearly all the neighbours' ids, which summaries leave out.
        let is_structural = self.structure().is_some();
        let are_relied_on =
            !gross.is_empty() && ((is_structural && summariser.is_none()) || redrawn_matters(&gross)?);
        let mut culprits = if are_relied_on { gross } else { Vec::new() };
        if (2..=MOST_TRIALS).contains(&culprits.len()) {
            let alone =
                culprits.iter().map(|&found| redrawn_matters(&[found])).collect::<Result<Vec<_>>>()?;
            let mut is_culprit = alone.iter().map(|&matters| matters || !alone.contains(&true));
            culprits.retain(|_| is_culprit.next() == Some(true));
        }
        let culprits: Vec<usize> = culprits.into_iter().map(|found| found.block).collect();
        let name = |found: BlockChange| {
            found.change.about(Subject::of(&blocks[found.block]), culprits.contains(&found.block))
        };
        let mut shifts: Vec<Shift> = changes.into_iter().map(name).collect();

        for block in blocks.iter().filter(|_| !is_known) {
            let count = far.iter().filter(|node| block.features.contains(&(node.1 as usize))).count();
            let change =
                format!("nodes whose value is far outside training, and which are marked as novel: {count}");
            shifts.extend((count > 0).then(|| Shift {
                subject: Subject::of(block),
                change,
                is_gross: false,
            }));
        }
        let reads_edges =
            is_structural || summariser.is_some() || view.rows.is_some() || self.judges().hops() != Some(0);
        for (change, repair) in
            baseline.edges.compare(&view.graph, is_structural).into_iter().filter(|_| reads_edges)
        {
            let is_relied_on = match repair.filter(|_| change.is_gross && !is_structural) {
                Some(repair) => matters(
                    &|| view.changed(repair.apply(&view.graph)?, view.features.clone(), summariser),
                    RELIANCE,
                )?,
                None => true,
            };
            shifts.push(change.about(Subject::Edges, is_relied_on));
        }
        Ok(shifts)
    }

    pub(crate) fn own_probabilities(&self, view: &View, memory: Memory) -> Result<Array2<f32>> {
        Ok(self.judges().assess(view, memory)?.own)
    }

    /// Whether about as many of the nodes are known, by id and row, as among the `nodes` of training. They
    /// are then that graph or a part of it, however unlike the whole that part may be.
    fn has_training_rows(&self, view: &View, ids: Option<&Ids>, nodes: usize) -> bool {
        let sample =
            (0..view.graph.nodes() as u32).step_by(view.graph.nodes().div_ceil(RECOGNISED_BY).max(1));
        let (mut known, mut changed) = (0, 0);
        for node in sample.clone() {
            match self.seen.find(ids, &view.own, node) {
                Match::IdAndRow => known += 1,
                Match::Id => changed += 1,
                Match::Nothing => {}
            }
        }
        let expected = sample.len() as f64 * self.seen.0.len() as f64 / nodes as f64;
        let slack = if view.graph.nodes() <= nodes { 0.7 } else { 0.9 };
        known >= 3 && known as f64 >= slack * expected && 10 * changed <= known
    }
}

/// Whether `given` probabilities lie far from those with a change `undone`.
fn moves(given: ArrayView2<f32>, undone: ArrayView2<f32>, reliance: f32) -> bool {
    let total = |gaps: Array2<f32>| gaps.iter().map(|gap| f64::from(gap.abs())).sum::<f64>();
    let spread = undone.mean_axis(Axis(0)).map_or(0.0, |mean| total(&undone - &mean));
    total(&given - &undone) > f64::from(reliance) * spread
}
