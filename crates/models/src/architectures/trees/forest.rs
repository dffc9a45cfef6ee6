//! Fitted trees, as tensors and as a model.

use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use ndarray::Array2;
use nodewise_graph::Features;
use nodewise_layers::{Pass, Weights};
use rayon::prelude::*;

use crate::predict::arrays::to_tensor;
use crate::{Error, Input, Model, Output, Reader, Result, Shape, Sweep};

/// The rows that go through every tree before the next ones are read.
pub(super) const BLOCK: usize = 256;

/// A split or a leaf. A row goes on to node `left` if its `feature` is below the `threshold`, and else to the next.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub feature: u32,
    pub threshold: f32,
    /// 0 in a leaf.
    pub left: u32,
    /// What a row adds to its logit if it ends here.
    pub value: f32,
}

pub(super) struct Tree {
    pub class: usize,
    /// The root comes first, and children after their parents.
    pub nodes: Vec<Node>,
}

impl Tree {
    /// The values of some `rows`, at most a [`BLOCK`], given `feature(row, column)`.
    ///
    /// They descend a level at a time, so that no branch waits on a comparison.
    pub fn values(&self, rows: usize, feature: impl Fn(usize, usize) -> f32) -> impl Iterator<Item = f32> {
        let (mut places, mut moving) = ([0u32; BLOCK], std::array::from_fn::<u8, BLOCK, _>(|row| row as u8));
        let mut count = if self.nodes[0].left == 0 { 0 } else { rows };
        while count > 0 {
            for at in 0..std::mem::take(&mut count) {
                let row = usize::from(moving[at]);
                let node = self.nodes[places[row] as usize];
                places[row] = node.left + u32::from(feature(row, node.feature as usize) >= node.threshold);
                moving[count % BLOCK] = row as u8;
                count += usize::from(self.nodes[places[row] as usize].left != 0);
            }
        }
        places.into_iter().take(rows).map(|place| self.nodes[place as usize].value)
    }
}

pub(super) struct Forest {
    /// Each class's logit before any tree.
    pub biases: Vec<f32>,
    pub trees: Vec<Tree>,
}

impl Forest {
    /// `[nodes, 4]`: the fields of every tree's nodes in turn.
    pub const NODES: &str = "nodes";
    /// `[trees, 2]`: each tree's class and its number of nodes.
    const TREES: &str = "trees";
    const BIASES: &str = "biases";

    pub fn weights(&self) -> Result<Weights> {
        let fields = |node: &Node| [node.feature as f32, node.threshold, node.left as f32, node.value];
        let nodes = self.trees.iter().flat_map(|tree| &tree.nodes).flat_map(fields);
        let trees = self.trees.iter().flat_map(|tree| [tree.class as f32, tree.nodes.len() as f32]);
        Ok(Weights::from([
            (Self::NODES.into(), Tensor::from_iter(nodes, &Device::Cpu)?.reshape(((), 4))?),
            (Self::TREES.into(), Tensor::from_iter(trees, &Device::Cpu)?.reshape(((), 2))?),
            (Self::BIASES.into(), Tensor::new(&self.biases[..], &Device::Cpu)?),
        ]))
    }

    pub fn load(shape: Shape, vb: &VarBuilder) -> Result<Self> {
        let values = |name| vb.get_unchecked(name)?.flatten_all()?.to_vec1::<f32>();
        let (nodes, trees) = (values(Self::NODES)?, values(Self::TREES)?);
        let node = |&[feature, threshold, left, value]: &[f32; 4]| Node {
            feature: feature as u32,
            threshold,
            left: left as u32,
            value,
        };
        let mut nodes = nodes.as_chunks().0.iter().map(node);
        let tree = |&[class, count]: &[f32; 2]| Tree {
            class: class as usize,
            nodes: nodes.by_ref().take(count as usize).collect(),
        };
        let trees: Vec<Tree> = trees.as_chunks().0.iter().map(tree).collect();
        let is_sound = |Tree { class, nodes }: &Tree| {
            let leads_on = |(place, node): (usize, &Node)| {
                node.left == 0
                    || ((place + 1..nodes.len() - 1).contains(&(node.left as usize))
                        && (node.feature as usize) < shape.features)
            };
            *class < shape.classes && !nodes.is_empty() && nodes.iter().enumerate().all(leads_on)
        };
        if !trees.iter().all(is_sound) {
            return Err(Error::Data("a tree is damaged".into()));
        }
        Ok(Self { biases: vb.get(shape.classes, Self::BIASES)?.to_vec1()?, trees })
    }

    fn predict(&self, rows: &Features, device: &Device) -> Result<Output> {
        let (nodes, classes) = (Vec::from_iter(0..rows.nodes() as u32), self.biases.len());
        let mut logits = self.biases.repeat(nodes.len());
        logits.par_chunks_mut(BLOCK * classes).zip(nodes.par_chunks(BLOCK)).try_for_each(
            |(logits, nodes)| {
                let block = rows.dense_rows(nodes)?;
                let (block, width) = (block.as_slice().expect("features are row-major"), rows.width());
                for tree in &self.trees {
                    let values = tree.values(nodes.len(), |row, feature| block[row * width + feature]);
                    logits
                        .chunks_mut(classes)
                        .zip(values)
                        .for_each(|(logits, value)| logits[tree.class] += value);
                }
                Ok::<_, Error>(())
            },
        )?;
        let logits = to_tensor(
            Array2::from_shape_vec((nodes.len(), classes), logits).expect("each class has a logit"),
            device,
        )?;
        Ok(Output::new(logits.clone(), logits))
    }
}

impl Model for Forest {
    fn forward(&self, input: &Input, _: &mut Pass) -> Result<Output> {
        self.predict(&input.features.first(input.seeds())?.to_features()?, input.features.device())
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let features = sweep.features();
        Ok(Box::new(move |nodes| {
            let rows = features.of_nodes(nodes)?;
            self.predict(&rows.to_features()?, rows.device())
        }))
    }
}
