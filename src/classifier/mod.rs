//! The classifier: its parts, and its predictions.

pub(crate) mod builder;
pub(crate) mod calibration;
pub(crate) mod caveat;
pub(crate) mod evaluation;
pub(crate) mod features;
mod fit;
#[cfg(feature = "report")]
mod page;
pub(crate) mod periods;
mod refit;
pub(crate) mod seen;
mod surroundings;
pub(crate) mod verdict;
pub(crate) mod view;

use std::sync::Arc;

use candle_core::Device;
use nodewise_datasets::tables::{
    EdgeFeatures, Encoder, FeatureBlock, Ids, Options, Role, Scales, Structure, Tables,
};
use nodewise_graph::summaries::{Links, Summariser};
use nodewise_kernels::Precision;
use nodewise_layers::NodeRows;
use nodewise_models::{Fitted, Input, Labelled, Memory};
use nodewise_uncertainty::Trust;
use serde::{Deserialize, Serialize};

use crate::classifier::features::{FeatureSource, Pipeline};
use crate::classifier::periods::Periods;
use crate::classifier::seen::{Match, Seen};
use crate::classifier::verdict::{Judges, Verdict};
use crate::predictions::fingerprint;
use crate::shift::baseline::Baseline;
use crate::{Data, Error, Evaluation, Predictions, Result, Shift};

/// By how many deviations a node with a far value passes the threshold of novelty.
const FAR_NOVELTY: f32 = 5.0;

/// A trained model with its calibration, its class names and the way that it reads its features.
///
/// It is `Send + Sync`, and cloning shares it.
#[derive(Clone)]
pub struct Classifier {
    pub(crate) fitted: Arc<Fitted>,
    fallback: Option<Arc<Fitted>>,
    pub(crate) description: Arc<Description>,
    /// The nodes that it was fitted to; and if it reads known labels, those that it was tested on.
    pub(crate) seen: Arc<Seen>,
    pub(crate) tested: Arc<Seen>,
    pub(crate) allows_shift: bool,
}

/// All of a classifier but its model.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Description {
    pub(crate) class_names: Arc<[String]>,
    pub(crate) features: FeatureSource,
    #[serde(default)]
    pub(crate) scales: Option<Scales>,
    #[serde(default)]
    pub(crate) edges: Option<EdgeFeatures>,
    #[serde(default)]
    pub(crate) summariser: Option<Summariser>,
    /// A file of format version 1 has none.
    #[serde(default)]
    pub(crate) baseline: Option<Baseline>,
    pub(crate) trust: Trust,
    #[serde(default)]
    pub(crate) fallback_trust: Option<Trust>,
    pub(crate) evaluation: Evaluation,
    pub(crate) seed: u64,
}

impl Description {
    pub(crate) fn pipeline(&self) -> Pipeline<'_> {
        Pipeline { source: &self.features, scales: self.scales.as_ref(), edges: self.edges.as_ref() }
    }
}

impl Classifier {
    pub(crate) fn new(
        fitted: Fitted,
        description: impl Into<Arc<Description>>,
        seen: Arc<Seen>,
        tested: Arc<Seen>,
    ) -> Result<Self> {
        let fallback = fitted.fallback()?.map(Arc::new);
        Ok(Self {
            fitted: fitted.into(),
            fallback,
            description: description.into(),
            seen,
            tested,
            allows_shift: false,
        })
    }

    /// The same classifier, predicting on another device. One that was loaded starts on the CPU.
    pub fn on(&self, device: &Device) -> Result<Self> {
        let fallback =
            self.fallback.as_ref().map(|fallback| fallback.on(device).map(Arc::new)).transpose()?;
        Ok(Self { fitted: self.fitted.on(device)?.into(), fallback, ..self.clone() })
    }

    /// The same classifier, predicting in `precision`. It starts in float32, whatever it was trained in. bf16 is faster
    /// on a CPU that has the instructions, and moves the probabilities a little.
    ///
    /// # Errors
    /// [`Error::Models`] for bf16 on a GPU, or if the whole model works only in float32.
    pub fn in_precision(&self, precision: Precision) -> Result<Self> {
        if precision == self.fitted.precision() {
            return Ok(self.clone());
        }
        let fitted = self.fitted.in_precision(precision)?;
        Ok(Self { fallback: fitted.fallback()?.map(Arc::new), fitted: fitted.into(), ..self.clone() })
    }

