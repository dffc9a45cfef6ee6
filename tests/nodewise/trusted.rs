//! Predictions that can be trusted.

use approx::assert_abs_diff_eq;
use nodewise::candle_core::Device;
use nodewise::datasets::{self, LeftOut, Planted};
use nodewise::graph::{Dataset, Direction, Features, Graph, Labels, Neighbourhood, Shares, Split};
use nodewise::metrics::{argmax, auroc};
use nodewise::models::trusted::{OpenSet, Trusted};
use nodewise::models::{Gcn, Input, Recipe};
use nodewise::ndarray::Array2;
use nodewise::{Classifier, Role};

fn planted() -> Dataset {
    Planted { nodes: 600, mean_degree: 4.0, ..Planted::default() }.generate(0).unwrap()
}

#[test]
fn cora_is_calibrated_and_covered() {
    let cora = datasets::cora().unwrap();
    let classifier = Classifier::builder().model(Gcn::default()).coverage(0.95).fit(&cora).unwrap();
    let evaluation = classifier.evaluation();
    assert!(evaluation.test.as_ref().unwrap().calibration_error < 0.06);
    assert!(evaluation.coverage.unwrap() > 0.91 && evaluation.set_size.unwrap() < 3.5, "{evaluation:?}");
    let roles = evaluation.roles(cora.graph().nodes());
    let count = |role| roles.iter().filter(|&&found| found == Some(role)).count();
    let valid = cora.split(0, 0).unwrap().valid.len();
    assert_eq!([Role::Calibration, Role::Valid].map(count), [valid / 3, valid - valid / 3]);
    assert!(Classifier::builder().coverage(1.0).fit(&cora).is_err());
}

#[test]
fn calibration_labels_move_only_the_thresholds_and_test_labels_nothing() {
    let data = planted();
    let split = data.split(0, 0).unwrap();
    let fit = |spoiled: &[u32]| {
        let mut classes = data.labels().as_single().unwrap().to_vec();
        spoiled.iter().for_each(|&node| classes[node as usize] = Some(0));
        let data =
            Dataset::new(data.graph().clone(), data.features().clone(), Labels::single(4, classes).unwrap());
        Classifier::builder()
            .model(Gcn::default())
            .fit(&data.unwrap().with_splits(vec![split.clone()]).unwrap())
            .unwrap()
    };
    let clean = fit(&[]);
    assert_eq!(fit(&split.test).trust(), clean.trust());
    let spoiled = fit(&clean.evaluation().calibration);
    assert_eq!(
        spoiled.predict(&data).unwrap().probabilities(),
        clean.predict(&data).unwrap().probabilities()
    );
    assert_ne!(spoiled.trust().conformal(), clean.trust().conformal());
}

#[test]
fn a_node_needs_no_hops_beyond_the_model() {
    let data = planted();
    let classifier = Classifier::builder().model(Gcn::default()).fit(&data).unwrap();
    let whole = classifier.predict(&data).unwrap();
    for &node in &classifier.evaluation().calibration {
        let around = Neighbourhood::around(data.graph(), &[node], 2).unwrap();
        let features = data.features().select(around.nodes()).unwrap();
        let alone =
            classifier.predict_input(&Input::around(around, &features, &Device::Cpu).unwrap()).unwrap();
        let node = node as usize;
        assert_eq!((alone.candidates(0), alone.abstains(0)), (whole.candidates(node), whole.abstains(node)));
        assert_abs_diff_eq!(alone.confidence(0), whole.confidence(node), epsilon = 1e-4);
        assert_abs_diff_eq!(alone.novelty(0), whole.novelty(node), epsilon = 1e-4);
    }
}

#[test]
fn without_validation_nodes_the_training_nodes_calibrate() {
    let data = planted().with_splits(vec![Split { train: (0..300).collect(), ..Split::default() }]).unwrap();
    let predictions = Classifier::builder().model(Gcn::default()).fit(&data).unwrap().predict(&data).unwrap();
    let truth = data.labels().as_single().unwrap();
    let covered = (300..600).filter(|&node| predictions.candidates(node).contains(&truth[node].unwrap()));
    let candidates: usize = (300..600).map(|node| predictions.candidates(node).len()).sum();
    assert!(covered.count() >= 260 && candidates < 600);
}

#[test]
fn far_from_every_centroid_each_model_stays_finite_and_ranks_by_distance() {
    let data = planted();
    let scales = [1.0, 1e3, 1e6, 1e15, 1e25];
    let row = data.features().to_dense().row(0).to_owned();
    let far = Array2::from_shape_fn((scales.len(), row.len()), |(node, column)| scales[node] * row[column]);
    let graph = Graph::from_edges(scales.len(), &[], Direction::Undirected).unwrap();
    let far = Input::new(&graph, &Features::dense(far).unwrap(), &Device::Cpu).unwrap();
    for name in ["gcn", "trusted", "open-set", "drop-gcn", "edl-gcn", "dpn-gcn"] {
        let recipe = Recipe::named(name).unwrap().with("epochs", "15").unwrap();
        let predictions =
            Classifier::builder().model(recipe).fit(&data).unwrap().predict_input(&far).unwrap();
        let verdict = predictions.assessment();
        assert!(
            verdict.probabilities.iter().chain(&verdict.novelty).all(|value| value.is_finite()),
            "{name}"
        );
        assert!(verdict.novelty.iter().is_sorted_by(|a, b| a < b) && predictions.abstains(1), "{name}");
    }
}

