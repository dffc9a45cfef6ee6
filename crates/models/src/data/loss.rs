//! The loss of each kind of target.

use candle_core::{Device, Tensor};
use nodewise_kernels::binary_cross_entropy;

use crate::imbalance::class_loss::ClassLoss;
use crate::{Labelled, Result, Target};

/// A target's loss, with some nodes' labels in the form that it reads them.
#[derive(Debug, Clone)]
pub(super) enum Loss {
    CrossEntropy(Vec<u32>),
    BinaryCrossEntropy(Tensor),
}

impl Target {
    pub(super) fn loss(self, labelled: &Labelled, device: &Device) -> Result<Loss> {
        let labels = labelled.labels();
        Ok(match self {
            Self::OneClass => Loss::CrossEntropy(labelled.classes()),
            Self::SeveralLabels => Loss::BinaryCrossEntropy(Tensor::from_vec(
                labels.as_multi().into_iter().flatten().map(|&member| f32::from(member)).collect(),
                (labels.nodes(), labels.classes()),
                device,
            )?),
        })
    }
}

impl Loss {
    /// The mean over the `rows` of `logits`, which stand for the `labelled` nodes.
    pub fn at(
        &self,
        rows: &[u32],
        logits: &Tensor,
        labelled: &Labelled,
        remedy: &ClassLoss,
    ) -> Result<Tensor> {
        match self {
            Self::CrossEntropy(classes) => remedy.of(logits, rows, classes, labelled),
            Self::BinaryCrossEntropy(members) => Ok(binary_cross_entropy(logits, rows, members, None)?),
        }
    }
}
