use approx::assert_abs_diff_eq;
use ndarray::{Array2, array, s};
use nodewise_graph::Labels;
use nodewise_graph::random::generator;
use nodewise_uncertainty::{Conformal, Levels, Outputs, Roles, Scaling, Trust, aps_scores};
use rand::Rng;
use rand::distr::weighted::WeightedIndex;
use rand_distr::StandardNormal;
use serde_json::json;

/// Logits whose true probabilities are softmax(logits / 3 + ln shares), and the true classes.
fn overconfident(nodes: usize, shares: &[f64], seed: u64) -> (Array2<f32>, Vec<u32>) {
    let (mut random, shares_of) = (generator(seed, "test", 0), WeightedIndex::new(shares).unwrap());
    let truth: Vec<u32> = (0..nodes).map(|_| random.sample(&shares_of) as u32).collect();
    let logit = |(node, class): (usize, usize)| {
        4.5 * (1.5 * f32::from(truth[node] as usize == class) + random.sample::<f32, _>(StandardNormal))
    };
    (Array2::from_shape_fn((nodes, shares.len()), logit), truth)
}

fn single(classes: usize, truth: &[u32]) -> Labels {
    Labels::single(classes, truth.iter().copied().map(Some).collect()).unwrap()
}

fn outputs(logits: &Array2<f32>) -> Outputs<'_> {
    Outputs { logits: logits.view(), embeddings: logits.view(), novelty: None }
}

/// Trains on the first 100 nodes, and takes the next ones to validate and to calibrate.
fn fit(logits: &Array2<f32>, labels: &Labels, valid: usize, calibration: usize) -> Trust {
    let nodes: Vec<u32> = (0..(100 + valid + calibration) as u32).collect();
    let roles =
        Roles { train: &nodes[..100], valid: &nodes[100..100 + valid], calibration: &nodes[100 + valid..] };
    Trust::fit(outputs(logits), labels, roles, Levels::default()).unwrap()
}

#[test]
fn scaling_recovers_the_temperature_and_the_class_shares_at_any_scale() {
    let (logits, truth) = overconfident(20_000, &[8.0, 2.0, 1.0], 0);
    for scale in [0.1, 1.0, 1000.0] {
        let Scaling::Classes { power: 1.0, temperature, biases } =
            Scaling::fit((&logits * scale).view(), &single(3, &truth)).unwrap()
        else {
            panic!("plain temperature scaling is the truth here")
        };
        assert_abs_diff_eq!(temperature / f64::from(scale), 3.0, epsilon = 0.1);
        assert_abs_diff_eq!(biases[0] - biases[2], 8f64.ln(), epsilon = 0.1);
    }
}

#[test]
fn scaling_never_reverses_a_model_nor_takes_a_few_right_answers_for_certainty() {
    let logits = array![[5.0, 0.0], [0.0, 5.0], [5.0, 0.0], [0.0, 5.0]];
    let first = |truth| {
        Scaling::fit(logits.view(), &single(2, truth)).unwrap().probabilities(logits.view()).unwrap()[(0, 0)]
    };
    assert_abs_diff_eq!(first(&[0, 1, 0, 1]), 5.0 / 6.0, epsilon = 0.02);
    assert_abs_diff_eq!(first(&[1, 0, 1, 0]), 0.5, epsilon = 0.01);
}

#[test]
fn aps_and_its_threshold_match_a_worked_example() {
    let probabilities = array![[0.2, 0.5, 0.3], [0.25, 0.25, 0.5]];
    let scores = aps_scores(probabilities.view(), |node| [0.5, 0.0][node]).unwrap() + 1.0;
    scores
        .iter()
        .zip([0.9, 0.25, 0.65, 0.5, 0.5, 0.0])
        .for_each(|(&a, b)| assert_abs_diff_eq!(a, b, epsilon = 1e-6));
    let threshold = |nodes: usize| {
        let scores = Array2::from_shape_fn((nodes, 1), |(node, _)| (node + 1) as f32);
        Conformal::fit(scores.view(), &single(1, &vec![0; nodes]), 0.9, &[0]).unwrap().thresholds[0]
            .map(f32::round)
    };
    assert_eq!([8, 9, 19, 20].map(threshold), [None, Some(9.0), Some(18.0), Some(19.0)]);
}

#[test]
fn sets_and_thresholds_keep_their_rates() {
    let (mut covered, mut novel, mut acted, mut right) = (0, 0, 0, 0);
    for seed in 0..60 {
        let (logits, truth) = overconfident(1100, &[1.0; 4], seed);
        let trust = fit(&logits, &single(4, &truth), 300, 200);
        let verdict = trust.assess(outputs(&logits)).unwrap();
        for (node, &class) in truth.iter().enumerate().skip(600) {
            let acts = !trust.abstention().abstains(verdict.confidence[node], verdict.novelty[node]);
            covered += usize::from(verdict.candidates[(node, class as usize)]);
            novel += usize::from(trust.abstention().is_novel(verdict.novelty[node]));
            acted += usize::from(acts);
            right += usize::from(acts && verdict.predicted[(node, class as usize)]);
        }
        assert!(verdict.predicted.iter().zip(&verdict.candidates).all(|(predicted, held)| held >= predicted));
    }
    assert_abs_diff_eq!(covered as f64 / 30_000.0, 0.9, epsilon = 0.01);
    assert_abs_diff_eq!(novel as f64 / 30_000.0, 0.05, epsilon = 0.01);
    assert!(acted > 6000 && right as f64 > 0.88 * acted as f64, "{right} of {acted}");
}

