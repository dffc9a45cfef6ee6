//! The training loop, and data at the edges.

use std::sync::Mutex;

use approx::assert_abs_diff_eq;
use nodewise::datasets::{Benchmark, Planted, Store};
use nodewise::graph::{Dataset, Direction, Features, Graph, Labels, Split};
use nodewise::metrics::{Spread, log_loss};
use nodewise::models::{Epoch, Error, Gcn, Recipe, Stage, Task, repeat};
use nodewise::ndarray::{Array2, Axis};
use nodewise::{Classifier, datasets};

const CORE_MODELS: [&str; 4] = ["mlp", "gcn", "gat", "sage"];

fn planted() -> Dataset {
    Planted { nodes: 300, ..Planted::default() }.generate(0).unwrap()
}

pub fn recipe(name: &str, settings: &[(&str, &str)]) -> Recipe {
    settings
        .iter()
        .fold(Recipe::named(name).unwrap(), |recipe, (key, value)| recipe.with(key, value).unwrap())
}

/// Two classes that take turns, with the class as the one feature times `signal`.
fn alternating(nodes: usize, edges: &[(u32, u32)], signal: f32) -> Dataset {
    let features =
        Array2::from_shape_fn((nodes, 2), |(node, column)| if node % 2 == column { signal } else { 0.0 });
    let labels = Labels::single(2, (0..nodes as u32).map(|node| Some(node % 2)).collect()).unwrap();
    Dataset::new(
        Graph::from_edges(nodes, edges, Direction::Undirected).unwrap(),
        Features::dense(features).unwrap(),
        labels,
    )
    .unwrap()
}

#[test]
fn early_stopping_restores_the_best_epoch_and_reports_each_one() {
    let data = planted();
    let split = Split::per_class(data.labels(), &[5; 4], 100, 0, 0).unwrap();
    let (task, seen) = (Task::new(&data, &split).unwrap(), Mutex::new(Vec::new()));
    let recipe = recipe("mlp", &[("monitor", "loss"), ("patience", "7"), ("dropout", "0")]);
    let fitted = recipe.fit_with_progress(&task, 0, &|epoch| seen.lock().unwrap().push(*epoch)).unwrap();

    let history = fitted.history();
    let plain = |epoch: &Epoch| Epoch { stage: Stage::default(), ..*epoch };
    assert_eq!(history.epochs, Vec::from_iter(seen.lock().unwrap().iter().map(plain)));
    assert_eq!(history.epochs.len(), history.best_epoch + 7);
    let lowest = history.epochs.iter().filter_map(|epoch| epoch.valid_loss).fold(f32::INFINITY, f32::min);
    let rows: Vec<usize> = split.valid.iter().map(|&node| node as usize).collect();
    let probabilities = fitted.predict(&task.input().unwrap()).unwrap().probabilities.select(Axis(0), &rows);
    assert_abs_diff_eq!(
        log_loss(probabilities.view(), &task.valid().classes()).unwrap(),
        f64::from(lowest),
        epsilon = 1e-5
    );
}

#[test]
fn test_labels_change_no_prediction() {
    let data = planted();
    let split = data.split(0, 0).unwrap();
    let mut classes = data.labels().as_single().unwrap().to_vec();
    split.test.iter().for_each(|&node| classes[node as usize] = Some(0));
    let labels = [data.labels().clone(), Labels::single(4, classes).unwrap()];
    for model in [Gcn::default().into(), recipe("auto", &[("epochs", "40")])] {
        let [honest, scrambled] = labels.clone().map(|labels| {
            let data = Dataset::new(data.graph().clone(), data.features().clone(), labels).unwrap();
            let data = data.with_splits(vec![split.clone()]).unwrap();
            Classifier::builder().model(model.clone()).fit(&data).unwrap().predict(&data).unwrap()
        });
        assert!(honest == scrambled, "{}", model.name());
    }
}

#[test]
fn training_on_a_neighbourhood_gives_the_gradients_of_the_whole_graph() {
    let data = planted();
    let few = Split::per_class(data.labels(), &[3; 4], 0, 0, 0).unwrap();
    let task = Task::new(&data, &few).unwrap();
    let recipe = recipe("gcn", &[("input_dropout", "0"), ("dropout", "0"), ("epochs", "10")]);
    let local = recipe.fit(&task, 0).unwrap();

    #[derive(Debug, serde::Serialize)]
    struct OnWholeGraph(Gcn);
    impl nodewise::models::Architecture for OnWholeGraph {
        fn build(
            &self,
            shape: nodewise::models::Shape,
            vb: nodewise::candle_nn::VarBuilder,
        ) -> nodewise::models::Result<Box<dyn nodewise::models::Model>> {
            self.0.build(shape, vb)
        }
        fn hops(&self) -> Option<usize> {
            None
        }
        // Written out, to keep it off the list of named models that other tests go through.
        fn typetag_name(&self) -> &'static str {
            "on-whole-graph"
        }
        fn typetag_deserialize(&self) {}
    }
    let model = std::sync::Arc::new(OnWholeGraph(Gcn { input_dropout: 0.0, dropout: 0.0, ..Gcn::default() }));
    let whole = Recipe { model, ..recipe }.fit(&task, 0).unwrap();
    for (name, weights) in local.weights() {
        let gap: f32 = (weights - &whole.weights()[name])
            .unwrap()
            .abs()
            .unwrap()
            .max_all()
            .unwrap()
            .to_scalar()
            .unwrap();
        assert!(gap < 1e-4, "{name} differs by {gap}");
    }
}

