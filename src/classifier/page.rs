//! The numbers of the report page.

use std::collections::BTreeMap;
use std::path::Path;

use ndarray::Array1;
use nodewise_datasets::tables::Note;
use nodewise_graph::Dataset;
use nodewise_metrics::Summary;
use nodewise_models::{Auto, Epoch, Labelled, Memory, Task};
use nodewise_report::{EmbeddingMap, Example, Neighbour, Page, PartScores};

use super::evaluation::{reliability, with_aupr_of};
use super::periods::Periods;
use crate::data::id_of;
use crate::files::output::write_whole;
use crate::predictions::label_names;
use crate::{Caveat, Classifier, Data, Error, Predictions, Result, Role};

const EXAMPLES: usize = 15;
const NEIGHBOURS: usize = 5;

impl Classifier {
    /// Writes [`Self::report`] as one HTML page. If this fails, whatever was at `path` is still there.
    pub fn save_report<'a>(&self, data: impl Into<Data<'a>>, path: impl AsRef<Path>) -> Result<()> {
        self.save_report_within(data, path, Memory::available())
    }

    /// As [`Self::save_report`], with another limit than the memory that is available.
    pub fn save_report_within<'a>(
        &self,
        data: impl Into<Data<'a>>,
        path: impl AsRef<Path>,
        memory: Memory,
    ) -> Result<()> {
        let html = self.report_within(data, memory)?.html()?;
        write_whole(path.as_ref(), |out| out.write_all(html.as_bytes()))
    }

    /// How it did on `data`, which must be what it was just fitted to. This trains an MLP to compare with.
    pub fn report<'a>(&self, data: impl Into<Data<'a>>) -> Result<Page> {
        self.report_within(data, Memory::available())
    }

    /// As [`Self::report`], with another limit than the memory that is available.
    pub fn report_within<'a>(&self, data: impl Into<Data<'a>>, memory: Memory) -> Result<Page> {
        let (data, split) = (data.into(), &self.evaluation().split);
        if split.train.is_empty()
            || self.evaluation().caveats.contains(&Caveat::Refitted)
            || data.dataset.class_names() != self.class_names()
        {
            return Err(Error::Mismatch(
                "a report needs the data that the model was fitted to, and the split, which a saved model lacks, as a \
                 refitted one does"
.into(),
            ));
        }
        let (periods, memory) = self.periods(data, memory)?;
        let predictions = self.predict_periods(&periods, data.ids, memory)?;
        let scored = self.scored(data.dataset, &periods, &predictions, memory)?;
        let mapped = periods.whole.features.sample(0..predictions.nodes() as u32);
        let workspace = periods.whole.workspace(self.fitted.device(), memory);
        let map = EmbeddingMap::new(
            self.fitted.score(&workspace)?.select(&mapped)?.embeddings.view(),
            self.description.seed,
        )?;
        let nodes = Nodes {
            data,
            predictions: &predictions,
            labels: label_names(data.dataset),
            roles: self.evaluation().roles(predictions.nodes()),
        };
        let likeliest = |&place: &usize| {
            let (node, shares) = (mapped[place] as usize, predictions.probabilities());
            let share = |class: &u32| shares[(node, *class as usize)];
            predictions.classes(node).into_iter().max_by(|a, b| share(a).total_cmp(&share(b)))
        };
        Ok(Page {
            title: format!("{} on {} nodes", self.fitted.recipe().name(), predictions.nodes()),
            facts: self.facts(data.dataset),
            warnings: self.warnings(data.notes),
            class_names: self.class_names().into(),
            training_counts: data.dataset.labels().select(&split.train)?.class_counts(),
            scored,
            losses: self.losses(),
            map_classes: map.nodes.iter().map(likeliest).collect(),
            map: map.points,
            least_certain: nodes.highest(|node| -predictions.confidence(node)),
            most_novel: nodes.highest(|node| predictions.novelty(node)),
        })
    }

    fn warnings(&self, notes: &[Note]) -> Vec<String> {
        let warns = |note: &&Note| {
            matches!(note, Note::Leak { .. } | Note::GivesLabelAway { .. } | Note::BlankNodes { .. })
        };
        let caveats = self.evaluation().caveats.iter().map(ToString::to_string);
        notes.iter().filter(warns).map(ToString::to_string).chain(caveats).collect()
    }

    fn facts(&self, dataset: &Dataset) -> Vec<(String, String)> {
        let evaluation = self.evaluation();
        let origin = if self.structure().is_some() { ", from the edges" } else { "" };
        let (split, wanted) = (&evaluation.split, 100.0 * self.trust().levels().coverage);
        let parts = [&split.train, &split.valid, &evaluation.calibration, &split.test];
        let facts = [
            ("Edges", Some(dataset.graph().edge_count().to_string())),
            ("Features", Some(format!("{}{origin}", self.fitted.shape().features))),
            ("Classes", Some(self.class_names().len().to_string())),
            (
                "Train / valid / calibration / test",
                Some(parts.map(|part| part.len().to_string()).join(" / ")),
            ),
            ("Epoch kept", Some(self.fitted.history().best_epoch.to_string())),
            (
                "True class among the candidates",
                evaluation.coverage.map(|share| format!("{:.1}% (aim: {wanted:.0}%)", 100.0 * share)),
            ),
            ("Candidates per node", evaluation.set_size.map(|size| format!("{size:.2}"))),
        ];
        facts.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
    }

    fn losses(&self) -> Vec<(String, Vec<(f64, f64)>)> {
        let curve = |name: &str, loss: fn(&Epoch) -> Option<f32>| {
            let epochs = self.fitted.history().epochs.iter();
            let points = epochs.filter_map(|epoch| Some((epoch.number as f64, loss(epoch)?.into())));
            Some((name.to_owned(), points.collect::<Vec<_>>())).filter(|(_, points)| !points.is_empty())
        };
        let curves = [
            curve("training", |epoch| Some(epoch.train_loss)),
            curve("validation", |epoch| epoch.valid_loss),
        ];
        curves.into_iter().flatten().collect()
    }

    /// The figures on the test nodes, or failing those on the validation nodes.
    fn scored(
        &self,
        dataset: &Dataset,
        periods: &Periods,
        predictions: &Predictions,
        memory: Memory,
    ) -> Result<Option<PartScores>> {
        let evaluation = self.evaluation();
        let (part, nodes, own) = match (&evaluation.test, &evaluation.valid) {
            (Some(own), _) => ("test", &evaluation.split.test, own),
            (None, Some(own)) => ("validation", &evaluation.split.valid, own),
            (None, None) => return Ok(None),
        };
        let labelled = Labelled::select(dataset.labels(), nodes)?;
        let periods = &periods.with_own_features();
        let training = periods.for_training(dataset, &evaluation.split, &[], Vec::new())?;
        let task = &Task::new(&training.dataset, &training.split)?.on(self.fitted.device()).within(memory);
        let mlp = Auto::without_graph(task).fit(task, self.description.seed)?;
        let workspace = periods.view_of(nodes[0]).workspace(self.fitted.device(), memory);
        let (own_rows, shares) =
            (Vec::from_iter(0..nodes.len() as u32), mlp.score(&workspace)?.select(nodes)?.probabilities);
        let own_rows = Labelled::new(own_rows, labelled.labels().clone())?;
        let mlp_name = if self.structure().is_some() { "MLP on the same features" } else { "No graph (MLP)" };
        let baselines =
            [(mlp_name, own_rows.score(shares.view())?), ("Majority class", majority(task, &own_rows)?)];
        let mut confusions = BTreeMap::new();
        for (&node, truth) in nodes.iter().zip(labelled.classes()) {
            for predicted in predictions.classes(node as usize) {
                *confusions.entry((truth, predicted)).or_default() += 1;
            }
        }
        Ok(Some(PartScores {
            part: part.into(),
            model: (self.fitted.recipe().name().into(), own.clone()),
            baselines: baselines
                .into_iter()
                .filter_map(|(name, scores)| {
                    Some((name.into(), with_aupr_of(scores?, evaluation.aupr_class)))
                })
                .collect(),
            aupr_class: evaluation.aupr_class,
            confusions,
            reliability: reliability(&labelled, predictions.assessment())?,
        }))
    }
}

