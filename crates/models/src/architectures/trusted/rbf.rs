use candle_core::{DType, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::Normalisation;
use nodewise_kernels::{Activation, Dropout, Norm, activate};
use nodewise_layers::{Block, Linear, NodeRows, Pass};
use nodewise_uncertainty::{GcnPass, RbfHead, contrastive_loss, neighbour_pairs};
use serde::{Deserialize, Serialize};

use super::scale::train_to_scale;
use super::{column, expect_within};
use crate::error::expect_count;
use crate::model::architecture::builder_of;
use crate::predict::arrays::to_array;
use crate::{
    Architecture, Batch, Batching, Checkpoint, Error, FitContext, Input, Layer, Model, Monitor, Output,
    Reader, Result, Shape, Sweep, Task, Training,
};

/// The contrastive loss is quadratic in its pairs.
const MOST_PAIRS: usize = 8192;

/// The trusted GNN of Liu, Ma and Wang (2024). A GCN embeds the nodes, Z = Â·ReLU(Â·X·W₁)·W₂; a node's
/// class is the nearest class centroid, and its novelty the distance to it.
///
/// A weight of 0 switches a loss off. In sampled batches, the centroids and the penalty are those of the batch's nodes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trusted {
    /// The columns of the hidden layer and of the embeddings.
    pub width: usize,
    /// The dropout rate of the features and of the hidden layer.
    pub dropout: f32,
    /// σ of the kernel exp(−distance² / 2σ²).
    pub length_scale: f32,
    /// The weight of the cross-entropy on the labelled nodes.
    pub cross_entropy: f64,
    /// The weight of the contrastive loss, which draws unlabelled nodes toward their neighbours.
    pub contrastive: f64,
    /// The weight of the penalty that keeps the kernel sensitive to the features.
    pub gradient_penalty: f64,
    /// The nodes that the contrastive loss draws in each step.
    pub pairs: usize,
    /// What the contrastive loss divides its cosines by.
    pub temperature: f32,
}

impl Default for Trusted {
    fn default() -> Self {
        Self {
            width: 16,
            dropout: 0.7,
            length_scale: 0.1,
            cross_entropy: 1.0,
            contrastive: 2.0,
            gradient_penalty: 1e-7,
            pairs: 512,
            temperature: 0.5,
        }
    }
}

impl Trusted {
    pub(super) fn network(&self, model: &str, shape: Shape, vb: VarBuilder) -> Result<Network> {
        shape.target().expect_one_class(model)?;
        expect_count("pairs", self.pairs, MOST_PAIRS)?;
        expect_within("temperature", self.temperature.into(), 1e-3..=1e3)?;
        expect_within("cross_entropy", self.cross_entropy, 0.0..=1e6)?;
        expect_within("contrastive", self.contrastive, 0.0..=1e6)?;
        expect_within("gradient_penalty", self.gradient_penalty, 0.0..=1e6)?;
        if self.cross_entropy + self.contrastive + self.gradient_penalty == 0.0 {
            return Err(Error::Setting(
                "cross_entropy, contrastive and gradient_penalty cannot all be 0".into(),
            ));
        }
        Dropout::check(self.dropout)?;
        RbfHead::check(self.length_scale)?;
        Ok(Network {
            settings: *self,
            first: Linear::without_bias(shape.features, self.width, vb.pp("layer0"))?.weight().clone(),
            second: Linear::without_bias(self.width, self.width, vb.pp("layer1"))?.weight().clone(),
            head: RbfHead {
                centroids: vb.get((shape.classes, self.width), "running_centroids")?,
                offsets: vb.get(shape.classes, "running_offsets")?,
                length_scale: self.length_scale,
            },
        })
    }
}

#[typetag::serde(name = "trusted")]
impl Architecture for Trusted {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        Ok(Box::new(self.network("trusted", shape, vb)?))
    }

    fn hops(&self) -> Option<usize> {
        Some(2)
    }

    fn batching(&self) -> Batching {
        if self.contrastive > 0.0 { Batching::WithRandomPairs(self.pairs) } else { Batching::Labelled }
    }

    fn trains_on_every_node(&self) -> bool {
        self.contrastive > 0.0 || self.gradient_penalty > 0.0
    }

    fn training(&self) -> Training {
        Training { weight_decay: 0.01, monitor: Monitor::LastEpoch, ..Training::default() }
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let (checkpoint, task) = (train_to_scale(self, context)?, context.task);
        self.network("trusted", task.shape(), builder_of(&checkpoint.weights, task.device()))?
            .recentre(task)?;
        Ok(checkpoint)
    }
}

