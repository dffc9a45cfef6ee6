//! The search, and the methods that spread labels.

use approx::assert_abs_diff_eq;
use nodewise::Classifier;
use nodewise::candle_core::Device;
use nodewise::datasets::Planted;
use nodewise::graph::{Dataset, Direction, Features, Graph, Labels, Normalisation, SparseMatrix, Split};
use nodewise::layers::{NodeRows, PreparedGraph};
use nodewise::models::{Auto, Grand, GrandLasso, Input, Recipe, Run, Search, Task, Trees};
use nodewise::ndarray::{Array2, Axis, concatenate};
use nodewise::uncertainty::Goal;

fn small() -> Planted {
    Planted { nodes: 500, features: 8, signal: 1.5, ..Planted::default() }
}

fn search(auto: Auto, data: &Dataset) -> (Run, Search) {
    let run = Recipe::new(auto).runs(data, 0, 1).unwrap().remove(0);
    let search = run.fitted.search().unwrap().unwrap();
    (run, search)
}

const QUICK: Auto = Auto { effort: 0.01, hops: None };

fn accuracy(run: &Run) -> f64 {
    run.test.as_ref().unwrap().accuracy
}

#[test]
fn a_useless_graph_does_no_harm_and_a_useful_one_helps() {
    for (homophily, least_gain) in [(0.25, -0.04), (0.9, 0.1)] {
        let data = Planted { homophily, ..small() }.generate(0).unwrap();
        let alone = Recipe::named("mlp")
            .unwrap()
            .with("input_dropout", "0")
            .unwrap()
            .runs(&data, 0, 1)
            .unwrap()
            .remove(0);
        let (run, search) = search(QUICK, &data);
        assert!(
            accuracy(&run) - accuracy(&alone) > least_gain,
            "{} against {}",
            accuracy(&run),
            accuracy(&alone)
        );
        assert_abs_diff_eq!(search.profile.homophily.unwrap(), (homophily - 0.25) / 0.75, epsilon = 0.08);
        assert!(
            search.trials.iter().any(|trial| trial.name == "mlp")
                && search.trials.iter().any(|trial| trial.kept)
        );
    }
}

#[test]
fn a_limit_on_hops_binds_the_choice() {
    let data = small().generate(0).unwrap();
    let data = data
        .clone()
        .with_splits(vec![Split::per_class(data.labels(), &[10; 4], 100, 100, 0).unwrap()])
        .unwrap();
    for hops in [0, 1, 3] {
        let (run, _) = search(Auto { hops: Some(hops), ..QUICK }, &data);
        assert!(run.fitted.recipe().model.hops().is_some_and(|reach| reach <= hops));
    }
}

#[test]
fn more_effort_buys_more_epochs() {
    let data = small().generate(0).unwrap();
    let epochs = |effort| {
        search(Auto { effort, hops: None }, &data).1.trials.iter().map(|trial| trial.epochs).sum::<usize>()
    };
    assert!(epochs(1e-6) < epochs(0.01));
    assert!(Recipe::new(Auto { effort: 0.0, hops: None }).check().is_err());
}

#[test]
fn a_rare_class_is_found() {
    let data = Planted { nodes: 1500, class_shares: vec![30.0, 1.0], homophily: 0.6, signal: 1.0, ..small() }
        .generate(0)
        .unwrap();
    let classifier = Classifier::builder().model(QUICK).fit(&data).unwrap();
    assert_eq!(classifier.trust().decision().unwrap().goal(), Goal::MacroF1);
    // Only ten test nodes are rare, so the mean of a few splits counts.
    let f1 = |seed| {
        let classifier = Classifier::builder().model(QUICK).seed(seed).fit(&data).unwrap();
        classifier.evaluation().test.as_ref().unwrap().classes[1].f1.unwrap()
    };
    assert!((0..3).map(f1).sum::<f64>() / 3.0 > 0.4);
}

#[test]
fn a_hub_is_not_novel_for_being_one() {
    let data =
        Planted { nodes: 1000, heavy_tailed: true, signal: 2.0, ..Planted::default() }.generate(0).unwrap();
    let predictions = Classifier::builder()
        .model(Auto { effort: 0.1, hops: None })
        .fit(&data)
        .unwrap()
        .predict(&data)
        .unwrap();
    let mut nodes = Vec::from_iter(0..1000);
    nodes.sort_by_key(|&node| std::cmp::Reverse(data.graph().sources(node as u32).len()));
    assert!(nodes[..20].iter().filter(|&&hub| predictions.is_novel(hub)).count() <= 2);
}

#[test]
fn the_first_tree_takes_a_newton_step_at_the_best_cut() {
    let features =
        Features::dense(Array2::from_shape_fn((8, 2), |(node, column)| [node % 2, node][column] as f32))
            .unwrap();
    let labels = Labels::single(2, (0..8).map(|node| Some(u32::from(node >= 4))).collect()).unwrap();
    let data =
        Dataset::new(Graph::from_edges(8, &[], Direction::Undirected).unwrap(), features, labels).unwrap();
    let recipe =
        Recipe::new(Trees { leaves: Some(2), rows: 1.0, ..Trees::default() }).with("epochs", "1").unwrap();
    let logits =
        recipe.run(&data, &Split { train: (0..8).collect(), ..Split::default() }, 0).unwrap().scores.logits;
    // In each leaf, G is ±4 · ½ and H is 4 · ¼.
    let step = recipe.training.learning_rate * 2.0 / (1.0 + recipe.training.weight_decay);
    for node in 0..8 {
        assert_abs_diff_eq!(
            logits[(node, 1)] - logits[(node, 0)],
            if node < 4 { -step } else { step },
            epsilon = 1e-6
        );
    }
}

