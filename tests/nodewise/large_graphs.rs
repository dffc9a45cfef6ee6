//! Sampled batches, prediction layer by layer, and the limit on memory.

use std::collections::BTreeSet;
use std::sync::Mutex;

use approx::assert_abs_diff_eq;
use nodewise::Classifier;
use nodewise::candle_core::Device;
use nodewise::datasets::Planted;
use nodewise::graph::{Dataset, Direction, Features, Graph, Labels};
use nodewise::kernels::VectorPath;
use nodewise::models::imbalance::Imbalance;
use nodewise::models::{Epoch, Error, Memory, Recipe, Task, Trainer, Workspace, names};
use nodewise::ndarray::{Array1, Array2, ArrayView2, Axis};
use nodewise::{datasets::LeftOut, graph::Split, metrics::Ranking, models::Scores};

pub fn planted(nodes: usize) -> Dataset {
    Planted { nodes, features: 16, signal: 3.0, heavy_tailed: true, ..Planted::default() }
        .generate(0)
        .unwrap()
}

pub fn task(data: &Dataset) -> Task {
    Task::new(data, &data.split(0, 0).unwrap()).unwrap()
}

/// Such as `gcn width=64 epochs=3`.
pub fn recipe(line: &str) -> Recipe {
    let mut words = line.split(' ');
    let named = Recipe::named(words.next().unwrap()).unwrap();
    words
        .filter_map(|word| word.split_once('='))
        .fold(named, |recipe, (key, value)| recipe.with(key, value).unwrap())
}

fn accuracy(recipe: &Recipe, data: &Dataset) -> Result<f64, Error> {
    let run = recipe.runs(data, 0, 1)?.remove(0);
    assert!(run.fitted.history().epochs.iter().all(|epoch| epoch.batch_size.is_some()), "{recipe:?}");
    Ok(run.test.unwrap().micro_f1)
}

