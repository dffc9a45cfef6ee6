use std::sync::Arc;

use candle_core::{DType, Tensor};
use candle_nn::VarBuilder;
use nodewise_graph::random::Generator;
use nodewise_graph::{Graph, Normalisation, Pattern};
use nodewise_kernels::{
    Activation, Dropout, Norm, activate, aggregate, concat_columns, edge_dot, linear, propagate, select_rows,
};
use nodewise_layers::{Block, Linear, NodeRows, Pass};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::training_generator;
use crate::error::expect_at_least_0;
use crate::imbalance::smote::Synthetic;
use crate::{
    Architecture, Batch, Batching, Checkpoint, Error, FitContext, Input, Model, Output, Result, Shape,
};

/// The edges, and as many other pairs, on which a step estimates the edge loss.
const SAMPLED_PAIRS: usize = 2048;

/// GraphSMOTE ([Zhao, Zhang and Wang 2021](https://arxiv.org/abs/2103.08826)).
///
/// One graph layer embeds the nodes. At each step, SMOTE on those embeddings fills each class with new
/// nodes, and a bilinear scorer, trained to rebuild the edges, links each to its two parents' neighbours.
/// A second graph layer and a linear map classify the old and the new nodes.
///
/// The default dropout and edge loss are higher than the authors', and did better on Cora's validation nodes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GraphSmote {
    /// The columns of both graph layers.
    pub width: usize,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The dropout rate after each graph layer.
    pub dropout: f32,
    /// Whether a node's own row has weights of its own, as in GraphSAGE, or joins the mean, as in GCN.
    pub own_weights: bool,
    /// Whether a new edge is weighted by its score, which the labels then train too (the paper's variant O),
    /// or is kept where its score passes one half (variant T).
    pub soft_edges: bool,
    /// The weight of the edge loss: the mean squared error on edges, plus that on other pairs.
    pub edge_loss: f32,
    /// The first epochs, in which the edge loss alone is minimised.
    pub pretraining: usize,
}

impl Default for GraphSmote {
    fn default() -> Self {
        Self {
            width: 64,
            input_dropout: 0.5,
            dropout: 0.5,
            own_weights: true,
            soft_edges: true,
            edge_loss: 0.3,
            pretraining: 0,
        }
    }
}

#[typetag::serde(name = "graph-smote")]
impl Architecture for GraphSmote {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        shape.target().expect_one_class("graph-smote")?;
        expect_at_least_0("edge_loss", self.edge_loss)?;
        [self.input_dropout, self.dropout].into_iter().try_for_each(Dropout::check)?;
        let layer = |inputs, vb: VarBuilder| -> Result<Layer> {
            let own = || Linear::without_bias(inputs, self.width, vb.pp("own"));
            Ok(Layer {
                heard: Linear::new(inputs, self.width, vb.pp("heard"))?,
                own: self.own_weights.then(own).transpose()?,
            })
        };
        Ok(Box::new(Network {
            encoder: layer(shape.features, vb.pp("encoder"))?,
            scorer: Linear::without_bias(self.width, self.width, vb.pp("scorer"))?,
            mixer: layer(self.width, vb.pp("mixer"))?,
            head: Linear::new(self.width, shape.classes, vb.pp("head"))?,
            settings: *self,
        }))
    }

    fn hops(&self) -> Option<usize> {
        Some(2)
    }

    fn batching(&self) -> Batching {
        Batching::Never
    }

    fn trains_on_every_node(&self) -> bool {
        true
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let (pretraining, epochs) = (self.pretraining, context.training.epochs);
        if pretraining >= epochs {
            return Err(Error::Setting(format!(
                "pretraining ({pretraining}) leaves none of the {epochs} epochs"
            )));
        }
        context.train(self)
    }
}

/// The mean of what a node hears, mapped, plus any map of its own row.
struct Layer {
    heard: Linear,
    own: Option<Linear>,
}

impl Layer {
    fn forward(&self, x: &NodeRows, block: &Block) -> Result<Tensor> {
        let mean = if self.own.is_some() { Normalisation::Mean } else { Normalisation::RandomWalk };
        self.plus_own(
            &x.first(block.targets())?,
            block.convolve(mean, x, self.heard.weight(), self.heard.bias())?,
        )
    }

    /// The same from `sums`: each node's weighted sum of what it hears, and in a last column the weights' sum.
    fn of_sums(&self, x: &Tensor, sums: &Tensor) -> Result<Tensor> {
        let width = x.dim(1)?;
        let mean = sums.narrow(1, 0, width)?.broadcast_div(&(sums.narrow(1, width, 1)? + 1e-6)?)?;
        self.plus_own(&x.into(), linear(&mean, self.heard.weight(), self.heard.bias())?)
    }

    fn plus_own(&self, x: &NodeRows, heard: Tensor) -> Result<Tensor> {
        Ok(match &self.own {
            Some(own) => x.project(own.weight(), Some(&heard))?,
            None => heard,
        })
    }
}

struct Network {
    encoder: Layer,
    scorer: Linear,
    mixer: Layer,
    head: Linear,
    settings: GraphSmote,
}

impl Network {
    fn hidden(&self, x: &Tensor, pass: &mut Pass) -> Result<Tensor> {
        Ok(activate(x, Norm::None, Activation::Relu, pass.dropout(self.settings.dropout)?)?)
    }

    fn embed(&self, input: &Input, block: &Block, pass: &mut Pass) -> Result<Tensor> {
        let x = input.features.dropout(pass.dropout(self.settings.input_dropout)?)?;
        self.hidden(&self.encoder.forward(&x, block)?, pass)
    }

