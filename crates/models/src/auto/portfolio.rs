//! The models worth trying on a kind of data, likeliest winner first, and what an epoch of each costs.

use nodewise_layers::NormKind;

use crate::imbalance::remedy::Imbalance;
use crate::recipe::presets::Deep;
use crate::{Appnp, Gcn, Grand, GrandLasso, Mlp, Monitor, Profile, Recipe};

/// Below this share of labelled nodes, the unlabelled ones are worth learning from.
const FEW_LABELS: f64 = 0.15;
/// Below this adjusted homophily, a neighbour's class says little about a node's own.
const LOW_HOMOPHILY: f64 = 0.3;
/// With fewer features than this, each matters too much to be dropped out.
const MANY_FEATURES: usize = 100;
/// Smoothing makes sparse features dense, which is worth it up to this many values.
const MOST_SMOOTHED: usize = 100_000_000;

#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub name: String,
    pub recipe: Recipe,
    /// The work of one epoch with its validation, in about nanoseconds of one core.
    pub cost: f64,
}

/// The candidates that reach at most `most_hops`.
pub(super) fn candidates(data: &Profile, most_hops: usize) -> Vec<Candidate> {
    let input_dropout = if data.features >= MANY_FEATURES { 0.5 } else { 0.0 };
    let menu = Menu { data, most_hops, input_dropout };
    let few_labels = (data.labelled as f64) < FEW_LABELS * data.nodes as f64;
    let unlike_neighbours = data.homophily.is_some_and(|homophily| homophily < LOW_HOMOPHILY);

    let deep = Deep::default();
    let guarded = Deep {
        layers: 3,
        norm: NormKind::Layer,
        input_dropout: 0.6 * input_dropout,
        dropout: 0.5,
        learning_rate: 0.005,
        ..deep
    };
    let grand = Grand { input_dropout, ..Grand::default() };
    let supervised_lasso =
        GrandLasso { steps: 1, sample: 0, views: 1, consistency: 0.0, ..GrandLasso::default() };
    let mut candidates = match () {
        () if most_hops == 0 => Vec::new(),
        () if data.multi_label => vec![
            menu.res_sage(Deep { layers: 2, ..guarded }),
            menu.res_sage(Deep { width: 256, dropout: 0.1, ..guarded }),
            menu.res_gcn(guarded),
        ],
        () if unlike_neighbours => vec![
            menu.res_gcn(deep),
            menu.res_gcn(Deep { layers: 2, input_dropout, dropout: 0.5, ..deep }),
            menu.res_gcn(Deep { layers: 10, width: 32, dropout: 0.1, ..deep }),
            menu.res_sage(Deep { norm: NormKind::Layer, ..deep }),
        ],
        () if few_labels => vec![
            menu.grand(Grand { steps: 10, views: 2, ..grand }, 0.03),
            menu.grand(
                Grand {
                    steps: 2,
                    views: 2,
                    consistency: 0.7,
                    temperature: 0.3,
                    input_dropout: 0.0,
                    dropout: 0.2,
                    ..grand
                },
                0.01,
            ),
            menu.grand(Grand { temperature: 0.3, ..grand }, 0.01),
            menu.lasso(GrandLasso::default(), 0.02, 0.03),
            menu.appnp(),
            menu.gcn(),
            menu.res_sage(Deep { layers: 2, ..guarded }),
        ],
        () => vec![
            menu.res_sage(guarded),
            menu.res_gcn(guarded),
            menu.lasso(supervised_lasso, 0.01, 0.002),
            menu.appnp(),
        ],
    };
    let too_wide = data.non_zeros.is_some() && data.nodes.saturating_mul(data.features) > MOST_SMOOTHED;
    candidates.retain(|candidate| !(too_wide && candidate.recipe.name() == "grand-lasso"));
    candidates.push(menu.mlp());
    for Candidate { recipe, .. } in &mut candidates {
        if data.skewed {
            recipe.training.imbalance = Imbalance::BalancedSoftmax;
        } else if data.classes == 2 && !data.multi_label {
            // With two classes, accuracy barely tells a good ranking from a poor one.
            recipe.training.monitor = Monitor::Loss;
        }
    }
    candidates
}

struct Menu<'a> {
    data: &'a Profile,
    most_hops: usize,
    input_dropout: f32,
}

