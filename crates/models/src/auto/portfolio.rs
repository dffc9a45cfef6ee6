//! The models worth trying on a kind of data, likeliest winner first.

use nodewise_layers::NormKind;

use super::candidate::{Candidate, Pace};
use crate::data::skew::smallest;
use crate::imbalance::remedy::Imbalance;
use crate::imbalance::{Bagging, SelfTraining};
use crate::recipe::presets::Deep;
use crate::trusted::OpenSet;
use crate::{
    Appnp, Gcn, Grand, GrandLasso, Inputs, MaskedLabels, Mlp, Monitor, Profile, Recipe, Task, Training, Trees,
};

/// Smoothing makes sparse features dense, which is worth it up to this many values.
const MOST_SMOOTHED: usize = 100_000_000;
/// A rare class with fewer training nodes than this may need a remedy.
const SCARCE: usize = 50;
/// Where the work would not pay for this many full steps, networks train in sampled batches.
const FEWEST_FULL_STEPS: f64 = 150.0;
/// With fewer features than this, a node's place among the classes says little of its novelty.
const FEWEST_FOR_NOVELTY: usize = 16;
/// The share of the work that the judge of novelty may take.
const JUDGE_SHARE: f64 = 0.1;

pub(super) struct Portfolio<'a> {
    pub data: &'a Profile,
    pub most_hops: usize,
    /// The work of the whole search.
    pub work: f64,
}

