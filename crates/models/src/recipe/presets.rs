//! Recipes that have a name but no architecture of their own.

use nodewise_layers::NormKind;

use crate::{CorrectAndSmooth, Gcn, Recipe, Residual, Sage, Training};

/// A name, and its recipe.
type Preset = (&'static str, fn() -> Recipe);

pub(crate) const PRESETS: [Preset; 3] = [
    ("label-propagation", || CorrectAndSmooth::label_propagation().into()),
    ("res-gcn", || Deep::default().gcn()),
    ("res-sage", || Deep { norm: NormKind::Layer, ..Deep::default() }.sage()),
];

/// The networks of "Classic GNNs are Strong Baselines" (Luo et al. 2024):
/// h ← dropout(ReLU(norm(conv(h) + h·W))) in every layer, then a linear head.
#[derive(Clone, Copy)]
pub(crate) struct Deep {
    pub layers: usize,
    pub width: usize,
    pub norm: NormKind,
    pub input_dropout: f32,
    pub dropout: f32,
    pub learning_rate: f32,
}

impl Default for Deep {
    fn default() -> Self {
        Self {
            layers: 4,
            width: 64,
            norm: NormKind::Batch,
            input_dropout: 0.0,
            dropout: 0.2,
            learning_rate: 0.01,
        }
    }
}

impl Deep {
    pub fn gcn(self) -> Recipe {
        let Self { layers, width, norm, input_dropout, dropout, .. } = self;
        self.trained(
            Gcn {
                layers,
                width,
                norm,
                input_dropout,
                dropout,
                residual: Residual::Linear,
                linear_head: true,
                ..Gcn::default()
            }
            .into(),
        )
    }

    /// GraphSAGE's convolution has the term h·W already.
    pub fn sage(self) -> Recipe {
        let Self { layers, width, norm, input_dropout, dropout, .. } = self;
        self.trained(
            Sage { layers, width, norm, input_dropout, dropout, linear_head: true, ..Sage::default() }.into(),
        )
    }

    fn trained(self, Recipe { model, training }: Recipe) -> Recipe {
        // A deeper network's validation score wanders for longer before it gains again.
        let patience = Some(100.max(30 * self.layers));
        Recipe {
            model,
            training: Training {
                epochs: 2000,
                patience,
                learning_rate: self.learning_rate,
                weight_decay: 5e-5,
                ..training
            },
        }
    }
}
