//! What is predicted, with the link, the loss and the figures that go with it.

use candle_core::{Device, Tensor};
use ndarray::{Array1, Array2, ArrayView2};
use nodewise_graph::Labels;
use nodewise_kernels::{Activation, Dropout, Norm, activate, softmax};
use nodewise_uncertainty::scores::{entropy, label_entropy};

use super::skew::is_skewed;
use crate::{Error, Result};

/// The kind of thing that a model predicts for a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// One of the classes: a softmax, and the cross-entropy.
    OneClass,
    /// Any number of labels: a sigmoid and a binary cross-entropy for each.
    SeveralLabels,
}

/// The validation figure that suits some labels where the user has chosen none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DefaultMetric {
    Accuracy,
    MacroF1,
    Loss,
}

impl Target {
    /// The kind of these labels.
    pub fn of(labels: &Labels) -> Self {
        if labels.is_multi_label() { Self::SeveralLabels } else { Self::OneClass }
    }

    /// The link: the probabilities that `logits` stand for.
    pub fn probabilities(self, logits: &Tensor) -> Result<Tensor> {
        Ok(match self {
            Self::OneClass => softmax(logits),
            Self::SeveralLabels => activate(logits, Norm::None, Activation::Sigmoid, Dropout::NONE),
        }?)
    }

    /// Finite logits that give these probabilities back.
    pub fn logits(self, probabilities: &Array2<f32>, device: &Device) -> Result<Tensor> {
        let log = |probability: f32| probability.max(f32::MIN_POSITIVE).ln();
        let logit = |&probability: &f32| match self {
            Self::OneClass => log(probability),
            Self::SeveralLabels => log(probability) - log(1.0 - probability),
        };
        Ok(Tensor::from_vec(probabilities.iter().map(logit).collect(), probabilities.dim(), device)?)
    }

    /// The entropy of each row of `probabilities`.
    pub(crate) fn entropy(self, probabilities: ArrayView2<f32>) -> Array1<f32> {
        match self {
            Self::OneClass => entropy(probabilities),
            Self::SeveralLabels => label_entropy(probabilities),
        }
    }

    /// How many terms of the loss are averaged for each node.
    pub(crate) fn losses_per_node(self, classes: usize) -> usize {
        match self {
            Self::OneClass => 1,
            Self::SeveralLabels => classes,
        }
    }

    /// The figure to monitor on a task with these training and validation labels.
    pub(crate) fn default_metric(self, train: &Labels, valid: &Labels) -> DefaultMetric {
        match self {
            // A model with no remedy may find no rare node at all. Balanced accuracy would then prefer
            // the lucky guesses of its first epochs; F1 counts their false alarms too.
            Self::OneClass if is_skewed(train) || is_skewed(valid) => DefaultMetric::MacroF1,
            // Where under a fifth of the labels are set, an untrained model has the better F1 for a long time.
            Self::SeveralLabels
                if 5 * train.class_counts().iter().sum::<usize>() < train.nodes() * train.classes() =>
            {
                DefaultMetric::Loss
            }
            _ => DefaultMetric::Accuracy,
        }
    }

    /// Refuses any other target than one class, on behalf of `method`.
    pub(crate) fn expect_one_class(self, method: &str) -> Result<()> {
        match self {
            Self::OneClass => Ok(()),
            Self::SeveralLabels => Err(Error::Data(format!(
                "{method} needs one label per node, but these nodes may have several"
            ))),
        }
    }
}
