//! Labels and splits.

use nodewise_datasets::tables::Note;
use nodewise_graph::Split;

use super::{NO_EDGES, assert_refused, read, roles, table};

#[test]
fn classes_are_in_a_fixed_order() {
    let tables =
        read("id,y\na,NA\nb,10\nc,\nd,9\ne,?\n", NO_EDGES, r#""label": "y", "classes": ["NA"]"#).unwrap();
    assert_eq!(tables.dataset.class_names(), ["9", "10", "NA"]);
    assert_eq!(tables.dataset.labels().as_single().unwrap(), [Some(2), Some(1), None, Some(0), None]);
}

#[test]
fn several_labels_come_in_one_cell_or_in_several_rows() {
    for (nodes, options) in [
        ("id,y\n1,p|q\n2,p\n3,q | p\n4,q\n", r#""label": "y""#),
        ("id,y\n1,p;q\n2,p\n3,q;p\n4,q\n", r#""label": "y""#),
        ("id,y\n1,p+q\n2,p\n3,q+p\n4,q\n", r#""label": "y", "label_separator": "+""#),
        ("1,p\n2,p\n3,p\n1,q\n3,q\n4,q\n", ""),
    ] {
        let tables = read(nodes, NO_EDGES, options).unwrap();
        assert_eq!(tables.dataset.labels().by_class(), [[0, 1, 2], [0, 2, 3]], "{nodes}");
        assert!(tables.notes.contains(&Note::SeveralLabels { count: 2 }));
    }
    let whole = read("id,y\n1,\"Korea, Republic of\"\n2,Chad\n", NO_EDGES, r#""label": "y""#).unwrap();
    assert_eq!(whole.dataset.class_names(), ["Chad", "Korea, Republic of"]);
    assert_refused(read("1,p\n2,q\n1,q\n", NO_EDGES, ""), &["line 3", "--label-separator"]);
}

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
    assert_refused(read(nodes + "late,1,\n", NO_EDGES, r#""split_by": "day""#), &["line 12", "--split-by"]);
}
