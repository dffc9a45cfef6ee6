//! From data to a fitted [`Classifier`].

use nodewise_datasets::tables::{EdgeFeatures, Scales, Source};
use nodewise_graph::summaries::Summariser;
use nodewise_graph::{Dataset, FeatureView, Features, Labels, Split};
use nodewise_models::imbalance::is_skewed;
use nodewise_models::{Fitted, Inputs, Labelled, Memory, Task};
use nodewise_uncertainty::{Extras, Goal, set_aside};

use super::Description;
use super::calibration::{Calibration, fit_trust};
use super::features::{FeatureSource, Pipeline, rows_until};
use super::periods::{Periods, TrainingData};
use super::seen::Seen;
use super::verdict::{Judges, Verdict, assess};
use crate::shift::baseline::Baseline;
use crate::{Caveat, Classifier, ClassifierBuilder, Data, Error, Evaluation, Result};

impl ClassifierBuilder<'_> {
    /// Trains on the data's own split, or else on 60% of each class, validating on 20%, with any copies of
    /// a node on one side.
    ///
    /// A random third of the validation nodes is set aside for the thresholds. Nodes without features get
    /// them from the graph's [`Structure`](crate::datasets::tables::Structure).
    ///
    /// # Errors
    /// [`Error::Models`] for a setting out of its range, too little memory, a loss that diverges, or a cancelled
    /// fit. [`Error::Mismatch`] if there is only one class, or the model does not suit the data.
    pub fn fit<'d>(&self, data: impl Into<Data<'d>>) -> Result<Classifier> {
        self.levels.check()?;
        let data = data.into();
        let (dataset, labels) = (data.dataset, data.dataset.labels());
        expect_classes(dataset)?;
        let (mut split, groups) = self.split(dataset)?;
        let calibration = set_aside(&mut split, self.seed_of_run());
        let (held_out, names) = ([&split.valid[..], &calibration].concat(), dataset.class_names());
        let (train, used) = (
            Labelled::select(labels, &split.train)?,
            Labelled::select(labels, &[&split.train[..], &held_out].concat())?,
        );
        let copies = Caveat::Copies { nodes: groups.iter().map(Vec::len).sum(), groups: groups.len() };
        let mut caveats = Vec::from_iter((!groups.is_empty()).then_some(copies));

        let source = FeatureSource::learn(data)?;
        let (own, mut memory) = (source.of(data)?, self.memory.unwrap_or_else(Memory::available));
        let (scales, edges) = (self.scales(&source, dataset, &own)?, edge_features(data, &own)?);
        caveats.extend(scales.is_some().then_some(Caveat::Scaled));
        let pipeline = Pipeline { source: &source, scales: scales.as_ref(), edges: edges.as_ref() };
        let mut periods = pipeline.periods(data, own, &mut memory)?;
        if periods.past.is_some() && self.recipe.model.is_transductive() {
            return Err(Error::Mismatch(format!(
                "{} predicts only on the graph that it is fitted to, so a split in time order cannot hide later \
                 edges from it; choose another model",
                self.recipe.name()
            )));
        }
        let blocks = pipeline.blocks(periods.whole.features.width());
        let summariser = periods.learn_summaries(&self.recipe, &blocks, (&train, data.ids), &mut memory)?;
        caveats.extend(
            (summariser.is_none() && self.recipe.inputs() != Inputs::Features).then_some(Caveat::NoSummaries),
        );

        let training = |periods: &Periods| -> Result<_> {
            let training = periods.for_training(dataset, &split, &calibration, groups.clone())?;
            let memory = if periods.past.is_some() {
                Memory::beside(&training.dataset, memory.bytes())?
            } else {
                memory
            };
            Ok((self.task(&training, &source, memory)?, training))
        };
        let fitted = self.train(&training(&periods)?.0)?;
        // The weights have seen the training labels alone. From here on, all but the test labels are evidence.
        let summariser = needed(summariser, &fitted)?;
        periods.summarise(summariser.as_ref(), &used, data.ids)?;
        let (task, training) = training(&periods)?;
        let fallback = fitted.fallback()?;
        let calibrated = |fitted: &Fitted, may_cross_fit| -> Result<_> {
            let scored = fitted.score(task.workspace())?;
            let trust = fit_trust(
                fitted,
                &scored,
                &task,
                &training,
                self.calibration(train.labels(), may_cross_fit),
            )?;
            Ok((periods.past.is_none().then(|| assess(&trust, &scored, labels.nodes())).transpose()?, trust))
        };
        let (verdict, trust) = calibrated(&fitted, true)?;
        let (other, fallback_trust) =
            fallback.as_ref().map(|fallback| calibrated(fallback, false)).transpose()?.unzip();
        let judges =
            Judges { main: (&fitted, &trust), fallback: fallback.as_ref().zip(fallback_trust.as_ref()) };
        let verdict = match (verdict, other.flatten().zip(periods.whole.summaries())) {
            (Some(verdict), Some((other, summaries))) => {
                Verdict::merged(&summaries.informed, || Ok(verdict), || Ok(other))?
            }
            (Some(verdict), None) => verdict,
            (None, _) => periods.assess(judges, task.memory())?,
        };

        let counts = used.labels().class_counts();
        caveats.extend(super::caveat::of_sets(
            &trust,
            &verdict.assessment,
            labels,
            &held_out,
            &counts,
            names,
        ));
        caveats.iter().for_each(|caveat| log::warn!("{caveat}"));
        let squeezed = scales.as_ref().map_or(0..0, Scales::features);
        let baseline = Some(Baseline::new(&periods.whole, data.ids, &blocks, &split.train, squeezed)?);
        let marks = |nodes: &[u32]| Seen::new(data.ids, &periods.whole.own, nodes).into();
        let (seen, tested) = (marks(used.nodes()), marks(if fallback.is_some() { &split.test } else { &[] }));
        let evaluation = Evaluation {
            caveats,
            ..Evaluation::new(split, calibration, labels, &verdict, trust.decision().is_some())?
        };
        let (class_names, seed) = (names.into(), self.seed_of_run());
        let description = Description {
            class_names,
            features: source,
            scales,
            edges,
            summariser,
            baseline,
            trust,
            fallback_trust,
            evaluation,
            seed,
        };
        Classifier::new(fitted, description, seen, tested)
    }

    pub(super) fn seed_of_run(&self) -> u64 {
        self.seed.wrapping_add(self.run as u64)
    }

    fn is_auto(&self) -> bool {
        self.recipe.name() == "auto"
    }

    /// Scales for the features that were given as a matrix. Under a split in time order, the training nodes give them.
    fn scales(&self, source: &FeatureSource, dataset: &Dataset, own: &Features) -> Result<Option<Scales>> {
        let blocks = source.blocks(own.width());
        let Some(matrix) = blocks.iter().find(|block| block.source == Source::Matrix && self.scales_features)
        else {
            return Ok(None);
        };
        let nodes = match dataset.snapshots() {
            Some(_) => dataset.splits()[0].train.clone(),
            None => (0..own.nodes() as u32).collect(),
        };
        Ok(Scales::fit(own, matrix.features.start, &nodes)?)
    }

    pub(super) fn task(
        &self,
        training: &TrainingData,
        source: &FeatureSource,
        memory: Memory,
    ) -> Result<Task> {
        let task = Task::new(&training.dataset, &training.split)?
            .with_summaries(training.summaries.clone())
            .with_known(training.known.clone());
        Ok(task
            .with_id_features(source.structure().is_some())
            .on(&self.device)
            .within(memory)
            .cancelled_by(&self.cancel))
    }

    fn train(&self, task: &Task) -> Result<Fitted> {
        let fitted = self.recipe.fit_with_progress(task, self.seed_of_run(), self.progress)?;
        Ok(fitted.with_fallback(task, self.seed_of_run(), self.progress)?)
    }

    fn calibration(&self, train: &Labels, may_cross_fit: bool) -> Calibration<'_> {
        // Among several labels per node, each is weighed against the nodes that lack it.
        let are_rare = train.is_multi_label()
            && 11 * train.class_counts().iter().sum::<usize>() <= train.nodes() * train.classes();
        let usual = match () {
            () if self.recipe.training.imbalance.balances() => Goal::BalancedAccuracy,
            () if is_skewed(train) || are_rare => Goal::MacroF1,
            () => Goal::Accuracy,
        };
        let extras = Extras {
            left_out: None,
            goal: self.goal.or(self.is_auto().then_some(usual)),
            by_direction: self.is_auto(),
        };
        Calibration {
            levels: self.levels,
            extras,
            may_cross_fit,
            seed: self.seed_of_run(),
            progress: self.progress,
        }
    }

    /// This run's split, and the copies that a random one keeps together.
    fn split(&self, dataset: &Dataset) -> Result<(Split, Vec<Vec<u32>>)> {
        if dataset.splits().is_empty() {
            let groups = dataset.groups()?;
            return Ok((dataset.clone().with_groups(groups.clone())?.split(self.seed, self.run)?, groups));
        }
        let mut split = dataset.split(self.seed, self.run)?;
        // Without validation nodes, `auto` could neither choose nor be calibrated.
        if split.valid.is_empty() && self.is_auto() {
            split.hold_out(dataset.labels(), self.seed_of_run())?;
        }
        Ok((split, Vec::new()))
    }
}

