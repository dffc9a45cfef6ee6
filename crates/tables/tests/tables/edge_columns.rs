//! The other columns of the edges table.

use nodewise_graph::{Direction, Measure};
use nodewise_tables::{Note, Tables};

use crate::{assert_refused, read, table, with_files};

fn nodes() -> String {
    table("id,size", 40, |node| format!("{node},{}", node % 3))
}

fn transfers() -> String {
    table("source,target,txn_id,weight,day,kind", 80, |row| {
        format!(
            "{},{},t{row},{},2024-01-{:02},{}",
            row % 40,
            row * 7 % 39,
            row as i32 - 9,
            1 + row % 28,
            ["card", "card", "wire"][row % 3]
        )
    })
}

fn measures(tables: &Tables) -> Vec<(&str, Measure)> {
    tables
        .edge_rows
        .iter()
        .flat_map(|rows| rows.columns())
        .map(|column| (&column.name[..], column.measure))
        .collect()
}

#[test]
fn they_are_read_by_kind_and_signed_weights_are_amounts() {
    let tables = read(nodes(), transfers(), "").unwrap();
    assert_eq!(
        measures(&tables),
        [("day", Measure::Time), ("kind", Measure::Tokens(2)), ("weight", Measure::Amount)]
    );
    assert!(tables.dataset.graph().weights().is_none());
    assert!(tables.notes.contains(&Note::SignedWeights { column: "weight".into() }));
    assert!(tables.notes.contains(&Note::UnusedEdgeColumns { names: vec!["txn_id".into()] }));
    // Node 1 sends rows 1 and 41: −8 by card on the 2nd, and 32 by wire on the 14th.
    let rows = tables.edge_rows.as_ref().unwrap();
    let statistics = rows.statistics(&[1], &[]).row(0).to_vec();
    assert_eq!(statistics[rows.statistics_of(0)][9], 12.0);
    assert_eq!(statistics[rows.statistics_of(1)][4..8], [0.5, 0.5, 1.0, 1.0]);
    assert_eq!(statistics[rows.statistics_of(2)][6..12], [12.0, -8.0, 32.0, 20.0, 40.0, 24.0]);

    let flagged =
        read(nodes(), transfers(), r#""ignore": ["day"], "kinds": [["weight", "category"]]"#).unwrap();
    assert_eq!(measures(&flagged), [("kind", Measure::Tokens(2)), ("weight", Measure::Tokens(12))]);
}

#[test]
fn a_later_table_needs_them_all() {
    let encoder = read(nodes(), transfers(), "").unwrap().encoder;
    let later = |edges: String| with_files(nodes(), edges, "", |options| encoder.read(options));
    assert_refused(later(transfers().replace(",day,", ",when,")), &["edges.csv", "\"day\""]);
    assert_refused(later(transfers().replace("t5,-4", "t5,lots")), &["line 7", "\"weight\"", "lots"]);
    assert_eq!(
        encoder.encode_edge(&[("Kind", "wire"), ("weight", "-3"), ("day", "")], None).unwrap()[1..],
        [2.0, -3.0]
    );
}

#[test]
fn the_order_of_the_ends_counts_unless_it_is_only_that_of_the_nodes() {
    let direction = |header, row: fn(usize, usize) -> String| {
        let edges = table(header, 39, |node| row(node, node * 7 % 40));
        read(nodes(), edges, "").unwrap().edge_rows.unwrap().direction()
    };
    assert_eq!(direction("source,target", |a, b| format!("{a},{b}")), Direction::Directed);
    assert_eq!(
        direction("source,target", |a, b| format!("{},{}", a.min(b), a.max(b))),
        Direction::Undirected
    );
    assert_eq!(direction("source,target", |a, b| format!("{a},{b}\n{b},{a}")), Direction::Undirected);
    assert_eq!(
        direction("source,target,amount", |a, b| format!("{},{},{b}", a.min(b), a.max(b))),
        Direction::Directed
    );
}
