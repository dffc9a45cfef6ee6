//! A graph as a model reads it. Under a split in time order, each part of the split sees only its own past.

use candle_core::Device;
use ndarray::Array2;
use nodewise_graph::{Dataset, Features, Graph, Split};
use nodewise_models::{Fitted, Memory, Workspace};
use nodewise_uncertainty::{Assessment, Trust};

use super::verdict::assess;
use crate::Result;

/// A graph, and the features that the model reads on it.
#[derive(Clone)]
pub(crate) struct View {
    pub graph: Graph,
    pub features: Features,
}

impl View {
    pub fn workspace(&self, device: &Device, memory: Memory) -> Workspace {
        Workspace::new(&self.graph, &self.features, device, memory)
    }
}

pub(crate) struct Periods {
    /// With every edge.
    pub whole: View,
    /// At the end of the training, the validation and the test period, each with that period's nodes.
    pub past: Option<[(View, Vec<u32>); 3]>,
}

/// What a model is fitted to, with its own numbering of the nodes.
pub(crate) struct TrainingData {
    pub dataset: Dataset,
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
                split: split.clone(),
                calibration: calibration.into(),
                groups,
            });
        };
        let (early, late) = (present(&train.0.graph, &train.1), present(&valid.0.graph, &valid.1));
        let graph = Graph::batch(&[train.0.graph.subgraph(&early)?, valid.0.graph.subgraph(&late)?])?;
        let features = Features::stack(&[train.0.features.select(&early)?, valid.0.features.select(&late)?])?;
        let joined = Dataset::new(graph, features, dataset.labels().select(&[&early[..], &late].concat())?)?;
        let places = |kept: &[u32], first: usize, nodes: &[u32]| -> Vec<u32> {
            nodes.iter().filter_map(|node| Some((first + kept.binary_search(node).ok()?) as u32)).collect()
        };
        let valid = places(&late, early.len(), &split.valid);
        Ok(TrainingData {
            dataset: joined.with_graph_ids([vec![0; early.len()], vec![1; late.len()]].concat())?,
            split: Split { train: places(&early, 0, &split.train), valid, test: Vec::new() },
            calibration: places(&late, early.len(), calibration),
            groups: groups.iter().map(|group| places(&early, 0, group)).collect(),
        })
    }

    /// The verdict on every node, each from its own period, and the model's own probabilities.
    pub fn assess(
        &self,
        fitted: &Fitted,
        trust: &Trust,
        memory: Memory,
    ) -> Result<(Assessment, Array2<f32>)> {
        let judge = |view: &View| {
            assess(trust, &fitted.score(&view.workspace(fitted.device(), memory))?, view.graph.nodes())
        };
        let (mut verdict, mut own) = judge(&self.whole)?;
        for (view, nodes) in self.past.iter().flatten().filter(|(view, _)| view.graph != self.whole.graph) {
            let (earlier, earlier_own) = judge(view)?;
            for node in nodes.iter().map(|&node| node as usize) {
                own.row_mut(node).assign(&earlier_own.row(node));
                verdict.probabilities.row_mut(node).assign(&earlier.probabilities.row(node));
                verdict.predicted.row_mut(node).assign(&earlier.predicted.row(node));
                verdict.candidates.row_mut(node).assign(&earlier.candidates.row(node));
                (verdict.confidence[node], verdict.novelty[node]) =
                    (earlier.confidence[node], earlier.novelty[node]);
            }
        }
        Ok((verdict, own))
    }
}

/// The nodes that have an edge or are among `own`, ascending.
fn present(graph: &Graph, own: &[u32]) -> Vec<u32> {
    let mut is_present = vec![false; graph.nodes()];
    let ends = graph.edges().flat_map(|(source, target, _)| [source, target]);
    ends.chain(own.iter().copied()).for_each(|node| is_present[node as usize] = true);
    (0..).zip(is_present).filter_map(|(node, is_present)| is_present.then_some(node)).collect()
}
