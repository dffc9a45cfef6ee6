use candle_core::Tensor;
use candle_nn::VarBuilder;
use ndarray::{Array2, s};
use nodewise_kernels::{blend, concat_columns};
use nodewise_layers::Pass;
use nodewise_uncertainty::smooth;
use serde::{Deserialize, Serialize};

use super::rbf::{Network, Trusted};
use super::scale::train_to_scale;
use super::{column, expect_within};
use crate::error::expect_count;
use crate::model::architecture::builder_of;
use crate::predict::arrays::to_array;
use crate::{
    Architecture, Batch, Batching, Checkpoint, FitContext, Input, Model, Output, Result, Shape, Training,
};

/// The model for finding nodes of unknown classes: several [`Trusted`] networks, with their logits
/// averaged. A node's novelty is its cosine distance to the nearest centroid, averaged over the networks
/// and then smoothed over the graph.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OpenSet {
    /// Each network.
    pub network: Trusted,
    /// The number of networks.
    pub networks: usize,
    /// How often each node's novelty is averaged, half and half, with its neighbours'. Each adds a hop.
    pub smoothing_steps: usize,
}

impl Default for OpenSet {
    fn default() -> Self {
        let network = Trusted { width: 32, contrastive: 3.0, gradient_penalty: 0.0, ..Trusted::default() };
        Self { network, networks: 4, smoothing_steps: 2 }
    }
}

impl OpenSet {
    fn committee(&self, shape: Shape, vb: VarBuilder) -> Result<Committee> {
        expect_count("networks", self.networks, 64)?;
        expect_within("smoothing_steps", self.smoothing_steps as f64, 0.0..=64.0)?;
        let network = |index| self.network.network("open-set", shape, vb.pp(format!("network{index}")));
        let networks = (0..self.networks).map(network).collect::<Result<_>>()?;
        Ok(Committee { networks, steps: self.smoothing_steps })
    }
}

#[typetag::serde(name = "open-set")]
impl Architecture for OpenSet {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        Ok(Box::new(self.committee(shape, vb)?))
    }

    fn hops(&self) -> Option<usize> {
        self.network.hops()?.checked_add(self.smoothing_steps)
    }

    fn batching(&self) -> Batching {
        Batching::Never
    }

    fn trains_on_every_node(&self) -> bool {
        self.network.trains_on_every_node()
    }

    fn training(&self) -> Training {
        self.network.training()
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let (checkpoint, task) = (train_to_scale(self, context)?, context.task);
        let committee = self.committee(task.shape(), builder_of(&checkpoint.weights, task.device()))?;
        committee.networks.iter().try_for_each(|network| network.recentre(task))?;
        Ok(checkpoint)
    }
}

struct Committee {
    networks: Vec<Network>,
    steps: usize,
}

impl Model for Committee {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let (graph, scored) = (input.graph.graph(), input.graph.within(self.steps));
        let share = (self.networks.len() as f32).recip();
        // Nodes further away keep a novelty of 0, which cannot reach a seed in so few steps.
        let (mut logits, mut embeddings, mut novelty) =
            (Vec::new(), Vec::new(), Array2::zeros((graph.nodes(), 1)));
        for network in &self.networks {
            let (_, z) = network.embed(input, self.steps, pass)?;
            let distances = network.head.centroids()?.cosine_distances(to_array(&z)?.view())?;
            novelty.slice_mut(s![..scored, 0]).scaled_add(share, &distances);
            logits.push(network.head.logits(&z)?);
            embeddings.push(z);
        }
        let novelty = smooth(graph, novelty.view(), 0.5, self.steps)?.slice_move(s![..input.seeds(), 0]);
        Ok(Output {
            logits: blend(&logits.iter().map(|logits| (share, logits)).collect::<Vec<_>>())?,
            embeddings: concat_columns(&embeddings.iter().collect::<Vec<_>>())?,
            novelty: Some(column(novelty, input.features.device())?),
        })
    }

    /// The networks share no weights, so the sum trains each as it would train alone.
    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let losses = self.networks.iter().map(|network| network.loss(batch, pass));
        Ok(Tensor::stack(&losses.collect::<Result<Vec<_>>>()?, 0)?.sum_all()?)
    }
}