/// The features that the edge rows give, as those of the training period scale them.
fn edge_features(data: Data, own: &Features) -> Result<Option<EdgeFeatures>> {
    let Some(rows) = data.edge_rows else { return Ok(None) };
    let rows = if data.dataset.snapshots().is_some() { rows_until(rows, 0)? } else { rows.clone() };
    Ok(EdgeFeatures::fit(&rows, matches!(own.view(), FeatureView::Sparse(_))))
}

/// As much of the summariser as the model came to read.
fn needed(summariser: Option<Summariser>, fitted: &Fitted) -> Result<Option<Summariser>> {
    Ok(match fitted.inputs()? {
        Inputs::Features => None,
        Inputs::Summaries => summariser.map(Summariser::without_labels),
        Inputs::Labels => summariser,
    })
}

/// With one class, a model would be right every time and have learned nothing.
fn expect_classes(dataset: &Dataset) -> Result<()> {
    let counts = dataset.class_names().iter().zip(dataset.labels().class_counts());
    match Vec::from_iter(counts.filter(|(_, count)| *count > 0))[..] {
        [(name, _)] if !dataset.labels().is_multi_label() => Err(Error::Mismatch(format!(
            "every labelled node has the one class {name:?}, so there is nothing to tell it from; label some nodes \
             of another class"
        ))),
        _ => Ok(()),
    }
}
