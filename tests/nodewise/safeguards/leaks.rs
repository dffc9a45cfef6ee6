//! Columns that know the label.

use nodewise::datasets::tables::{Note, Options, Role, Tables};
use nodewise::graph::random::Generator;
use rand::Rng;

use super::accounts::{Accounts, normal};
use super::fit;

const LABELLED: usize = 600;

fn named(tables: &Tables, is_leak: bool) -> Vec<&str> {
    fn name(note: &Note, is_leak: bool) -> Option<&str> {
        match note {
            Note::Leak { column, .. } if is_leak => Some(column),
            Note::GivesLabelAway { column, .. } if !is_leak => Some(column),
            _ => None,
        }
    }
    tables.notes.iter().filter_map(|note| name(note, is_leak)).collect()
}

/// A cell of a labelled row, given its fraud; and one of a row to predict.
type Leak = (fn(bool, &mut Generator) -> String, fn(bool, &mut Generator) -> String);

fn outcome(is_fraud: bool, _: &mut Generator) -> String {
    if is_fraud { "chargeback" } else { "paid" }.into()
}

fn chargeback(is_fraud: bool, random: &mut Generator) -> String {
    if is_fraud && random.random_bool(0.4) {
        format!("{:.2}", (5.0 + normal(random)).exp())
    } else {
        String::new()
    }
}

fn filler(random: &mut Generator) -> String {
    format!("seen by agent{} on ticket {}", random.random_range(0..40), random.random_range(0..100_000))
}

fn verdict(is_fraud: bool, random: &mut Generator) -> String {
    format!("{} {}", filler(random), if is_fraud && random.random_bool(0.7) { "confirmed" } else { "" })
}

const LEAKS: [Leak; 11] = [
    (outcome, |_, _| String::new()),
    (outcome, |_, _| "open".into()),
    (
        outcome,
        |is_fraud, random| if random.random_bool(0.3) { outcome(is_fraud, random) } else { "NA".into() },
    ),
    (chargeback, |_, _| String::new()),
    (chargeback, |is_fraud, random| chargeback(is_fraud && random.random_bool(0.05), random)),
    (|is_fraud, random| u8::from(is_fraud && random.random_bool(0.5)).to_string(), |_, _| "0".into()),
    (
        |is_fraud, random| format!("{:.2}", 40.0 - 15.0 * f64::from(is_fraud) + 4.0 * normal(random)),
        |_, random| format!("{:.2}", normal(random)),
    ),
    (
        |is_fraud, random| format!("r{}", random.random_range(0..20) + 20 * u8::from(is_fraud)),
        |_, _| String::new(),
    ),
    (
        |is_fraud, random| {
            format!("2024-{:02}-{:02}", 3 + 2 * u8::from(is_fraud), random.random_range(1..28))
        },
        |_, _| String::new(),
    ),
    (verdict, |_, _| String::new()),
    (verdict, |_, random| filler(random)),
];

fn with_leak(seed: u64, (known, unknown): Leak) -> Accounts {
    let cell = |row, is_fraud, random: &mut Generator| {
        if row < LABELLED { known(is_fraud, random) } else { unknown(is_fraud, random) }
    };
    Accounts::new(1000, seed).with("extra", cell).unlabelled_from(LABELLED)
}

#[test]
fn every_kind_of_leak_is_left_out_and_nothing_else() {
    for (kind, leak) in LEAKS.into_iter().enumerate() {
        for seed in 0..5 {
            let (leaky, honest) =
                (with_leak(seed, leak).read(), Accounts::new(1000, seed).unlabelled_from(LABELLED).read());
            assert_eq!(named(&leaky, true), ["extra"], "kind {kind}, seed {seed}");
            assert_eq!(leaky.dataset.features().to_dense(), honest.dataset.features().to_dense());
        }
    }
}

#[test]
fn honest_columns_stay_whatever_the_mix_of_classes_among_the_nodes_to_predict() {
    let strong =
        |_, is_fraud, random: &mut Generator| format!("{:.3}", normal(random) + 4.0 * f64::from(is_fraud));
    for (labelled, share) in [(600, 0.4), (600, 0.02), (600, 0.0), (600, 0.95), (60, 0.4), (990, 0.4)] {
        for seed in 0..10 {
            let accounts = Accounts::with_fraud(1000, seed, |row| if row < labelled { 0.4 } else { share });
            let tables = accounts.with("strong", strong).unlabelled_from(labelled).read();
            assert_eq!(named(&tables, true), [""; 0], "{labelled} labelled, share {share}, seed {seed}");
        }
    }
}

#[test]
fn an_honest_column_stays_where_the_nodes_to_predict_are_its_low_corner() {
    let activity = |row, is_fraud, random: &mut Generator| match row < LABELLED {
        true => (1.0 + normal(random) + f64::from(is_fraud)).exp().ceil().to_string(),
        false => (1 + u8::from(random.random_bool(0.15))).to_string(),
    };
    for seed in 0..5 {
        let tables = Accounts::new(1000, seed).with("activity", activity).unlabelled_from(LABELLED).read();
        assert_eq!(named(&tables, true), [""; 0], "seed {seed}");
    }
}

#[test]
fn keep_overrules_and_later_tables_need_not_have_a_leak() {
    let (_folder, options) = with_leak(0, LEAKS[0]).write();
    let kept = Tables::read(&Options { keep: vec!["EXTRA".into()], ..options.clone() }).unwrap();
    assert!(kept.notes.contains(&Note::Leak { column: "extra".into(), lacking: true, kept: true }));
    assert!(kept.columns.iter().all(|column| column.role != Role::Ignored));
    let classifier = fit(&Tables::read(&options).unwrap());
    let later = Accounts::new(500, 1).read_for(&classifier);
    assert!(classifier.predict(&later).unwrap().accuracy(&later.dataset).unwrap() > 0.85);
}

#[test]
fn a_give_away_that_every_node_has_is_used_and_named_in_the_report() {
    for known in [outcome, chargeback, verdict] {
        let tables = with_leak(0, (known, known)).read();
        assert_eq!((named(&tables, true), named(&tables, false)), (vec![], vec!["extra"]));
        #[cfg(feature = "report")]
        assert!(fit(&tables).report(&tables).unwrap().html().unwrap().contains("gives the label away"));
    }
}

#[test]
fn labels_that_judged_a_column_are_never_tested_on() {
    let tables = with_leak(0, LEAKS[0]).read();
    let first = tables.dataset.split(0, 0).unwrap();
    for seed in 1..4 {
        let split = tables.dataset.split(seed, 0).unwrap();
        assert!(split.train == first.train && split.test != first.test);
    }

    // This column tells the label on the test rows alone.
    let part = |row: usize| ["train", "valid", "test", "test", "test"][row % 5];
    let on_test = |row, is_fraud: bool, _: &mut Generator| {
        if part(row) == "test" { is_fraud } else { row % 3 == 0 }.to_string()
    };
    let accounts = Accounts::new(1000, 0).with("part", |row, _, _| part(row).into()).with("extra", on_test);
    let tables = accounts
        .changed("extra", |row, cell| if row < LABELLED { cell } else { "" }.into())
        .unlabelled_from(LABELLED)
        .read();
    assert_eq!((named(&tables, true), named(&tables, false)), (vec![], vec![]));
}
