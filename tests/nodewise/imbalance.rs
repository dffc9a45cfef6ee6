//! Rare classes, random walks and DeepWalk.

use nodewise::datasets::Planted;
use nodewise::graph::random::generator;
use nodewise::graph::walks::Walker;
use nodewise::graph::{Dataset, Direction, Graph, Labels, Split};
use nodewise::kernels::VectorPath;
use nodewise::models::deepwalk::DeepWalk;
use nodewise::models::imbalance::{Imbalance, cut_classes, is_skewed, minority_split, rarest_label};
use nodewise::models::{Gcn, Monitor, Task, Trainer};
use nodewise::ndarray::{Array2, array};

use crate::training::recipe;

/// Three classes of equal size, with this many training nodes each.
fn planted(train: [usize; 3]) -> (Dataset, Split) {
    let settings = Planted { nodes: 600, class_shares: vec![1.0; 3], features: 16, ..Planted::default() };
    let data = settings.generate(0).unwrap();
    let split = Split::per_class(data.labels(), &train, 120, 300, 0).unwrap();
    (data, split)
}

fn with_labels(data: &Dataset, labels: Labels) -> Dataset {
    Dataset::new(data.graph().clone(), data.features().clone(), labels).unwrap()
}

fn labels_of(counts: &[usize]) -> Labels {
    let classes = (0..).zip(counts).flat_map(|(class, &count)| vec![Some(class); count]);
    Labels::single(counts.len(), classes.collect()).unwrap()
}

