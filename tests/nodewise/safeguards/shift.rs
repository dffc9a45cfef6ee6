//! Data that is not like that of training.

use nodewise::{Classifier, Error, Shift, Subject};

use super::accounts::Accounts;
use super::fit;

const SEEDS: u64 = 20;

fn shifts(classifier: &Classifier, accounts: &Accounts) -> Vec<Shift> {
    classifier.allow_shift().predict(&accounts.read_for(classifier)).unwrap().shifts().to_vec()
}

fn gross(classifier: &Classifier, accounts: &Accounts) -> Vec<Subject> {
    shifts(classifier, accounts)
        .into_iter()
        .filter(|shift| shift.is_gross)
        .map(|shift| shift.subject)
        .collect()
}

fn inflated(accounts: Accounts) -> Accounts {
    ["amount", "refund", "fee", "noise"].iter().fold(accounts, |accounts, name| accounts.times(name, 1.05))
}

#[test]
fn ordinary_data_raises_no_alarm() {
    let mut count = 0;
    for seed in 0..SEEDS {
        let nodes = [150, 400, 1000][seed as usize % 3];
        let (trained, fresh) = (Accounts::new(nodes, seed), Accounts::new(1000, seed + 100));
        let classifier = fit(&trained.read());
        let later =
            |row: usize, date: &str| if row < nodes { date.into() } else { date.replace("2024", "2025") };
        for (name, accounts) in [
            ("the same", trained.clone()),
            ("fresh", fresh.clone()),
            ("fresh and small", Accounts::new(100, seed + 200)),
            ("less fraud", Accounts::with_fraud(1000, seed + 300, |_| 0.05)),
            ("grown", Accounts::new(2 * nodes, seed).changed("opened", later)),
            ("subgraph", trained.around(nodes - 1, 30)),
            ("fresh subgraph", fresh.around(999, 30)),
            ("inflated", inflated(trained.clone())),
            ("fresh and inflated", inflated(fresh.clone())),
            ("no edges", Accounts { edges: Vec::new(), ..fresh.clone() }),
        ] {
            assert_eq!(
                gross(&classifier, &accounts),
                [],
                "{name}, seed {seed}: {:?}",
                shifts(&classifier, &accounts)
            );
            count += 1;
        }
    }
    println!("no false alarm on {count} tables");
}

#[test]
fn a_gross_change_stops_and_names_its_column() {
    let mut count = 0;
    for seed in 0..SEEDS {
        let (classifier, fresh) = (fit(&Accounts::new(1000, seed).read()), Accounts::new(600, seed + 100));
        let half = |row: usize, cell: &str| if row < 200 { cell.into() } else { String::new() };
        for (column, accounts) in [
            ("amount", fresh.clone().times("amount", 100.0)),
            ("amount", fresh.around(599, 30).times("amount", 100.0)),
            ("amount", fresh.clone().times("amount", 0.01)),
            ("amount", fresh.clone().with("amount", |_, _, _| String::new())),
            ("amount", fresh.clone().with("amount", |_, _, _| "0".into())),
            ("risk", fresh.clone().changed("risk", half)),
            (
                "risk",
                fresh
                    .clone()
                    .changed("risk", |_, cell| (32.0 + 1.8 * cell.parse::<f64>().unwrap()).to_string()),
            ),
            ("channel", fresh.clone().changed("channel", |_, cell| format!("new {cell}"))),
        ] {
            let found = shifts(&classifier, &accounts);
            assert_eq!(
                gross(&classifier, &accounts),
                [Subject::Column(column.into())],
                "seed {seed}: {found:?}"
            );
            count += 1;
        }
    }
    println!("stopped on all {count} tables");
}

#[test]
fn a_saved_model_stops_unless_shift_is_allowed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fit(&Accounts::new(600, 0).read()).save(&file).unwrap();
    let classifier = Classifier::load(&file).unwrap();
    let cents = Accounts::new(600, 1).times("amount", 100.0).read_for(&classifier);
    let Err(Error::Shift(found)) = classifier.predict(&cents) else { panic!("it predicted") };
    assert_eq!(found[..], classifier.allow_shift().predict(&cents).unwrap().shifts()[..1]);
    assert!(matches!(classifier.scorer(&cents), Err(Error::Shift(_))));
}

#[test]
fn a_mild_change_is_noted() {
    let classifier = fit(&Accounts::new(1000, 0).read());
    let found = shifts(&classifier, &Accounts::new(1000, 1).times("amount", 2.5));
    assert!(found.iter().any(|shift| shift.subject == Subject::Column("amount".into())));
    assert!(found.iter().all(|shift| !shift.is_gross), "{found:?}");
}

#[test]
fn a_node_far_outside_training_is_novel_and_abstains_alone_as_among_others() {
    let classifier = fit(&Accounts::new(600, 0).read());
    let change = |row: usize, cell: &str| if row == 7 { "5000000" } else { cell }.into();
    let tables = Accounts::new(600, 1).changed("amount", change).read_for(&classifier);
    let all = classifier.predict(&tables).unwrap();
    assert!(all.abstains(7) && (0..600).all(|node| all.novelty(node) <= all.novelty(7)));
    assert!((0..600).filter(|&node| all.novelty(node) > 5.0).count() <= 6);
    assert_eq!(classifier.scorer(&tables).unwrap().predict(&["n7"]).unwrap().novelty(0), all.novelty(7));
}

#[test]
fn features_from_ids_know_their_own_graph() {
    let bare = |nodes, seed| Accounts::new(nodes, seed).only(&["id", "label"]);
    for seed in 0..5 {
        let classifier = fit(&bare(600, seed).read());
        for accounts in [bare(600, seed), bare(800, seed), bare(600, seed).around(599, 30)] {
            assert_eq!(gross(&classifier, &accounts), [], "seed {seed}");
        }
        for accounts in [bare(600, seed + 100), bare(600, seed).changed("id", |_, id| format!("x{id}"))] {
            assert_eq!(gross(&classifier, &accounts), [Subject::NeighbourIds], "seed {seed}");
        }
    }
}

#[test]
fn a_model_knows_the_nodes_that_it_was_fitted_to() {
    let classifier = fit(&Accounts::new(500, 0).read());
    let known = |accounts: Accounts| classifier.fitted_to(&accounts.read_for(&classifier)).unwrap().unwrap();
    let mut expected = vec![true; 500];
    classifier.evaluation().split.test.iter().for_each(|&node| expected[node as usize] = false);
    expected.resize(700, false);
    let older = |row: usize, age: &str| if row.is_multiple_of(2) { "99" } else { age }.into();
    assert_eq!(known(Accounts::new(700, 0).changed("age", older)), expected);
    assert_eq!(known(Accounts::new(700, 1)), [false; 700]);
}