    fn classify(&self, mixed: &Tensor, pass: &mut Pass) -> Result<Output> {
        let hidden = self.hidden(mixed, pass)?;
        Ok(Output::new(self.head.apply(&(&hidden).into())?, hidden))
    }

    /// The logits of the labelled and of the new nodes, in the graph with the new nodes linked in.
    fn linked(
        &self,
        batch: &Batch,
        h: &Tensor,
        keys: &Tensor,
        new: &Synthetic,
        pass: &mut Pass,
    ) -> Result<[Tensor; 2]> {
        let (graph, rows) = (&batch.input().graph, batch.rows());
        let own = select_rows(h, rows)?;
        let new_h = propagate(&new.mixture()?, &own, None)?;
        let candidates = parents_neighbours(graph.graph(), rows, new)?;
        let scores = link_scores(&candidates, &self.scorer.apply(&(&new_h).into())?, keys)?;
        // There may be no new node or edge, and on a GPU, candle can neither compare nor fill an empty tensor.
        let weights = if self.settings.soft_edges || candidates.entries() == 0 {
            scores
        } else {
            scores.detach().ge(0.5)?.to_dtype(DType::F32)?
        };

        let counted = |x: &Tensor| {
            concat_columns(&[x, &(Tensor::zeros((x.dim(0)?, 1), DType::F32, x.device())? + 1.0)?])
        };
        let (old, young, back) = (counted(h)?, counted(&new_h)?, candidates.transpose());
        let hears_itself = !self.settings.own_weights;
        let sum = graph.whole().operator(if hears_itself {
            Normalisation::SelfLoops
        } else {
            Normalisation::Sum
        })?;
        let from_new = aggregate(back.pattern(), &select_rows(&weights, back.order())?, &young, None)?;
        let old_sums = propagate(&sum.select_rows(rows)?, &old, Some(&select_rows(&from_new, rows)?))?;
        let new_sums = aggregate(&candidates, &weights, &old, hears_itself.then_some(&young))?;
        let mut logits = |x, sums| Ok::<_, Error>(self.classify(&self.mixer.of_sums(x, sums)?, pass)?.logits);
        Ok([logits(&own, &old_sums)?, logits(&new_h, &new_sums)?])
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let h = self.embed(input, &input.graph.block(1), pass)?;
        self.classify(&self.mixer.forward(&h.into(), &input.graph.block(0))?, pass)
    }

    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let (input, labelled, mut random) = (batch.input(), batch.labelled(), training_generator(pass)?);
        let h = self.embed(input, &input.graph.whole(), pass)?;
        let keys = self.scorer.apply(&(&h).into())?;
        let edges = edge_loss(input.graph.graph(), &keys, &mut random)?;
        if pass.epoch().is_some_and(|epoch| epoch <= self.settings.pretraining) {
            return Ok(edges);
        }
        let new =
            Synthetic::between_rows(&select_rows(&h, batch.rows())?, labelled.labels(), random.random())?;
        let [old_logits, new_logits] = self.linked(batch, &h, &keys, &new, pass)?;
        let labels = new.loss(&old_logits, &new_logits, &labelled.classes())?;
        Ok((labels + (edges * f64::from(self.settings.edge_loss))?)?)
    }
}

/// New nodes × nodes: the edges that each new node may get.
fn parents_neighbours(graph: &Graph, rows: &[u32], new: &Synthetic) -> Result<Arc<Pattern>> {
    let (mut offsets, mut sources, mut both) = (vec![0], Vec::new(), Vec::new());
    for point in &new.points {
        both.clear();
        [point.from, point.to].iter().for_each(|&parent| both.extend(graph.sources(rows[parent as usize])));
        // The stable sort merges the two ascending runs in one pass.
        both.sort();
        both.dedup();
        sources.extend(&both);
        offsets.push(sources.len());
    }
    Ok(Arc::new(Pattern::new(graph.nodes(), offsets, sources)?))
}

fn link_scores(pairs: &Arc<Pattern>, targets: &Tensor, sources: &Tensor) -> Result<Tensor> {
    Ok(activate(&edge_dot(pairs, targets, sources, 1)?, Norm::None, Activation::Sigmoid, Dropout::NONE)?)
}

/// The squared error of the scores on a sample of edges, plus that on random pairs.
fn edge_loss(graph: &Graph, keys: &Tensor, random: &mut Generator) -> Result<Tensor> {
    let (pattern, nodes) = (graph.pattern(), graph.nodes() as u32);
    let edges = SAMPLED_PAIRS.min(pattern.entries());
    let mut pairs: Vec<(u32, u32)> = (0..edges)
        .map(|_| {
            let entry = random.random_range(0..pattern.entries());
            (
                pattern.offsets().partition_point(|&offset| offset <= entry) as u32 - 1,
                pattern.indices()[entry],
            )
        })
        .collect();
    pairs.extend((0..edges.max(1)).map(|_| (random.random_range(0..nodes), random.random_range(0..nodes))));
    let linked =
        pairs.iter().map(|(target, source)| f32::from(graph.sources(*target).binary_search(source).is_ok()));
    let linked = Tensor::from_iter(linked, keys.device())?.unsqueeze(1)?;
    let (targets, sources): (Vec<u32>, Vec<u32>) = pairs.into_iter().unzip();
    let one_each = Arc::new(Pattern::new(graph.nodes(), (0..=targets.len()).collect(), sources)?);
    let scores = link_scores(&one_each, &select_rows(keys, &targets)?, keys)?;
    Ok(((scores - linked)?.sqr()?.mean_all()? * 2.0)?)
}
