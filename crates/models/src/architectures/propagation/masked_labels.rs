use std::collections::BTreeSet;
use std::sync::Arc;

use candle_core::Tensor;
use candle_nn::VarBuilder;
use ndarray::Array2;
use nodewise_kernels::{Activation, Dropout, Precision, select_rows};
use nodewise_layers::{Linear, NodeRows, NormKind, NormLayer, Pass};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::model::summarised::inputs_of;
use crate::predict::arrays::to_tensor;
use crate::recipe::presets::Deep;
use crate::{
    Architecture, Batch, Batching, Checkpoint, Error, FitContext, Input, Inputs, Model, Output, Result,
    Shape, State, Training,
};

/// A step shows at least this part of [`MaskedLabels::shown`].
const LEAST_SHOWN: f32 = 0.45;

/// A network that takes the known labels as input, trained by the masked label prediction of UniMP ([Shi et al. 2021]).
///
/// Its first layer is norm(X·W) + Y·E, where Y marks each known label. A step shows a random part of the training labels
/// and learns from the rest. A node whose label is known is scored without those of its
/// [fold](nodewise_graph::summaries::Known), so a prediction takes up to eleven passes.
///
/// [Shi et al. 2021]: https://arxiv.org/abs/2009.03509
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MaskedLabels {
    /// The layers after the first.
    pub network: Arc<dyn Architecture>,
    /// The columns of the first layer.
    pub width: usize,
    /// The dropout rate of the features.
    pub input_dropout: f32,
    /// The largest share of the training labels that a step shows. The share is drawn anew each time, so that any share
    /// of known labels is usual. At 0 it reads no labels.
    pub shown: f32,
}

impl Default for MaskedLabels {
    fn default() -> Self {
        Self { network: Deep::default().gcn().model, width: 64, input_dropout: 0.0, shown: 0.9 }
    }
}

impl MaskedLabels {
    /// The network that reads these `inputs`.
    fn reading(&self, inputs: Inputs) -> Self {
        Self { shown: if inputs == Inputs::Labels { self.shown } else { 0.0 }, ..self.clone() }
    }
}

#[typetag::serde(name = "masked-labels")]
impl Architecture for MaskedLabels {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        Dropout::check(self.input_dropout)?;
        Ok(Box::new(Network {
            features: Linear::without_bias(shape.features, self.width, vb.pp("features"))?,
            norm: NormLayer::new(self.width, NormKind::Batch, Activation::Identity, 0.0, vb.pp("norm"))?,
            labels: (self.shown > 0.0)
                .then(|| Linear::without_bias(shape.classes + 1, self.width, vb.pp("labels")))
                .transpose()?,
            inner: self.network.build(Shape { features: self.width, ..shape }, vb.pp("network"))?,
            input_dropout: self.input_dropout,
            shown: self.shown,
            classes: shape.classes,
        }))
    }

    fn restore(&self, shape: Shape, vb: VarBuilder, state: &State) -> Result<Box<dyn Model>> {
        self.reading(inputs_of(state)?).build(shape, vb)
    }

    fn check(&self) -> Result<()> {
        if (0.0..=1.0).contains(&self.shown) {
            return self.network.check();
        }
        Err(Error::Setting(format!("shown must be from 0 to 1; got {}", self.shown)))
    }

    fn hops(&self) -> Option<usize> {
        self.network.hops()
    }

    fn bf16_width(&self) -> Option<usize> {
        self.network.bf16_width()
    }

    fn trains_on_every_node(&self) -> bool {
        true
    }

    fn takes_weights(&self) -> bool {
        self.network.takes_weights()
    }

    fn batching(&self) -> Batching {
        Batching::Never
    }

    fn training(&self) -> Training {
        Deep::default().gcn().training
    }

    fn inner_inputs(&self) -> Inputs {
        if self.shown > 0.0 { Inputs::Labels } else { Inputs::Features }
    }

    fn fit(&self, context: FitContext) -> Result<Checkpoint> {
        let inputs = if context.task.known().is_some() { self.inner_inputs() } else { Inputs::Features };
        context.train(&self.reading(inputs))?.reading(inputs, 0)
    }
}

