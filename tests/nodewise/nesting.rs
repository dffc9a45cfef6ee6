//! Models inside models, and learners that take no gradient steps.

use nodewise::Classifier;
use nodewise::candle_core::{Device, Tensor};
use nodewise::candle_nn::VarBuilder;
use nodewise::datasets::Planted;
use nodewise::graph::Dataset;
use nodewise::layers::Pass;
use nodewise::models::{
    Architecture, Checkpoint, FitContext, Fitted, Input, Learner, Merit, Model, Output, Progress, Recipe,
    Result, Shape, State, Task, names,
};
use serde::{Deserialize, Serialize};

use crate::training::recipe;

fn data() -> Dataset {
    Planted { nodes: 160, ..Planted::default() }.generate(0).unwrap()
}

fn fit(recipe: &Recipe, data: &Dataset) -> Fitted {
    recipe.fit(&Task::new(data, &data.split(0, 0).unwrap()).unwrap(), 0).unwrap()
}

/// Gives each node the class whose mean features are nearest. All that it learns is plain numbers.
#[derive(Debug, Serialize, Deserialize)]
struct NearestMean {}

#[typetag::serde(name = "nearest-mean")]
impl Architecture for NearestMean {
    fn build(&self, shape: Shape, _: VarBuilder) -> Result<Box<dyn Model>> {
        Ok(Box::new(Means(vec![vec![0.0; shape.features]; shape.classes])))
    }

    fn hops(&self) -> Option<usize> {
        Some(0)
    }

    fn learner(&self, FitContext { task, .. }: FitContext) -> Result<Box<dyn Learner>> {
        let (rows, counts) = (task.features().to_dense(), task.train().labels().class_counts());
        let mut means = vec![vec![0.0; rows.ncols()]; counts.len()];
        for (&node, class) in task.train().nodes().iter().zip(task.train().classes()) {
            let pairs = means[class as usize].iter_mut().zip(rows.row(node as usize));
            pairs.for_each(|(mean, value)| *mean += value / counts[class as usize] as f32);
        }
        Ok(Box::new(Means(means)))
    }

    fn restore(&self, _: Shape, _: VarBuilder, state: &State) -> Result<Box<dyn Model>> {
        Ok(Box::new(Means(state.require("means")?)))
    }
}

struct Means(Vec<Vec<f32>>);

impl Learner for Means {
    fn advance(&mut self, _: usize, _: Progress) -> Result<()> {
        Ok(())
    }

    fn is_over(&self) -> bool {
        true
    }

    fn epochs(&self) -> usize {
        0
    }

    fn merit(&self) -> Option<Merit> {
        None
    }

    fn finish(self: Box<Self>) -> Result<Checkpoint> {
        let mut checkpoint = Checkpoint::default();
        checkpoint.state.insert("means", &self.0)?;
        Ok(checkpoint)
    }
}

impl Model for Means {
    fn forward(&self, input: &Input, _: &mut Pass) -> Result<Output> {
        let (x, means) = (input.features.to_tensor()?, Tensor::new(self.0.clone(), &Device::Cpu)?);
        Ok(Output::new(x.unsqueeze(1)?.broadcast_sub(&means)?.sqr()?.sum(2)?.neg()?, x))
    }
}

#[test]
fn a_learner_without_gradients_fits_and_predicts() {
    let classifier = Classifier::builder().model(NearestMean {}).fit(&data()).unwrap();
    assert!(classifier.fitted().weights().is_empty());
    assert!(classifier.evaluation().test.as_ref().unwrap().accuracy > 0.4);
}

#[test]
fn any_model_nests_in_any_other_and_is_saved_whole() {
    let (data, folder) = (data(), tempfile::tempdir().unwrap());
    for inner in ["bagging-gcn-2", "auto", "fusion", "correct-and-smooth", "self-training", "nearest-mean"] {
        let outers = [
            recipe("fusion", &[("members", &format!(r#"["mlp", "{inner}"]"#))]),
            recipe("correct-and-smooth", &[("base", inner)]),
            recipe(inner, &[("imbalance", r#"{"name": "bagging", "members": 2}"#)]),
            recipe(inner, &[("imbalance", r#"{"name": "self-training", "rounds": 1}"#)]),
        ];
        for outer in outers {
            let (name, path) = (format!("{inner} in {outer:?}"), folder.path().join("model"));
            let classifier =
                Classifier::builder().model(outer.with("epochs", "2").unwrap()).fit(&data).expect(&name);
            classifier.save(&path).unwrap();
            let loaded = Classifier::load(&path).expect(&name);
            assert!(loaded.predict(&data).unwrap() == classifier.predict(&data).unwrap(), "{name}");
        }
    }
}

#[test]
fn members_have_their_own_attention_and_histories() {
    let data = data();
    let settings = [
        ("members.0.training.epochs", "3"),
        ("members.1.training.epochs", "5"),
        ("members.2.training.epochs", "1"),
    ];
    let members = fit(&recipe("fusion", &settings), &data).members().unwrap();
    let input = Input::new(data.graph(), data.features(), &Device::Cpu).unwrap();
    let told = |member: &Fitted| {
        (member.recipe().name(), member.history().epochs.len(), member.attention(&input).unwrap().len())
    };
    assert_eq!(Vec::from_iter(members.iter().map(told)), [("gcn", 3, 0), ("gat", 5, 2), ("sage", 1, 0)]);
}

#[test]
fn a_setting_that_equals_its_default_still_overrides() {
    let rate = |settings: &[_]| {
        let nested =
            recipe("fusion", &[&[("members", r#"["gat", "fusion"]"#), ("epochs", "1")], settings].concat());
        let members = fit(&nested, &data()).members().unwrap();
        [&members[0], &members[1].members().unwrap()[1]].map(|gat| gat.recipe().training.learning_rate)
    };
    assert_eq!(rate(&[]), [0.005; 2]);
    assert_eq!(rate(&[("learning_rate", "0.01")]), [0.01; 2]);

    let skewed =
        Planted { nodes: 400, class_shares: vec![0.95, 0.05], ..Planted::default() }.generate(0).unwrap();
    let tries_remedies = |settings: &[_]| {
        let auto = recipe("auto", &[&[("epochs", "2")], settings].concat());
        fit(&auto, &skewed)
            .search()
            .unwrap()
            .unwrap()
            .trials
            .iter()
            .any(|trial| trial.name.contains("bagging"))
    };
    assert!(tries_remedies(&[]) && !tries_remedies(&[("imbalance", "none")]));
}

#[test]
fn the_list_of_names_misses_no_architecture() {
    let unknown = serde_json::from_str::<Box<dyn Architecture>>(r#"{"name": "?"}"#).unwrap_err().to_string();
    let known =
        unknown.split('`').skip(3).step_by(2).filter(|name| !["far-sighted", "nearest-mean"].contains(name));
    assert_eq!(Vec::from_iter(known), names());
}
