//! The same care for data that comes from memory.

use nodewise::candle_core::Device;
use nodewise::datasets::Planted;
use nodewise::graph::{Dataset, Direction, Features, Graph, Labels};
use nodewise::models::{Input, Memory, Recipe};
use nodewise::ndarray::Array2;
use nodewise::uncertainty::scores::{disagreement, entropy, label_entropy, max_softmax};
use nodewise::uncertainty::{Conformal, aps_scores};
use nodewise::{Arrival, Caveat, Classifier, Error, Subject};

use super::{quick, test_accuracy};
use crate::own_tables::assert_says;

fn planted(seed: u64) -> Dataset {
    Planted { nodes: 500, features: 8, signal: 1.5, ..Planted::default() }.generate(seed).unwrap()
}

fn fit(data: &Dataset) -> Classifier {
    Classifier::builder().model(quick()).fit(data).unwrap()
}

fn on_graph(data: &Dataset, graph: Graph) -> Dataset {
    Dataset::new(graph, data.features().clone(), data.labels().clone()).unwrap()
}

#[test]
fn accuracy_needs_the_graph_that_was_predicted() {
    let predictions = fit(&planted(1)).predict(&planted(1)).unwrap();
    assert!(predictions.accuracy(&planted(1)).unwrap() > 0.8);
    let larger = Planted { nodes: 600, ..Planted::default() }.generate(1).unwrap();
    let renamed = planted(1).with_class_names(["a", "b", "c", "d"].map(String::from).into()).unwrap();
    assert_eq!([planted(2), larger, renamed].map(|other| predictions.accuracy(&other)), [None; 3]);
    let floats = planted(1).with_class_names((0..4).map(|class| format!("{class}.0")).collect()).unwrap();
    assert_eq!(predictions.accuracy(&floats), predictions.accuracy(&planted(1)));
}

#[test]
fn another_direction_or_weighting_stops() {
    let (classifier, data) = (fit(&planted(0)), planted(1));
    let ends: Vec<_> = data.graph().edges().map(|edge| (edge.0, edge.1)).collect();
    let weights = Vec::from_iter((0..ends.len()).map(|edge| 1000f32.powi(edge as i32 % 3)));
    for graph in [
        Graph::new(500, &ends, None, Direction::Directed),
        Graph::new(500, &ends, Some(&weights), Direction::Undirected),
    ] {
        let Err(Error::Shift(found)) = classifier.predict(&on_graph(&data, graph.unwrap())) else {
            panic!("it predicted")
        };
        assert_eq!(found[0].subject, Subject::Edges);
    }
    let both_ways: Vec<_> = ends.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).collect();
    assert!(
        classifier
            .predict(&on_graph(&data, Graph::from_edges(500, &both_ways, Direction::Directed).unwrap()))
            .is_ok()
    );
}

#[test]
fn unscaled_features_cost_nothing_and_are_scaled_wherever_they_come_in() {
    let data = planted(0);
    let given = data.features().to_dense();
    let raw = Array2::from_shape_fn(given.dim(), |cell| {
        10f32.powi(cell.1 as i32 - 3) * (given[cell] + 20.0 * (cell.1 % 2) as f32)
    });
    let raw = data.clone().with_features(Features::dense(raw).unwrap()).unwrap();
    let (plain, scaled) = (fit(&data), fit(&raw));
    assert!(
        scaled.evaluation().caveats.contains(&Caveat::Scaled)
            && !plain.evaluation().caveats.contains(&Caveat::Scaled)
    );
    assert!(test_accuracy(&scaled) > test_accuracy(&plain) - 0.03);

    let all = scaled.predict(&raw).unwrap();
    assert_eq!(
        scaled.predict_input(&Input::new(raw.graph(), raw.features(), &Device::Cpu).unwrap()).unwrap(),
        all
    );
    let alone = Dataset::new(
        Graph::from_edges(1, &[], Direction::Undirected).unwrap(),
        raw.features().select(&[3]).unwrap(),
        Labels::single(4, vec![None]).unwrap(),
    );
    let arrival = Arrival::new("new").values(raw.features().to_dense().row(3).to_vec());
    let arrived = scaled.scorer(&raw).unwrap().predict_arrival(&arrival).unwrap();
    assert_eq!(arrived.probabilities(), scaled.predict(&alone.unwrap()).unwrap().probabilities());
}