struct Network {
    features: Linear,
    norm: NormLayer,
    labels: Option<Linear>,
    inner: Box<dyn Model>,
    input_dropout: f32,
    shown: f32,
    classes: usize,
}

impl Network {
    fn embed(&self, input: &Input, pass: &mut Pass) -> Result<Tensor> {
        let features = input.features.dropout(pass.dropout(self.input_dropout)?)?;
        Ok(self.norm.forward(&self.features.apply(&features)?, pass)?)
    }

    /// The inner network's input, from the embedded features and the marks of the known labels.
    fn with_labels(&self, input: &Input, embedded: &Tensor, marks: Array2<f32>) -> Result<Input> {
        let features = match &self.labels {
            Some(labels) => NodeRows::from(to_tensor(marks, embedded.device())?)
                .in_precision(Precision::of(embedded))
                .project(labels.weight(), Some(embedded))?,
            None => embedded.clone(),
        };
        Ok(Input { features: features.into(), graph: input.graph.clone(), summaries: None, known: None })
    }

    fn no_marks(&self, input: &Input) -> Array2<f32> {
        Array2::zeros((input.graph.graph().nodes(), self.classes + 1))
    }
}

impl Model for Network {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        let embedded = self.embed(input, pass)?;
        let Some(known) = input.known.as_ref().filter(|_| self.labels.is_some()) else {
            return self.inner.forward(&self.with_labels(input, &embedded, self.no_marks(input))?, pass);
        };
        let folds = Vec::from_iter((0..input.seeds()).map(|seed| known.fold(seed)));
        let (mut order, mut logits, mut embeddings) = (Vec::new(), Vec::new(), Vec::new());
        for hidden in BTreeSet::from_iter(&folds) {
            let output =
                self.inner.forward(&self.with_labels(input, &embedded, known.rows(*hidden))?, pass)?;
            let seeds =
                Vec::from_iter((0..folds.len() as u32).filter(|&seed| folds[seed as usize] == *hidden));
            logits.push(select_rows(&output.logits, &seeds)?);
            embeddings.push(select_rows(&output.embeddings, &seeds)?);
            order.extend(seeds);
        }
        let mut places = vec![0; order.len()];
        order.into_iter().zip(0..).for_each(|(seed, place)| places[seed as usize] = place);
        let joined = |parts: Vec<Tensor>| select_rows(&Tensor::cat(&parts, 0)?, &places);
        Ok(Output::new(joined(logits)?, joined(embeddings)?))
    }

    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let (input, rows) = (batch.input(), batch.rows());
        let (mut marks, mut is_shown) = (self.no_marks(input), vec![false; input.graph.graph().nodes()]);
        if let Some(mut random) = pass.generator() {
            // By row, since a remedy may list a node twice. One node at least stays hidden.
            let share = self.shown * random.random_range(LEAST_SHOWN..1.0);
            is_shown.iter_mut().for_each(|is_shown| *is_shown = random.random::<f32>() < share);
            is_shown[rows[random.random_range(0..rows.len())] as usize] = false;
        }
        let labels = batch.labelled().labels();
        for (column, positions) in labels.by_class().into_iter().chain([labels.labelled()]).enumerate() {
            for row in positions.into_iter().map(|position| rows[position as usize] as usize) {
                marks[(row, column)] = f32::from(is_shown[row]);
            }
        }
        let hidden = Vec::from_iter(
            (0..rows.len() as u32).filter(|&position| !is_shown[rows[position as usize] as usize]),
        );
        let input = self.with_labels(input, &self.embed(input, pass)?, marks)?;
        self.inner.loss(&batch.part(&hidden, input)?, pass)
    }
}
