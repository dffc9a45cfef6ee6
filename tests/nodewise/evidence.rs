//! Known labels as evidence, decision rules, and refitting.

use nodewise::datasets::Planted;
use nodewise::graph::random::generator;
use nodewise::graph::{Dataset, Labels, Split};
use nodewise::models::{Auto, Recipe};
use nodewise::ndarray::{Array2, Axis};
use nodewise::uncertainty::Goal;
use nodewise::{Classifier, Predictions};
use rand::seq::SliceRandom;

use crate::own_tables::assert_says;

/// The models that read known labels.
fn readers() -> [Recipe; 4] {
    let named = |name, key, value| Recipe::named(name).unwrap().with(key, value).unwrap();
    [
        Auto { effort: 0.01, hops: None }.into(),
        named("trees", "epochs", "60"),
        named("mlp", "inputs", "labels"),
        named("masked-labels", "network.layers", "2").with("epochs", "60").unwrap(),
    ]
}

/// Its features say next to nothing, and its edges much.
fn weak(seed: u64) -> Dataset {
    let data = Planted { nodes: 800, features: 2, signal: 0.2, ..Planted::default() }.generate(seed).unwrap();
    data.clone().with_splits(vec![data.split(0, 0).unwrap()]).unwrap()
}

fn relabelled(data: &Dataset, label: impl Fn(usize, u32) -> Option<u32>) -> Dataset {
    let old = data.labels().as_single().unwrap().iter().enumerate();
    let labels =
        Labels::single(data.labels().classes(), old.map(|(node, class)| label(node, (*class)?)).collect());
    Dataset::new(data.graph().clone(), data.features().clone(), labels.unwrap()).unwrap()
}

fn fit(recipe: &Recipe, data: &Dataset) -> Classifier {
    Classifier::builder().model(recipe.clone()).fit(data).unwrap()
}

fn accuracy(classifier: &Classifier) -> f64 {
    classifier.evaluation().test.as_ref().unwrap().accuracy
}

/// How far the mean confidence lies from the accuracy.
fn overconfidence(predictions: &Predictions, truth: &Dataset) -> f64 {
    f64::from(predictions.assessment().confidence.mean().unwrap()) - predictions.accuracy(truth).unwrap()
}

#[test]
fn labels_help_and_none_reaches_its_own_node() {
    let data = weak(0);
    let split = data.splits()[0].clone();
    for recipe in readers() {
        let classifier = fit(&recipe, &data);
        assert!(classifier.reads_labels() && accuracy(&classifier) > 0.9, "{}", recipe.name());
        let before = classifier.predict(&relabelled(&data, |_, class| Some(class))).unwrap();
        // It knows its own test nodes without the split, so its test score can be checked again.
        assert_eq!(before.known_labels(), 800 - split.test.len());
        assert_eq!(before.accuracy_on(&data, &split.test), Some(accuracy(&classifier)));
        for node in [split.train[0], split.train[77], split.valid[5]].map(|node| node as usize) {
            let changed = relabelled(&data, |other, class| Some((class + u32::from(other == node)) % 4));
            let after = classifier.predict(&changed).unwrap();
            assert_eq!(
                before.probabilities().row(node),
                after.probabilities().row(node),
                "{}",
                recipe.name()
            );
            assert!(before.probabilities() != after.probabilities(), "{}", recipe.name());
        }
    }
}

#[test]
fn test_labels_change_nothing_and_shuffled_labels_score_at_chance() {
    let data = weak(0);
    let (split, mut order) = (&data.splits()[0], Vec::from_iter(0..800));
    order.shuffle(&mut generator(0, "shuffle", 0));
    let with_split = |data: Dataset| data.with_splits(vec![split.clone()]).unwrap();
    let wrong = with_split(relabelled(&data, |node, class| {
        Some(if split.test.contains(&(node as u32)) { 0 } else { class })
    }));
    let shuffled = with_split(relabelled(&data, |node, _| data.labels().as_single().unwrap()[order[node]]));
    for recipe in readers() {
        let [honest, other] = [&data, &wrong].map(|data| fit(&recipe, data).predict(data).unwrap());
        assert!(honest == other, "{}", recipe.name());
        let classifier = fit(&recipe, &shuffled);
        let valid = classifier.evaluation().valid.as_ref().unwrap().accuracy;
        assert!(accuracy(&classifier) < 0.35 && valid < 0.42, "{}: {valid}", recipe.name());
    }
}

