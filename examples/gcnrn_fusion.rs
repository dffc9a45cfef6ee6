//! GCNRN and fuzzy-integral fusion (Jiang, Wang, Zhao and Zheng 2023). See docs/papers/gcnrn.md.

mod paper;

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Parser;
use nodewise::datasets::Benchmark::{self, Citeseer, Cora, OgbnArxiv, Pubmed};
use nodewise::datasets::Store;
use nodewise::fusion::{Rule, Truth};
use nodewise::graph::{Dataset, Shares, Split};
use nodewise::layers::Jump;
use nodewise::metrics::{Summary, accuracy, argmax};
use nodewise::models::{JkNet, Labelled, Recipe, Run, repeat};
use nodewise::ndarray::{Array2, Axis};
use nodewise::report::{BarChart, EmbeddingMap, LineChart, ScatterMap};
use paper::{Options, Table};

const DATASETS: [Benchmark; 4] = [Cora, Citeseer, Pubmed, OgbnArxiv];
const TABLES: [&str; 8] =
    ["models", "fusion", "fusion-pairs", "fusion-unequal", "convergence", "map", "depth", "jknet"];
const RULES: [Rule; 5] = [Rule::Mean, Rule::Max, Rule::Vote, Rule::Choquet, Rule::ChoquetLearned];
const MODELS: [&str; 6] = ["mlp", "gcn", "deeper-gcn", "jknet", "sage", "gcnrn"];
const MEMBERS: [&str; 3] = ["gcnrn", "jknet", "sage"];
const PAIRS: [[&str; 2]; 3] = [["gcnrn", "jknet"], ["jknet", "sage"], ["gcnrn", "sage"]];
/// GraphSAGE, stopped after five epochs.
const UNDERTRAINED: &str = "undertrained";

/// The paper's table 3 in %, by dataset, model and metric.
#[rustfmt::skip]
const PAPER_MODELS: [[[f64; 4]; 6]; 4] = [
    [[59.72, 61.10, 58.42, 57.98], [82.26, 81.65, 82.10, 81.02], [85.61, 87.55, 85.88, 86.14],
     [86.72, 88.35, 87.31, 86.89], [88.19, 88.75, 87.70, 87.72], [87.96, 88.10, 88.08, 87.33]],
    [[57.75, 59.60, 58.64, 58.97], [71.13, 71.10, 70.83, 69.88], [73.42, 75.61, 74.77, 74.70],
     [74.77, 75.53, 74.82, 75.71], [75.98, 76.83, 75.38, 76.24], [76.13, 77.68, 76.42, 76.27]],
    [[73.15, 73.39, 73.30, 73.57], [78.89, 78.91, 77.27, 78.87], [79.79, 80.08, 79.60, 79.98],
     [87.32, 87.82, 86.77, 87.38], [88.01, 88.30, 88.11, 88.25], [88.78, 89.13, 88.91, 88.57]],
    [[55.50, 57.63, 49.77, 56.63], [71.74, 72.80, 55.27, 71.32], [71.12, 72.62, 55.48, 71.11],
     [72.19, 73.35, 57.32, 72.51], [71.49, 71.76, 55.52, 71.03], [73.01, 73.74, 60.50, 72.96]],
];
/// Its table 4 in %, by dataset, members (all three, then each pair) and rule.
#[rustfmt::skip]
const PAPER_FUSION: [[[f64; 4]; 4]; 4] = [
    [[87.63, 88.00, 87.26, 89.82], [87.45, 87.63, 87.35, 88.35], [86.71, 86.53, 87.26, 88.92], [88.19, 88.19, 88.37, 89.29]],
    [[76.57, 76.57, 76.72, 78.67], [76.87, 76.12, 75.22, 77.92], [76.87, 76.87, 75.37, 78.22], [76.57, 76.27, 75.52, 78.37]],
    [[88.71, 88.84, 88.46, 89.45], [88.23, 88.41, 87.85, 89.04], [88.20, 88.31, 87.42, 88.46], [88.91, 88.99, 88.03, 89.39]],
    [[71.74, 71.56, 71.84, 73.35], [71.26, 70.58, 70.14, 73.12], [72.19, 71.86, 70.50, 72.60], [72.19, 71.86, 70.50, 72.83]],
];

/// Reproduces the paper on GCNRN and fuzzy-integral fusion. ogbn-arxiv runs only if it is named.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