#[test]
fn a_long_tail_of_classes_is_covered_by_small_sets() {
    let shares = [[60.0; 2].as_slice(), &[1.0; 60]].concat();
    let (mut tail, mut covered, mut held) = (0, 0, 0);
    for seed in 0..10 {
        let (mut logits, truth) = overconfident(2000, &shares, seed);
        truth.iter().enumerate().for_each(|(node, &class)| logits[(node, class as usize)] += 10.0);
        let verdict = fit(&logits, &single(62, &truth), 600, 300).assess(outputs(&logits)).unwrap();
        for (node, &class) in truth.iter().enumerate().skip(1000).filter(|(_, class)| **class >= 2) {
            tail += 1;
            covered += usize::from(verdict.candidates[(node, class as usize)]);
            held += verdict.candidates.row(node).iter().filter(|&&held| held).count();
        }
    }
    assert!(covered as f64 > 0.87 * tail as f64 && held < 15 * tail, "{covered} and {held} of {tail}");
}

#[test]
fn one_positive_in_400_is_predicted_calibrated_and_covered() {
    let (mut positives, mut expected, mut predicted, mut covered) = (0.0, 0.0, 0.0, 0.0);
    for seed in 0..10 {
        let (logits, truth) = overconfident(70_100, &[399.0, 1.0], seed);
        let verdict = fit(&logits, &single(2, &truth), 20_000, 10_000).assess(outputs(&logits)).unwrap();
        expected += verdict.probabilities.slice(s![30_100.., 1]).sum();
        for node in (30_100..70_100).filter(|&node| truth[node] == 1) {
            positives += 1.0;
            predicted += f32::from(verdict.predicted[(node, 1)]);
            covered += f32::from(verdict.candidates[(node, 1)]);
        }
    }
    assert_abs_diff_eq!(expected / positives, 1.0, epsilon = 0.15);
    assert!(
        predicted / positives > 0.8 && covered / positives > 0.88,
        "{predicted}, {covered} of {positives}"
    );
}

#[test]
fn each_of_several_labels_is_calibrated_and_covered() {
    let (pairs, truth) = overconfident(24_000, &[4.0, 1.0], 1);
    let logits = Array2::from_shape_fn((12_000, 2), |(node, label)| {
        pairs[(2 * node + label, 1)] - pairs[(2 * node + label, 0)]
    });
    let members = Array2::from_shape_fn(logits.dim(), |(node, label)| truth[2 * node + label] == 1);
    let trust = fit(&logits, &Labels::multi(members.clone(), vec![true; 12_000]).unwrap(), 3000, 3000);
    let verdict = trust.assess(outputs(&logits)).unwrap();
    for label in 0..2 {
        let holders: Vec<usize> = (6100..12_000).filter(|&node| members[(node, label)]).collect();
        let covered = holders.iter().filter(|&&node| verdict.candidates[(node, label)]).count();
        assert_abs_diff_eq!(covered as f64 / holders.len() as f64, 0.9, epsilon = 0.04);
        assert_abs_diff_eq!(verdict.probabilities.column(label).mean().unwrap(), 0.2, epsilon = 0.02);
    }
    let all_right = (0..12_000).filter(|&node| members.row(node) == verdict.predicted.row(node)).count();
    assert_abs_diff_eq!(verdict.confidence.mean().unwrap(), all_right as f32 / 12_000.0, epsilon = 0.02);
}

#[test]
fn too_few_nodes_give_wide_sets() {
    let (logits, truth) = overconfident(600, &[1.0, 1.0, 0.0], 0);
    for (valid, calibration) in [(0, 0), (1, 0), (5, 3)] {
        let trust = fit(&logits, &single(3, &truth), valid, calibration);
        assert!(trust.assess(outputs(&logits)).unwrap().candidates.outer_iter().all(|set| set[0] && set[1]));
        assert!(trust.abstention().abstains(1.0, 0.0));
    }
    let thresholds = fit(&logits, &single(3, &truth), 300, 200).conformal().thresholds.clone();
    assert!(matches!(thresholds[..], [Some(_), Some(_), Some(-1.0)]));
}

#[test]
fn far_nodes_stay_finite_and_ranked() {
    let (logits, truth) = overconfident(600, &[1.0; 2], 0);
    let trust = fit(&logits, &single(2, &truth), 300, 200);
    let far = array![[1e3, 0.0], [1e10, 0.0], [1e30, -1e30], [f32::INFINITY, f32::NEG_INFINITY]];
    let verdict = trust.assess(outputs(&far)).unwrap();
    assert!(verdict.probabilities.iter().chain(&verdict.novelty).all(|value| value.is_finite()));
    assert!(
        verdict.novelty.iter().is_sorted_by(|a, b| a < b) && trust.abstention().is_novel(verdict.novelty[0])
    );
    assert!(trust.assess(outputs(&array![[f32::NAN, 0.0]])).is_err());
    assert!(trust.assess(outputs(&array![[0.0, 0.0, 0.0]])).is_err());
}

#[test]
fn survives_json_and_refuses_damage() {
    let (logits, truth) = overconfident(600, &[9.0, 9.0, 0.1], 0);
    let trust = fit(&logits, &single(3, &truth), 300, 200);
    assert_eq!(serde_json::from_str::<Trust>(&serde_json::to_string(&trust).unwrap()).unwrap(), trust);
    for (place, value) in [
        ("/levels/coverage", json!(1.0)),
        ("/scaling/classes/temperature", json!(0.0)),
        ("/conformal/thresholds", json!([null])),
        ("/novelty/centroids", json!([])),
        ("/novelty/centroids/1", json!([1.0])),
        ("/novelty/scales/0/1", json!(0.0)),
        ("/abstention/most_novelty", json!(1e300)),
    ] {
        let mut damaged = json!(trust);
        *damaged.pointer_mut(place).unwrap() = value;
        assert!(serde_json::from_value::<Trust>(damaged).is_err(), "{place}");
    }
}
