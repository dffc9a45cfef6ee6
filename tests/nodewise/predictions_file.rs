//! The predictions file, and where outputs may go.

use std::fs;

use nodewise::datasets::Planted;
use nodewise::datasets::tables::Ids;
use nodewise::graph::{Dataset, Labels};
use nodewise::ndarray::Array2;
use nodewise::{Escapes, Predictions, PredictionsFile, check_outputs};

use crate::own_tables::{assert_says, fit_briefly, read_csv};

fn planted(nodes: usize, classes: usize) -> Dataset {
    Planted { nodes, class_shares: vec![1.0; classes], ..Planted::default() }.generate(0).unwrap()
}

fn predict(data: &Dataset) -> Predictions {
    fit_briefly("gcn", data).predict(data).unwrap()
}

fn written(file: PredictionsFile) -> (Vec<Vec<String>>, Escapes) {
    let folder = tempfile::tempdir().unwrap();
    let escapes = file.save(folder.path().join("out.csv")).unwrap();
    (read_csv(&folder.path().join("out.csv")), escapes)
}

#[test]
fn ids_come_back_as_written_unless_they_would_run() {
    let same = ["007", "-5", "+1", "-1.5e3", "-", "'a", "a,\"b\"\nc", "a;=b", "1234567890123456789", "Ñandú"];
    let guarded = ["=cmd()", "@x", "+1+2", "-inf", "\t=1", "'=cmd()"];
    let ids: Ids = same
        .iter()
        .chain(&guarded)
        .map(|id| id.to_string())
        .chain((16..40).map(|n| format!("n{n}")))
        .collect();
    let predictions = predict(&planted(40, 2));
    let (rows, escapes) = written(predictions.file().ids(&ids));
    let found: Vec<_> = rows[1..].iter().map(|row| row[0].clone()).collect();
    assert_eq!(found[..10], same);
    assert_eq!(found[10..16], guarded.map(|id| format!("'{id}")));
    assert_eq!(escapes, Escapes { formulas: 6, bars: false });
    let (rows, _) = written(predictions.file().ids(&ids).verbatim());
    assert!(rows[1..].iter().map(|row| &row[0]).eq(ids.iter()));
    assert_says(predictions.file().ids(&Ids::default()).save("unused.csv"), "0 ids for 40 nodes");
}

#[test]
fn joined_names_can_be_taken_apart() {
    let (data, names) = (planted(40, 2), vec!["=a|b".to_owned(), r"c\".to_owned()]);
    let several = Labels::multi(Array2::from_elem((40, 2), true), vec![true; 40]).unwrap();
    let several = Dataset::new(data.graph().clone(), data.features().clone(), several).unwrap();
    let (rows, escapes) = written(predict(&data.with_class_names(names.clone()).unwrap()).file());
    assert!(escapes.bars);
    assert_eq!(
        rows[0],
        ["id", "prediction", "confidence", "candidates", "novelty", "split", "p_=a|b", r"p_c\"]
    );
    let sets = [r"'=a\|b|c\\", r"c\\|=a\|b", r"'=a\|b", r"c\\"];
    assert!(rows[1..].iter().all(|row| ["'=a|b", r"c\"].contains(&&*row[1]) && sets.contains(&&*row[3])));
    assert!(rows[1..].iter().any(|row| sets[..2].contains(&&*row[3])));
    let (rows, _) = written(predict(&several.with_class_names(names).unwrap()).file());
    assert!(rows.iter().any(|row| row[1] == r"'=a\|b|c\\"));
}

#[test]
fn numbers_are_exact_and_many_classes_are_left_out_unless_asked_for() {
    let predictions = predict(&planted(1500, 21));
    assert_eq!(written(predictions.file()).0[0].len(), 6);
    let (rows, _) = written(predictions.file().all_probabilities());
    assert_eq!(rows.len(), 1501);
    for (node, row) in rows[1..].iter().enumerate() {
        assert_eq!((&row[0], row[2].parse()), (&node.to_string(), Ok(predictions.confidence(node))));
        assert!(
            row[6..]
                .iter()
                .map(|text| text.parse::<f32>().unwrap())
                .eq(predictions.probabilities().row(node).to_vec())
        );
    }
}

#[test]
fn an_output_is_no_input_and_no_other_output() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("input"), "data").unwrap();
    fs::hard_link(at("input"), at("twin")).unwrap();
    fs::create_dir(at("inner")).unwrap();
    assert_says(check_outputs(&[&at("twin")], &[&at("input")]), "same file as the input");
    assert_says(check_outputs(&[&at("new"), &at("inner/../new")], &[]), "same file as the other output");
    assert_says(check_outputs(&[&at("inner")], &[]), "is a folder");
    assert_says(check_outputs(&[&at("missing/new")], &[]), "no such folder");
    assert_says(check_outputs(&[&at("missing/")], &[]), "no such folder");
    check_outputs(&[&at("new"), &at("inner/new")], &[&at("input")]).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_permissions_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("old"), "old").unwrap();
    fs::set_permissions(at("old"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink(at("old"), at("link")).unwrap();
    assert_says(check_outputs(&[&at("link")], &[&at("old")]), "same file as the input");
    predict(&planted(40, 2)).file().save(at("link")).unwrap();
    assert!(at("link").is_symlink() && read_csv(&at("old")).len() == 41);
    assert_eq!(fs::metadata(at("old")).unwrap().permissions().mode() & 0o777, 0o640);
}