fn main() -> Result<()> {
    let Arguments { options } = Arguments::parse();
    options.check(&DATASETS, &TABLES)?;
    let mut convergence = None;
    for (index, benchmark) in DATASETS.into_iter().enumerate() {
        let wants = |table| match options.datasets(table, &DATASETS).as_slice() {
            [only] => *only == benchmark,
            several => several.contains(&benchmark) && benchmark != OgbnArxiv,
        };
        if !TABLES.into_iter().any(wants) {
            continue;
        }
        let [runs, sweep_runs] = if index < 2 { [10, 3] } else { [3, 1] }.map(|runs| options.runs(runs));
        let data = Store::from_env()?.load(benchmark)?;
        let mut study = Study::new(benchmark, &data, Shares { train: 0.8, valid: 0.1 }, runs)?;
        let table = |name| options.table(name, benchmark);

        if wants("models") {
            study.compare_models(&table("models"), &PAPER_MODELS[index])?;
        }
        let bars = BarChart::new(format!("Fusion on {benchmark}"), "Test accuracy", RULES.map(Rule::name));
        if wants("fusion") {
            let table = table("fusion");
            study.list_members(&table, &MEMBERS)?;
            let means = study.fuse(&table, "", &MEMBERS, &PAPER_FUSION[index][0])?;
            let svg = bars.clone().series(MEMBERS.join("+"), means).svg()?;
            options.figure(&format!("gcnrn-fusion-{benchmark}"), &svg)?;
        }
        if wants("fusion-pairs") {
            let (table, mut bars) = (table("fusion-pairs"), bars);
            for (pair, paper) in PAIRS.iter().zip(&PAPER_FUSION[index][1..]) {
                let name = pair.join("+");
                bars = bars.series(&name, study.fuse(&table, &format!("{name} "), pair, paper)?);
            }
            options.figure(&format!("gcnrn-fusion-pairs-{benchmark}"), &bars.svg()?)?;
        }
        if wants("fusion-unequal") {
            let (table, members) = (table("fusion-unequal"), ["mlp", "gcn", UNDERTRAINED]);
            study.list_members(&table, &members)?;
            study.fuse(&table, "", &members, &[])?;
        }
        if wants("convergence") {
            let epochs = &study.runs("gcnrn")?[0].fitted.history().epochs;
            let chart = convergence
                .unwrap_or_else(|| LineChart::new("GCNRN's convergence", "Epoch", "Training loss"));
            let losses = epochs.iter().map(|epoch| (epoch.number as f64, epoch.train_loss.into()));
            convergence = Some(chart.series(benchmark.name(), losses));
        }
        if wants("map") {
            options.figure(&format!("gcnrn-map-{benchmark}"), &study.map()?)?;
        }
        if wants("depth") {
            let study = Study::new(benchmark, &data, Shares { train: 0.8, valid: 0.1 }, sweep_runs)?;
            options.figure(&format!("gcnrn-depth-{benchmark}"), &study.sweep_depth(&table("depth"))?)?;
        }
        if wants("jknet") && index < 2 {
            Study::new(benchmark, &data, Shares::default(), runs)?.check_jknet(&table("jknet"))?;
        }
    }
    convergence.map_or(Ok(()), |chart| options.figure("gcnrn-convergence", &chart.svg()?))
}

/// The splits of one dataset, and each model that has been trained on them.
struct Study<'a> {
    benchmark: Benchmark,
    data: &'a Dataset,
    splits: Vec<Split>,
    trained: BTreeMap<&'static str, Vec<Run>>,
}

impl<'a> Study<'a> {
    fn new(benchmark: Benchmark, data: &'a Dataset, shares: Shares, runs: usize) -> Result<Self> {
        // The paper's baselines on ogbn-arxiv match the leaderboard's, which uses the split by year.
        let split = |run| match benchmark {
            OgbnArxiv => data.split(0, run),
            _ => Split::random(data.labels(), shares, run as u64),
        };
        Ok(Self {
            benchmark,
            data,
            splits: (0..runs).map(split).collect::<Result<_, _>>()?,
            trained: BTreeMap::new(),
        })
    }

    /// Every model is as wide as GCNRN, and drops less on the larger graphs.
    fn recipe(&self, model: &str) -> Result<Recipe> {
        let recipe = match model {
            UNDERTRAINED => return Ok(self.recipe("sage")?.with("epochs", "5")?),
            "jknet" => Recipe::named(model)?.with("layers", "3")?.with("learning_rate", "0.01")?,
            // Its validation accuracy on Pubmed is still rising after 200 epochs.
            "gcnrn" if self.benchmark == Pubmed => Recipe::named(model)?.with("epochs", "600")?,
            _ => Recipe::named(model)?,
        };
        let changes: &[_] = match self.benchmark {
            Pubmed => &[("input_dropout", "0.2"), ("dropout", "0.5")],
            OgbnArxiv => &[("input_dropout", "0"), ("dropout", "0.5"), ("weight_decay", "0")],
            _ => &[],
        };
        Ok(changes
            .iter()
            .try_fold(recipe.with("width", "64")?, |recipe, (key, value)| recipe.with(key, value))?)
    }

    fn train(&self, recipe: &Recipe) -> Result<Vec<Run>> {
        Ok(repeat(self.data.graph(), self.splits.len(), |run| {
            recipe.run(self.data, &self.splits[run], run as u64)
        })?)
    }

    fn runs(&mut self, model: &'static str) -> Result<&[Run]> {
        if !self.trained.contains_key(model) {
            self.trained.insert(model, self.train(&self.recipe(model)?)?);
        }
        Ok(&self.trained[model])
    }

