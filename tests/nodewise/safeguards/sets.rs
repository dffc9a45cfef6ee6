//! Candidate sets on small, skewed and mistyped labels.

use nodewise::datasets::Planted;
use nodewise::graph::{Dataset, Labels};
use nodewise::{Caveat, Classifier};

use super::quick;

fn fit(data: &Dataset, seed: u64) -> Classifier {
    Classifier::builder().model(quick()).seed(seed).fit(data).unwrap()
}

#[test]
fn an_accurate_model_has_small_sets_on_few_or_skewed_labels() {
    for (nodes, class_shares) in [(120, vec![1.0; 3]), (1000, vec![9.0, 1.0])] {
        let data = Planted { nodes, class_shares, signal: 5.0, ..Planted::default() }.generate(0).unwrap();
        assert!(fit(&data, 0).evaluation().set_size.unwrap() < 1.1);
    }
}

#[test]
fn a_class_of_a_fifth_is_covered_and_wide_sets_say_why() {
    let (mut covered, mut all, mut explained) = (0, 0, 0);
    for seed in 0..20 {
        let hard = Planted {
            nodes: 300,
            class_shares: vec![4.0, 1.0],
            signal: 0.7,
            homophily: 0.6,
            ..Planted::default()
        };
        let data = hard.generate(seed).unwrap();
        let classifier = fit(&data, seed);
        let (evaluation, predictions) = (classifier.evaluation(), classifier.predict(&data).unwrap());
        for node in data.labels().by_class()[1].iter().filter(|node| evaluation.split.test.contains(node)) {
            (covered, all) =
                (covered + usize::from(predictions.candidates(*node as usize).contains(&1)), all + 1);
        }
        explained += usize::from(matches!(evaluation.caveats[..], [Caveat::WideSets { .. }]));
    }
    assert!(100 * covered >= 85 * all && explained >= 15, "{covered} of {all}; {explained} explained");
}

#[test]
fn one_mistyped_label_is_in_no_other_set() {
    let data = Planted { nodes: 600, class_shares: vec![1.0; 2], ..Planted::default() }.generate(0).unwrap();
    let mut classes = data.labels().as_single().unwrap().to_vec();
    classes[0] = Some(2);
    let data =
        Dataset::new(data.graph().clone(), data.features().clone(), Labels::single(3, classes).unwrap())
            .unwrap();
    let classifier = fit(&data, 0);
    let predictions = classifier.predict(&data).unwrap();
    assert!((1..600).all(|node| !predictions.candidates(node).contains(&2)));
    assert_eq!(classifier.evaluation().caveats[0], Caveat::TooRare { classes: vec!["2".into()], needed: 19 });
}
