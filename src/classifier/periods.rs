//! A graph as a model reads it. Under a split in time order, each part of the split sees only its own past.

use nodewise_graph::summaries::{Known, Summaries};
use nodewise_graph::{Dataset, Features, Graph, Split};
use nodewise_models::Memory;

use super::verdict::{Judges, Verdict};
use super::view::View;
use crate::Result;

pub(crate) struct Periods {
    /// With every edge.
    pub whole: View,
    /// At the end of the training, the validation and the test period, each with that period's nodes.
    pub past: Option<[(View, Vec<u32>); 3]>,
}

/// What a model is fitted to, with its own numbering of the nodes.
pub(crate) struct TrainingData {
    pub dataset: Dataset,
    pub summaries: Option<Summaries>,
    /// Under a split in time order there are none, since a step would show later labels to earlier nodes.
    pub known: Option<Known>,
    pub split: Split,
    pub calibration: Vec<u32>,
    /// Copies among the training nodes.
    pub groups: Vec<Vec<u32>>,
}

impl Periods {
    /// The view on which `node` is scored.
    pub fn view_of(&self, node: u32) -> &View {
        let own = self.past.iter().flatten().find(|(_, nodes)| nodes.contains(&node));
        own.map_or(&self.whole, |(view, _)| view)
    }

    /// The same views with nothing but the nodes' own features.
    #[cfg(feature = "report")]
    pub fn with_own_features(&self) -> Self {
        let bare = |view: &View| View { features: view.own.clone(), surroundings: None, ..view.clone() };
        let past =
            self.past.as_ref().map(|past| past.each_ref().map(|(view, nodes)| (bare(view), nodes.clone())));
        Self { whole: bare(&self.whole), past }
    }

    /// The whole graph; or the training period's and the validation period's side by side, as two graphs.
    pub fn for_training(
        &self,
        dataset: &Dataset,
        split: &Split,
        calibration: &[u32],
        groups: Vec<Vec<u32>>,
    ) -> Result<TrainingData> {
        let Some([train, valid, _]) = &self.past else {
            let dataset = dataset.clone().with_features(self.whole.features.clone())?;
            return Ok(TrainingData {
                dataset,
                summaries: self.whole.summaries().cloned(),
                known: self.whole.known().cloned(),
                split: split.clone(),
                calibration: calibration.into(),
                groups,
            });
        };
        let (early, late) = (present(&train.0.graph, &train.1), present(&valid.0.graph, &valid.1));
        let graph = Graph::batch(&[train.0.graph.subgraph(&early)?, valid.0.graph.subgraph(&late)?])?;
        let features = Features::stack(&[train.0.features.select(&early)?, valid.0.features.select(&late)?])?;
        let joined = Dataset::new(graph, features, dataset.labels().select(&[&early[..], &late].concat())?)?;
        let both = |(a, b): (&Summaries, &Summaries)| a.select(&early)?.followed_by(b.select(&late)?);
        let summaries = train.0.summaries().zip(valid.0.summaries()).map(both).transpose()?;
        let places = |kept: &[u32], first: usize, nodes: &[u32]| -> Vec<u32> {
            nodes.iter().filter_map(|node| Some((first + kept.binary_search(node).ok()?) as u32)).collect()
        };
        let valid = places(&late, early.len(), &split.valid);
        Ok(TrainingData {
            summaries,
            known: None,
            dataset: joined.with_graph_ids([vec![0; early.len()], vec![1; late.len()]].concat())?,
            split: Split { train: places(&early, 0, &split.train), valid, test: Vec::new() },
            calibration: places(&late, early.len(), calibration),
            groups: groups.iter().map(|group| places(&early, 0, group)).collect(),
        })
    }

    /// The verdict on every node, each from its own period.
    pub fn assess(&self, judges: Judges, memory: Memory) -> Result<Verdict> {
        let mut verdict = judges.assess(&self.whole, memory)?;
        for (view, nodes) in self.past.iter().flatten() {
            verdict.take(&judges.assess(view, memory)?, nodes.iter().map(|&node| node as usize));
        }
        Ok(verdict)
    }
}

/// The nodes that have an edge or are among `own`, ascending.
fn present(graph: &Graph, own: &[u32]) -> Vec<u32> {
    let mut is_present = vec![false; graph.nodes()];
    let ends = graph.edges().flat_map(|(source, target, _)| [source, target]);
    ends.chain(own.iter().copied()).for_each(|node| is_present[node as usize] = true);
    (0..).zip(is_present).filter_map(|(node, is_present)| is_present.then_some(node)).collect()
}