#[track_caller]
fn assert_close(found: ArrayView2<f32>, expected: ArrayView2<f32>) {
    assert_eq!(found.dim(), expected.dim());
    found.iter().zip(expected).for_each(|(a, b)| assert_abs_diff_eq!(a, b, epsilon = 1e-4));
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, impl ToString>, cause: &str) {
    let message = outcome.err().expect("a refusal").to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn every_model_learns_in_batches_or_says_why_not() {
    let (data, mut refused) = (planted(400), Vec::new());
    let built_in = names().iter().filter(|&&name| name != "auto").map(|name| name.to_string());
    let variants =
        ["auto effort=0.001", "res-gcn", "gcn edge_dropout=0.3", "gcn norm=pair", "sage aggregator=pool"];
    for line in built_in.chain(variants.map(String::from)) {
        match accuracy(&recipe(&format!("{line} batch_size=50 epochs=12")), &data) {
            Ok(accuracy) => assert!(accuracy > 0.8, "{line} scored {accuracy}"),
            Err(cause) if cause.to_string().contains("cannot train in batches, since") => refused.push(line),
            Err(cause) => panic!("{line}: {cause}"),
        }
    }
    assert_eq!(refused, ["drgcn", "graph-smote", "masked-labels", "rect", "trees", "gcn norm=pair"]);
}

#[test]
fn remedies_and_several_labels_work_in_batches() {
    let data = planted(400);
    for remedy in Imbalance::NAMES {
        let found = accuracy(&recipe(&format!("{remedy} batch_size=50 epochs=8")), &data).unwrap();
        assert!(found > 0.8, "{remedy} scored {found}");
    }
    let classes = data.labels().as_single().unwrap();
    let members = Array2::from_shape_fn((400, 2), |(node, bit)| classes[node].unwrap() >> bit & 1 == 1);
    let labels = Labels::multi(members, vec![true; 400]).unwrap();
    let data = Dataset::new(data.graph().clone(), data.features().clone(), labels).unwrap();
    assert!(accuracy(&recipe("sage batch_size=50 epochs=8"), &data).unwrap() > 0.8);
}

#[test]
fn one_batch_that_keeps_every_edge_is_a_full_step() {
    let task = task(&planted(500));
    let losses = |line: &str| {
        let recipe = recipe(&format!("{line} input_dropout=0 dropout=0"));
        let mut trainer = Trainer::new(recipe.model.as_ref(), &task, &recipe.training, 0).unwrap();
        Array2::from_shape_simple_fn((1, 4), || trainer.epoch().unwrap())
    };
    for model in ["gcn", "sage", "gat attention_dropout=0", "cheb", "appnp"] {
        assert_close(losses(&format!("{model} batch_size=500 fan_out=[500]")).view(), losses(model).view());
    }
}

#[test]
fn batches_give_the_same_bits_on_1_2_and_7_threads() {
    let (data, widest) = (planted(4000), VectorPath::available().pop().unwrap());
    let recipe = recipe("sage batch_size=700 fan_out=[4,3] epochs=2");
    let scores = |threads, seed| {
        widest.run(threads, || recipe.runs(&data, seed, 1).unwrap().remove(0).scores).unwrap()
    };
    let alone = scores(1, 5);
    assert!(alone == scores(2, 5) && alone == scores(7, 5) && alone != scores(2, 6));
}

#[test]
fn settings_that_would_go_unused_are_refused() {
    for (line, cause) in [
        ("gcn fan_out=[5]", "no use without batch_size"),
        ("gcn batch_size=0", "batch_size must be from 1"),
        ("gcn batch_size=8 fan_out=[5,0]", "each fan_out must be from 1"),
        ("gcn batch_size=8 fan_out=[]", "at least one entry"),
        ("fusion batch_size=8 fan_out=[5,5,5]", "more entries than the model's 2 hops"),
        ("gcn batch_size=8 graphs_per_step=2", "graphs_per_step has no use"),
    ] {
        assert_refused(recipe(line).check(), cause);
    }
}

#[test]
fn layer_by_layer_equals_one_pass() {
    let plain = planted(3000);
    let (edges, weights): (Vec<_>, Vec<_>) =
        plain.graph().edges().map(|(a, b, _)| ((a, b), 0.5 + ((a + b) % 4) as f32)).unzip();
    let directed = Graph::from_weighted_edges(3000, &edges, &weights, Direction::Directed).unwrap();
    let sparse = Features::sparse(plain.features().to_sparse().unwrap()).unwrap();
    let other = Dataset::new(directed, sparse, plain.labels().clone()).unwrap();
    for line in [
        "sage layers=3 width=128",
        "sage aggregator=pool width=128",
        "gcn layers=3 width=128 residual=identity norm=batch",
        "res-gcn width=128",
        "gat width=16",
        "sage aggregator=gcn width=128 residual=linear",
        "cheb width=64 layers=1",
        "mlp width=128",
        "edl-gcn gcn.width=128",
        "fusion",
        "appnp width=128",
        "gcnii layers=5 width=128",
        "gcnrn",
        "jknet layers=3 width=128",
        "deeper-gcn",
        "grand width=128 steps=3",
        "grand width=128 steps=3 batch_norm=true",
        "grand-lasso width=128",
        "trusted width=128",
        "open-set network.width=64 networks=2",
        "gdr attention.width=16 diffusion.neighbours=8",
    ] {
        for data in [&plain, &other].into_iter().take(if line.contains("pool") { 1 } else { 2 }) {
            let fitted = recipe(&format!("{line} epochs=2")).fit(&task(data), 0).unwrap();
            let exact = fitted.predict(&task(data).input().unwrap()).unwrap();
            // The first leaves a hidden layer to a file, and the second keeps one in memory.
            for bytes in [3_500_000, 6_000_000] {
                let workspace =
                    Workspace::new(data.graph(), data.features(), &Device::Cpu, Memory::of(bytes));
                let scored = fitted.score(&workspace).unwrap_or_else(|cause| panic!("{line}: {cause}"));
                let swept = scored.most_rows().unwrap() < usize::MAX;
                assert!(swept || bytes > 3_500_000 || line.starts_with("cheb"), "{line} took one pass");
                let found = scored.select(&Vec::from_iter(0..3000)).unwrap();
                assert_close(found.probabilities.view(), exact.probabilities.view());
                assert_close(found.embeddings.view(), exact.embeddings.view());
                let novelty = |scores: &Scores| {
                    Array1::from_iter(scores.novelty.iter().flatten().copied()).insert_axis(Axis(0))
                };
                assert_close(novelty(&found).view(), novelty(&exact).view());
            }
        }
    }
}

#[test]
fn a_model_that_reads_the_whole_graph_is_never_scored_in_chunks() {
    let data = planted(3000);
    for line in [
        "gcn norm=pair",
        "jknet norm=pair",
        "gcnrn norm=pair",
        "deeper-gcn norm=pair",
        "sage aggregator=lstm",
    ] {
        let fitted = recipe(&format!("{line} width=128 epochs=1")).fit(&task(&data), 0).unwrap();
        let workspace = Workspace::new(data.graph(), data.features(), &Device::Cpu, Memory::of(6_000_000));
        assert_refused(fitted.score(&workspace), "cannot predict layer by layer");
    }
}

#[test]
fn the_trusted_network_finds_new_classes_in_batches() {
    let data = planted(6000);
    let split = Split::per_class(data.labels(), &[30; 4], 200, 1000, 0).unwrap();
    let LeftOut { known, novel } = LeftOut::new(&data, &split, &[3]).unwrap();
    let builder = Classifier::builder().model(recipe("open-set networks=1 epochs=60 batch_size=90"));
    let predictions = builder.fit(&known).unwrap().predict(&known).unwrap();
    let of_node = |&node: &u32| (predictions.novelty(node as usize), novel[node as usize]);
    let (novelty, is_novel): (Vec<_>, Vec<_>) = split.test.iter().map(of_node).unzip();
    assert!(Ranking::new(&novelty, &is_novel).unwrap().auroc() > Some(0.9));
}

#[test]
fn too_little_memory_means_batches_and_the_same_validation() {
    let (data, tight) = (planted(20_000), Memory::of(25_000_000));
    let (sizes, model) = (Mutex::new(BTreeSet::new()), recipe("sage width=128 epochs=1"));
    let note = |epoch: &Epoch| _ = sizes.lock().unwrap().insert(epoch.batch_size);
    let small = Classifier::builder().model(model.clone()).memory(tight).progress(&note).fit(&data).unwrap();
    let size = sizes.into_inner().unwrap().pop_last().flatten().expect("it switched to batches");

    // The same batches, validated and scored in one pass.
    let roomy =
        Classifier::builder().model(model.with("batch_size", &size.to_string()).unwrap()).fit(&data).unwrap();
    let [a, b] = [&small, &roomy].map(|classifier| classifier.fitted().history().epochs[0]);
    assert_eq!(a.train_loss, b.train_loss);
    assert_abs_diff_eq!(a.valid_loss.unwrap(), b.valid_loss.unwrap(), epsilon = 1e-5);
    let [a, b] = [&small, &roomy].map(|classifier| classifier.evaluation().test.as_ref().unwrap().accuracy);
    assert!(a > 0.9 && (a - b).abs() < 1e-3, "{a} and {b}");

    let (parts, whole) = (small.predict_within(&data, tight).unwrap(), small.predict(&data).unwrap());
    assert_close(parts.probabilities(), whole.probabilities());
    assert!((0..20_000).all(|node| (parts.novelty(node) - whole.novelty(node)).abs() < 1e-2));
}

#[test]
fn what_cannot_fit_is_refused_with_the_figure_before_any_epoch() {
    let task = task(&planted(20_000));
    for (line, bytes, cause) in [
        ("sage width=512", 1_000_000, "and even a step on 32 nodes needs about"),
        ("sage batch_size=4000", 1_000_000, "a step on 4000 nodes needs about"),
        ("rect", 9_000_000, "its loss reads the whole graph, and a full step needs about"),
    ] {
        let outcome =
            recipe(line).fit_with_progress(&task.within(Memory::of(bytes)), 0, &|_| panic!("{line} began"));
        assert_refused(outcome, cause);
    }
}

#[test]
fn runs_that_do_not_fit_side_by_side_give_what_they_give_alone() {
    let (data, recipe) = (planted(2000), recipe("gcn width=64 epochs=2"));
    let (task, calls) = (task(&data), Mutex::new(0));
    let one = Trainer::new(recipe.model.as_ref(), &task, &recipe.training, 0).unwrap().estimated_bytes();
    let fit = |run: usize, memory| {
        *calls.lock().unwrap() += 1;
        recipe.fit(&task.within(memory), run as u64).map(|fitted| fitted.history().clone())
    };
    let crowded = Memory::of(3 * one).repeat(data.graph(), 4, fit).unwrap();
    assert_eq!(*calls.lock().unwrap(), 8);
    assert_eq!(crowded, Memory::of(100 * one).repeat(data.graph(), 4, fit).unwrap());
    assert_eq!(*calls.lock().unwrap(), 12);
}

#[test]
fn a_step_in_locality_order_has_the_loss_of_the_nodes_own_order() {
    let data = planted(33_000);
    let (most, few) = (Vec::from_iter(0..20_000), Vec::from_iter((0..33_000).step_by(7)));
    // The first takes the whole graph, and the second a neighbourhood.
    for train in [most, few] {
        let task = Task::new(&data, &Split { train: train.clone(), ..Split::default() }).unwrap();
        let recipe = recipe("gcn width=256 dropout=0 input_dropout=0 precision=f32");
        let mut trainer = Trainer::new(recipe.model.as_ref(), &task, &recipe.training, 0).unwrap();
        (0..3).for_each(|_| _ = trainer.epoch().unwrap());
        let logits: Vec<Vec<f32>> =
            trainer.evaluate(&task.input().unwrap()).unwrap().logits.to_vec2().unwrap();
        let loss_of = |(&node, class): (&u32, u32)| {
            let row = &logits[node as usize];
            f64::from(row.iter().map(|logit| logit.exp()).sum::<f32>().ln() - row[class as usize])
        };
        let expected =
            train.iter().zip(task.train().classes()).map(loss_of).sum::<f64>() / train.len() as f64;
        assert_abs_diff_eq!(f64::from(trainer.epoch().unwrap()), expected, epsilon = 1e-5);
    }
}
