//! Fitting a recipe, with any remedy that works around the training loop.

use crate::imbalance::Imbalance;
use crate::imbalance::bagging::Bagging;
use crate::imbalance::{sampling, smote};
use crate::{Checkpoint, Ensemble, Error, FitContext, Fitted, Progress, Recipe, Result, Task, Training};

impl Recipe {
    /// Trains the model. The same seed gives the same bits, on any number of threads.
    ///
    /// # Errors
    /// [`Error::Setting`] and [`Error::Data`] where the recipe does not suit itself or the task, [`Error::Memory`],
    /// [`Error::Diverged`] and [`Error::Cancelled`].
    pub fn fit(&self, task: &Task, seed: u64) -> Result<Fitted> {
        self.fit_with_progress(task, seed, &|_| ())
    }

    /// As [`Self::fit`], telling `progress` of each epoch.
    pub fn fit_with_progress(&self, task: &Task, seed: u64, progress: Progress) -> Result<Fitted> {
        self.check()?;
        if task.graph().weights().is_some() && !self.model.takes_weights() {
            return Err(Error::Data(format!(
                "the edges have weights, which {} with these settings cannot use; choose another aggregator, or \
                 ignore the weights",
                self.name()
            )));
        }
        self.fit_with_remedy(task, seed, progress)
    }

    /// Applies a remedy that works around the training loop, and passes on one that works inside it.
    fn fit_with_remedy(&self, task: &Task, seed: u64, progress: Progress) -> Result<Fitted> {
        let remedy = self.training.imbalance;
        remedy.expect_fit_for(task)?;
        let context = FitContext { task, training: &self.training, seed, progress };
        let monitor = self.training.monitor.for_task(task, remedy);
        let mut plain = Training { imbalance: Imbalance::None, monitor, ..self.training.clone() };
        plain.overrides.remove("imbalance");
        let without = |change: &dyn Fn(Task) -> Result<Task>| {
            self.fit_model(FitContext { training: &plain, ..context }, change)
        };
        let on = |positions: Vec<u32>| without(&|task| task.with_train(task.train().subset(&positions)?));
        let labels = task.train().labels();
        let checkpoint = match remedy {
            Imbalance::Bagging(bagging) => {
                return bagged(bagging, self).fit_with_progress(task, seed, progress);
            }
            Imbalance::SelfTraining(self_training) => {
                self_training.fit(self, context, &|context| self.fit_model(context, &Ok))
            }
            Imbalance::OverSampling => on(sampling::over(labels, seed)),
            Imbalance::UnderSampling { per_class } => on(sampling::under(labels, per_class, seed)),
            Imbalance::Bootstrap => on(sampling::bootstrap(labels, seed)),
            Imbalance::Smote => without(&|task| smote::with_new_nodes(&task, seed)),
            Imbalance::None | Imbalance::ReWeight | Imbalance::EmbedSmote | Imbalance::BalancedSoftmax => {
                self.fit_model(context, &Ok)
            }
        }?;
        Fitted::new(self.clone(), task.shape(), checkpoint, task.device())
    }

    /// Fits the model to the inputs that it reads, after a `change` to that task.
    fn fit_model(&self, context: FitContext, change: &dyn Fn(Task) -> Result<Task>) -> Result<Checkpoint> {
        if self.model.passes_on_training() {
            return self.model.fit(FitContext { task: &change(context.task.clone())?, ..context });
        }
        let inputs = self.training.inputs.min(context.task.inputs());
        let task = &change(context.task.reading(inputs)?)?;
        self.model.fit(FitContext { task, ..context })?.reading(inputs, task.features().width())
    }
}

/// Copies of `base`, each of which samples the training nodes.
fn bagged(bagging: Bagging, base: &Recipe) -> Recipe {
    let mut member = base.clone();
    member.training.imbalance = bagging.member_remedy();
    Ensemble { members: vec![member; bagging.members], rule: bagging.rule }.into()
}