impl Portfolio<'_> {
    /// The candidates for `task` that read no more than `inputs`.
    pub fn candidates(&self, task: &Task, inputs: Inputs) -> Vec<Candidate> {
        let (mut networks, mut all) =
            (self.networks(inputs == Inputs::Labels && task.known().is_some()), self.on_rows(task, inputs));
        let mut remedies = Vec::new();
        if self.data.skewed && smallest(&task.train().labels().class_counts()) < SCARCE {
            let balanced = |candidate: &Candidate| candidate.clone().with_remedy(Imbalance::BalancedSoftmax);
            all.extend(all.iter().find(|candidate| candidate.name.starts_with("linear")).map(balanced));
            let balanced = Vec::from_iter(
                networks.iter().filter(|candidate| !candidate.reads_labels()).take(2).map(balanced),
            );
            networks.splice(0..0, balanced);
            remedies = self.remedies();
        }
        all.extend(networks.into_iter().chain(remedies));
        for Candidate { recipe: Recipe { training, .. }, .. } in &mut all {
            // With two classes, accuracy barely tells a good ranking from a poor one.
            if self.data.classes == 2 && !self.data.multi_label && training.imbalance == Imbalance::None {
                training.monitor = Monitor::Loss;
            }
        }
        all.extend(self.judge().filter(|_| !task.features_are_ids()));
        all
    }

    /// The learners that read one row at a time.
    fn on_rows(&self, task: &Task, most: Inputs) -> Vec<Candidate> {
        let mut all = Vec::new();
        for inputs in [Inputs::Labels, Inputs::Summaries].into_iter().filter(|&inputs| inputs <= most) {
            let columns = task.summaries().map_or(0, |summaries| summaries.width(inputs == Inputs::Labels));
            let learners = [self.trees(columns), self.perceptron(columns, 0), self.perceptron(columns, 64)];
            all.extend(learners.map(|mut candidate| {
                candidate.name += if inputs == Inputs::Labels { " on labels" } else { " on summaries" };
                candidate.recipe.training.inputs = inputs;
                candidate
            }));
        }
        // It is cheap, and where the graph is useless it has less noise to learn from.
        all.push(self.mlp());
        all.into_iter().map(|candidate| Candidate { pace: Pace::First, ..candidate }).collect()
    }

    fn networks(&self, with_labels: bool) -> Vec<Candidate> {
        let (data, input_dropout, deep) = (self.data, self.input_dropout(), Deep::default());
        let few_labels = data.has_few_labels();
        let guarded = Deep {
            layers: 3,
            norm: NormKind::Layer,
            input_dropout: 0.6 * input_dropout,
            dropout: 0.5,
            learning_rate: 0.005,
            ..deep
        };
        let narrow = Deep { layers: 10, width: 32, dropout: 0.1, ..deep };
        let quick = Deep { layers: 2, norm: NormKind::Batch, learning_rate: 0.01, ..guarded };
        let grand = Grand { input_dropout, ..Grand::default() };
        let supervised_lasso =
            GrandLasso { steps: 1, sample: 0, views: 1, consistency: 0.0, ..GrandLasso::default() };
        let mut candidates = match () {
            () if self.most_hops == 0 => Vec::new(),
            () if FEWEST_FULL_STEPS * self.res_sage(guarded).cost > self.work => vec![self.in_batches()],
            () if data.multi_label => vec![
                self.res_sage(Deep { layers: 2, ..guarded }),
                self.res_sage(Deep { width: 256, dropout: 0.1, ..guarded }),
                self.res_gcn(guarded),
            ],
            () if self.data.has_unlike_neighbours() => vec![
                self.res_gcn(Deep { layers: 2, input_dropout, dropout: 0.5, ..deep }),
                self.res_gcn(deep),
                self.res_gcn(narrow),
            ],
            () if few_labels => vec![
                self.grand(Grand { steps: 10, views: 2, ..grand }, 0.03),
                self.grand(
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
                self.grand(Grand { temperature: 0.3, ..grand }, 0.01),
                self.lasso(GrandLasso::default(), 0.02, 0.03),
                self.appnp(),
                self.gcn(),
                self.res_sage(Deep { layers: 2, ..guarded }),
            ],
            () => vec![
                self.res_sage(quick),
                self.lasso(supervised_lasso, 0.01, 0.002),
                self.res_sage(guarded),
                self.appnp(),
            ],
        };
        if with_labels && !few_labels && candidates.len() > 1 {
            let is_deep = data.has_unlike_neighbours() && !data.has_many_features() && !data.multi_label;
            // With labels as input, fewer layers do the deepest network's work.
            candidates.truncate(candidates.len() - usize::from(is_deep));
            candidates.insert(1, self.masked(if is_deep { Deep { layers: 6, ..narrow } } else { quick }));
        }
        let too_wide = data.non_zeros.is_some() && data.nodes.saturating_mul(data.features) > MOST_SMOOTHED;
        candidates.retain(|candidate| !(too_wide && candidate.recipe.name() == "grand-lasso"));
        candidates
    }

    /// Bagging-GCN and self-training, as they are by name.
    fn remedies(&self) -> Vec<Candidate> {
        let (bagging, self_training) = (Bagging::default(), SelfTraining::default());
        let remedies = [
            (Imbalance::SelfTraining(self_training), self_training.rounds + 1),
            (Imbalance::Bagging(bagging), bagging.members),
        ];
        let gcn = Gcn { input_dropout: self.input_dropout(), ..Gcn::default() };
        let base = Candidate::new("gcn", gcn, self.data.network_cost(gcn.width, 1, gcn.layers, 0));
        let whole = |(remedy, runs)| Candidate {
            pace: Pace::Whole(runs * base.recipe.training.epochs),
            ..base.clone().with_remedy(remedy)
        };
        remedies.into_iter().filter(|_| self.most_hops >= gcn.layers).map(whole).collect()
    }

    /// The trusted GNN, where linked nodes tend to be alike and the features are many.
    fn judge(&self) -> Option<Candidate> {
        const PER_CONTRAST: f64 = 1.5e6;
        let open_set = OpenSet::default();
        let smoothing_steps = self.most_hops.checked_sub(2)?.min(open_set.smoothing_steps);
        let (cost, epochs) = (
            PER_CONTRAST + self.data.network_cost(open_set.network.width, 1, 2, 1),
            Recipe::new(open_set).training.epochs,
        );
        let networks = ((JUDGE_SHARE * self.work / cost) as usize / epochs).min(open_set.networks);
        let suits = !self.data.multi_label
            && !self.data.has_unlike_neighbours()
            && self.data.features >= FEWEST_FOR_NOVELTY;
        (suits && networks > 0).then(|| Candidate {
            pace: Pace::Whole(epochs),
            ..Candidate::new(
                "open-set",
                OpenSet { networks, smoothing_steps, ..open_set },
                networks as f64 * cost,
            )
        })
    }

    fn input_dropout(&self) -> f32 {
        if self.data.has_many_features() { 0.5 } else { 0.0 }
    }

    pub fn mlp(&self) -> Candidate {
        let mlp = Mlp { input_dropout: self.input_dropout(), ..Mlp::default() };
        let cost = self.data.rows_cost(
            self.data.non_zeros.map_or(self.data.features, |all| 3 * all / self.data.nodes),
            mlp.width,
        );
        let mut recipe = self.on_few_rows(mlp.into());
        if self.data.skewed || (self.data.classes == 2 && !self.data.multi_label) {
            recipe.training.monitor = Monitor::Loss;
        }
        Candidate::new("mlp", recipe, cost)
    }

    fn trees(&self, columns: usize) -> Candidate {
        const MOST_ROWS: f32 = 1e5;
        let trees = Trees {
            rows: Trees::default().rows.min(MOST_ROWS / self.data.labelled as f32),
            ..Trees::default()
        };
        let mut recipe = Recipe::new(trees);
        (recipe.training.learning_rate, recipe.training.patience) = (0.06, Some(30));
        Candidate::new("trees", recipe, self.data.trees_cost(&trees, columns))
    }

    /// With no `width` it is a linear model. Most summaries say little, so where it can it is a lasso, which drops those.
    fn perceptron(&self, columns: usize, width: usize) -> Candidate {
        let (input_dropout, labels) = (0.05, self.data.labelled as f32);
        let lasso = GrandLasso {
            steps: 0,
            width,
            sample: 0,
            views: 1,
            consistency: 0.0,
            input_dropout,
            ..GrandLasso::default()
        };
        let mlp = Mlp {
            layers: 1 + usize::from(width > 0),
            width: width.max(1),
            input_dropout,
            dropout: 0.3,
            ..Mlp::default()
        };
        let (recipe, learning_rate, weight_decay) = match (self.data.multi_label, width) {
            (true, _) => (mlp.into(), 0.01, (20.0 / labels).min(0.3)),
            (false, 0) => (lasso.into(), 0.05, 0.35 / labels.sqrt()),
            (false, _) => (lasso.into(), 0.02, 0.3 / labels.sqrt()),
        };
        let Recipe { model, training } = self.on_few_rows(recipe);
        let recipe = Recipe {
            model,
            training: Training { learning_rate, weight_decay, monitor: Monitor::Loss, ..training },
        };
        let cost = 1.5 * self.data.rows_cost(columns, width.max(self.data.classes));
        Candidate::new(if width == 0 { "linear" } else { "mlp" }, recipe, cost)
    }

    /// Many rows are learned sooner in batches.
    fn on_few_rows(&self, recipe: Recipe) -> Recipe {
        let (mut recipe, size) = (patient(recipe), (self.data.labelled / 64).clamp(256, 4096));
        let steps = self.data.labelled / size;
        if steps >= 4 {
            (recipe.training.batch_size, recipe.training.patience) = (Some(size), Some((200 / steps).max(3)));
        }
        recipe
    }

    fn gcn(&self) -> Candidate {
        let (layers, width) = (self.most_hops.min(2), 64);
        let gcn = Gcn {
            layers,
            width,
            input_dropout: self.input_dropout(),
            linear_head: layers == 1,
            ..Gcn::default()
        };
        Candidate::new(
            format!("gcn {layers}×{width}"),
            patient(gcn.into()),
            self.data.network_cost(width, 1, layers, 0),
        )
    }

    fn res_gcn(&self, deep: Deep) -> Candidate {
        self.residual("res-gcn", Deep::gcn, deep)
    }

    fn res_sage(&self, deep: Deep) -> Candidate {
        self.residual("res-sage", Deep::sage, deep)
    }

    fn residual(&self, name: &str, recipe: fn(Deep) -> Recipe, deep: Deep) -> Candidate {
        let (layers, width) = (deep.layers.min(self.most_hops).max(1), deep.width);
        // Its fused norms and sums take less than separate passes would.
        let cost = 0.7 * self.data.network_cost(width, 2, layers, 2 * (layers - 1));
        let candidate =
            Candidate::new(format!("{name} {layers}×{width}"), recipe(Deep { layers, ..deep }), cost);
        candidate.warming_up(if deep.norm == NormKind::Batch { 0 } else { self.slow_start() })
    }

    /// The steps that a network without batch norm takes to show its worth on many features, each of which is small.
    fn slow_start(&self) -> usize {
        if self.data.has_many_features() { 130 } else { 0 }
    }

    fn masked(&self, deep: Deep) -> Candidate {
        let (layers, Deep { width, input_dropout, .. }) = (deep.layers.min(self.most_hops), deep);
        let Recipe { model: network, training } = Deep { layers, input_dropout: 0.0, ..deep }.gcn();
        let recipe = Recipe {
            training,
            ..MaskedLabels { network, width, input_dropout, ..MaskedLabels::default() }.into()
        };
        let cost = 0.7 * self.data.network_cost(width, 1, layers, 2 * layers + 1);
        Candidate::new(format!("masked-labels {layers}×{width}"), recipe, cost)
    }

    /// The network for a graph too large for full steps.
    fn in_batches(&self) -> Candidate {
        let deep =
            Deep { layers: 2, width: 128, norm: NormKind::Layer, learning_rate: 0.003, ..Deep::default() };
        let mut candidate = self.res_sage(deep);
        let training = &mut candidate.recipe.training;
        (training.batch_size, training.patience) =
            (Some(1024), Some((300 * 1024 / self.data.labelled).clamp(2, 30)));
        candidate
    }

    fn appnp(&self) -> Candidate {
        let steps = Appnp::default().steps.min(self.most_hops);
        let appnp = Appnp { steps, input_dropout: self.input_dropout(), ..Appnp::default() };
        let cost = self.data.network_cost(appnp.width, 1, 0, 0)
            + self.data.network_cost(self.data.classes, 0, steps, 0);
        Candidate::new(with_steps("appnp", steps), appnp, cost).warming_up(self.slow_start() / 2)
    }

    fn grand(&self, grand: Grand, learning_rate: f32) -> Candidate {
        let steps = grand.steps.min(self.most_hops);
        let mut recipe = Recipe::new(Grand { steps, ..grand });
        recipe.training.learning_rate = learning_rate;
        let cost = (2 * grand.views + 1) as f64 / 3.0 * self.data.network_cost(grand.width, 1, steps, 0);
        Candidate::new(with_steps("grand", steps), recipe, cost).warming_up(self.slow_start())
    }

    fn lasso(&self, lasso: GrandLasso, learning_rate: f32, weight_decay: f32) -> Candidate {
        const PER_FEATURE: f64 = 3.0;
        const PER_VIEW: f64 = 5e4;
        let steps = lasso.steps.min(self.most_hops);
        let mut recipe =
            Recipe::new(GrandLasso { steps, input_dropout: 0.4 * self.input_dropout(), ..lasso });
        (recipe.training.learning_rate, recipe.training.weight_decay) = (learning_rate, weight_decay);
        let per_row = PER_FEATURE * (self.data.features + 4 * self.data.classes) as f64;
        let cost = lasso.views as f64 * (PER_VIEW + per_row * (self.data.labelled + lasso.sample) as f64);
        Candidate::new(with_steps("grand-lasso", steps), recipe, cost)
    }
}

fn with_steps(name: &str, steps: usize) -> String {
    format!("{name}, {steps} step{}", if steps == 1 { "" } else { "s" })
}

/// Runs until the validation nodes show no more gain.
fn patient(mut recipe: Recipe) -> Recipe {
    (recipe.training.epochs, recipe.training.patience) = (1000, Some(100));
    recipe
}
