use candle_core::Tensor;
use candle_nn::VarBuilder;
use ndarray::Array2;
use nodewise_graph::random::generator;
use nodewise_graph::{FeatureView, Features, Normalisation, SparseMatrix};
use nodewise_kernels::{
    Activation, Dropout, Norm, activate, blend, concat_columns, linear, propagate, select_rows,
};
use nodewise_layers::{Block, GcnConv, GraphLayer, Linear, NodeRows, Pass};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::error::expect_count;
use crate::predict::arrays::{to_array, to_tensor};
use crate::{
    Architecture, Batch, Batching, Checkpoint, FitContext, Input, Model, Output, Result, Shape, Task,
    Training,
};

/// The tensor that maps the features onto their leading singular vectors, and scales them.
const BASIS: &str = "running_basis";
const POWER_ITERATIONS: usize = 4;
/// The root mean square length of a reduced row: about that of the unscaled bags of words that the step
/// size was published for. Much shorter rows are drowned by the biases.
const FEATURE_LENGTH: f64 = 3.0;
/// The length of each embedding as the classifier reads it. At length 1, the encoders' small step size
/// would leave the classifier untrained for thousands of epochs.
const LENGTH: f32 = 16.0;

/// RECT ([Wang et al. 2021]): two one-layer GCNs embed the nodes, and a linear classifier reads both.
///
/// One embedding U minimises ‖M − U·Uᵀ‖², with M = (P + P²) / 2 for the walk matrix P. From the other, a
/// linear map predicts the mean features of a labelled node's class. The classifier trains neither.
///
/// [Wang et al. 2021]: https://arxiv.org/abs/2007.03545
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rect {
    /// The columns of each embedding. The features are first cut to at most this many by a truncated SVD.
    pub width: usize,
    /// The epochs in which the embeddings learn. After them, the classifier goes on alone.
    pub embedding_epochs: usize,
}

impl Default for Rect {
    fn default() -> Self {
        Self { width: 200, embedding_epochs: 50 }
    }
}

#[typetag::serde(name = "rect")]
impl Architecture for Rect {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        shape.target().expect_one_class("rect")?;
        expect_count("embedding_epochs", self.embedding_epochs, Training::MOST)?;
        let reduced = self.width.min(shape.features);
        // Training runs on features that are reduced already, and the basis joins the weights afterwards.
        let basis =
            vb.contains_tensor(BASIS).then(|| vb.get((shape.features, reduced), BASIS)).transpose()?;
        let inputs = if basis.is_some() { reduced } else { shape.features };
        Ok(Box::new(Network {
            basis,
            structure: GcnConv::new(inputs, self.width, vb.pp("structure"))?,
            meaning: GcnConv::new(inputs, self.width, vb.pp("meaning"))?,
            decoder: Linear::new(self.width, inputs, vb.pp("decoder"))?,
            // It starts at 0, as a logistic regression does: a few labels would never undo random weights.
            classifier: vb.get((2 * self.width, shape.classes), "classifier.weight")?,
            intercept: vb.get(shape.classes, "classifier.bias")?,
            embedding_epochs: self.embedding_epochs,
        }))
    }

    fn hops(&self) -> Option<usize> {
        Some(1)
    }

    fn batching(&self) -> Batching {
        Batching::Never
    }

    fn trains_on_every_node(&self) -> bool {
        true
    }

    fn training(&self) -> Training {
        Training { epochs: 100, learning_rate: 0.001, weight_decay: 0.0, ..Training::default() }
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let directions =
            leading_directions(context.task, self.width.min(context.task.features().width()), context.seed)?;
        let reduced = to_array(&context.task.input()?.features.project(&directions, None)?)?;
        let squares: f64 = reduced.iter().map(|&value| f64::from(value).powi(2)).sum();
        let scale =
            if squares > 0.0 { FEATURE_LENGTH * (reduced.nrows() as f64 / squares).sqrt() } else { 1.0 };
        let (basis, reduced) = ((directions * scale)?, reduced * scale as f32);
        let mut checkpoint =
            FitContext { task: &context.task.with_features(Features::dense(reduced)?), ..context }
                .train(self)?;
        checkpoint.weights.insert(BASIS.into(), basis);
        Ok(checkpoint)
    }
}

struct Network {
    basis: Option<Tensor>,
    structure: GcnConv,
    meaning: GcnConv,
    decoder: Linear,
    classifier: Tensor,
    intercept: Tensor,
    embedding_epochs: usize,
}

impl Network {
    fn features(&self, input: &Input) -> Result<NodeRows> {
        Ok(match &self.basis {
            Some(basis) => input.features.project(basis, None)?.into(),
            None => input.features.clone(),
        })
    }

    fn embed(&self, x: &NodeRows, block: &Block, pass: &mut Pass) -> Result<[Tensor; 2]> {
        let mut encode = |layer: &GcnConv| {
            activate(&layer.forward(x, block, pass)?, Norm::None, Activation::LeakyRelu(0.25), Dropout::NONE)
        };
        Ok([encode(&self.structure)?, encode(&self.meaning)?])
    }

    fn classify(&self, embeddings: &[Tensor; 2]) -> Result<Output> {
        let scaled = |embedding: &Tensor| {
            let mut rows = to_array(embedding)?;
            for mut row in rows.rows_mut() {
                row *= LENGTH / row.dot(&row).sqrt().max(1e-12);
            }
            to_tensor(rows, embedding.device())
        };
        let both = concat_columns(&[&scaled(&embeddings[0])?, &scaled(&embeddings[1])?])?;
        Ok(Output::new(linear(&both, &self.classifier, Some(&self.intercept))?, both))
    }