#[test]
fn a_loss_that_overflows_names_its_epoch() {
    let error = recipe("gcn", &[("learning_rate", "1e30")]).runs(&planted(), 0, 1).unwrap_err();
    assert!(
        matches!(error, Error::Diverged { epoch: 1, .. }) && error.to_string().contains("epoch 1"),
        "{error}"
    );
}

#[test]
fn an_empty_graph_is_refused_by_name() {
    let error = Classifier::builder().fit(&alternating(0, &[], 1.0)).unwrap_err();
    assert!(error.to_string().contains("no nodes"), "{error}");
}

#[test]
fn two_nodes_no_edges_and_zero_features_all_train() {
    for name in CORE_MODELS {
        for (data, learnable) in [
            (alternating(2, &[], 1.0), true),
            (alternating(40, &[], 1.0), true),
            (alternating(40, &[(0, 1)], 0.0), false),
        ] {
            let predictions = Classifier::builder()
                .model(recipe(name, &[("epochs", "60")]))
                .fit(&data)
                .unwrap()
                .predict(&data)
                .unwrap();
            assert!(
                predictions.probabilities().iter().all(|probability| (0.0..=1.0).contains(probability)),
                "{name}"
            );
            assert!(
                !learnable
                    || (0..predictions.nodes()).all(|node| predictions.classes(node) == [node as u32 % 2]),
                "{name}"
            );
        }
    }
}

#[test]
fn a_node_with_100_000_neighbours_trains() {
    let star: Vec<(u32, u32)> = (1..=100_000).map(|leaf| (0, leaf)).collect();
    let data = alternating(100_001, &star, 1.0);
    for name in CORE_MODELS {
        let run = recipe(name, &[("epochs", "2"), ("width", "4")]).runs(&data, 0, 1).unwrap().remove(0);
        assert_abs_diff_eq!(run.scores.probabilities.row(0).sum(), 1.0, epsilon = 1e-5);
    }
}

#[test]
fn a_class_absent_from_training_is_never_predicted() {
    let data = planted();
    let split = Split::per_class(data.labels(), &[20, 20, 20, 0], 60, 100, 0).unwrap();
    let test = recipe("gcn", &[]).run(&data, &split, 0).unwrap().test.unwrap();
    assert_eq!(test.classes[3].recall, Some(0.0));
    assert!(test.classes[0].recall > Some(0.5));
}

#[test]
fn separate_graphs_with_several_labels_per_node_train_in_the_same_loop() {
    let parts: Vec<Dataset> = (0..5)
        .map(|seed| Planted { nodes: 80, features: 3, ..Planted::default() }.generate(seed).unwrap())
        .collect();
    let graph = Graph::batch(&parts.iter().map(|part| part.graph().clone()).collect::<Vec<_>>()).unwrap();
    let features =
        Features::stack(&parts.iter().map(|part| part.features().clone()).collect::<Vec<_>>()).unwrap();
    let labels = Labels::multi(features.to_dense().mapv(|value| value > 0.0), vec![true; 400]).unwrap();
    let data = Dataset::new(graph, features, labels)
        .unwrap()
        .with_graph_ids((0..400).map(|node| node / 80).collect())
        .unwrap();
    let split = Split { train: (0..240).collect(), valid: (240..320).collect(), test: (320..400).collect() };
    let run = recipe("sage", &[("input_dropout", "0"), ("epochs", "30")]).run(&data, &split, 0).unwrap();
    assert!(run.test.unwrap().micro_f1 > 0.9);
}

#[test]
fn settings_out_of_range_are_refused_before_any_work() {
    let faults = [
        ("dropout", "1"),
        ("input_dropout", "-1"),
        ("width", "0"),
        ("width", "99999999999999"),
        ("layers", "0"),
        ("epochs", "0"),
        ("learning_rate", "0"),
    ];
    for name in CORE_MODELS {
        for fault in faults {
            assert!(recipe(name, &[fault]).check().is_err(), "{name} took {fault:?}");
        }
    }
    assert!(Recipe::named("gnc").unwrap_err().to_string().contains("gcn"));
}

#[test]
fn the_deepest_stack_allowed_fits_a_threads_stack() {
    let deepest =
        [("layers", "256"), ("width", "2"), ("norm", "layer"), ("residual", "linear"), ("epochs", "1")];
    assert_eq!(recipe("sage", &deepest).runs(&planted(), 0, 1).unwrap()[0].fitted.history().best_epoch, 1);
}

#[test]
fn the_bundled_cora_trains_to_its_known_accuracy() {
    let classifier = Classifier::builder().model(Gcn::default()).fit(&datasets::cora().unwrap()).unwrap();
    assert!(classifier.evaluation().test.as_ref().unwrap().accuracy > 0.83);
}

#[test]
#[ignore = "needs NODEWISE_DATA"]
fn gcn_reaches_its_accuracy_on_the_public_splits() {
    for (benchmark, least) in
        [(Benchmark::Cora, 0.808), (Benchmark::Citeseer, 0.703), (Benchmark::Pubmed, 0.785)]
    {
        let data = Store::from_env().unwrap().load(benchmark).unwrap();
        let runs =
            repeat(data.graph(), 20, |run| Classifier::builder().model(Gcn::default()).run(run).fit(&data))
                .unwrap();
        let mean = Spread::new(runs.iter().map(|run| run.evaluation().test.as_ref().unwrap().accuracy))
            .unwrap()
            .mean;
        assert!(mean >= least, "{benchmark}: {mean}");
    }
}
