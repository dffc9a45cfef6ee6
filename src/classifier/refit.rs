//! Training a classifier's model again, on every label.

use nodewise_graph::Split;
use nodewise_models::{Fitted, Labelled, Memory};
use nodewise_uncertainty::Trust;

use super::Description;
use super::seen::Seen;
use crate::{Caveat, Classifier, ClassifierBuilder, Data, Error, Evaluation, Result};

impl ClassifierBuilder<'_> {
    /// Trains the model that `classifier` chose on every label of `data`, which must be what that was fitted to.
    ///
    /// No label is then left to score or calibrate with. So each model inside runs the epochs that did best before, and
    /// the result keeps the calibration, the thresholds and the [figures](Classifier::evaluation) of `classifier`.
    ///
    /// # Errors
    /// As [`Self::fit`].
    pub fn refit<'d>(&self, classifier: &Classifier, data: impl Into<Data<'d>>) -> Result<Classifier> {
        let (data, old) = (data.into(), &*classifier.description);
        if data.dataset.class_names() != classifier.class_names() {
            return Err(Error::Mismatch("a refit needs the data that the model was fitted to".into()));
        }
        let all = Labelled::select(data.dataset.labels(), &data.dataset.labels().labelled())?;
        let dataset = data.dataset.clone().with_splits(Vec::new())?;
        let data = Data { dataset: &dataset, ..data };
        let (periods, memory) =
            classifier.periods_with(data, Some(&all), self.memory.unwrap_or_else(Memory::available))?;
        let split = Split { train: all.nodes().into(), ..Split::default() };
        let task =
            self.task(&periods.for_training(&dataset, &split, &[], Vec::new())?, &old.features, memory)?;
        let fitted = classifier.fitted.on(&self.device)?.refit(&task, self.seed_of_run(), self.progress)?;

        let sample = periods.whole.features.sample(all.nodes().iter().copied());
        let recentred = |fitted: &Fitted, trust: &Trust| -> Result<_> {
            let scores = fitted.score(task.workspace())?.select(&sample)?;
            Ok(trust.recentred(scores.outputs(), &dataset.labels().select(&sample)?)?)
        };
        let fallback = fitted.fallback()?.zip(old.fallback_trust.as_ref());
        let caveats = [&old.evaluation.caveats[..], &[Caveat::Refitted]].concat();
        let description = Description {
            trust: recentred(&fitted, &old.trust)?,
            fallback_trust: fallback.map(|(fitted, trust)| recentred(&fitted, trust)).transpose()?,
            evaluation: Evaluation { split, calibration: Vec::new(), caveats, ..old.evaluation.clone() },
            ..old.clone()
        };
        Classifier::new(
            fitted,
            description,
            Seen::new(data.ids, &periods.whole.own, all.nodes()).into(),
            Default::default(),
        )
    }
}
