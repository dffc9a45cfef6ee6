//! GCNs that give each node a Dirichlet distribution over the class probabilities.

use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_kernels::{select_rows, softmax};
use nodewise_layers::Pass;
use nodewise_uncertainty::scores::{entropy, vacuity};
use nodewise_uncertainty::{evidential_loss, prior_network_loss};
use serde::{Deserialize, Serialize};

use super::{column, expect_within};
use crate::error::expect_count;
use crate::predict::arrays::to_array;
use crate::{Architecture, Batch, Gcn, Input, Model, Output, Reader, Result, Shape, Sweep, Training};

/// Logits are kept this near 0 before they are exponentiated.
const WIDEST_LOGIT: f32 = 30.0;

/// Evidential deep learning ([Sensoy et al. 2018]) on a GCN: α = 1 + exp(logits). The novelty is the
/// vacuity, classes / Σ α.
///
/// [Sensoy et al. 2018]: https://arxiv.org/abs/1806.01768
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EdlGcn {
    /// The network.
    pub gcn: Gcn,
    /// The epoch at which the penalty on misleading evidence reaches its full weight.
    pub annealing_epochs: usize,
}

impl Default for EdlGcn {
    fn default() -> Self {
        Self { gcn: Gcn::default(), annealing_epochs: 500 }
    }
}

#[typetag::serde(name = "edl-gcn")]
impl Architecture for EdlGcn {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        shape.target().expect_one_class("edl-gcn")?;
        expect_count("annealing_epochs", self.annealing_epochs, Training::MOST)?;
        Ok(Box::new(Dirichlet { gcn: self.gcn.build(shape, vb)?, kind: Kind::Evidential(*self) }))
    }

    fn hops(&self) -> Option<usize> {
        self.gcn.hops()
    }

    fn trains_on_every_node(&self) -> bool {
        self.gcn.trains_on_every_node()
    }

    /// The squared error's gradient fades as classes are added, and GCN's own L2 then wins over it.
    fn training(&self) -> Training {
        Training { weight_decay: 5e-5, ..Training::default() }
    }
}

/// A Dirichlet prior network ([Malinin and Gales 2018]) on a GCN: α = exp(logits). The novelty is the
/// entropy of α / Σ α. Unlike the original, it is shown no examples from outside the known classes.
///
/// [Malinin and Gales 2018]: https://arxiv.org/abs/1802.10501
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DpnGcn {
    /// The network.
    pub gcn: Gcn,
    /// How far the target's α for the true class lies above the others' 1.
    pub concentration: f64,
}

impl Default for DpnGcn {
    fn default() -> Self {
        Self { gcn: Gcn::default(), concentration: 3.0 }
    }
}

#[typetag::serde(name = "dpn-gcn")]
impl Architecture for DpnGcn {
    fn build(&self, shape: Shape, vb: VarBuilder) -> Result<Box<dyn Model>> {
        shape.target().expect_one_class("dpn-gcn")?;
        expect_within("concentration", self.concentration, 1e-3..=1e6)?;
        Ok(Box::new(Dirichlet { gcn: self.gcn.build(shape, vb)?, kind: Kind::Prior(*self) }))
    }

    fn hops(&self) -> Option<usize> {
        self.gcn.hops()
    }

    fn trains_on_every_node(&self) -> bool {
        self.gcn.trains_on_every_node()
    }
}

enum Kind {
    Evidential(EdlGcn),
    Prior(DpnGcn),
}

struct Dirichlet {
    gcn: Box<dyn Model>,
    kind: Kind,
}

impl Dirichlet {
    fn alphas(&self, logits: &Tensor) -> Result<Tensor> {
        let evidence = logits.clamp(-WIDEST_LOGIT, WIDEST_LOGIT)?.exp()?;
        Ok(match self.kind {
            Kind::Evidential(_) => (evidence + 1.0)?,
            Kind::Prior(_) => evidence,
        })
    }

    /// The result, from that of the network.
    fn judge(&self, Output { logits, embeddings, .. }: Output) -> Result<Output> {
        let alphas = self.alphas(&logits)?;
        let log_alphas = alphas.log()?;
        let novelty = match self.kind {
            Kind::Evidential(_) => vacuity(to_array(&alphas)?.view()),
            Kind::Prior(_) => entropy(to_array(&softmax(&log_alphas)?)?.view()),
        };
        Ok(Output { logits: log_alphas, embeddings, novelty: Some(column(novelty, logits.device())?) })
    }
}

impl Model for Dirichlet {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.judge(self.gcn.forward(input, pass)?)
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let read = self.gcn.sweep(sweep)?;
        Ok(Box::new(move |nodes| self.judge(read(nodes)?)))
    }

    fn loss(&self, batch: &Batch, pass: &mut Pass) -> Result<Tensor> {
        let logits = select_rows(&self.gcn.forward(batch.input(), pass)?.logits, batch.rows())?;
        let (alphas, classes) = (self.alphas(&logits)?, batch.labelled().classes());
        Ok(match self.kind {
            Kind::Evidential(EdlGcn { annealing_epochs, .. }) => {
                let weight =
                    pass.epoch().map_or(1.0, |epoch| (epoch as f64 / annealing_epochs as f64).min(1.0));
                evidential_loss(&alphas, &classes, weight)?
            }
            Kind::Prior(DpnGcn { concentration, .. }) => {
                prior_network_loss(&alphas, &classes, concentration)?
            }
        })
    }
}
