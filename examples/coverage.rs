//! How well the default model's candidate sets cover, over many small generated graphs.

use anyhow::{Context, Result};
use clap::Parser;
use nodewise::Classifier;
use nodewise::datasets::Planted;
use nodewise::graph::random::generator;
use nodewise::models::Recipe;
use rand::Rng;

#[derive(Parser)]
struct Arguments {
    /// How many graphs
    #[arg(long, default_value_t = 200)]
    graphs: u64,
    /// The seed of the first
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// The model's name
    #[arg(long, default_value = "auto")]
    model: String,
}

/// The least and the most labels of the classes in each row of the table.
const CLASS_SIZES: [(usize, usize); 4] = [(30, 59), (60, 119), (120, 299), (300, 2000)];

/// From 100 to 2,000 nodes in 2 to 5 classes, even or skewed up to 12 to 1, and from hard to trivial.
fn settings(seed: u64) -> Planted {
    let mut random = generator(seed, "coverage", 0);
    let (classes, skew) = (random.random_range(2..=5), random.random_range(0.0..2.5f64).exp());
    Planted {
        nodes: (100.0 * 20f64.powf(random.random())) as usize,
        class_shares: (0..classes)
            .map(|class| skew.powf(f64::from(class) / f64::from(classes - 1)))
            .collect(),
        mean_degree: random.random_range(3.0..12.0),
        homophily: random.random_range(0.3..0.95),
        heavy_tailed: random.random(),
        features: random.random_range(4..=32),
        signal: 0.25 * 20f64.powf(random.random()),
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// One class of one graph.
struct Class {
    labels: usize,
    share: f64,
    coverage: f64,
    /// The accuracy on its whole graph.
    accuracy: f64,
}

fn main() -> Result<()> {
    let Arguments { graphs, first, model } = Arguments::parse();
    let (mut fits, mut classes) = (Vec::new(), Vec::new());
    for seed in first..first + graphs {
        let data = settings(seed).generate(seed)?;
        let classifier = Classifier::builder().model(Recipe::named(&model)?).seed(seed).fit(&data)?;
        let (evaluation, predictions) = (classifier.evaluation(), classifier.predict(&data)?);
        let accuracy = evaluation.test.as_ref().context("no test nodes")?.accuracy;
        fits.extend(
            evaluation.coverage.zip(evaluation.set_size).map(|(coverage, size)| (accuracy, coverage, size)),
        );
        for (class, members) in (0..).zip(data.labels().by_class()) {
            let tested = members.iter().filter(|node| evaluation.split.test.contains(node));
            let covered =
                tested.map(|&node| f64::from(predictions.candidates(node as usize).contains(&class)));
            let (labels, share) = (members.len(), members.len() as f64 / data.graph().nodes() as f64);
            classes.push(Class { labels, share, coverage: mean(covered), accuracy });
        }
    }
    println!("| Graphs | Count | Coverage, % | Candidates | Most candidates |\n|---|---|---|---|---|");
    for (name, accuracies) in
        [("All", 0.0..2.0), ("Accuracy under 85%", 0.0..0.85), ("Accuracy over 98%", 0.9801..2.0)]
    {
        let own = || fits.iter().filter(|fit| accuracies.contains(&fit.0));
        let (coverage, size) = (100.0 * mean(own().map(|fit| fit.1)), mean(own().map(|fit| fit.2)));
        let most = own().map(|fit| fit.2).fold(0.0, f64::max);
        println!("| {name} | {} | {coverage:.1} | {size:.2} | {most:.2} |", own().count());
    }
    println!("\n| Classes | Count | Coverage, % | Where accuracy is under 85% |\n|---|---|---|---|");
    let print_classes = |name: String, keeps: &dyn Fn(&Class) -> bool| {
        let own = || classes.iter().filter(|class| keeps(class));
        let all = 100.0 * mean(own().map(|class| class.coverage));
        let hard = 100.0 * mean(own().filter(|class| class.accuracy < 0.85).map(|class| class.coverage));
        println!("| {name} | {} | {all:.1} | {hard:.1} |", own().count());
    };
    for (least, most) in CLASS_SIZES {
        print_classes(format!("{least} to {most} labels"), &|class| (least..=most).contains(&class.labels));
    }
    print_classes("30 or more, and at most a fifth of the nodes".into(), &|class| {
        class.labels >= 30 && class.share <= 0.2
    });
    Ok(())
}
