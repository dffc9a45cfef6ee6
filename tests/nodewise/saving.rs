//! Saved models.

use std::collections::BTreeSet;
use std::fs;

use approx::assert_abs_diff_eq;
use nodewise::datasets::Planted;
use nodewise::datasets::tables::{Options, Role, Tables};
use nodewise::graph::{Dataset, Features, Labels};
use nodewise::models::imbalance::Imbalance;
use nodewise::models::names;
use nodewise::ndarray::Array2;
use nodewise::{Classifier, Scorer};
use safetensors::SafeTensors;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::own_tables::{assert_says, fit_briefly, fixture, read_csv, tree_files, trees};

fn bytes_of(classifier: &Classifier) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    classifier.save(folder.path().join("model")).unwrap();
    fs::read(folder.path().join("model")).unwrap()
}

fn load(bytes: &[u8]) -> nodewise::Result<Classifier> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Classifier::load(&file)
}

/// The file with one text changed for another as long, and its checksum made good.
fn edited(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let (mut bytes, end) = (bytes.to_vec(), bytes.len() - 32);
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
    let checksum = Sha256::digest(&bytes[..end]);
    bytes[end..].copy_from_slice(&checksum);
    bytes
}

#[test]
fn every_model_and_remedy_scores_to_the_same_bits_once_loaded() {
    let tables = trees();
    for name in names().iter().chain(&["far-sighted"]).chain(&Imbalance::NAMES) {
        let fitted = fit_briefly(name, &tables);
        let bytes = bytes_of(&fitted);
        let loaded = load(&bytes).unwrap();
        let later = loaded.read(&tree_files()).unwrap();
        assert!(loaded.predict(&later).unwrap() == fitted.predict(&tables).unwrap(), "{name}");
        assert_eq!(loaded.evaluation().test, fitted.evaluation().test);
        assert!(bytes_of(&loaded) == bytes, "{name}");
    }
}

#[test]
fn several_labels_and_no_features_survive() {
    let graph = Planted { nodes: 120, ..Planted::default() }.generate(0).unwrap().graph().clone();
    let members = Array2::from_shape_fn((120, 3), |(node, label)| node % (label + 2) == 0);
    let labels = Labels::multi(members, vec![true; 120]).unwrap();
    let data = Dataset::new(graph, Features::dense(Array2::zeros((120, 0))).unwrap(), labels).unwrap();
    let fitted = fit_briefly("gcn", &data);
    let loaded = load(&bytes_of(&fitted)).unwrap();
    assert!(loaded.structure().is_some());
    assert_eq!(loaded.predict(&data).unwrap(), fitted.predict(&data).unwrap());
    assert_says(loaded.read(&tree_files()), "not trained on tables");
}

#[test]
fn the_same_seed_gives_the_same_file_with_every_setting_in_it() {
    let bytes = bytes_of(&fit_briefly("fusion", &trees()));
    assert!(bytes == bytes_of(&fit_briefly("fusion", &trees())));
    let file = SafeTensors::deserialize(&bytes).unwrap();
    let settings: Value = serde_json::from_slice(file.tensor("settings").unwrap().data()).unwrap();
    let member = &settings["recipe"]["model"]["members"][0];
    assert_eq!((&member["model"]["width"], &member["training"]["epochs"]), (&json!(16), &json!(200)));
}

#[test]
fn version_1_files_give_the_scores_that_they_always_did() {
    let tables = trees();
    let kinds = tables.columns.iter().filter(|column| matches!(column.role, Role::Feature(_)));
    assert_eq!(kinds.map(|column| column.role.to_string()).collect::<BTreeSet<_>>().len(), 6);
    let built_in = names().iter().filter(|&name| !["masked-labels", "trees"].contains(name));
    for model in
        built_in.chain(&Imbalance::NAMES).chain(&["label-propagation", "res-gcn", "res-sage", "structure"])
    {
        assert_scores_as_saved(&fixture(model));
    }
}

#[test]
fn version_2_files_give_the_scores_that_they_always_did() {
    for model in ["gcn", "fusion", "structure", "auto", "masked-labels", "trees"] {
        assert_scores_as_saved(&fixture("../version-2").join(model));
    }
}

/// `stem` is the path of a saved model and of its predictions, without their extensions.
fn assert_scores_as_saved(stem: &std::path::Path) {
    let classifier = Classifier::load(stem.with_extension("nodewise")).unwrap();
    let found = classifier.predict(&classifier.read(&tree_files()).unwrap()).unwrap();
    let expected = read_csv(&stem.with_extension("csv"));
    assert_eq!(expected.len(), 1 + found.nodes());
    for (node, row) in expected[1..].iter().enumerate() {
        assert_eq!(found.class_names(node), [&row[1]]);
        assert_eq!(found.candidate_names(node).join("|"), row[3]);
        let numbers = [found.confidence(node), found.novelty(node)].into_iter();
        let numbers = numbers.chain(found.probabilities().row(node).to_vec());
        // Another processor may round differently.
        for (number, text) in numbers.zip([&row[2], &row[4]].into_iter().chain(&row[6..])) {
            assert_abs_diff_eq!(number, text.parse().unwrap(), epsilon = 1e-4);
        }
    }
}

#[test]
fn damage_anywhere_is_refused() {
    let bytes = fs::read(fixture("gcn.nodewise")).unwrap();
    for at in (0..bytes.len()).step_by(7).chain([bytes.len() - 1]) {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        assert_says(load(&flipped), "damaged");
        assert_says(load(&bytes[..at]), "damaged");
    }
    assert_says(load(&[&bytes[..], b"\n"].concat()), "damaged");
    assert_says(Classifier::load(fixture("nodes.csv")), "nodes.csv: it is not a saved nodewise model");
}

#[test]
fn a_file_from_another_program_says_what_it_needs() {
    let bytes = fs::read(fixture("gcn.nodewise")).unwrap();
    assert_says(load(&edited(&bytes, r#"version":"1""#, r#"version":"9""#)), "version 9, which is newer");
    assert_says(load(&edited(&bytes, r#""gcn""#, r#""xyz""#)), "this program lacks (unknown variant `xyz`");
    assert_says(load(&edited(&bytes, r#""classes":3"#, r#""classes":4"#)), "disagree about the classes");
    assert_says(load(&edited(&bytes, r#""width":16"#, r#""width":17"#)), "shape");
}

#[test]
fn tables_that_were_read_in_another_way_are_refused() {
    let classifier = fit_briefly("gcn", &trees());
    let relearned = Tables::read(&Options { directed: true, ..tree_files() }).unwrap();
    assert_says(classifier.predict(&relearned), "Classifier::read");
}

#[test]
fn threads_can_share_a_classifier_and_a_scorer() {
    let classifier = Classifier::load(fixture("gcn.nodewise")).unwrap();
    let scorer: Scorer = classifier.scorer(&classifier.read(&tree_files()).unwrap()).unwrap();
    let expected = scorer.predict(&["t4"]).unwrap();
    let shared = std::sync::Arc::new((classifier, scorer));
    let threads =
        [shared.clone(), shared].map(|shared| std::thread::spawn(move || shared.1.predict(&["t4"])));
    threads.into_iter().for_each(|thread| assert_eq!(thread.join().unwrap().unwrap(), expected));
}
