//! Generated tables of accounts, with a column of each usual kind.

use std::collections::BTreeMap;

use nodewise::Classifier;
use nodewise::datasets::tables::{Options, Tables};
use nodewise::graph::random::{Generator, generator};
use rand::Rng;
use rand_distr::StandardNormal;
use tempfile::TempDir;

#[derive(Clone)]
pub struct Accounts {
    pub is_fraud: Vec<bool>,
    pub columns: BTreeMap<String, Vec<String>>,
    pub edges: Vec<(usize, usize)>,
}

pub fn normal(random: &mut Generator) -> f64 {
    random.sample(StandardNormal)
}

impl Accounts {
    /// A quarter are fraud.
    pub fn new(nodes: usize, seed: u64) -> Self {
        Self::with_fraud(nodes, seed, |_| 0.25)
    }

    /// `share` gives each row's chance of fraud. A longer table from the same seed starts with the same rows.
    pub fn with_fraud(nodes: usize, seed: u64, share: impl Fn(usize) -> f64) -> Self {
        let mut accounts = Self { is_fraud: Vec::new(), columns: BTreeMap::new(), edges: Vec::new() };
        for row in 0..nodes {
            let random = &mut generator(seed, "account", row as u64);
            let is_fraud = random.random_bool(share(row));
            let (lean, day) = (f64::from(is_fraud), random.random_range(0..336));
            let channels =
                if random.random_bool(0.15 + 0.5 * lean) { ["web", "wire"] } else { ["shop", "phone"] };
            let words = (0..6).map(|_| format!("w{}", (random.random::<f64>().powi(2) * 80.0) as usize));
            let words = words.collect::<Vec<_>>().join(" ");
            let refund =
                if random.random_bool(0.15 + 0.2 * lean) { (3.0 + normal(random)).exp() } else { 0.0 };
            let cells = [
                ("id", format!("n{row}")),
                ("label", if is_fraud { "fraud" } else { "ok" }.into()),
                ("risk", format!("{:.3}", normal(random) + 1.5 * lean)),
                ("amount", format!("{:.2}", (3.0 + normal(random) + 1.5 * lean).exp())),
                ("noise", format!("{:.3}", 20.0 + 5.0 * normal(random))),
                ("refund", format!("{refund:.2}")),
                ("fee", ["9.99", "9.99", "9.99", "19.99", "4.5"][random.random_range(0..5)].into()),
                (
                    "age",
                    Some(random.random_range(18..80))
                        .filter(|age| age % 7 > 0)
                        .map_or(String::new(), |age| age.to_string()),
                ),
                ("channel", channels[usize::from(random.random_bool(0.3))].into()),
                ("city", format!("c{}", (random.random::<f64>().powi(3) * 400.0) as usize)),
                ("opened", format!("2024-{:02}-{:02}", 1 + day / 28, 1 + day % 28)),
                ("verified", random.random_bool(0.8 - 0.3 * lean).to_string()),
                ("about", words),
            ];
            cells
                .into_iter()
                .for_each(|(name, cell)| accounts.columns.entry(name.into()).or_default().push(cell));
            accounts.is_fraud.push(is_fraud);
            for _ in 0..2 * usize::from(row > 0) {
                let tries = [(); 3].map(|()| random.random_range(0..row));
                let alike = tries.into_iter().find(|&other| accounts.is_fraud[other] == is_fraud);
                accounts.edges.push((row, alike.unwrap_or(tries[0])));
            }
        }
        accounts
    }

    /// With a column set or replaced, from each row's number, its fraud and a generator.
    pub fn with(mut self, name: &str, cell: impl Fn(usize, bool, &mut Generator) -> String) -> Self {
        let cells = self.is_fraud.iter().enumerate();
        let cells =
            cells.map(|(row, &is_fraud)| cell(row, is_fraud, &mut generator(0, name, row as u64))).collect();
        self.columns.insert(name.into(), cells);
        self
    }

    /// With each cell of a column changed, given its row's number.
    pub fn changed(self, name: &str, change: impl Fn(usize, &str) -> String) -> Self {
        let old = self.columns[name].clone();
        self.with(name, |row, _, _| change(row, &old[row]))
    }

    pub fn times(self, name: &str, factor: f64) -> Self {
        self.changed(name, |_, cell| format!("{:.4}", factor * cell.parse::<f64>().unwrap()))
    }

    /// With the labels from row `first` on left blank.
    pub fn unlabelled_from(self, first: usize) -> Self {
        self.changed("label", |row, label| if row < first { label } else { "" }.into())
    }

    /// The `count` nodes nearest to `start`.
    pub fn around(&self, start: usize, count: usize) -> Self {
        let (mut kept, mut next) = (vec![start], 0);
        while kept.len() < count {
            let others =
                self.edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).filter(|edge| edge.0 == kept[next]);
            for (_, other) in others.collect::<Vec<_>>() {
                kept.extend((kept.len() < count && !kept.contains(&other)).then_some(other));
            }
            next += 1;
        }
        let place = |node: usize| kept.iter().position(|&other| other == node);
        let pick = |(name, cells): (&String, &Vec<String>)| {
            (name.clone(), kept.iter().map(|&row| cells[row].clone()).collect())
        };
        Self {
            is_fraud: kept.iter().map(|&row| self.is_fraud[row]).collect(),
            columns: self.columns.iter().map(pick).collect(),
            edges: self.edges.iter().filter_map(|&(a, b)| place(a).zip(place(b))).collect(),
        }
    }

    pub fn only(mut self, names: &[&str]) -> Self {
        self.columns.retain(|name, _| names.contains(&name.as_str()));
        self
    }

    pub fn write(&self) -> (TempDir, Options) {
        let folder = tempfile::tempdir().unwrap();
        let options = Options::new(folder.path().join("nodes.csv"), folder.path().join("edges.csv"));
        let mut nodes = csv::Writer::from_path(&options.nodes).unwrap();
        nodes.write_record(self.columns.keys()).unwrap();
        for row in 0..self.is_fraud.len() {
            nodes.write_record(self.columns.values().map(|cells| &cells[row])).unwrap();
        }
        let ids = &self.columns["id"];
        let edges: String = self.edges.iter().map(|&(a, b)| format!("{},{}\n", ids[a], ids[b])).collect();
        std::fs::write(&options.edges, format!("source,target\n{edges}")).unwrap();
        (folder, options)
    }

    pub fn read(&self) -> Tables {
        Tables::read(&self.write().1).unwrap()
    }

    pub fn read_for(&self, classifier: &Classifier) -> Tables {
        let (_folder, options) = self.write();
        classifier.read(&Options { label: Some("label".into()), ..options }).unwrap()
    }
}