    /// The same classifier, predicting even on data that has [shifted](Shift) grossly since training.
    #[must_use]
    pub fn allow_shift(&self) -> Self {
        Self { allows_shift: true, ..self.clone() }
    }

    /// Reads tables as those of training were read. They need no labels, but a classifier that
    /// [reads known labels](Self::reads_labels) takes any in training's label column.
    ///
    /// # Errors
    /// [`Error::Tables`] if a file cannot be read or lacks a column of training. [`Error::Mismatch`] if this
    /// classifier was not fitted to tables.
    pub fn read(&self, options: &Options) -> Result<Tables> {
        let refused =
            || Error::Mismatch("this model was not trained on tables, so it cannot read any".into());
        let encoder = self.encoder().ok_or_else(refused)?;
        // The model's own classes are no gaps, however they are spelled.
        let own = self.class_names().iter().filter(|_| options.label.is_some() || self.reads_labels());
        let classes = options.classes.iter().chain(own).cloned().collect::<std::collections::BTreeSet<_>>();
        let classes = classes.into_iter().collect();
        let read = if self.reads_labels() { Encoder::read_with_labels } else { Encoder::read };
        let tables =
            read(encoder, &Options { ignore: Vec::new(), keep: Vec::new(), classes, ..options.clone() })?;
        // Training's own `ignore` and `keep` may be repeated, since they change nothing.
        let has = |name: &str, is_used: bool| {
            let columns = tables
                .columns
                .iter()
                .chain(&tables.edge_columns)
                .filter(|column| (column.role != Role::Ignored) == is_used);
            let mut names = columns.flat_map(|column| column.name.split(':').take(1).chain([&*column.name]));
            names.any(|other| other.eq_ignore_ascii_case(name))
        };
        let is_gephi_type = |name: &str| name.eq_ignore_ascii_case("type") && !has(name, true);
        let ignored = options.ignore.iter().find(|name| !has(name, false) && !is_gephi_type(name));
        let kept = options.keep.iter().find(|name| !has(name, true));
        match ignored.map(|name| ("Options::ignore", name)).or(kept.map(|name| ("Options::keep", name))) {
            Some((flag, name)) => Err(nodewise_datasets::tables::Error::Setting(format!(
                "the columns were fixed in training, so leave out {flag} {name:?}"
            ))
            .into()),
            None => Ok(tables),
        }
    }