#[test]
fn open_set_spots_a_left_out_class_and_needs_only_its_hops() {
    let data = Planted { nodes: 600, signal: 2.0, homophily: 0.9, mean_degree: 4.0, ..Planted::default() };
    let data = data.generate(0).unwrap();
    let LeftOut { known, novel } = LeftOut::new(&data, &data.split(0, 0).unwrap(), &[1]).unwrap();
    let fitted =
        Recipe::new(OpenSet { networks: 2, ..OpenSet::default() }).runs(&known, 0, 1).unwrap().remove(0);
    let novelty = fitted.scores.novelty.unwrap();
    let found = auroc(&novelty, &novel).unwrap().unwrap();
    assert!(found > 0.8, "{found}");
    let around = Neighbourhood::around(data.graph(), &[7], 4).unwrap();
    let features = data.features().select(around.nodes()).unwrap();
    let alone = fitted.fitted.predict(&Input::around(around, &features, &Device::Cpu).unwrap()).unwrap();
    assert_abs_diff_eq!(alone.novelty.unwrap()[0], novelty[7], epsilon = 1e-5);
}

#[test]
fn trusted_learns_from_features_of_any_magnitude() {
    let data = Planted { nodes: 300, signal: 3.0, ..Planted::default() }.generate(0).unwrap();
    for scale in [1e-5, 1e5] {
        let features = Features::dense(&data.features().to_dense() * scale).unwrap();
        let recipe = Recipe::new(Trusted::default()).with("epochs", "60").unwrap();
        let runs = recipe.runs(&data.clone().with_features(features).unwrap(), 0, 1).unwrap();
        assert!(runs[0].test.as_ref().unwrap().accuracy > 0.85, "{scale}");
    }
}

#[test]
fn left_out_classes_leave_no_label_behind() {
    let data = planted();
    let split = data.split(0, 0).unwrap();
    let LeftOut { known, novel } = LeftOut::new(&data, &split, &[2, 0]).unwrap();
    assert_eq!(known.class_names(), ["1", "3"]);
    assert_eq!(known.labels().by_class()[1], data.labels().by_class()[3]);
    assert!((0..).zip(novel).all(|(node, novel)| novel != known.labels().is_labelled(node)));
    for classes in [&[][..], &[4], &[1, 1], &[0, 1, 2]] {
        assert!(LeftOut::new(&data, &split, classes).is_err(), "{classes:?}");
    }
}

#[test]
fn trusted_takes_each_loss_alone_and_never_predicts_a_class_it_did_not_see() {
    let data = planted();
    let mut split = data.split(0, 0).unwrap();
    split.train.retain(|&node| data.labels().as_single().unwrap()[node as usize] != Some(0));
    let none = Trusted { cross_entropy: 0.0, contrastive: 0.0, gradient_penalty: 0.0, ..Trusted::default() };
    assert!(Recipe::new(none).check().is_err());
    let [a, b, c] = ["cross_entropy", "contrastive", "gradient_penalty"].map(|loss| {
        let recipe = Recipe::new(none).with(loss, "1").unwrap().with("epochs", "5").unwrap();
        let scores = recipe.with("monitor", "accuracy").unwrap().run(&data, &split, 0).unwrap().scores;
        assert!(argmax(scores.logits.view()).unwrap().iter().all(|&class| class != 0), "{loss}");
        scores
    });
    assert!(a != b && b != c && a != c);
}

#[test]
fn a_gcn_keeps_one_positive_in_400_calibrated_and_covered() {
    let rare = Planted {
        nodes: 100_000,
        class_shares: vec![399.0, 1.0],
        features: 4,
        mean_degree: 2.0,
        ..Planted::default()
    };
    let (mut positives, mut expected, mut covered) = (0.0, 0.0, 0.0);
    for seed in 0..5 {
        let data = rare.generate(seed).unwrap();
        let split = Split::stratified(data.labels(), Shares { train: 0.02, valid: 0.48 }, seed).unwrap();
        let data = data.with_splits(vec![split.clone()]).unwrap();
        let recipe = Recipe::named("gcn")
            .unwrap()
            .with("epochs", "40")
            .unwrap()
            .with("monitor", "last-epoch")
            .unwrap();
        let predictions =
            Classifier::builder().model(recipe).seed(seed).fit(&data).unwrap().predict(&data).unwrap();
        for node in split.test.iter().map(|&node| node as usize) {
            expected += f64::from(predictions.probabilities()[(node, 1)]);
            if data.labels().as_single().unwrap()[node] == Some(1) {
                positives += 1.0;
                covered += f64::from(predictions.candidates(node).contains(&1));
            }
        }
    }
    println!("{positives} positives, {expected:.0} expected, {covered} covered");
    assert_abs_diff_eq!(expected / positives, 1.0, epsilon = 0.15);
    assert!(covered / positives > 0.86);
}
