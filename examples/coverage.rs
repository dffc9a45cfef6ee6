//! How well the default model's candidate sets cover, over many small generated graphs.

use anyhow::Result;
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
        homophily: random.random_range(0.4..0.95),
        heavy_tailed: random.random(),
        features: random.random_range(4..=32),
        signal: random.random_range(0.5..4.0),
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn main() -> Result<()> {
    let Arguments { graphs, first, model } = Arguments::parse();
    let (mut coverages, mut easy_sizes, mut by_class) = (Vec::new(), Vec::new(), Vec::new());
    for seed in first..first + graphs {
        let data = settings(seed).generate(seed)?;
        let classifier = Classifier::builder().model(Recipe::named(&model)?).seed(seed).fit(&data)?;
        let (evaluation, predictions) = (classifier.evaluation(), classifier.predict(&data)?);
        coverages.extend(evaluation.coverage);
        easy_sizes.extend(
            evaluation.set_size.filter(|_| evaluation.test.as_ref().is_some_and(|test| test.accuracy > 0.98)),
        );
        for (class, members) in (0..).zip(data.labels().by_class()) {
            let tested: Vec<_> = members.iter().filter(|node| evaluation.split.test.contains(node)).collect();
            let covered =
                tested.iter().filter(|&&&node| predictions.candidates(node as usize).contains(&class));
            by_class.push((
                members.len(),
                data.graph().nodes(),
                covered.count() as f64 / tested.len() as f64,
            ));
        }
    }
    println!("Mean coverage over {graphs} graphs: {:.1}%", 100.0 * mean(&coverages));
    let print_classes = |name: String, keeps: &dyn Fn(usize, usize) -> bool| {
        let own: Vec<_> =
            by_class.iter().filter(|class| keeps(class.0, class.1)).map(|class| class.2).collect();
        println!("{} classes {name}: {:.1}%", own.len(), 100.0 * mean(&own));
    };
    for (least, most) in CLASS_SIZES {
        print_classes(format!("of {least} to {most} labels"), &|labels, _| (least..=most).contains(&labels));
    }
    print_classes("of 30 labels or more, and a fifth of the nodes or less".into(), &|labels, nodes| {
        labels >= 30 && 5 * labels <= nodes
    });
    let widest = easy_sizes.iter().copied().fold(0.0, f64::max);
    println!(
        "{} graphs with accuracy over 98%: {:.2} candidates, and {widest:.2} at most",
        easy_sizes.len(),
        mean(&easy_sizes)
    );
    Ok(())
}
