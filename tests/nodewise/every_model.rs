//! What must hold for each model that has a name.

use approx::assert_abs_diff_eq;
use nodewise::candle_core::Device;
use nodewise::datasets::Planted;
use nodewise::graph::{Dataset, Neighbourhood};
use nodewise::kernels::VectorPath;
use nodewise::layers::Parameters;
use nodewise::models::{Checkpoint, Fitted, Input, Recipe, Task, names};

/// Large enough that its ops are cut into several tasks.
fn data() -> Dataset {
    Planted { nodes: 1500, features: 24, signal: 2.0, mean_degree: 6.0, ..Planted::default() }
        .generate(0)
        .unwrap()
}

fn task(data: &Dataset) -> Task {
    Task::new(data, &data.split(0, 0).unwrap()).unwrap()
}

fn recipes(epochs: &str) -> impl Iterator<Item = Recipe> {
    assert!(names().contains(&"gcn"));
    names().iter().map(move |name| Recipe::named(name).unwrap().with("epochs", epochs).unwrap())
}

#[test]
fn learns_a_planted_graph() {
    let data = Planted { nodes: 400, features: 16, signal: 3.0, ..Planted::default() }.generate(0).unwrap();
    for recipe in recipes("60") {
        let accuracy = recipe.runs(&data, 0, 1).unwrap()[0].test.as_ref().unwrap().accuracy;
        assert!(accuracy > 0.8, "{} scored {accuracy}", recipe.name());
    }
}

#[test]
fn gives_the_same_bits_on_1_2_and_7_threads() {
    let (data, widest) = (data(), VectorPath::available().pop().unwrap());
    for recipe in recipes("2") {
        let scores = |threads, seed| {
            widest.run(threads, || recipe.runs(&data, seed, 1).unwrap().remove(0).scores).unwrap()
        };
        let alone = scores(1, 5);
        assert!(alone == scores(2, 5) && alone == scores(7, 5), "{} depends on the threads", recipe.name());
        assert!(alone != scores(2, 6), "{} ignores the seed", recipe.name());
    }
}

#[test]
fn moves_every_parameter_by_its_gradient() {
    let task = task(&data());
    for recipe in recipes("3").filter(|recipe| recipe.name() != "trees") {
        // Without L2, only a gradient moves a parameter, and a larger step moves it further.
        let recipe = recipe.with("weight_decay", "0").unwrap().with("monitor", "last-epoch").unwrap();
        let [slow, fast] =
            ["0.001", "0.002"].map(|rate| recipe.with("learning_rate", rate).unwrap().fit(&task, 0).unwrap());
        for (name, tensor) in slow.weights().iter().filter(|(name, _)| Parameters::is_trained(name)) {
            let change: f32 = (tensor - &fast.weights()[name])
                .unwrap()
                .abs()
                .unwrap()
                .sum_all()
                .unwrap()
                .to_scalar()
                .unwrap();
            assert!(change > 0.0, "{name} of {} gets no gradient", recipe.name());
        }
    }
}

#[test]
fn is_rebuilt_whole_from_its_settings_and_weights() {
    let task = task(&data());
    for recipe in recipes("2") {
        let fitted = recipe.fit(&task, 0).unwrap();
        let recipe = serde_json::from_str(&serde_json::to_string(fitted.recipe()).unwrap()).unwrap();
        let trained = Checkpoint {
            state: serde_json::from_str(&serde_json::to_string(&fitted.checkpoint().state).unwrap()).unwrap(),
            ..fitted.checkpoint().clone()
        };
        let rebuilt = Fitted::new(recipe, fitted.shape(), trained, &Device::Cpu).unwrap();
        let input = task.input().unwrap();
        assert!(
            rebuilt.predict(&input).unwrap() == fitted.predict(&input).unwrap(),
            "{}",
            fitted.recipe().name()
        );
    }
}

#[test]
fn scores_a_neighbourhood_as_it_does_the_whole_graph() {
    let (data, seeds) = (data(), [900, 3, 41]);
    let task = task(&data);
    let around = |hops| {
        let neighbourhood = Neighbourhood::around(data.graph(), &seeds, hops).unwrap();
        let features = data.features().select(neighbourhood.nodes()).unwrap();
        Input::around(neighbourhood, &features, &Device::Cpu).unwrap()
    };
    for recipe in recipes("5") {
        let fitted = recipe.fit(&task, 0).unwrap();
        let Some(hops) = fitted.recipe().model.hops() else {
            assert!(fitted.predict(&around(2)).is_err(), "{}", recipe.name());
            continue;
        };
        let whole = fitted.predict(&task.input().unwrap()).unwrap().probabilities;
        // An ensemble gives its shallower members more hops than they need.
        for local in [hops, hops + 1].map(|hops| fitted.predict(&around(hops)).unwrap().probabilities) {
            for ((row, class), &probability) in local.indexed_iter() {
                assert_abs_diff_eq!(probability, whole[(seeds[row] as usize, class)], epsilon = 1e-4);
            }
        }
    }
}
