//! What `every_model` leaves out: the settings other than the defaults, and the read-outs.

use std::collections::BTreeMap;

use anyhow::Result;
use approx::assert_abs_diff_eq;
use nodewise::candle_core::Device;
use nodewise::datasets::Planted;
use nodewise::graph::{Dataset, Direction, Features, Graph, Labels, Neighbourhood};
use nodewise::models::{Architecture, FitContext, Gdr, Input, Recipe, Task};
use nodewise::ndarray::Array2;

const VARIANTS: [&str; 13] = [
    "gcn norm=pair",
    "gcn norm=node",
    "gcn edge_dropout=0.3",
    "gat edge_dropout=0.3 linear_head=true",
    "sage aggregator=gcn",
    "sage aggregator=pool",
    "sage aggregator=lstm width=16",
    "jknet jump=max layers=3",
    "deeper-gcn aggregation=power-mean exponent=3",
    "cheb order=3",
    "san orders=3 attention.residual=linear",
    "gdr diffusion.sample_seed=1",
    "gdr attention.layers=2 attention.linear_head=false",
];
const MODELS: [&str; 8] = ["cheb", "deeper-gcn", "fast-gcn", "gcn-mm", "gcnrn", "gdr", "jknet", "san"];

/// A model's name, followed by settings as `key=value`.
fn recipe(line: &str) -> Result<Recipe> {
    let mut words = line.split(' ');
    let named = Recipe::named(words.next().unwrap())?;
    Ok(words
        .map(|word| word.split_once('=').unwrap())
        .try_fold(named, |recipe, (key, value)| recipe.with(key, value))?)
}

fn data() -> Result<Dataset> {
    Ok(Planted { nodes: 300, features: 16, signal: 3.0, mean_degree: 4.0, ..Planted::default() }
        .generate(0)?)
}

fn task(data: &Dataset) -> Result<Task> {
    Ok(Task::new(data, &data.split(0, 0)?)?)
}

fn around(data: &Dataset, node: u32, hops: usize) -> Result<Input> {
    let neighbourhood = Neighbourhood::around(data.graph(), &[node], hops)?;
    let features = data.features().select(neighbourhood.nodes())?;
    Ok(Input::around(neighbourhood, &features, &Device::Cpu)?)
}

#[test]
fn each_variant_learns_and_reaches_no_further_than_it_says() -> Result<()> {
    let data = data()?;
    for line in VARIANTS {
        let run = recipe(line)?.with("epochs", "60")?.runs(&data, 0, 1)?.remove(0);
        assert!(run.test.as_ref().unwrap().accuracy > 0.75, "{line}: {:?}", run.test);
        let Some(hops) = run.fitted.recipe().model.hops() else { continue };
        let local = run.fitted.predict(&around(&data, 7, hops)?)?.logits;
        assert_abs_diff_eq!(local.row(0).to_vec()[..], run.scores.logits.row(7).to_vec()[..], epsilon = 1e-3);
    }
    Ok(())
}

#[test]
fn each_model_learns_several_labels_over_separate_graphs() -> Result<()> {
    let part = data()?;
    let (classes, nodes) = (part.labels().as_single().unwrap(), part.graph().nodes());
    let members =
        Array2::from_shape_fn((2 * nodes, 2), |(node, bit)| classes[node % nodes].unwrap() >> bit & 1 == 1);
    let twice: Vec<u32> = (0..nodes as u32).chain(0..nodes as u32).collect();
    let graph = Graph::batch(&[part.graph().clone(), part.graph().clone()])?;
    let data =
        Dataset::new(graph, part.features().select(&twice)?, Labels::multi(members, vec![true; 2 * nodes])?)?
            .with_graph_ids((0..2 * nodes).map(|node| (node / nodes) as u32).collect())?;
    for model in MODELS {
        let score =
            recipe(model)?.with("epochs", "30")?.runs(&data, 0, 1)?[0].test.as_ref().unwrap().micro_f1;
        assert!(score > 0.75, "{model} scored {score}");
    }
    Ok(())
}

