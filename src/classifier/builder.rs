//! From data and a few choices to a fitted [`Classifier`].

use candle_core::Device;
use nodewise_datasets::tables::{Scales, Source};
use nodewise_graph::{Dataset, Features, Split};
use nodewise_models::{Auto, Cancel, Memory, Progress, Recipe, Task};
use nodewise_uncertainty::{Levels, set_aside};

use super::Description;
use super::calibration::fit_trust;
use super::features::{FeatureSource, bytes_of_copy};
use super::seen::Seen;
use super::verdict::assess;
use crate::shift::baseline::Baseline;
use crate::{Caveat, Classifier, Data, Error, Evaluation, Result};

impl Classifier {
    /// Starts from seed 0 and the model [`Auto`], which chooses among several.
    pub fn builder<'a>() -> ClassifierBuilder<'a> {
        ClassifierBuilder {
            recipe: Auto::default().into(),
            seed: 0,
            run: 0,
            levels: Levels::default(),
            memory: None,
            device: Device::Cpu,
            scales_features: true,
            progress: &|_| (),
            cancel: Cancel::default(),
        }
    }
}

/// The choices to make before a [`Classifier`] is fitted.
#[derive(Clone)]
#[must_use]
pub struct ClassifierBuilder<'a> {
    recipe: Recipe,
    seed: u64,
    run: usize,
    levels: Levels,
    memory: Option<Memory>,
    device: Device,
    scales_features: bool,
    progress: Progress<'a>,
    cancel: Cancel,
}

impl std::fmt::Debug for ClassifierBuilder<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { recipe, seed, run, levels, .. } = self;
        let mut fields = formatter.debug_struct("ClassifierBuilder");
        fields.field("recipe", recipe).field("seed", seed).field("run", run).field("levels", levels);
        fields.finish_non_exhaustive()
    }
}

impl<'a> ClassifierBuilder<'a> {
    /// The model: an architecture's settings, or a whole [`Recipe`].
    pub fn model(self, model: impl Into<Recipe>) -> Self {
        Self { recipe: model.into(), ..self }
    }

    /// The model that would be fitted: the default, unless [`Self::model`] chose another.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The seed of every random choice.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Which of several runs this is, from 0. Run `i` takes the data's `i`-th split and the seed plus `i`.
    pub fn run(self, run: usize) -> Self {
        Self { run, ..self }
    }

    /// How often a node's candidates must hold its true class. The default is 0.9.
    pub fn coverage(self, coverage: f64) -> Self {
        let levels = Levels { coverage, ..self.levels };
        self.levels(levels)
    }

    /// The coverage, together with the rates that decide when to abstain.
    pub fn levels(self, levels: Levels) -> Self {
        Self { levels, ..self }
    }

    /// The memory that fitting may take beside the data. The default is what is available when it starts.
    pub fn memory(self, memory: Memory) -> Self {
        Self { memory: Some(memory), ..self }
    }

    /// Where it trains, and then predicts: the CPU by default, or a [GPU](crate::kernels::cuda_device).
    pub fn device(self, device: &Device) -> Self {
        Self { device: device.clone(), ..self }
    }

    /// A function to tell of each epoch.
    pub fn progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// What stops the fit from another thread, or from a handler for Ctrl-C.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Whether features that are given as numbers, and are far from 1 in size, are [scaled](Scales). By
    /// default they are.
    pub fn scale_features(self, scales_features: bool) -> Self {
        Self { scales_features, ..self }
    }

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
        let seed = self.seed.wrapping_add(self.run as u64);
        let calibration = set_aside(&mut split, seed);
        let mut caveats = Vec::new();
        if !groups.is_empty() {
            caveats.push(Caveat::Copies { nodes: groups.iter().map(Vec::len).sum(), groups: groups.len() });
        }

        let source = FeatureSource::learn(data)?;
        let features = source.of(data)?;
        let (blocks, mut memory) =
            (source.blocks(features.width()), self.memory.unwrap_or_else(Memory::available));
        let matrix = blocks.iter().find(|block| block.source == Source::Matrix && self.scales_features);
        let scales =
            matrix.map(|matrix| scales_for(dataset, &features, matrix.features.start)).transpose()?.flatten();
        if scales.is_some() {
            memory = memory.reserve("a scaled copy of the features", bytes_of_copy(&features))?;
            caveats.push(Caveat::Scaled);
        }
        let periods = source.periods(data, features, scales.as_ref())?;
        if periods.past.is_some() && self.recipe.model.is_transductive() {
            return Err(Error::Mismatch(format!(
                "{} predicts only on the graph that it is fitted to, so a split in time order cannot hide later \
                 edges from it; choose another model",
                self.recipe.name()
            )));
        }

        let training = periods.for_training(dataset, &split, &calibration, groups)?;
        if periods.past.is_some() {
            memory = Memory::beside(&training.dataset, memory.bytes())?;
        }
        let task = Task::new(&training.dataset, &training.split)?
            .on(&self.device)
            .within(memory)
            .cancelled_by(&self.cancel);
        let fitted = self.recipe.fit_with_progress(&task, seed, self.progress)?;
        let scored = fitted.score(task.workspace())?;
        let trust = fit_trust(&fitted, &scored, &task, &training, self.levels, seed, self.progress)?;
        let (verdict, own) = match periods.past {
            None => assess(&trust, &scored, dataset.graph().nodes())?,
            Some(_) => periods.assess(&fitted, &trust, memory)?,
        };
        drop(scored);

        let (held_out, names) = ([&split.valid[..], &calibration].concat(), dataset.class_names());
        let used = [&split.train[..], &held_out].concat();
        let counts = labels.select(&used)?.class_counts();
        caveats.extend(super::caveat::of_sets(&trust, &verdict, labels, &held_out, &counts, names));
        caveats.iter().for_each(|caveat| log::warn!("{caveat}"));
        let squeezed = scales.as_ref().map_or(0..0, Scales::features);
        let baseline = Some(Baseline::new(&periods.whole, data.ids, &blocks, &split.train, squeezed)?);
        let evaluation =
            Evaluation { caveats, ..Evaluation::new(split, calibration, labels, own.view(), &verdict)? };
        let description = Description {
            class_names: names.into(),
            features: source,
            scales,
            baseline,
            trust,
            evaluation,
            seed,
        };
        Ok(Classifier {
            fitted: fitted.into(),
            description: description.into(),
            seen: Seen::new(data.ids, &periods.whole.features, &used).into(),
            allows_shift: false,
        })
    }

    /// This run's split, and the copies that a random one keeps together.
    fn split(&self, dataset: &Dataset) -> Result<(Split, Vec<Vec<u32>>)> {
        if !dataset.splits().is_empty() {
            return Ok((dataset.split(self.seed, self.run)?, Vec::new()));
        }
        let groups = dataset.groups()?;
        Ok((dataset.clone().with_groups(groups.clone())?.split(self.seed, self.run)?, groups))
    }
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

/// Scales for the features from `first` on. Under a split in time order, the training nodes give them.
fn scales_for(dataset: &Dataset, features: &Features, first: usize) -> Result<Option<Scales>> {
    let nodes = match dataset.snapshots() {
        Some(_) => dataset.splits()[0].train.clone(),
        None => (0..features.nodes() as u32).collect(),
    };
    Ok(Scales::fit(features, first, &nodes)?)
}
