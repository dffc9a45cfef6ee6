//! Test scores that rest on nothing which new nodes would lack.

use nodewise::datasets::tables::{Options, Tables};
use nodewise::graph::random::generator;
use nodewise::graph::{Dataset, Direction, Features, Graph, Labels};
use nodewise::models::Recipe;
use nodewise::ndarray::Array2;
use nodewise::{Caveat, Classifier};
use rand::Rng;

use super::accounts::{Accounts, normal};
use super::{fit, test_accuracy};
use crate::own_tables::assert_says;

/// 900 nodes with random labels, in threes that share their `width` values but for `change`.
fn tripled(width: usize, change: impl Fn(usize, f64) -> f64) -> Dataset {
    let draw = |purpose, index: usize| normal(&mut generator(0, purpose, index as u64));
    let value = |(node, column)| {
        (draw("value", node % 300 * width + column) + change(column, draw("change", node * width + column)))
            as f32
    };
    let labels = (0..900).map(|node| Some(u32::from(draw("label", node % 300) > 0.0))).collect();
    let graph = Graph::from_edges(900, &[], Direction::Undirected).unwrap();
    Dataset::new(
        graph,
        Features::dense(Array2::from_shape_fn((900, width), value)).unwrap(),
        Labels::single(2, labels).unwrap(),
    )
    .unwrap()
}

#[test]
fn copies_are_found_exact_jittered_or_with_one_column_changed() {
    for (kind, data) in [
        tripled(30, |_, _| 0.0),
        tripled(4, |_, _| 0.0),
        tripled(30, |_, noise| 0.03 * noise),
        tripled(6, |_, noise| 0.001 * noise),
        tripled(8, |column, noise| if column == 0 { noise } else { 0.0 }),
    ]
    .iter()
    .enumerate()
    {
        let groups = data.groups().unwrap();
        assert!(
            groups.iter().all(|group| group.iter().all(|node| node % 300 == group[0] % 300)),
            "kind {kind}"
        );
        let whole = groups.iter().filter(|group| group.len() == 3).count();
        assert!(whole >= 290, "kind {kind}: {whole}");
    }
}

#[test]
fn rows_that_are_alike_by_chance_are_no_copies() {
    let coarse = tripled(5, |_, noise| 9.0 * noise);
    let flags = Features::dense(coarse.features().to_dense().mapv(|value| f32::from(value > 0.0))).unwrap();
    let (flat, related) =
        (tripled(1, |_, noise| 9.0 * noise), |value: f32, power: usize| (value / 9.0).powi(power as i32 + 1));
    let curve = Array2::from_shape_fn((900, 6), |(node, power)| {
        related(flat.features().to_dense()[(node, 0)], power)
    });
    let curve = coarse.clone().with_features(Features::dense(curve).unwrap()).unwrap();
    for data in [
        coarse.clone().with_features(flags).unwrap(),
        coarse,
        flat,
        curve,
        Accounts::new(2000, 0).read().dataset,
    ] {
        assert!(data.groups().unwrap().len() <= 2, "{:?}", data.groups());
    }
}

#[test]
fn copies_fall_on_one_side_so_noise_scores_as_noise() {
    let (data, memoriser) =
        (tripled(30, |_, _| 0.0), Recipe::named("mlp").unwrap().with("input_dropout", "0").unwrap());
    let builder = Classifier::builder().model(memoriser);
    let classifier = builder.fit(&data).unwrap();
    let split = &classifier.evaluation().split;
    assert!(
        split.test.iter().all(|node| !split.train.contains(&((node + 300) % 900))) && split.test.len() > 170
    );
    assert!(classifier.evaluation().caveats.contains(&Caveat::Copies { nodes: 900, groups: 300 }));
    assert!(test_accuracy(&classifier) < 0.65);
    assert!(test_accuracy(&builder.fit(&data.with_groups(Vec::new()).unwrap()).unwrap()) > 0.85);
}

/// Accounts in the order of their years, of which only edges to two marked hubs tell the label.
fn dated(year_of_edge: impl Fn(usize) -> usize) -> (tempfile::TempDir, Options) {
    let year = |row: usize| if row < 2 { 1000 } else { 1000 + row };
    let accounts = Accounts::with_fraud(600, 0, |row| if row < 2 { row as f64 } else { 0.5 })
        .only(&["id", "label", "noise"]);
    let accounts = accounts.with("year", |row, _, _| year(row).to_string()).with("mark", |row, _, random| {
        if row < 2 { 6.0 * row as f64 - 3.0 } else { random.random_range(-0.5..0.5) }.to_string()
    });
    let (folder, options) = accounts.write();
    let edge =
        |row: usize| format!("n{row},n{},{}-06-01\n", u8::from(accounts.is_fraud[row]), year_of_edge(row));
    std::fs::write(&options.edges, format!("source,target,when\n{}", (2..600).map(edge).collect::<String>()))
        .unwrap();
    (folder, Options { split_by: Some("year".into()), ..options })
}

#[test]
fn no_score_rests_on_an_edge_after_its_own_period() {
    let scores = |year_of_edge: &dyn Fn(usize) -> usize| {
        let tables = Tables::read(&dated(year_of_edge).1).unwrap();
        let classifier = fit(&tables);
        let (evaluation, predictions) = (classifier.evaluation(), classifier.predict(&tables).unwrap());
        assert_eq!(
            predictions.accuracy_on(&tables.dataset, &evaluation.split.test),
            Some(test_accuracy(&classifier))
        );
        [evaluation.valid.as_ref().unwrap().accuracy > 0.9, test_accuracy(&classifier) > 0.9]
    };
    assert_eq!(scores(&|row| 1000 + row), [true, true]);
    assert_eq!(scores(&|_| 2500), [false, false]);
    assert_eq!(scores(&|row| if row < 480 { 1000 + row } else { 2500 }), [true, false]);
    assert_eq!(scores(&|row| if row < 360 { 1000 + row } else { 1599 }), [false, true]);
}

#[test]
fn a_model_that_is_tied_to_one_graph_refuses_a_split_in_time() {
    let tables = Tables::read(&dated(|row| 1000 + row).1).unwrap();
    assert_says(
        Classifier::builder().model(Recipe::named("label-propagation").unwrap()).fit(&tables),
        "time order",
    );
}

#[test]
fn scales_and_vocabularies_come_from_the_training_period() {
    let read = |accounts: Accounts| {
        let (_folder, options) = accounts.with("day", |row, _, _| row.to_string()).write();
        Tables::read(&Options { split_by: Some("day".into()), ..options }).unwrap().encoder
    };
    let later =
        |new: &'static str| move |row: usize, cell: &str| if row < 300 { cell } else { new }.to_owned();
    let changed = Accounts::new(500, 0).changed("amount", later("1e6")).changed("channel", later("app"));
    assert_eq!(read(changed), read(Accounts::new(500, 0)));
}