fn assert_refused<T, E: ToString>(result: Result<T, E>, words: &str) {
    let message = result.err().expect("it was accepted").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn each_remedy_finds_more_of_a_rare_class_with_any_model() {
    let (data, split) = planted([60, 60, 3]);
    for model in ["gcn", "sage"] {
        let recall = |remedy| {
            let recipe = recipe(model, &[("imbalance", remedy), ("epochs", "40"), ("width", "16")]);
            recipe.run(&data, &split, 0).unwrap().test.unwrap().classes[2].recall.unwrap()
        };
        let plain = recall("none");
        for remedy in Imbalance::NAMES.into_iter().filter(|&name| name != "bootstrap") {
            let found = recall(remedy);
            assert!(found > plain + 0.15, "{model} recalls {plain}, and with {remedy} {found}");
        }
    }
}

#[test]
fn remedies_give_the_same_bits_on_any_threads_and_never_read_test_labels() {
    let (data, split) = planted([30, 30, 4]);
    let mut classes = data.labels().as_single().unwrap().to_vec();
    split.test.iter().for_each(|&node| classes[node as usize] = Some(0));
    let relabelled = with_labels(&data, Labels::single(3, classes).unwrap());
    let path = VectorPath::available().pop().unwrap();
    for name in Imbalance::NAMES {
        let recipe = recipe(name, &[("epochs", "3")]);
        let scores =
            |data, threads| path.run(threads, || recipe.run(data, &split, 1).unwrap().scores).unwrap();
        assert!(scores(&data, 1) == scores(&relabelled, 5), "{name}");
    }
}

#[test]
fn a_class_may_have_one_training_node_or_none() {
    for train in [[20, 20, 1], [20, 20, 0]] {
        let (data, split) = planted(train);
        for name in Imbalance::NAMES {
            let test = recipe(name, &[("epochs", "30")]).run(&data, &split, 0).unwrap().test.unwrap();
            assert!(test.accuracy > 0.45, "{name} scored {} on {train:?}", test.accuracy);
        }
    }
}

#[test]
fn over_sampling_by_a_whole_factor_is_re_weighting() {
    let (data, split) = planted([20, 10, 5]);
    let [repeated, weighted] = ["over-sampling", "re-weight"].map(|name| {
        let task = Task::new(&data, &split).unwrap();
        recipe(name, &[("epochs", "10")]).fit(&task, 0).unwrap().history().epochs[9].train_loss
    });
    assert!((repeated - weighted).abs() < 1e-4, "{repeated} and {weighted}");
}

#[test]
fn balanced_softmax_adds_the_logarithm_of_each_count() {
    let (data, split) = planted([20, 10, 5]);
    let task = Task::new(&data, &split).unwrap();
    let recipe = recipe("balanced-softmax", &[("dropout", "0"), ("input_dropout", "0")]);
    let mut trainer = Trainer::new(recipe.model.as_ref(), &task, &recipe.training, 0).unwrap();
    let logits = trainer.evaluate(&task.input().unwrap()).unwrap().logits.to_vec2::<f32>().unwrap();
    let losses = task.train().nodes().iter().zip(task.train().classes()).map(|(&node, class)| {
        let odds: Vec<f32> =
            logits[node as usize].iter().zip([20., 10., 5.]).map(|(z, n)| n * z.exp()).collect();
        -(odds[class as usize] / odds.iter().sum::<f32>()).ln()
    });
    assert!((losses.sum::<f32>() / 35.0 - trainer.epoch().unwrap()).abs() < 1e-5);
}

#[test]
fn bagging_fits_as_many_different_members_as_its_name_says() {
    let (data, split) = planted([20, 20, 5]);
    let fitted = recipe("bagging-gcn-3", &[("epochs", "2")]).run(&data, &split, 0).unwrap().fitted;
    assert_eq!(fitted.fusion().unwrap().unwrap().members(), 3);
    let weight =
        |member| fitted.weights()[&format!("member{member}.layer0.weight")].to_vec2::<f32>().unwrap();
    assert_ne!(weight(0), weight(1));
    assert_eq!(recipe("bagging-gcn", &[("members", "3")]).training, recipe("bagging-gcn-3", &[]).training);
}

#[test]
fn remedies_are_refused_where_they_make_no_sense() {
    let (data, split) = planted([20, 20, 5]);
    let members = Array2::from_shape_fn((600, 3), |(node, class)| node % (class + 2) == 0);
    let several = with_labels(&data, Labels::multi(members, vec![true; 600]).unwrap());
    for name in Imbalance::NAMES.into_iter().filter(|&name| name != "bootstrap") {
        assert_refused(
            recipe(name, &[]).run(&several, &split, 0),
            &format!("{name} needs one label per node"),
        );
    }
    recipe("bagging", &[("sampling", "bootstrap"), ("epochs", "1")]).run(&several, &split, 0).unwrap();

    let (task, training) = (Task::new(&data, &split).unwrap(), recipe("smote", &[]).training);
    assert_refused(Trainer::new(&Gcn::default(), &task, &training, 0), "through a recipe");
    assert_refused(recipe("gcn", &[]).with("imbalance", "luck"), "the remedies are over-sampling");
    assert_refused(recipe("smote", &[]).with("members", "3"), "no setting `members`");
    assert_refused(recipe("bagging-gcn-0", &[]).check(), "members must be from 1");
    assert_refused(recipe("bagging", &[("sampling", "bootstrap"), ("per_class", "4")]).check(), "per_class");
}

#[test]
fn the_default_monitor_is_balanced_when_classes_are_skewed() {
    assert!(is_skewed(&labels_of(&[20, 2, 0])));
    assert!(!is_skewed(&labels_of(&[19, 2, 0])) && !is_skewed(&labels_of(&[0, 0])));
    let monitor = |train, remedy| {
        let (data, split) = planted(train);
        Monitor::default().for_task(&Task::new(&data, &split).unwrap(), remedy)
    };
    assert_eq!(monitor([20, 20, 20], Imbalance::None), Monitor::Accuracy);
    assert_eq!(monitor([20, 20, 2], Imbalance::None), Monitor::MacroF1);
    assert_eq!(monitor([20, 20, 2], Imbalance::ReWeight), Monitor::BalancedAccuracy);
}

#[test]
fn the_imbalanced_splits_have_the_papers_sizes() {
    let labels = labels_of(&[300; 7]);
    let counts = |split: &Split| labels.select(&split.train).unwrap().class_counts();
    let [first, second] = [0, 1].map(|seed| minority_split(&labels, seed).unwrap());
    let mut sizes = counts(&first);
    assert_ne!(sizes, counts(&second));
    sizes.sort_unstable();
    assert_eq!((sizes, first.valid.len(), first.test.len()), (vec![10, 10, 10, 20, 20, 20, 20], 500, 1000));

    let even = Split::per_class(&labels, &[20; 7], 500, 1000, 0).unwrap();
    let cut = cut_classes(&even, &labels, 2, 0).unwrap();
    assert_eq!(counts(&cut), [20, 20, 20, 20, 2, 2, 2]);
    assert!(cut.train.iter().all(|node| even.train.contains(node)) && cut.valid == even.valid);

    let members = array![[true, true], [true, false], [false, false]];
    let rarest = rarest_label(&Labels::multi(members, vec![true; 3]).unwrap()).unwrap();
    assert_eq!(rarest.as_single().unwrap(), [Some(1), Some(0), None]);
}

#[test]
fn a_remedy_finds_one_positive_in_400_where_the_plain_model_finds_none() {
    let data = Planted { nodes: 8000, class_shares: vec![399.0, 1.0], features: 8, ..Planted::default() };
    let data = data.generate(0).unwrap();
    let recall = |name| {
        let test = recipe(name, &[("epochs", "40")]).runs(&data, 0, 1).unwrap().remove(0).test.unwrap();
        [0, 1].map(|class| test.classes[class].recall.unwrap())
    };
    assert_eq!(recall("gcn"), [1.0, 0.0]);
    let [negatives, positives] = recall("balanced-softmax");
    assert!(negatives > 0.7 && positives >= 0.5, "{negatives} and {positives}");
}

#[test]
fn the_graph_baselines_take_tiny_classes_and_no_edges_and_refuse_several_labels() {
    for name in ["graph-smote", "drgcn", "rect"] {
        let recipe = recipe(name, &[("epochs", "30")]);
        let (data, split) = planted([20, 1, 0]);
        let test = recipe.run(&data, &split, 0).unwrap().test.unwrap();
        assert!(test.classes[0].auroc.unwrap() > 0.6, "{name}");

        let bare = Graph::from_edges(600, &[], Direction::Undirected).unwrap();
        let bare = Dataset::new(bare, data.features().clone(), data.labels().clone()).unwrap();
        recipe.run(&bare, &split, 0).unwrap();
        let several = Labels::multi(Array2::from_elem((600, 3), true), vec![true; 600]).unwrap();
        assert_refused(recipe.run(&with_labels(&data, several), &split, 0), "one label per node");
    }
}

#[test]
fn a_remedy_that_a_model_would_ignore_is_refused() {
    let (data, split) = planted([20, 20, 5]);
    let recipe = recipe("graph-smote", &[("imbalance", "re-weight")]);
    assert_refused(recipe.run(&data, &split, 0), "a loss of its own");
}

#[test]
fn a_walk_takes_edges_by_their_weights_and_stops_where_none_leads_on() {
    let edges = [(0, 1), (0, 2), (0, 3), (1, 2)];
    let graph = Graph::from_weighted_edges(4, &edges, &[1.0, 0.0, 3.0, 0.0], Direction::Directed).unwrap();
    let (walker, mut random, mut ends) = (Walker::new(&graph), generator(0, "test", 0), [0u32; 4]);
    for _ in 0..4000 {
        let walk: Vec<u32> = walker.walk(0, &mut random).collect();
        assert_eq!(walk.len(), 2);
        ends[walk[1] as usize] += 1;
    }
    assert!(ends[2] == 0 && ends[1].abs_diff(1000) < 100, "{ends:?}");
    assert_eq!(walker.walk(4, &mut random).count(), 0);
}

#[test]
fn deepwalk_finds_planted_classes_with_the_same_bits_on_any_threads() {
    let data = Planted { nodes: 1600, ..Planted::default() }.generate(0).unwrap();
    let (settings, path) =
        (DeepWalk { width: 20, length: 20, ..DeepWalk::default() }, VectorPath::available()[0]);
    let embed = |threads, seed| path.run(threads, || settings.embed(data.graph(), seed).unwrap()).unwrap();
    let features = embed(1, 0);
    assert!(features == embed(5, 0) && features != embed(2, 1));
    let run = recipe("mlp", &[("epochs", "40")]).runs(&data.with_features(features).unwrap(), 0, 1).unwrap();
    let accuracy = run[0].test.as_ref().unwrap().accuracy;
    assert!(accuracy > 0.9, "{accuracy}");
}

#[test]
fn deepwalk_takes_graphs_without_edges_and_refuses_bad_settings() {
    let bare = |nodes| Graph::from_edges(nodes, &[], Direction::Undirected).unwrap();
    for nodes in [0, 1, 5] {
        assert_eq!(DeepWalk::default().embed(&bare(nodes), 0).unwrap().nodes(), nodes);
    }
    assert_refused(DeepWalk { window: 0, ..DeepWalk::default() }.embed(&bare(2), 0), "window must be");
    assert_refused(
        DeepWalk { learning_rate: f32::NAN, ..DeepWalk::default() }.embed(&bare(2), 0),
        "learning_rate",
    );
}