pub(super) struct Network {
    settings: Trusted,
    first: Tensor,
    second: Tensor,
    pub head: RbfHead,
}

impl Network {
    fn hidden(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        let x = x.dropout(pass.dropout(self.settings.dropout)?)?;
        let h = block.convolve(Normalisation::Symmetric, &x, &self.first, None)?;
        Ok(activate(&h, Norm::None, Activation::Relu, pass.dropout(self.settings.dropout)?)?)
    }

    fn embeddings(&self, h: &NodeRows, block: &Block) -> Result<Tensor> {
        Ok(block.convolve(Normalisation::Symmetric, h, &self.second, None)?)
    }

    /// The hidden layer, and the embeddings of the nodes within `hops` of the seeds.
    pub fn embed(&self, input: &Input, hops: usize, pass: &mut Pass) -> Result<(Tensor, Tensor)> {
        let h = self.hidden(&input.features, &input.graph.block(hops + 1), pass)?;
        let z = self.embeddings(&(&h).into(), &input.graph.block(hops))?;
        Ok((h, z))
    }

    /// Those embeddings, layer by layer.
    pub fn swept(&self, sweep: &mut Sweep, hops: usize) -> Result<Layer> {
        let h = sweep.layer(&sweep.features(), 1, hops + 1, |input| {
            self.hidden(&input.features, &input.graph.block(0), &mut Pass::evaluation())
        })?;
        sweep.layer(&h, 1, hops, |input| self.embeddings(&input.features, &input.graph.block(0)))
    }

    fn output(&self, embeddings: Tensor) -> Result<Output> {
        let distances = self.head.centroids()?.distances(to_array(&embeddings)?.view())?;
        let novelty = Some(column(distances, embeddings.device())?);
        Ok(Output { logits: self.head.logits(&embeddings)?, embeddings, novelty })
    }

    /// Takes the centroids from all the training nodes, without dropout.
    pub fn recentre(&self, task: &Task) -> Result<()> {
        let (nodes, hops) = (task.train().nodes(), self.settings.hops());
        let (z, rows) = if task.holds_pass(self, nodes, hops)? {
            let (input, rows) = task.input_for(nodes, hops)?;
            (self.embed(&input, 0, &mut Pass::evaluation())?.1, rows)
        } else {
            let results = nodes.len() * self.settings.width * size_of::<f32>();
            let z = self.swept(&mut Sweep::new(task.workspace(), nodes, results)?, 0)?;
            (z.rows(nodes)?, (0..nodes.len() as u32).collect())
        };
        self.keep(&RbfHead::from_labelled(&z, &rows, task.train().labels(), self.settings.length_scale)?)
    }

    /// Writes the centroids into the model's state.
    fn keep(&self, head: &RbfHead) -> Result<()> {
        self.head.centroids.slice_set(&head.centroids.detach(), 0, 0)?;
        Ok(self.head.offsets.slice_set(&head.offsets, 0, 0)?)
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.output(self.embed(input, 0, pass)?.1)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let z = self.swept(sweep, 0)?;
        Ok(Box::new(move |nodes| self.output(z.rows(nodes)?)))
    }

    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let (settings, graph) = (&self.settings, &batch.input().graph);
        let (hidden, z) = self.embed(batch.input(), 0, pass)?;
        let head =
            RbfHead::from_labelled(&z, batch.rows(), batch.labelled().labels(), settings.length_scale)?;
        let mut loss = (batch.loss(&head.logits(&z)?)? * settings.cross_entropy)?;
        let Some(mut random) = pass.generator() else { return Ok(loss) };
        // Validation between the epochs reads them.
        self.keep(&head)?;

        if settings.contrastive > 0.0 {
            let pairs = match graph.hops() {
                None => neighbour_pairs(graph.graph(), batch.rows(), settings.pairs, &mut random),
                Some(_) => batch.pairs().into(),
            };
            loss = (loss + contrastive_loss(&z, &pairs, settings.temperature)? * settings.contrastive)?;
        }
        if settings.gradient_penalty > 0.0 {
            let kept = hidden.detach().gt(0f32)?.to_dtype(DType::F32)?;
            let operator = |hops_left| graph.block(hops_left).operator(Normalisation::Symmetric);
            let penalty = head.gradient_penalty(GcnPass {
                adjacency: [&operator(1)?, &operator(0)?],
                first_weight: &self.first,
                slopes: &(kept / f64::from(1.0 - settings.dropout))?,
                second_weight: &self.second,
                embeddings: &z,
            })?;
            loss = (loss + penalty * settings.gradient_penalty)?;
        }
        Ok(loss)
    }
}