impl Menu<'_> {
    fn mlp(&self) -> Candidate {
        let mlp = Mlp { input_dropout: self.input_dropout, ..Mlp::default() };
        Candidate { name: "mlp".into(), recipe: patient(mlp.into()), cost: self.cost(mlp.width, 1, 0, 0) }
    }

    fn gcn(&self) -> Candidate {
        let (layers, width) = (self.most_hops.min(2), 64);
        let gcn = Gcn {
            layers,
            width,
            input_dropout: self.input_dropout,
            linear_head: layers == 1,
            ..Gcn::default()
        };
        Candidate {
            name: format!("gcn {layers}×{width}"),
            recipe: patient(gcn.into()),
            cost: self.cost(width, 1, layers, 0),
        }
    }

    fn res_gcn(&self, deep: Deep) -> Candidate {
        self.residual("res-gcn", Deep::gcn, deep)
    }

    fn res_sage(&self, deep: Deep) -> Candidate {
        self.residual("res-sage", Deep::sage, deep)
    }

    fn residual(&self, name: &str, recipe: fn(Deep) -> Recipe, deep: Deep) -> Candidate {
        let (layers, width) = (deep.layers.min(self.most_hops), deep.width);
        let cost = self.cost(width, 2, layers, 2 * (layers - 1));
        Candidate { name: format!("{name} {layers}×{width}"), recipe: recipe(Deep { layers, ..deep }), cost }
    }

    fn appnp(&self) -> Candidate {
        let steps = Appnp::default().steps.min(self.most_hops);
        let appnp = Appnp { steps, input_dropout: self.input_dropout, ..Appnp::default() };
        let cost = self.cost(appnp.width, 1, 0, 0) + self.cost(self.data.classes, 0, steps, 0);
        Candidate { name: format!("appnp, {steps} steps"), recipe: appnp.into(), cost }
    }

    fn grand(&self, grand: Grand, learning_rate: f32) -> Candidate {
        let steps = grand.steps.min(self.most_hops);
        let mut recipe = Recipe::new(Grand { steps, ..grand });
        recipe.training.learning_rate = learning_rate;
        let cost = (2 * grand.views + 1) as f64 / 3.0 * self.cost(grand.width, 1, steps, 0);
        Candidate { name: format!("grand, {steps} steps"), recipe, cost }
    }

    fn lasso(&self, lasso: GrandLasso, learning_rate: f32, weight_decay: f32) -> Candidate {
        const PER_FEATURE: f64 = 3.0;
        const PER_VIEW: f64 = 5e4;
        let steps = lasso.steps.min(self.most_hops);
        let mut recipe = Recipe::new(GrandLasso { steps, input_dropout: 0.4 * self.input_dropout, ..lasso });
        (recipe.training.learning_rate, recipe.training.weight_decay) = (learning_rate, weight_decay);
        let per_row = PER_FEATURE * (self.data.features + 4 * self.data.classes) as f64;
        let cost = lasso.views as f64 * (PER_VIEW + per_row * (self.data.labelled + lasso.sample) as f64);
        Candidate { name: format!("grand-lasso, {steps} steps"), recipe, cost }
    }

    /// The work of a forward pass, a backward pass and a validation, for a model of one `width` with so
    /// many maps of the features, hops over the graph and maps of a hidden layer.
    fn cost(&self, width: usize, feature_maps: usize, hops: usize, hidden_maps: usize) -> f64 {
        const PER_OP: f64 = 5e3;
        const PER_DENSE_PRODUCT: f64 = 0.012;
        const PER_SPARSE_PRODUCT: f64 = 0.04;
        const PER_ENTRY: f64 = 0.6;
        const PER_VALUE: f64 = 0.3;
        let Profile { nodes, arcs, features, non_zeros, classes, .. } = *self.data;
        let width = width as f64;
        let pass_over_rows = PER_OP + PER_VALUE * nodes as f64 * (width + 8.0);
        let sparse =
            |entries: usize| entries as f64 * (PER_ENTRY + PER_SPARSE_PRODUCT * width) + pass_over_rows;
        let dense = |inputs: f64| PER_DENSE_PRODUCT * nodes as f64 * inputs * width + pass_over_rows;
        let feature_map = non_zeros.map_or_else(|| dense(features as f64), sparse);
        3.0 * (feature_maps as f64 * feature_map
            + hops as f64 * sparse(arcs + nodes)
            + hidden_maps as f64 * 1.33 * dense(width)
            + dense(classes as f64))
    }
}

/// Runs until the validation nodes show no more gain.
fn patient(mut recipe: Recipe) -> Recipe {
    (recipe.training.epochs, recipe.training.patience) = (1000, Some(100));
    recipe
}
