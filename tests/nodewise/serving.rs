//! A few nodes at a time, against a pass over the whole graph.

use std::fs;

use approx::assert_abs_diff_eq;
use nodewise::datasets::Planted;
use nodewise::datasets::tables::{Options, Tables};
use nodewise::graph::{Dataset, Direction, Graph};
use nodewise::models::names;
use nodewise::{Arrival, Predictions};

use crate::own_tables::{assert_says, fit_briefly, fixture, read_csv, trees};

#[track_caller]
pub fn assert_same(found: &Predictions, row: usize, whole: &Predictions, node: usize) {
    for (&found, &expected) in found.probabilities().row(row).iter().zip(whole.probabilities().row(node)) {
        assert_abs_diff_eq!(found, expected, epsilon = 2e-5);
    }
    assert_abs_diff_eq!(found.confidence(row), whole.confidence(node), epsilon = 2e-5);
    assert_abs_diff_eq!(found.novelty(row), whole.novelty(node), epsilon = 1e-2);
}

#[test]
fn chosen_nodes_come_in_the_order_asked_for() {
    let tables = trees();
    for name in names().iter().chain(&["far-sighted"]) {
        let classifier = fit_briefly(name, &tables);
        let found = classifier.scorer(&tables).unwrap().predict(&["t70", "t3", "t70"]).unwrap();
        let whole = classifier.predict(&tables).unwrap();
        assert_eq!(found.nodes(), 3);
        [70, 3, 70].into_iter().enumerate().for_each(|(row, node)| assert_same(&found, row, &whole, node));
    }
}

/// The trees' tables, cut to some columns, with and without their last node.
fn check_arrivals(models: &[&str], columns: usize, weighted: bool, directed: bool) {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, rows: &[Vec<String>], columns: usize| {
        let text: String = rows.iter().map(|row| row[..columns].join(",") + "\n").collect();
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let (nodes, mut edges) = (read_csv(&fixture("nodes.csv")), read_csv(&fixture("edges.csv")));
    // A repeat, the same edge reversed, a weight of 0 and a loop.
    let odd = [
        ["t89", "t5", "2"],
        ["t89", "t5", "0.5"],
        ["t5", "t89", "3"],
        ["t40", "t89", "0"],
        ["t89", "t89", "2"],
    ];
    edges.extend(odd.map(|edge| edge.map(String::from).to_vec()));
    let (own, others): (Vec<_>, Vec<_>) =
        edges.iter().cloned().partition(|edge| edge.contains(&"t89".into()));
    let width = 2 + usize::from(weighted);
    let before = Options::new(write("a", &nodes[..90], columns), write("b", &others, width));
    let after = Options::new(write("c", &nodes, columns), write("d", &edges, width));

    let cells = nodes[0].iter().zip(&nodes[90]).take(columns);
    let arrival = cells.fold(Arrival::new("t89"), |arrival, (column, text)| arrival.cell(column, text));
    let arrival = own.iter().fold(arrival, |arrival, edge| match weighted {
        true => arrival.weighted_edge(&edge[0], &edge[1], edge[2].parse().unwrap()),
        false => arrival.edge(&edge[0], &edge[1]),
    });
    // Trained on the later tables, structural features know the arrival's id; on the earlier, they do not.
    for training in [&before, &after] {
        let tables = Tables::read(&Options { directed, ..training.clone() }).unwrap();
        for model in models {
            let classifier = fit_briefly(model, &tables);
            assert_eq!(classifier.structure().is_some(), columns == 2);
            let scorer = classifier.scorer(&classifier.read(&before).unwrap()).unwrap();
            let whole = classifier.predict(&classifier.read(&after).unwrap()).unwrap();
            println!("{model}, {columns} columns, weighted {weighted}, directed {directed}");
            assert_same(&scorer.predict_arrival(&arrival).unwrap(), 0, &whole, 89);
        }
    }
}

#[test]
fn an_arrival_scores_as_in_the_grown_graph_for_every_model() {
    // Correct & Smooth refuses any graph but its own, as `auto.rs` checks.
    let inductive: Vec<&str> = names().iter().copied().filter(|&name| name != "correct-and-smooth").collect();
    check_arrivals(&inductive, 8, true, false);
}

#[test]
fn an_arrival_scores_as_in_the_grown_graph_for_every_kind_of_graph() {
    for columns in [2, 8] {
        for (weighted, directed) in [(false, false), (false, true), (true, false), (true, true)] {
            check_arrivals(
                &["gcn", "gat", "sage", "far-sighted", "trees", "masked-labels"],
                columns,
                weighted,
                directed,
            );
        }
    }
}

#[test]
fn an_arrival_in_a_dataset_brings_its_own_numbers() {
    let data = Planted { nodes: 100, features: 4, ..Planted::default() }.generate(0).unwrap();
    let classifier = fit_briefly("gcn", &data);
    let scorer = classifier.scorer(&data).unwrap();
    let twin: Vec<u32> = (0..100).chain([7]).collect();
    let arrival = Arrival::new("new").values(data.features().to_dense().row(7).to_vec());
    for (arrival, added) in [(arrival.clone(), None), (arrival.edge("3", "new"), Some((3, 100)))] {
        let edges: Vec<_> = data.graph().edges().map(|edge| (edge.0, edge.1)).chain(added).collect();
        let graph = Graph::from_edges(101, &edges, Direction::Undirected).unwrap();
        let grown =
            Dataset::new(graph, data.features().select(&twin).unwrap(), data.labels().select(&twin).unwrap());
        assert_same(
            &scorer.predict_arrival(&arrival).unwrap(),
            0,
            &classifier.predict(&grown.unwrap()).unwrap(),
            100,
        );
    }
    assert_says(scorer.predict_arrival(&Arrival::new("new").values([1.0])), "takes 4 values");
    assert_says(
        scorer.predict_arrival(&Arrival::new("new").weighted_edge("new", "1", 2.0)),
        "the graph has none",
    );
}

#[test]
fn a_faulty_request_names_its_fault() {
    let tables = trees();
    let scorer = fit_briefly("gcn", &tables).scorer(&tables).unwrap();
    assert_says(scorer.predict(&["t1", "oak"]), r#"no node "oak""#);
    assert_says(scorer.predict(&[""; 0]), "no ids");
    let new = || Arrival::new("new");
    for (arrival, words) in [
        (Arrival::new("t1"), "already has"),
        (new().weighted_edge("new", "oak", 1.0), r#"no node "oak""#),
        (new().weighted_edge("t1", "t2", 1.0), "at either end"),
        (new().weighted_edge("new", "t2", f32::NAN), "finite weight"),
        (new().edge("new", "t2"), "has no weight"),
        (new(), "has no column"),
    ] {
        assert_says(scorer.predict_arrival(&arrival), words);
    }
}
