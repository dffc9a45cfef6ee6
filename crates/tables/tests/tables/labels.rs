//! The label column.

use nodewise_tables::Note;
use nodewise_tables::Result;

use super::{NO_EDGES, assert_refused, read, table};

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
    assert_refused(read("1,p\n2,q\n1,q\n", NO_EDGES, ""), &["line 3", "Options::label_separator"]);
}

/// The classes and the number of labelled nodes, where the labels are `cells` in turn, ten times over.
fn classes(cells: &[&str], options: &str) -> Result<(String, usize)> {
    let nodes = table("id,label", 10 * cells.len(), |row| {
        format!("n{row},\"{}\"", cells[row % cells.len()].replace('"', "\"\""))
    });
    let data = read(nodes, NO_EDGES, options)?.dataset;
    Ok((data.class_names().join(" "), data.labels().labelled().len()))
}

#[test]
fn gap_markers_mean_predict_this_unless_spelled_like_the_classes() {
    for marker in ["NA", "\\N", "NULL", "null", "NaN", "n/a", "#N/A", "<NA>", "None", "?", "-", "."] {
        for pair in [["blue", "red"], ["0", "1"], ["NO", "YES"], ["A", "B"]] {
            assert_eq!(classes(&[pair[0], marker, pair[1]], "").unwrap(), (pair.join(" "), 20), "{marker}");
        }
    }
    for cells in [["EU", "NA", "US"], ["APAC", "EMEA", "NA"], ["Cl", "Mg", "Na"], ["+", "-", "0"]] {
        assert_eq!(classes(&cells, "").unwrap().1, 30, "{cells:?}");
    }
    let from_r = table("id,label,size", 30, |row| {
        format!("n{row},{},{}", ["DE", "FR", "NA"][row % 3], ["1", "NA"][row % 2])
    });
    assert_refused(read(from_r, NO_EDGES, ""), &["Options::unlabelled", "Options::classes"]);
}

#[test]
fn a_label_that_may_be_a_gap_needs_a_flag() {
    for [first, second, unclear] in [
        ["0", "1", "-1"],
        ["0", "1", "-1.0"],
        ["1", "2", "-100"],
        ["1", "2", "999"],
        ["blue", "red", "-1"],
        ["blue", "red", "Unknown"],
        ["blue", "red", "not labelled"],
        ["mild", "severe", "none"],
        ["Asia", "Europe", "NA"],
    ] {
        let cells = [first, second, unclear];
        assert_refused(classes(&cells, ""), &[unclear, "Options::unlabelled", "Options::classes"]);
        assert_eq!(classes(&cells, &format!(r#""unlabelled": "{unclear}""#)).unwrap().1, 20);
        assert_eq!(classes(&cells, &format!(r#""classes": ["{unclear}"]"#)).unwrap().1, 30);
    }
    assert_eq!(classes(&["-1", "1"], "").unwrap(), ("-1 1".into(), 20));
    assert_eq!(classes(&["-2", "-1", "0", "1"], "").unwrap().1, 40);
    assert_eq!(classes(&["a", "b", "TBD", "-1"], r#""unlabelled": "tbd|-1""#).unwrap().1, 20);
    assert_refused(classes(&["a", "b"], r#""classes": ["c"]"#), &["Options::classes", "no label"]);
}

#[test]
fn spellings_of_a_label_are_one_class_under_the_commonest() {
    for (cells, expected) in [
        (&["1", "1.0", "1", "1e0", "2.0", "2.0", "+2", "10"][..], "1 2.0 10"),
        (&["0,0", "0", "0", "1,0", "1", "1"], "0 1"),
        (&["Blue", "blue", "blue", "RED", "RED", "red"], "RED blue"),
        (&["Zoë", "Zoë", "zoe\u{308}", "New  York", "New York", "New York"], "New York Zoë"),
    ] {
        assert_eq!(classes(cells, "").unwrap().0, expected);
    }
    assert_eq!(classes(&["a", "A", "b"], r#""classes": ["a", "A"]"#).unwrap().0, "A a b");
}

#[test]
fn lists_in_cells_are_several_labels() {
    for cells in [
        ["['a', 'b c']", "['a']", "[]"],
        [r#"["a","b c"]"#, r#"["A"]"#, "[]"],
        ["['a' 'b c']", "['a']", "[]"],
        [r#"{a,"b c"}"#, "{a}", "{}"],
        ["('a', 'b c')", "('a',)", "()"],
        [r#"c("a", "b c")"#, "a", "c()"],
    ] {
        let (names, labelled) = classes(&cells, "").unwrap();
        assert_eq!((names.to_lowercase().as_str(), labelled), ("a b c", 30), "{cells:?}");
    }
    assert_eq!(classes(&["[0, 1, 1]", "[1, 0, 0]"], "").unwrap(), ("0 1 2".into(), 20));
    assert_eq!(classes(&["(0, 5]", "(5, 9]"], "").unwrap().0, "(0, 5] (5, 9]");
}

#[test]
fn quantities_and_names_are_no_classes() {
    let read = |cell: fn(usize) -> String, options: &str| {
        read(
            table("id,y", 300, |row| format!("n{row},{}", cell(row))),
            NO_EDGES,
            &format!(r#""label": "y"{options}"#),
        )
    };
    let cells: [fn(usize) -> String; 4] = [
        |row| format!("{}", 18 + row % 60),
        |row| format!("{}.25", row % 40),
        |row| format!("${}", 7 * row),
        |row| format!("name {row}"),
    ];
    for cell in cells {
        assert_refused(read(cell, ""), &["Options::kinds \"y=category\""]);
        assert!(read(cell, r#", "kinds": [["y", "category"]]"#).is_ok());
    }
    assert!(
        read(|row| (row % 40).to_string(), "").is_ok() && read(|row| format!("{}.5", row % 5), "").is_ok()
    );
}