#[test]
fn another_graph_gives_its_own_labels_or_none() {
    // The features' class means come from the seed, so the other graph is this one with other edges.
    let (data, edges) =
        (weak(0), Planted { nodes: 800, mean_degree: 11.0, ..Planted::default() }.generate(0).unwrap());
    let noise = Planted { nodes: 800, features: 2, signal: 0.0, ..Planted::default() }.generate(5).unwrap();
    let other = edges.with_features(noise.features().clone()).unwrap();
    for recipe in readers() {
        let classifier = fit(&recipe, &data);
        let half =
            classifier.predict(&relabelled(&other, |node, class| (node % 2 == 0).then_some(class))).unwrap();
        assert!(half.known_labels() == 400 && half.accuracy(&other) > Some(0.85), "{}", recipe.name());
        assert!(overconfidence(&half, &other).abs() < 0.1, "{}", recipe.name());

        let none = classifier.predict(&relabelled(&data, |_, _| None)).unwrap();
        assert!(none.known_labels() == 0 && (0..800).all(|node| none.is_without_labels(node)));
        let test = &data.splits()[0].test;
        let confidence = test.iter().map(|&node| f64::from(none.confidence(node as usize))).sum::<f64>()
            / test.len() as f64;
        assert!((confidence - none.accuracy_on(&data, test).unwrap()).abs() < 0.15, "{}", recipe.name());
    }
}

#[test]
fn trees_take_several_labels() {
    let data = weak(0);
    let classes = data.labels().as_single().unwrap();
    let members = Array2::from_shape_fn((800, 2), |(node, bit)| classes[node].unwrap() >> bit & 1 == 1);
    let data = Dataset::new(
        data.graph().clone(),
        data.features().clone(),
        Labels::multi(members, vec![true; 800]).unwrap(),
    )
    .unwrap();
    readers().iter().for_each(|recipe| assert!(accuracy(&fit(recipe, &data)) > 0.8, "{}", recipe.name()));
}

#[test]
fn only_a_model_of_single_rows_reads_summaries() {
    let recipe = Recipe::named("gcn").unwrap().with("inputs", "labels").unwrap();
    assert_says(Classifier::builder().model(recipe).fit(&weak(0)), "its inputs must be the features");
    let auto = readers()[0].with("inputs", "summaries").unwrap();
    assert!(!fit(&auto, &weak(0)).reads_labels());
}

fn skewed() -> Dataset {
    let planted = Planted {
        nodes: 4000,
        class_shares: vec![15.0, 1.0],
        features: 4,
        homophily: 0.55,
        ..Planted::default()
    };
    planted.generate(0).unwrap()
}

#[test]
fn each_goal_wins_at_its_own_score() {
    let data = skewed();
    let builder = Classifier::builder().model(readers()[1].clone());
    assert!(builder.fit(&data).unwrap().trust().decision().is_none());
    let [accuracy, f1, balanced] = [Goal::Accuracy, Goal::MacroF1, Goal::BalancedAccuracy].map(|goal| {
        let classifier = builder.clone().optimise(goal).fit(&data).unwrap();
        let (predictions, threshold) =
            (classifier.predict(&data).unwrap(), classifier.trust().decision().unwrap().threshold(1));
        for node in (0..4000).filter(|&node| !predictions.is_without_labels(node)) {
            assert_eq!(
                predictions.classes(node) == [1],
                Some(predictions.probabilities()[(node, 1)]) > threshold
            );
        }
        classifier.evaluation().test.clone().unwrap()
    });
    assert!(accuracy.accuracy > balanced.accuracy && f1.macro_f1 > balanced.macro_f1);
    assert!(
        balanced.balanced_accuracy > f1.balanced_accuracy
            && f1.balanced_accuracy > accuracy.balanced_accuracy
    );
}

#[test]
fn a_refit_uses_every_label_and_stays_calibrated() {
    let truth = skewed();
    let known = relabelled(&truth, |node, class| (node < 2000).then_some(class));
    let all_train =
        known.clone().with_splits(vec![Split { train: (0..2000).collect(), ..Split::default() }]).unwrap();
    let positives = truth.labels().select(&Vec::from_iter(2000..4000)).unwrap().class_counts()[1] as f32;
    for (recipe, data) in [(&readers()[0], &all_train), (&readers()[0], &known), (&readers()[1], &known)] {
        let builder = Classifier::builder().model(recipe.clone());
        let first = builder.fit(data).unwrap();
        let refitted = builder.refit(&first, data).unwrap();
        assert_eq!(
            (&refitted.evaluation().split.train.len(), &refitted.evaluation().valid),
            (&2000, &first.evaluation().valid)
        );
        let [before, after] = [&first, &refitted].map(|classifier| classifier.predict(data).unwrap());
        assert!(before.probabilities() != after.probabilities());
        assert_eq!(after.known_labels(), if refitted.reads_labels() { 2000 } else { 0 });
        for predictions in [before, after] {
            let expected = predictions.probabilities().split_at(Axis(0), 2000).1.column(1).sum();
            assert!(
                (expected / positives - 1.0).abs() < 0.3,
                "{}: {expected} for {positives}",
                recipe.name()
            );
        }
    }
}
