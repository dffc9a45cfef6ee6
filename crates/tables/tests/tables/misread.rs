//! Files that could pass for another graph than they hold.

use nodewise_graph::Direction;
use nodewise_tables::Note;

use super::{assert_refused, edges, read, roles, table};

fn nodes(id: &str, first: usize) -> String {
    table(&format!("{id},size"), 12, |row| format!("{},{}", first + row, row * row % 7))
}

fn ring(header: &str, first: usize) -> String {
    table(header, 12, |row| format!("{},{}", first + row, first + (row + 1) % 12))
}

fn joined(cell: impl Fn(usize) -> usize, count: usize, separator: &str) -> String {
    Vec::from_iter((0..count).map(|at| cell(at).to_string())).join(separator)
}

#[test]
fn a_matrix_or_an_edge_index_is_no_list_of_edges() {
    for separator in [",", " ", "\t"] {
        let row = |row: usize| joined(|column| usize::from((row + 1) % 12 == column), 12, separator);
        let header = format!("{separator}{}", joined(|column| column, 12, separator));
        for matrix in [table("", 12, row), table(&header, 12, |at| format!("{at}{separator}{}", row(at)))] {
            assert!(read(nodes("id", 0), &matrix, "").is_err(), "{matrix}");
        }
        assert_refused(read(nodes("id", 0), table("", 12, row), ""), &["adjacency matrix"]);
        let index = table("", 2, |row| joined(|edge| (edge + row * (1 + edge / 12)) % 12, 24, separator));
        assert_refused(read(nodes("id", 0), index, ""), &["edge index"]);
    }
}

#[test]
fn two_id_spaces_are_never_merged() {
    for (id, ends) in [
        ("id:ID(User)", ":START_ID(User),:END_ID(Movie)"),
        ("id:ID(User)", ":START_ID(Movie),:END_ID(Movie)"),
        ("user_id", "user_id,movie_id"),
        ("id", "userId,venueId"),
        ("id", "customer,product"),
    ] {
        assert_refused(read(nodes(id, 0), ring(ends, 0), ""), &["two types of node", "Options::same_ids"]);
        assert_eq!(edges(&read(nodes(id, 0), ring(ends, 0), r#""same_ids": true"#).unwrap()).len(), 12);
    }
    let flagged = r#""source": "user_id", "target": "item_id""#;
    assert_refused(read(nodes("id", 0), ring("user_id,item_id", 0), flagged), &["two types of node"]);
    for ends in [
        "user_id,friend_id",
        "follower_id,followee_id",
        "paper_id,cited_paper_id",
        "payer_id,payee_id",
        "txId1,txId2",
        "u,v",
        ":START_ID(User),:END_ID(User)",
    ] {
        assert_eq!(edges(&read(nodes("user_id", 0), ring(ends, 0), "").unwrap()).len(), 12, "{ends}");
    }
    let apart = table("user_id,movie_id", 6, |row| format!("{row},{}", row + 6));
    assert_eq!(edges(&read(nodes("id", 0), apart, "").unwrap()).len(), 6);
}

#[test]
fn an_edges_table_is_no_nodes_table() {
    let list = ring("source,target", 0);
    for wrong in [
        table("Source,Target,Type,Id,Label", 12, |row| format!("{row},{},Directed,{row},", (row + 1) % 12)),
        table("id,from,to,label", 12, |row| format!("{row},{row},{},{}", (row + 1) % 12, row % 2)),
        table("~id,~from,~to", 12, |row| format!("{row},3,4")),
        ring("", 0),
    ] {
        assert_refused(read(wrong, &list, ""), &["looks like a table of edges"]);
    }
    let visits = table("id,source,target", 12, |row| format!("{row},{},{}", ["web", "ad"][row % 2], row % 3));
    assert_eq!(roles(&read(visits, &list, r#""label": "target""#).unwrap()), "id category label");
}

#[test]
fn tables_that_count_from_0_and_from_1_are_refused() {
    for first in [0, 1] {
        assert_refused(read(nodes("id", first), ring("source,target", 1 - first), ""), &["counted from 0"]);
    }
}

#[test]
fn a_matrix_market_size_line_is_no_edge() {
    let file = |kind: &str, value: &str| {
        format!("%%MatrixMarket matrix coordinate {kind}\n%made by hand\n12 12 2\n2 1{value}\n5 3{value}\n")
    };
    let real = read(nodes("id", 1), file("real symmetric", " 5E-1"), r#""weight": "3""#).unwrap();
    assert_eq!(edges(&real), [(0, 1, 0.5), (2, 4, 0.5)]);
    let count = |kind| edges(&read(nodes("id", 1), file(kind, ""), r#""directed": true"#).unwrap()).len();
    assert_eq!((count("pattern general"), count("pattern symmetric")), (2, 4));
    assert_refused(read(nodes("id", 0), file("pattern general", ""), ""), &["from 1"]);
    assert_refused(
        read(nodes("id", 1), file("pattern general", "").replace("12 12", "12 5"), ""),
        &["two types"],
    );
}

#[test]
fn neo4j_and_gephi_headers_are_honoured() {
    let people = table("name,code:ID{id-type:int},label:IGNORE,:IGNORE,:IGNORE,size", 12, |row| {
        format!("p{row},{row},{},a,b,{}", row % 2, row % 5)
    });
    let tables = read(people, "x:IGNORE,a,b\n9,0,1\n", "").unwrap();
    assert_eq!(
        (roles(&tables).as_str(), edges(&tables)),
        ("ignored id ignored ignored ignored number", vec![(0, 1, 1.0)])
    );

    let typed = |second: &str, options| {
        read(nodes("Id", 0), format!("Source,Target,Type\n0,1,Directed\n2,3,{second}\n"), options).unwrap()
    };
    assert_eq!(edges(&typed("Undirected", "")), [(0, 1, 1.0), (3, 2, 1.0), (2, 3, 1.0)]);
    assert_eq!(typed("Directed", "").notes, [Note::DirectedByType]);
    for tables in [typed("Directed", r#""ignore": ["type"]"#), typed("friend", "")] {
        assert_eq!(tables.dataset.graph().direction(), Direction::Undirected);
    }
}