    /// The mean squared distance of each labelled node's decoded embedding from its class's mean features.
    fn meaning_loss(&self, batch: &Batch, x: &NodeRows, meaning: &Tensor) -> Result<Tensor> {
        let (labelled, rows) = (batch.labelled(), batch.rows());
        let shares = labelled.labels().by_class().into_iter().map(|members| {
            let share = (members.len() as f32).recip();
            members.into_iter().map(move |place| (rows[place as usize], share))
        });
        let means = propagate(&SparseMatrix::from_rows(x.dims()?.0, shares)?, &x.to_tensor()?, None)?;
        let decoded = self.decoder.apply(&select_rows(meaning, rows)?.into())?;
        let errors = blend(&[(1.0, &decoded), (-1.0, &select_rows(&means, &labelled.classes())?)])?;
        Ok((errors.sqr()?.sum_all()? / rows.len() as f64)?)
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.classify(&self.embed(&self.features(input)?, &input.graph.block(0), pass)?)
    }

    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let (x, block) = (self.features(batch.input())?, batch.input().graph.whole());
        let embeddings = self.embed(&x, &block, pass)?;
        let labels = batch.loss(&self.classify(&embeddings)?.logits)?;
        if pass.epoch().is_some_and(|epoch| epoch > self.embedding_epochs) {
            return Ok(labels);
        }
        let structure = proximity_loss(&block.operator(Normalisation::Mean)?, &embeddings[0])?;
        Ok(((labels + structure)? + self.meaning_loss(batch, &x, &embeddings[1])?)?)
    }
}

/// ‖M − U·Uᵀ‖² per node, less the constant ‖M‖². As ‖Uᵀ·U‖² − 2·tr(Uᵀ·M·U), it needs no nodes × nodes matrix.
fn proximity_loss(walk: &SparseMatrix, u: &Tensor) -> candle_core::Result<Tensor> {
    // The gradient, 4·U·Uᵀ·U − 2·(M + Mᵀ)·U, is written out: `backward()` would take twice the products.
    let fixed = u.detach();
    let pull = linear(&fixed, &fixed.t()?.matmul(&fixed)?, None)?;
    let twice_m = |walk: &SparseMatrix| {
        let step = propagate(walk, &fixed, None)?;
        propagate(walk, &step, Some(&step))
    };
    let (forth, back) = (twice_m(walk)?, twice_m(walk.transposed())?);
    let inner = |a: &Tensor, b: &Tensor| a.reshape((1, ()))?.matmul(&b.reshape(((), 1))?)?.reshape(());
    let value = inner(&fixed, &blend(&[(1.0, &pull), (-1.0, &forth)])?)?;
    let slope = inner(u, &blend(&[(4.0, &pull), (-1.0, &forth), (-1.0, &back)])?)?;
    ((&slope - slope.detach())? + value)? / u.dim(0)? as f64
}

/// Features × `count`: an orthonormal basis of about the leading right singular vectors, by subspace iteration.
fn leading_directions(task: &Task, count: usize, seed: u64) -> Result<Tensor> {
    let mut random = generator(seed, "basis", 0);
    let mut basis =
        Array2::from_shape_simple_fn((task.features().width(), count), || random.random::<f32>() - 0.5);
    for _ in 0..POWER_ITERATIONS {
        let mut directions = match task.features().view() {
            FeatureView::Dense(x) => x.dot(&basis).t().dot(&x),
            FeatureView::Sparse(x) => (&x.transposed().as_sprs() * &(&x.as_sprs() * &basis)).reversed_axes(),
        }
        .as_standard_layout()
        .into_owned();
        orthonormalise(&mut directions);
        basis = directions.reversed_axes().as_standard_layout().into_owned();
    }
    to_tensor(basis, task.device())
}

/// Gram-Schmidt on the rows. A row that the earlier ones span becomes 0.
fn orthonormalise(rows: &mut Array2<f32>) {
    for index in 0..rows.nrows() {
        let (earlier, mut rest) = rows.view_mut().split_at(ndarray::Axis(0), index);
        let mut row = rest.row_mut(0);
        let before = row.dot(&row);
        for other in earlier.rows() {
            let overlap = row.dot(&other);
            row.scaled_add(-overlap, &other);
        }
        let after = row.dot(&row);
        row *= if after > 1e-10 * before { after.sqrt().recip() } else { 0.0 };
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Var};
    use nodewise_graph::{Direction, Graph};

    use super::*;

    #[test]
    fn the_proximity_loss_and_its_gradient_are_those_of_the_dense_formula() -> Result<()> {
        let graph = Graph::from_edges(4, &[(0, 1), (1, 2), (1, 3)], Direction::Undirected)?;
        let walk = graph.normalised(Normalisation::Mean);
        let u = Var::new(&[[0.1f32, -0.7], [0.4, 0.2], [-0.3, 0.9], [0.5, 0.6]], &Device::Cpu)?;
        let p = to_tensor(walk.to_dense(), &Device::Cpu)?;
        let m = ((&p + p.matmul(&p)?)? / 2.0)?;
        let dense = (((&m - u.matmul(&u.t()?)?)?.sqr()?.sum_all()? - m.sqr()?.sum_all()?)? / 4.0)?;
        let sparse = proximity_loss(&walk, &u)?;
        let gradient = |loss: &Tensor| loss.backward().unwrap().remove(&u).unwrap();
        for gap in [(&dense - &sparse)?, (gradient(&dense) - gradient(&sparse))?] {
            assert!(gap.abs()?.sum_all()?.to_scalar::<f32>()? < 1e-5);
        }
        Ok(())
    }
}