#[test]
fn each_model_trains_on_zero_weights_and_predicts_without_edges_or_nodes() -> Result<()> {
    let data = data()?;
    let edges: Vec<_> =
        data.graph().edges().map(|(source, target, _)| (source, target)).chain([(0, 0)]).collect();
    let weights: Vec<_> = edges.iter().map(|(source, _)| (source % 3) as f32).collect();
    let graph = Graph::from_weighted_edges(300, &edges, &weights, Direction::Directed)?;
    let weighted = task(&Dataset::new(graph, data.features().clone(), data.labels().clone())?)?;
    let plain = task(&data)?;
    for line in MODELS.into_iter().chain(VARIANTS) {
        println!("{line}");
        let recipe = recipe(line)?.with("epochs", "3")?;
        let fitted = recipe.fit(if recipe.model.takes_weights() { &weighted } else { &plain }, 0)?;
        for nodes in [0, 1, 2] {
            let graph = Graph::from_edges(nodes, &[], Direction::Undirected)?;
            let input = Input::new(&graph, &Features::dense(Array2::ones((nodes, 16)))?, &Device::Cpu)?;
            assert_eq!(fitted.predict(&input)?.probabilities.nrows(), nodes);
        }
    }
    Ok(())
}

#[test]
fn gdr_finds_the_same_weights_from_only_the_rows_that_matter() -> Result<()> {
    let task = task(&data()?)?;
    let task = task.with_train(task.train().subset(&[0, 1, 1, 50, 100])?)?;
    let mut gdr = Gdr::default();
    (gdr.attention.input_dropout, gdr.attention.dropout, gdr.attention.attention_dropout) = (0.0, 0.0, 0.0);
    let training = Recipe::new(gdr).with("epochs", "5")?.training;
    let job = FitContext { task: &task, training: &training, seed: 0, progress: &|_| () };
    let (short, whole) = (gdr.fit(job)?.history.epochs, job.train(&gdr)?.history.epochs);
    for (short, whole) in short.iter().zip(whole) {
        assert_abs_diff_eq!(short.train_loss, whole.train_loss, epsilon = 1e-3);
        assert_abs_diff_eq!(short.valid_loss.unwrap(), whole.valid_loss.unwrap(), epsilon = 1e-3);
    }
    Ok(())
}

#[test]
fn attention_is_read_out_by_edge_and_head() -> Result<()> {
    let data = data()?;
    let task = task(&data)?;
    for (model, heads) in
        [("gat", &[8, 1][..]), ("gcn-mm", &[2, 1]), ("san", &[8, 8, 1]), ("gdr", &[8]), ("gcn", &[])]
    {
        let fitted = recipe(model)?.with("epochs", "2")?.fit(&task, 0)?;
        let layers = fitted.attention(&task.input()?)?;
        assert_eq!(layers.len(), heads.len(), "{model}");
        for (layer, heads) in layers.iter().zip(heads) {
            let mut totals = BTreeMap::new();
            layer
                .iter()
                .for_each(|edge| *totals.entry((edge.target, edge.head)).or_insert(0.0) += edge.weight);
            assert_eq!(totals.len(), 300 * heads);
            totals.values().for_each(|total| assert_abs_diff_eq!(*total, 1.0, epsilon = 1e-4));
            let adjacent =
                |source, target| source == target || data.graph().sources(target).contains(&source);
            assert_eq!(layer.iter().all(|edge| adjacent(edge.source, edge.target)), model != "gdr");
        }
        assert!(fitted.layer_attention(&task.input()?)?.is_none());
        assert!(fitted.attention(&around(&data, 7, 3)?).is_err());
    }
    Ok(())
}

#[test]
fn gcnrn_reads_out_each_nodes_attention_over_its_layers() -> Result<()> {
    let task = task(&data()?)?;
    let weights = recipe("gcnrn epochs=2")?.fit(&task, 0)?.layer_attention(&task.input()?)?.unwrap();
    assert_eq!(weights.dim(), (300, 6));
    weights.rows().into_iter().for_each(|row| assert_abs_diff_eq!(row.sum(), 1.0, epsilon = 1e-5));
    Ok(())
}

#[test]
fn bad_settings_are_refused_by_name() -> Result<()> {
    for (line, cause) in [
        ("gcnrn alpha=-1", "alpha, beta and gamma"),
        ("gcnrn layers=0", "layers must be from 1"),
        ("gdr diffusion.restart=0", "restart must be above 0"),
        ("gdr attention.output_heads=2", "output_heads has no use"),
        ("cheb order=17", "order must be from 1 to 16"),
        ("san orders=0", "orders must be from 1"),
        ("fast-gcn layers=1", "at least 2 layers"),
        ("fast-gcn samples=0", "samples must be from 1"),
        ("deeper-gcn aggregation=power-mean exponent=0.5", "exponent must be from 1 to 8"),
        ("gcn edge_dropout=1", "dropout rate"),
    ] {
        let message = recipe(line)?.check().unwrap_err().to_string();
        assert!(message.contains(cause), "{line}: {message}");
    }
    Ok(())
}
