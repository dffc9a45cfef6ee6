use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use ndarray::{Array1, Array2, ArrayView2, s};
use nodewise_kernels::{blend, concat_columns};
use nodewise_layers::{Block, NodeRows, Pass, PreparedGraph};
use nodewise_uncertainty::smooth;
use serde::{Deserialize, Serialize};

use super::rbf::{Network, Trusted};
use super::scale::train_to_scale;
use super::{column, expect_within};
use crate::error::expect_count;
use crate::model::architecture::builder_of;
use crate::predict::arrays::to_array;
use crate::{
    Architecture, Batch, Batching, Checkpoint, FitContext, Input, Layer, Model, Output, Reader, Result,
    Shape, Sweep, Training,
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
        self.network.batching()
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

impl Committee {
    fn share(&self) -> f32 {
        (self.networks.len() as f32).recip()
    }

    /// The novelty before it is smoothed, from each network's `embeddings`.
    fn distances(&self, embeddings: &[Tensor]) -> Result<Array1<f32>> {
        let mut mean = Array1::zeros(embeddings[0].dim(0)?);
        for (network, z) in self.networks.iter().zip(embeddings) {
            mean.scaled_add(self.share(), &network.head.centroids()?.cosine_distances(to_array(z)?.view())?);
        }
        Ok(mean)
    }

    fn output(&self, embeddings: &[Tensor], novelty: Tensor) -> Result<Output> {
        let logits = self.networks.iter().zip(embeddings).map(|(network, z)| network.head.logits(z));
        let logits = logits.collect::<Result<Vec<_>, _>>()?;
        Ok(Output {
            logits: blend(&logits.iter().map(|logits| (self.share(), logits)).collect::<Vec<_>>())?,
            embeddings: concat_columns(&embeddings.iter().collect::<Vec<_>>())?,
            novelty: Some(novelty),
        })
    }
}

/// The seeds' `novelty` after some `steps` of smoothing.
fn smoothed(
    graph: &PreparedGraph,
    novelty: ArrayView2<f32>,
    steps: usize,
    device: &Device,
) -> Result<Tensor> {
    column(smooth(graph.graph(), novelty, 0.5, steps)?.slice_move(s![..graph.within(0), 0]), device)
}

impl Model for Committee {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let embed = |network: &Network| Ok(network.embed(input, self.steps, pass)?.1);
        let embeddings = self.networks.iter().map(embed).collect::<Result<Vec<_>>>()?;
        // Nodes further away keep a novelty of 0, which cannot reach a seed in so few steps.
        let mut novelty = Array2::zeros((input.graph.graph().nodes(), 1));
        novelty.slice_mut(s![..input.graph.within(self.steps), 0]).assign(&self.distances(&embeddings)?);
        self.output(&embeddings, smoothed(&input.graph, novelty.view(), self.steps, input.features.device())?)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let embeddings = self.networks.iter().map(|network| network.swept(sweep, self.steps));
        let embeddings = embeddings.collect::<Result<Vec<_>>>()?;
        let distances = |_: &Input, own: &[Tensor]| column(self.distances(own)?, own[0].device());
        let own =
            sweep.layer_beside(&embeddings[0], &Vec::from_iter(&embeddings), [0, self.steps], distances)?;
        let step = |_, block: &Block, novelty: &NodeRows, _: &[Tensor]| {
            smoothed(block.graph(), to_array(&novelty.to_tensor()?)?.view(), 1, novelty.device())
        };
        let novelty = sweep.steps((own, &[]), self.steps, step, |_| ())?;
        Ok(Box::new(move |nodes| {
            self.output(&Layer::rows_of_each(&embeddings, nodes)?, novelty.rows(nodes)?)
        }))
    }

    /// The networks share no weights, so the sum trains each as it would train alone.
    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let losses = self.networks.iter().map(|network| network.loss(batch, pass));
        Ok(Tensor::stack(&losses.collect::<Result<Vec<_>>>()?, 0)?.sum_all()?)
    }
}
