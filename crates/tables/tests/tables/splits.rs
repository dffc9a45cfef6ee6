//! Splits that a table holds.

use nodewise_graph::Split;
use nodewise_tables::Result;
use nodewise_tables::{Note, Tables};

use super::{NO_EDGES, assert_refused, read, roles, table};

#[test]
fn a_split_column_is_used_and_is_no_feature() {
    let nodes = "id,y,part,n\na,p,Train,1\nb,q,val,2\nc,p,test,4\nd,,test,5\ne,q,,9\n";
    let options = r#""label": "y", "split": "part""#;
    let tables = read(nodes, NO_EDGES, options).unwrap();
    assert_eq!(tables.dataset.splits(), [Split { train: vec![0], valid: vec![1], test: vec![2] }]);
    assert_eq!((roles(&tables).as_str(), tables.encoder.width()), ("id label split number", 1));
    assert_eq!(tables.notes, [Note::OutsideSplit { count: 2 }]);
    assert_refused(read(nodes.replace("val", "other"), NO_EDGES, options), &["line 3", "\"part\""]);
}

#[test]
fn a_split_by_time_trains_on_the_earliest() {
    let nodes = table("id,label,day", 10, |row| format!("n{row},{},{}/01/2024", row % 2, 20 - row));
    let tables = read(&nodes, NO_EDGES, r#""split_by": "day""#).unwrap();
    let expected = Split { train: (4..10).collect(), valid: vec![2, 3], test: vec![0, 1] };
    assert_eq!((tables.dataset.splits(), roles(&tables).as_str()), (&[expected][..], "id label split"));
    assert_refused(
        read(nodes + "late,1,\n", NO_EDGES, r#""split_by": "day""#),
        &["line 12", "Options::split_by"],
    );
}

/// 50 labelled nodes, with the `cells` of a training, a validation and a test row in turns of 3, 1 and 1.
fn with_split(header: &str, cells: [&str; 3], options: &str) -> Result<Tables> {
    let row =
        |row: usize| format!("n{row},{},{},{}", row % 2, row * row % 7, cells[(row % 5).saturating_sub(2)]);
    read(table(&format!("id,label,size,{header}"), 50, row), NO_EDGES, options)
}

#[test]
fn a_split_is_found_without_a_flag() {
    let rows =
        |part: usize| Vec::from_iter((0..50u32).filter(|row| (*row as usize % 5).saturating_sub(2) == part));
    let expected = Split { train: rows(0), valid: rows(1), test: rows(2) };
    for (header, cells) in [
        ("fold", ["train", "val", "test"]),
        ("Set", ["Training", "DEV", "hold-out"]),
        ("train_mask,val_mask,test_mask", ["True,False,False", "False,True,False", "False,False,True"]),
        ("isTrain,isValid,isTest", ["1.0,0.0,0.0", "0,1,0", "0,0,1"]),
        ("train,validation", ["yes,", ",yes", ","]),
    ] {
        let tables = with_split(header, cells, "").unwrap();
        assert_eq!(
            (tables.dataset.splits(), tables.encoder.width()),
            (&[expected.clone()][..], 1),
            "{header}"
        );
    }
    for (header, cells) in
        [("part", ["train", "train", "test"]), ("part", ["", "", "test"]), ("test_mask", ["0", "0", "1"])]
    {
        let split = with_split(header, cells, "").unwrap().dataset.splits()[0].clone();
        assert_eq!((split.train.len(), split.valid.len(), split.test), (30, 10, rows(2)), "{header}");
    }
}

#[test]
fn other_columns_are_no_split() {
    for (header, cells, options) in [
        ("fold", ["train", "val", "test"], r#""ignore": ["fold"]"#),
        ("fold", ["train", "train", "train"], ""),
        ("vehicle", ["train", "bus", "car"], ""),
        ("is_valid", ["true", "false", "true"], ""),
        ("split", ["0", "1", "2"], r#""keep": ["split"]"#),
    ] {
        assert_eq!(with_split(header, cells, options).unwrap().dataset.splits(), [], "{header}");
    }
}

#[test]
fn an_unclear_split_is_refused() {
    assert_refused(
        with_split("split", ["0", "1", "2"], ""),
        &["Options::split", "Options::ignore", "Options::keep"],
    );
    assert_refused(with_split("part", ["train", "tune", "test"], ""), &["looks like a split"]);
    assert_refused(
        with_split("train_mask,test_mask", ["1,0", "1,1", "0,1"], ""),
        &["line 5", "another mask"],
    );
    let two = |options| with_split("a,b", ["train,test", "val,val", "test,train"], options);
    assert_refused(two(""), &["different splits", "Options::split"]);
    assert_eq!(roles(&two(r#""split": "b""#).unwrap()), "id label number ignored split");
}

#[test]
fn an_undated_edge_is_as_late_as_its_later_node() {
    let nodes = table("id,label,day", 10, |row| format!("{row},{},{row}", row % 2));
    let counts = |edges: &str| {
        let tables = read(&nodes, edges, r#""split_by": "day""#)?;
        Result::<_>::Ok(tables.dataset.snapshots().unwrap().each_ref().map(|graph| graph.edge_count()))
    };
    assert_eq!(counts("source,target\n0,1\n1,7\n2,9\n").unwrap(), [1, 2, 3]);
    assert_eq!(counts("source,target,day\n0,1,8\n1,7,\n2,3,99\n").unwrap(), [0, 1, 2]);
    assert_refused(counts("source,target,when\n0,1,2020-01-01\n"), &["other units", "Options::ignore"]);
    assert_refused(counts("source,target,time,step\n0,1,1,2\n"), &["could date the edges"]);
}

#[test]
fn a_split_with_an_unknown_word_for_training_is_not_passed_over() {
    let parts = ["fit", "Fit ", "learn", "valid", "test"];
    let nodes = super::table("id,label,part", 40, |row| format!("n{row},c{},{}", row % 2, parts[row % 5]));
    super::assert_refused(super::read(nodes, super::NO_EDGES, ""), &["\"part\" looks like a split"]);
}