/// The scores of giving every node the classes' shares among the training nodes.
fn majority(task: &Task, labelled: &Labelled) -> Result<Option<Summary>> {
    let counts = task.train().labels().class_counts();
    let shares =
        Array1::from_iter(counts.iter().map(|&count| count as f32 / task.train().nodes().len() as f32));
    let rows =
        shares.broadcast((labelled.nodes().len(), counts.len())).expect("a row repeats down any matrix");
    Ok(labelled.score(rows)?)
}

/// What is known of each node.
struct Nodes<'a> {
    data: Data<'a>,
    predictions: &'a Predictions,
    labels: Vec<Vec<&'a str>>,
    roles: Vec<Option<Role>>,
}

impl Nodes<'_> {
    /// The nodes with the highest `key`, of those that the model did not train on.
    fn highest(&self, key: impl Fn(usize) -> f32) -> Vec<Example> {
        let unseen = (0..self.roles.len()).filter(|&node| self.roles[node] != Some(Role::Train));
        top(unseen.map(|node| (node, key(node))), EXAMPLES).map(|node| self.example(node)).collect()
    }

    fn example(&self, node: usize) -> Example {
        let (graph, predictions) = (self.data.dataset.graph(), self.predictions);
        // As in a GCN, a neighbour counts for more the heavier its edge and the fewer edges it has.
        let pull = |(other, weight): (u32, f32)| {
            (other as usize, weight / (graph.sources(other).len() as f32 + 1.0).sqrt())
        };
        let others = graph.weighted_sources(node as u32).filter(|link| link.0 as usize != node);
        let neighbour = |other: usize| {
            let labelled = self.data.dataset.labels().is_labelled(other as u32);
            let classes =
                if labelled { owned(&self.labels[other]) } else { owned(&predictions.class_names(other)) };
            Neighbour { id: id_of(self.data.ids, other as u32).into(), classes, labelled }
        };
        Example {
            id: id_of(self.data.ids, node as u32).into(),
            prediction: owned(&predictions.class_names(node)),
            label: owned(&self.labels[node]),
            confidence: predictions.confidence(node),
            novelty: predictions.novelty(node),
            degree: others.clone().count(),
            neighbours: top(others.map(pull), NEIGHBOURS).map(neighbour).collect(),
        }
    }
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

/// The `count` nodes with the highest keys, the highest first.
fn top(keyed: impl Iterator<Item = (usize, f32)>, count: usize) -> impl Iterator<Item = usize> {
    let mut keyed: Vec<_> = keyed.collect();
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if keyed.len() > count {
        keyed.select_nth_unstable_by(count, order);
        keyed.truncate(count);
    }
    keyed.sort_unstable_by(order);
    keyed.into_iter().map(|(node, _)| node)
}