    fn compare_models(&mut self, table: &Table, paper: &[[f64; 4]; 6]) -> Result<()> {
        for (model, paper) in MODELS.into_iter().zip(paper) {
            let (runs, paper) = (self.runs(model)?, paper.map(|percent| Some(percent / 100.0)));
            let macro_avg = |test: &Summary| (test.macro_precision + test.macro_recall + test.macro_f1) / 3.0;
            let weighted_avg =
                |test: &Summary| (test.weighted_precision + test.weighted_recall + test.weighted_f1) / 3.0;
            table.cell(model, "accuracy", accuracies(runs), paper[0])?;
            table.cell(
                model,
                "valid",
                runs.iter().flat_map(|run| &run.valid).map(|valid| valid.accuracy),
                paper[1],
            )?;
            table.cell(model, "macro_avg", runs.iter().flat_map(|run| &run.test).map(macro_avg), paper[2])?;
            table.cell(
                model,
                "weighted_avg",
                runs.iter().flat_map(|run| &run.test).map(weighted_avg),
                paper[3],
            )?;
        }
        Ok(())
    }

    fn list_members(&mut self, table: &Table, members: &[&'static str]) -> Result<()> {
        members.iter().try_for_each(|member| {
            table.cell(member, "accuracy", accuracies(self.runs(member)?), None).map(drop)
        })
    }

    /// Fits each rule on the validation nodes, and returns its mean accuracy on the test nodes.
    fn fuse(
        &mut self,
        table: &Table,
        prefix: &str,
        members: &[&'static str],
        paper: &[f64],
    ) -> Result<Vec<f64>> {
        members.iter().try_for_each(|member| self.runs(member).map(drop))?;
        let score = |rule: Rule, run: usize| -> Result<f64> {
            let part = |nodes: &[u32]| -> Result<(Vec<Array2<f32>>, Vec<u32>)> {
                let rows: Vec<usize> = nodes.iter().map(|&node| node as usize).collect();
                let scores = |member| self.trained[member][run].scores.probabilities.select(Axis(0), &rows);
                Ok((
                    members.iter().map(scores).collect(),
                    Labelled::select(self.data.labels(), nodes)?.classes(),
                ))
            };
            let ((valid, valid_classes), (test, test_classes)) =
                (part(&self.splits[run].valid)?, part(&self.splits[run].test)?);
            let fusion = rule.fit(
                &Vec::from_iter(valid.iter().map(|scores| scores.view())),
                Truth::classes(&valid_classes),
            )?;
            let fused = fusion.fuse(&Vec::from_iter(test.iter().map(|scores| scores.view())))?;
            Ok(accuracy(&argmax(fused.view())?, &test_classes)?)
        };
        let cell = |(index, rule): (usize, Rule)| {
            let scores = (0..self.splits.len()).map(|run| score(rule, run)).collect::<Result<Vec<_>>>()?;
            let paper = paper.get(index).map(|percent| percent / 100.0);
            table.cell(&format!("{prefix}{}", rule.name()), "accuracy", scores, paper)
        };
        RULES.into_iter().enumerate().map(cell).collect()
    }

    fn map(&mut self) -> Result<String> {
        let map = EmbeddingMap::new(self.runs("gcnrn")?[0].scores.embeddings.view(), 0)?;
        let labels = self.data.labels().as_single().unwrap_or_default();
        let classes: Vec<_> = map.nodes.iter().map(|&node| labels[node]).collect();
        let title = format!("GCNRN's embeddings of {}", self.benchmark);
        Ok(ScatterMap {
            title: &title,
            points: map.points.view(),
            classes: &classes,
            names: self.data.class_names(),
        }
        .svg()?)
    }

    fn sweep_depth(&self, table: &Table) -> Result<String> {
        let point = |layers: u8| {
            let runs = self.train(&self.recipe("gcnrn")?.with("layers", &layers.to_string())?)?;
            Ok((
                layers.into(),
                table.cell(&format!("gcnrn layers={layers}"), "accuracy", accuracies(&runs), None)?,
            ))
        };
        let points = (1..=6).map(point).collect::<Result<Vec<_>>>()?;
        Ok(LineChart::new("GCNRN by depth", "Layers", "Test accuracy")
            .series(self.benchmark.name(), points)
            .svg()?)
    }

    /// JKNet at the depths of its own paper, beside that paper's figures.
    fn check_jknet(&self, table: &Table) -> Result<()> {
        let (layers, paper) = if self.benchmark == Cora { (6, [0.891, 0.896]) } else { (1, [0.783, 0.777]) };
        for ((method, jump), paper) in
            [("jknet", Jump::Concat), ("jknet jump=max", Jump::Max)].into_iter().zip(paper)
        {
            let runs = self.train(&JkNet { layers, jump, ..JkNet::default() }.into())?;
            table.cell(method, "accuracy", accuracies(&runs), Some(paper))?;
        }
        // One setting for both graphs, chosen on their validation nodes.
        let tuned = Recipe::new(JkNet { layers: 2, width: 64, ..JkNet::default() }).with("epochs", "600")?;
        table.cell("jknet tuned", "accuracy", accuracies(&self.train(&tuned)?), None).map(drop)
    }
}

fn accuracies(runs: &[Run]) -> impl Iterator<Item = f64> {
    runs.iter().flat_map(|run| &run.test).map(|test| test.accuracy)
}
