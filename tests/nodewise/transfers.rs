//! Tables whose edges have columns.

use std::fs;

use nodewise::datasets::tables::{Note, Options, Tables};
use nodewise::graph::random::generator;
use nodewise::models::Recipe;
use nodewise::{Arrival, Classifier, Error, Subject};
use rand::Rng;
use tempfile::TempDir;

use crate::own_tables::assert_says;
use crate::serving::assert_same;

const ACCOUNTS: usize = 600;
const COLUMNS: [&str; 5] = ["source", "target", "amount", "day", "channel"];

/// Every fifth account sends larger sums. Its own column says nothing.
#[derive(Clone)]
struct Bank {
    accounts: Vec<[String; 3]>,
    transfers: Vec<[String; 5]>,
}

impl Bank {
    fn new(seed: u64) -> Self {
        let mut random = generator(seed, "bank", 0);
        let mut account = |id: usize| {
            [format!("a{id}"), random.random_range(18..80).to_string(), id.is_multiple_of(5).to_string()]
        };
        let accounts = (0..ACCOUNTS).map(&mut account).collect();
        let transfer = |_| {
            let [source, target] = [(); 2].map(|()| random.random_range(0..ACCOUNTS));
            let amount = random.random_range(-50..100) + if source.is_multiple_of(5) { 80 } else { 0 };
            let (day, channel) =
                (random.random_range(10..29), ["card", "wire", ""][random.random_range(0..3)]);
            [
                format!("a{source}"),
                format!("a{target}"),
                amount.to_string(),
                format!("2024-03-{day}"),
                channel.into(),
            ]
        };
        Self { accounts, transfers: (0..5 * ACCOUNTS).map(transfer).collect() }
    }

    fn write(&self) -> (TempDir, Options) {
        let folder = tempfile::tempdir().unwrap();
        let options = Options::new(folder.path().join("nodes.csv"), folder.path().join("edges.csv"));
        let lines = |rows: Vec<String>| rows.join("\n");
        fs::write(
            &options.nodes,
            format!("id,age,label\n{}", lines(self.accounts.iter().map(|row| row.join(",")).collect())),
        )
        .unwrap();
        let transfers = lines(self.transfers.iter().map(|row| row.join(",")).collect());
        fs::write(&options.edges, format!("{}\n{transfers}", COLUMNS.join(","))).unwrap();
        (folder, options)
    }

    fn fit(&self, model: &str) -> Classifier {
        let recipe = Recipe::named(model).unwrap().with("epochs", "40").unwrap();
        Classifier::builder().model(recipe).fit(&Tables::read(&self.write().1).unwrap()).unwrap()
    }

    fn read_for(&self, classifier: &Classifier) -> Tables {
        classifier.read(&self.write().1).unwrap()
    }
}

#[test]
fn every_kind_of_learner_reads_the_amounts_and_serves_an_arrival_as_a_full_pass_would() {
    let mut after = Bank::new(0);
    after.accounts[ACCOUNTS - 1][2].clear();
    let mut before = after.clone();
    let [id, age, _] = before.accounts.pop().unwrap();
    let own: Vec<_> = before.transfers.extract_if(.., |row| row.contains(&id)).collect();
    let bare = Arrival::new(&id).cell("age", age);
    let arrival = own.iter().fold(bare.clone(), |arrival, row| {
        (2..5).fold(arrival.edge(&row[0], &row[1]), |arrival, column| {
            arrival.edge_cell(COLUMNS[column], &row[column])
        })
    });
    for model in ["auto", "trees", "masked-labels", "sage"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        before.fit(model).save(&file).unwrap();
        let classifier = Classifier::load(&file).unwrap();
        assert!(classifier.evaluation().test.as_ref().unwrap().auroc > Some(0.9), "{model}");
        let tables = before.read_for(&classifier);
        let (scorer, whole) =
            (classifier.scorer(&tables).unwrap(), classifier.predict(&after.read_for(&classifier)).unwrap());
        assert_same(&scorer.predict_arrival(&arrival).unwrap(), 0, &whole, ACCOUNTS - 1);
        assert_same(&scorer.predict(&["a7"]).unwrap(), 0, &classifier.predict(&tables).unwrap(), 7);
        assert_says(scorer.predict_arrival(&bare.clone().edge(&id, "a1")), "no cell for the column");
    }
}

#[test]
fn amounts_in_cents_stop_a_prediction_and_another_bank_does_not() {
    let (bank, mut other) = (Bank::new(0), Bank::new(1));
    let classifier = bank.fit("trees");
    assert!(classifier.predict(&other.read_for(&classifier)).is_ok());
    for accounts in [other.accounts.clone(), bank.accounts] {
        other.accounts = accounts;
        let mut cents = other.clone();
        cents.transfers.iter_mut().for_each(|row| row[2] += "00");
        let Err(Error::Shift(found)) = classifier.predict(&cents.read_for(&classifier)) else {
            panic!("it predicted")
        };
        assert_eq!(
            Vec::from_iter(found.into_iter().map(|shift| shift.subject)),
            [Subject::EdgeColumn("amount".into())]
        );
    }
}

#[test]
fn an_edge_column_that_only_labelled_nodes_have_is_left_out() {
    let mut bank = Bank::new(0);
    bank.accounts[400..].iter_mut().for_each(|row| row[2].clear());
    for row in &mut bank.transfers {
        let source: usize = row[0][1..].parse().unwrap();
        row[4] = if source < 400 && source.is_multiple_of(5) { "frozen" } else { "open" }.into();
    }
    let tables = Tables::read(&bank.write().1).unwrap();
    let leaks = tables
        .notes
        .iter()
        .filter_map(|note| if let Note::Leak { column, .. } = note { Some(&column[..]) } else { None });
    assert_eq!(Vec::from_iter(leaks), ["channel"]);
    assert_eq!(
        Vec::from_iter(tables.edge_rows.unwrap().columns().iter().map(|column| column.name.clone())),
        ["amount", "day"]
    );
}

#[test]
fn under_a_split_in_time_order_a_later_repeat_tells_nothing() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), generator(0, "labels", 0));
    let labels = Vec::from_iter((0..ACCOUNTS).map(|_| random.random_bool(0.5)));
    let (mut nodes, mut edges) = ("id,time,label\n".to_owned(), "source,target,time,amount\n".to_owned());
    for (node, label) in labels.into_iter().enumerate() {
        nodes += &format!("{node},{node},{label}\n");
        edges += &format!("{node},{},{node},{}\n", node / 2, node % 7);
        edges += &format!("{node},{},9999,{}\n", node / 2, if label { 500 } else { 0 });
    }
    let options = Options::new(folder.path().join("nodes.csv"), folder.path().join("edges.csv"));
    fs::write(&options.nodes, nodes).unwrap();
    fs::write(&options.edges, edges).unwrap();
    let accuracy = |split_by: Option<&str>| {
        let tables =
            Tables::read(&Options { split_by: split_by.map(Into::into), ..options.clone() }).unwrap();
        let classifier = Classifier::builder().model(Recipe::named("trees").unwrap()).fit(&tables).unwrap();
        classifier.evaluation().test.as_ref().unwrap().accuracy
    };
    assert!(accuracy(None) > 0.95 && accuracy(Some("time")) < 0.65);
}