#[test]
fn label_propagation_follows_its_dense_formula() {
    let data = Planted { nodes: 60, mean_degree: 12.0, heavy_tailed: true, ..small() }.generate(0).unwrap();
    let split = Split::per_class(data.labels(), &[3; 4], 0, 0, 0).unwrap();
    let found =
        Recipe::named("label-propagation").unwrap().run(&data, &split, 0).unwrap().scores.probabilities;

    let mut walk = Array2::<f32>::zeros((60, 60));
    data.graph().pattern().coordinates().for_each(|(a, b)| walk[(a as usize, b as usize)] = 1.0);
    walk = &walk / &walk.sum_axis(Axis(0));
    let classes = data.labels().as_single().unwrap();
    let known = |(node, class): (usize, usize)| {
        split.train.contains(&(node as u32)) && classes[node] == Some(class as u32)
    };
    let labels = Array2::from_shape_fn((60, 4), |cell| f32::from(known(cell)));
    let spread = (0..50)
        .fold(labels.clone(), |z, _| (walk.dot(&z) * 0.9 + &labels * 0.1).mapv(|value| value.min(1.0)));
    let expected = &spread / &spread.sum_axis(Axis(1)).insert_axis(Axis(1));
    assert_abs_diff_eq!(found.as_slice().unwrap(), expected.as_slice().unwrap(), epsilon = 1e-5);
}

#[test]
fn correct_and_smooth_beats_its_base_and_refuses_another_graph() {
    let data = small().generate(0).unwrap();
    let [base, smoothed] = ["mlp", "correct-and-smooth"]
        .map(|name| Recipe::named(name).unwrap().runs(&data, 0, 1).unwrap().remove(0));
    assert!(accuracy(&smoothed) > accuracy(&base) + 0.1);

    let other = Graph::from_edges(500, &[(0, 1)], Direction::Undirected).unwrap();
    let error =
        smoothed.fitted.predict(&Input::new(&other, data.features(), &Device::Cpu).unwrap()).unwrap_err();
    assert!(error.to_string().contains("training labels"), "{error}");
    let task = Task::new(&data, &data.split(0, 0).unwrap()).unwrap();
    assert!(Recipe::named("label-propagation").unwrap().with("epochs", "5").unwrap().fit(&task, 0).is_err());
}

#[test]
fn the_lasso_keeps_the_few_telling_features_among_many() {
    let data = Planted { nodes: 1500, features: 4, signal: 1.5, ..Planted::default() }.generate(0).unwrap();
    let noise =
        Planted { nodes: 1500, features: 300, signal: 0.0, ..Planted::default() }.generate(1).unwrap();
    let features = concatenate![Axis(1), data.features().to_dense(), noise.features().to_dense()];
    let split = Split::per_class(data.labels(), &[10; 4], 200, 500, 0).unwrap();
    let data = data.with_features(Features::dense(features).unwrap()).unwrap();
    let lasso = Recipe::new(GrandLasso { consistency: 0.0, ..GrandLasso::default() });
    let run = lasso.with("epochs", "200").unwrap().run(&data, &split, 0).unwrap();
    let scales: Vec<f32> = run.fitted.weights()["norm.scale"].abs().unwrap().to_vec1().unwrap();
    let of_noise = scales[4..].iter().sum::<f32>() / 300.0;
    assert!(scales[..4].iter().all(|&scale| scale > 3.0 * of_noise), "{:?} against {of_noise}", &scales[..4]);
}

#[test]
fn smoothing_follows_its_dense_formula_and_is_never_stale() {
    let graph = Graph::from_edges(4, &[(0, 1), (1, 2), (3, 2)], Direction::Directed).unwrap();
    let (walk, prepared) =
        (graph.normalised(Normalisation::RandomWalk).to_dense(), PreparedGraph::new(graph));
    let dense =
        [1.0, -2.0].map(|scale| Array2::from_shape_fn((4, 2), |(row, column)| scale * (row * column) as f32));
    let sparse = dense.clone().map(|x| Features::sparse(SparseMatrix::from_dense(x.view()).unwrap()));
    for features in dense.map(Features::dense).into_iter().chain(sparse).map(Result::unwrap) {
        let (x, rows) = (features.to_dense(), NodeRows::from_features(&features, &Device::Cpu).unwrap());
        let expected = (&x + walk.dot(&x) + walk.dot(&walk.dot(&x))) / 3.0;
        let found = prepared
            .smoothed(&rows, Normalisation::RandomWalk, 2)
            .unwrap()
            .to_vec2::<f32>()
            .unwrap()
            .concat();
        assert_abs_diff_eq!(found.as_slice(), expected.as_slice().unwrap(), epsilon = 1e-5);
    }
}

#[test]
fn grand_with_batch_norm_learns() {
    let data = small().generate(0).unwrap();
    let recipe =
        Recipe::new(Grand { batch_norm: true, steps: 2, views: 2, input_dropout: 0.1, ..Grand::default() });
    assert!(accuracy(&recipe.with("epochs", "60").unwrap().runs(&data, 0, 1).unwrap()[0]) > 0.8);
}