#[test]
fn probabilities_and_logits_do_not_pass_for_each_other() {
    let data = planted(0);
    let probabilities = fit(&data).predict(&data).unwrap().probabilities().to_owned();
    let (scores, logits) = (aps_scores(probabilities.view(), |_| 0.5).unwrap(), probabilities.ln() + 3.0);
    let fit = |scores: &Array2<f32>| Conformal::fit(scores.view(), data.labels(), 0.9, &[0; 4]);
    assert!(fit(&scores).unwrap().sets(probabilities.view()).is_err() && fit(&probabilities).is_err());
    assert!(fit(&(1.0 - &probabilities)).unwrap().sets((1.0 - &probabilities).view()).is_ok());
    for measure in [entropy, label_entropy, max_softmax] {
        assert!(measure(logits.view()).iter().all(|doubt| doubt.is_nan()));
    }
    assert!(disagreement(&[logits.view(), logits.view()]).is_err());
}

#[test]
fn one_class_and_unusable_weights_are_refused() {
    let data = planted(0);
    let same = Dataset::new(
        data.graph().clone(),
        data.features().clone(),
        Labels::single(2, vec![Some(1); 500]).unwrap(),
    );
    assert_says(Classifier::builder().fit(&same.unwrap()), "the one class \"1\"");
    let weighted = on_graph(&data, Graph::new(500, &[(0, 1)], Some(&[2.0]), Direction::Undirected).unwrap());
    for aggregator in ["pool", "lstm"] {
        let recipe = Recipe::named("sage").unwrap().with("aggregator", aggregator).unwrap();
        assert_says(Classifier::builder().model(recipe).fit(&weighted), "weights");
    }
}

#[test]
fn every_model_that_reads_edges_reads_their_weights() {
    let data = planted(0);
    let ends: Vec<_> = data.graph().edges().map(|edge| (edge.0, edge.1)).collect();
    let [even, uneven] = [1.0f32, 9.0].map(|base| {
        let weights = Vec::from_iter((0..ends.len()).map(|edge| base.powi(edge as i32 % 2)));
        on_graph(&data, Graph::new(500, &ends, Some(&weights), Direction::Undirected).unwrap())
    });
    for name in nodewise::models::names().iter().filter(|&name| !["mlp", "trees"].contains(name)) {
        let recipe = Recipe::named(name).unwrap().with("epochs", "3").unwrap();
        let scores = |data| recipe.run(data, &data.split(0, 0).unwrap(), 0).unwrap().scores.logits;
        assert!(scores(&even) != scores(&uneven), "{name}");
    }
}

#[test]
fn the_memory_limit_holds_for_a_huge_layer_a_diffusion_and_a_report() {
    let (data, limited) = (planted(0), |bytes| Classifier::builder().memory(Memory::of(bytes)));
    let huge = Recipe::named("gcn").unwrap().with("width", "10000000").unwrap();
    assert_says(limited(1 << 30).model(huge).fit(&data), "a model of this size needs");
    assert_says(limited(700_000).model(Recipe::named("gdr").unwrap()).fit(&data), "of memory");
    #[cfg(feature = "report")]
    assert_says(fit(&data).report_within(&data, Memory::of(10_000)), "of memory");
}

#[test]
fn an_untrained_epoch_is_not_kept_for_its_lucky_guesses() {
    for seed in 0..8 {
        let rare = Planted {
            nodes: 2000,
            class_shares: vec![12.0, 1.0],
            features: 6,
            signal: 0.5,
            ..Planted::default()
        };
        let classifier = Classifier::builder()
            .model(Recipe::named("mlp").unwrap())
            .seed(seed)
            .fit(&rare.generate(seed).unwrap())
            .unwrap();
        assert!(classifier.fitted().history().best_epoch > 10, "seed {seed}");
        assert_eq!(classifier.evaluation().aupr_class, Some(1));
    }
}

#[test]
fn weights_of_words_are_not_scaled_but_a_tiny_column_among_flags_is() {
    let data = planted(0);
    let is_scaled = |rare: f32, common: f32| {
        let value = |(node, word): (usize, usize)| match word {
            0 => common * (1 + node % 3) as f32,
            _ if (node + word) % 10 == 0 => rare,
            _ => 0.0,
        };
        let words = Features::dense(Array2::from_shape_fn((data.graph().nodes(), 40), value)).unwrap();
        let data = data.clone().with_features(words).unwrap();
        let classifier = fit(&data);
        let is_scaled = classifier.evaluation().caveats.contains(&Caveat::Scaled);
        assert_eq!(&classifier.features(&data).unwrap() != data.features(), is_scaled);
        is_scaled
    };
    assert!(!is_scaled(0.05, 0.002));
    assert!(is_scaled(1.0, 0.002));
}