    /// Labels every node of any graph with the same features.
    ///
    /// A classifier that [reads known labels](Self::reads_labels) takes those of `data` as evidence for the other nodes.
    /// It leaves out the labels of the data's test nodes, and of the nodes that it was tested on itself.
    ///
    /// A classifier that was fitted to tables takes those, or others from [`Self::read`].
    ///
    /// # Errors
    /// [`Error::Shift`] if the data differs grossly from that of training, in something that the model relies on.
    pub fn predict<'a>(&self, data: impl Into<Data<'a>>) -> Result<Predictions> {
        self.predict_within(data, Memory::available())
    }

    /// As [`Self::predict`], with another limit than the memory that is available. Where one pass over
    /// the graph would not fit, it works layer by layer, with the same result but for rounding.
    pub fn predict_within<'a>(&self, data: impl Into<Data<'a>>, memory: Memory) -> Result<Predictions> {
        let data = data.into();
        let (periods, memory) = self.periods(data, memory)?;
        self.predict_periods(&periods, data.ids, memory)
    }

    fn predict_periods(&self, periods: &Periods, ids: Option<&Ids>, memory: Memory) -> Result<Predictions> {
        let verdict = periods.assess(self.judges(), memory)?;
        let (view, far) = (&periods.whole, self.far_nodes(&periods.whole.features));
        let own = || {
            if periods.past.is_some() {
                self.own_probabilities(view, memory)
            } else {
                Ok(verdict.own.clone())
            }
        };
        let shifts = self.allowed(self.shifts(view, ids, &own, &far, memory)?)?;
        Ok(Predictions {
            graph: Some(fingerprint(&view.graph)),
            shifts,
            known_labels: view.known_labels(),
            ..self.named(verdict, &far)
        })
    }

    /// Labels the seeds of `input`. A neighbourhood needs the model's hops and no more. It makes no
    /// check for [shift](Shift) in the graph as a whole, and knows no label.
    ///
    /// # Errors
    /// [`Error::Models`] if the model reads the statistics of edge rows, or in a neighbourhood the summaries, since an input
    /// holds neither. A [`Scorer`](crate::Scorer) serves any model.
    pub fn predict_input(&self, input: &Input) -> Result<Predictions> {
        let Description { scales, summariser, edges, .. } = &*self.description;
        let mut input = input.clone();
        if let Some(scales) = scales {
            let features = scales.apply(&input.features.to_features()?)?;
            input.features = NodeRows::from_features(&features, input.features.device())?;
        }
        if edges.is_some() && input.features.dims()?.1 != self.fitted.shape().features {
            return Err(nodewise_models::Error::Data(
                "this model also reads the statistics of each node's edges; score single nodes with a Scorer"
                    .into(),
            )
            .into());
        }
        if let (Some(summariser), None, None) = (summariser, edges, input.graph.hops()) {
            let relations = Links::new(input.graph.graph(), None, summariser.direction())?.relations();
            input.summaries = Some(summariser.apply(&relations, &input.features.to_features()?, None)?);
        }
        self.predict_scaled(&input)
    }

    /// As [`Self::predict_input`], where the features have been scaled already and any summaries made.
    pub(crate) fn predict_scaled(&self, input: &Input) -> Result<Predictions> {
        let verdict = self.judges().assess_input(input)?;
        let seeds = input.features.first(input.seeds()).and_then(|seeds| seeds.to_features());
        let graph = input.graph.hops().is_none().then(|| fingerprint(input.graph.graph()));
        Ok(Predictions { graph, ..self.named(verdict, &self.far_nodes(&seeds?)) })
    }

    /// Whether its model takes the known labels around a node as evidence. It then has a second model, calibrated by
    /// itself, for the nodes that have [too few](Predictions::is_without_labels).
    pub fn reads_labels(&self) -> bool {
        self.fallback.is_some()
    }

    pub(crate) fn judges(&self) -> Judges<'_> {
        Judges {
            main: (&self.fitted, self.trust()),
            fallback: self.fallback.as_deref().zip(self.fallback_trust()),
        }
    }

    /// Whether each node of `data` is one whose label this classifier was fitted to, in training, validation
    /// or calibration. `None` for a file of format version 1, which does not record them.
    ///
    /// It knows such a node by its id and its features; or by its id alone, if most of the known ids still have
    /// their features or their edges.
    pub fn fitted_to<'a>(&self, data: impl Into<Data<'a>>) -> Result<Option<Vec<bool>>> {
        let Some(baseline) = &self.description.baseline else { return Ok(None) };
        let data = data.into();
        let (graph, pipeline) = (data.dataset.graph(), self.description.pipeline());
        let own = pipeline.scaled(pipeline.source.of(data)?, &mut Memory::available())?;
        let matches: Vec<_> =
            (0..graph.nodes() as u32).map(|node| self.seen.find(data.ids, &own, node)).collect();
        let count = |kind: Match| matches.iter().filter(|&&found| found == kind).count();
        let are_same = baseline
            .is_same_graph(graph, data.ids)
            .unwrap_or(10 * count(Match::IdAndRow) >= count(Match::Id));
        Ok(Some(matches.iter().map(|&found| are_same && found != Match::Nothing).collect()))
    }

    /// `data` as the model reads it, and the memory that this leaves.
    pub(crate) fn periods(&self, data: Data, memory: Memory) -> Result<(Periods, Memory)> {
        self.periods_with(data, None, memory)
    }

    /// As [`Self::periods`], with these labels `known` in place of the usual ones.
    fn periods_with(
        &self,
        data: Data,
        known: Option<&Labelled>,
        mut memory: Memory,
    ) -> Result<(Periods, Memory)> {
        let pipeline = self.description.pipeline();
        let mut periods = pipeline.periods(data, pipeline.source.of(data)?, &mut memory)?;
        let Some(summariser) = &self.description.summariser else { return Ok((periods, memory)) };
        // Features that come from the edges change as the graph grows.
        let is_tested = |node| match self.tested.find(data.ids, &periods.whole.own, node) {
            Match::Id => self.structure().is_some(),
            found => found == Match::IdAndRow,
        };
        let usual =
            || surroundings::evidence(data, self.class_names(), self.fitted.shape().multi_label, is_tested);
        let (known, memory) = (known.cloned().map_or_else(usual, Ok)?, periods.reserve(summariser, memory)?);
        periods.summarise(Some(summariser), &known, data.ids)?;
        Ok((periods, memory))
    }

    pub(crate) fn blocks(&self) -> Vec<FeatureBlock> {
        self.description.pipeline().blocks(self.fitted.shape().features)
    }

    pub(crate) fn far_nodes(&self, features: &nodewise_graph::Features) -> Vec<(u32, u32, f32)> {
        self.description.baseline.as_ref().map_or(Vec::new(), |baseline| baseline.far_nodes(features))
    }

    /// The same findings, unless some are gross and that is not allowed.
    pub(crate) fn allowed(&self, shifts: Vec<Shift>) -> Result<Vec<Shift>> {
        if self.allows_shift || shifts.iter().all(|shift| !shift.is_gross) {
            shifts.iter().for_each(|shift| log::warn!("{shift}"));
            return Ok(shifts);
        }
        Err(Error::Shift(shifts.into_iter().filter(|shift| shift.is_gross).collect()))
    }

    /// The verdict with its class names, and with each of the `far` nodes marked as novel.
    pub(crate) fn named(
        &self,
        Verdict { assessment: mut verdict, by_fallback, .. }: Verdict,
        far: &[(u32, u32, f32)],
    ) -> Predictions {
        let abstention = [self.trust(), self.fallback_trust().unwrap_or(self.trust())].map(Trust::abstention);
        for &(node, _, excess) in far {
            let least =
                abstention[usize::from(by_fallback[node as usize])].most_novelty.unwrap_or(0.0).max(0.0)
                    + FAR_NOVELTY;
            let novelty = &mut verdict.novelty[node as usize];
            *novelty = novelty.max(least + excess.ln());
        }
        let (names, multi_label) = (self.description.class_names.clone(), self.fitted.shape().multi_label);
        Predictions {
            verdict,
            abstention,
            by_fallback,
            known_labels: 0,
            names,
            multi_label,
            graph: None,
            shifts: Vec::new(),
        }
    }

    /// What turns rows into features, if it was fitted to tables.
    pub fn encoder(&self) -> Option<&Encoder> {
        match &self.description.features {
            FeatureSource::Tables(encoder) => Some(encoder),
            _ => None,
        }
    }

    /// What turns edges into features, if the nodes had none of their own.
    pub fn structure(&self) -> Option<&Structure> {
        self.description.features.structure()
    }

    /// All that was fitted after the model: the calibration, the scale of novelty and the thresholds.
    pub fn trust(&self) -> &Trust {
        &self.description.trust
    }

    /// The same for its model that needs no labels, if it [reads any](Self::reads_labels).
    pub fn fallback_trust(&self) -> Option<&Trust> {
        self.description.fallback_trust.as_ref()
    }

    /// How it did on the data that it was fitted to.
    pub fn evaluation(&self) -> &Evaluation {
        &self.description.evaluation
    }

    /// The name of each class.
    pub fn class_names(&self) -> &[String] {
        &self.description.class_names
    }

    /// The features of `data` as [the model](Self::fitted) reads them: scaled, made from the edges, or
    /// followed by the edges' statistics, where those of training were.
    pub fn features<'a>(&self, data: impl Into<Data<'a>>) -> Result<nodewise_graph::Features> {
        let (data, pipeline) = (data.into(), self.description.pipeline());
        Ok(pipeline.periods(data, pipeline.source.of(data)?, &mut Memory::available())?.whole.features)
    }

    /// The model, with its settings and its history. Its input needs [`Self::features`].
    pub fn fitted(&self) -> &Fitted {
        &self.fitted
    }
}

impl std::fmt::Debug for Classifier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("Classifier")
            .field("fitted", &self.fitted)
            .field("class_names", &self.class_names())
            .finish_non_exhaustive()
    }
}
