//! Training and predicting in bf16.

use nodewise::Classifier;
use nodewise::candle_core::Device;
use nodewise::graph::Features;
use nodewise::kernels::{Precision, VectorPath};
use nodewise::models::{Memory, Recipe, Scores, Trainer, Workspace, names};

use crate::large_graphs::{assert_refused, planted, recipe, task};

const WIDE: [&str; 16] = [
    "gcn width=64",
    "gcn layers=3 width=65 residual=identity norm=batch input_dropout=0",
    "gcn layers=3 width=64 norm=pair",
    "res-gcn",
    "res-sage",
    "sage aggregator=pool",
    "sage aggregator=lstm layers=1 linear_head=true",
    "gat heads=4 width=20 output_heads=2",
    "gcn-mm heads=4 width=20",
    "cheb width=64",
    "mlp",
    "appnp",
    "gcnii layers=4",
    "gcnrn layers=2",
    "jknet layers=2 width=64 jump=max",
    "masked-labels",
];

fn greatest_gap(a: &Scores, b: &Scores) -> f32 {
    (&a.probabilities - &b.probabilities).fold(0.0, |most, gap| gap.abs().max(most))
}

#[test]
fn each_model_that_takes_bf16_learns_and_predicts_nearly_as_in_float32() {
    let takes_bf16 = |name: &&str| Recipe::named(name).unwrap().model.bf16_width().is_some();
    let kinds = WIDE.map(|line| recipe(line).name());
    for name in names().iter().map(|name| name.as_ref()).filter(takes_bf16) {
        assert!(kinds.contains(&Recipe::named(name).unwrap().name()), "{name} is not tested");
    }
    let dense = planted(300);
    let sparse = dense
        .clone()
        .with_features(Features::sparse(dense.features().to_sparse().unwrap()).unwrap())
        .unwrap();
    for (line, data) in WIDE.iter().flat_map(|line| [(line, &dense), (line, &sparse)]) {
        let (task, input) = (task(data), task(data).input().unwrap());
        let fit = |precision| recipe(&format!("{line} epochs=4 precision={precision}")).fit(&task, 0);
        let [full, mixed] =
            ["f32", "bf16"].map(|precision| fit(precision).unwrap_or_else(|cause| panic!("{line}: {cause}")));
        let [exact, rounded] = [&full, &mixed].map(|fitted| fitted.history().epochs[3].train_loss);
        assert!(
            exact != rounded && (exact / rounded - 1.0).abs() < 0.05,
            "{line}: {exact} against {rounded}"
        );

        assert_eq!(mixed.precision(), Precision::F32);
        let quick = full.in_precision(Precision::Bf16).unwrap();
        let gap = greatest_gap(&quick.predict(&input).unwrap(), &full.predict(&input).unwrap());
        assert!(gap > 0.0 && gap < 0.03, "{line}: {gap}");
    }
}

#[test]
fn bf16_works_layer_by_layer_and_inside_an_ensemble() {
    let data = planted(3000);
    for line in ["sage layers=3 width=128", "gcnrn", "fusion"] {
        let fitted = recipe(&format!("{line} epochs=2 precision=bf16")).fit(&task(&data), 0).unwrap();
        let quick = fitted.in_precision(Precision::Bf16).unwrap();
        let workspace = Workspace::new(data.graph(), data.features(), &Device::Cpu, Memory::of(3_000_000));
        let [exact, rounded] = [&fitted, &quick].map(|fitted| {
            let scored = fitted.score(&workspace).unwrap();
            assert!(scored.most_rows().unwrap() < usize::MAX, "{line} took one pass");
            scored.select(&Vec::from_iter(0..3000)).unwrap()
        });
        let gap = greatest_gap(&exact, &rounded);
        assert!(gap > 0.0 && gap < 0.03, "{line}: {gap}");
    }
}

#[test]
fn bf16_gives_the_same_bits_on_any_number_of_threads() {
    let (task, widest) = (task(&planted(3000)), VectorPath::available().pop().unwrap());
    for line in ["res-sage", "gat heads=4 width=32 norm=batch", "sage batch_size=500"] {
        let fit = || recipe(&format!("{line} epochs=2 precision=bf16")).fit(&task, 0).unwrap();
        let [one, five] =
            [1, 5].map(|threads| widest.run(threads, fit).unwrap().predict(&task.input().unwrap()).unwrap());
        assert!(one == five, "{line}");
    }
}

#[test]
fn training_takes_bf16_by_itself_only_for_large_layers_on_a_cpu_that_has_it() {
    let chosen = |line: &str, nodes| {
        let recipe = recipe(line);
        Trainer::new(recipe.model.as_ref(), &task(&planted(nodes)), &recipe.training, 0).unwrap().precision()
    };
    assert_eq!(chosen("gcn width=256", 9000), Precision::fastest(&Device::Cpu));
    for (line, nodes) in [
        ("gcn width=256", 300),
        ("gcn width=63", 9000),
        ("gat heads=32", 9000),
        ("gcn width=256 precision=f32", 9000),
    ] {
        assert_eq!(chosen(line, nodes), Precision::F32, "{line}");
    }
    let scalar = VectorPath::available()[0];
    assert_eq!(scalar.run(1, || chosen("gcn width=256", 9000)).unwrap(), Precision::F32);
}

#[test]
fn a_model_that_works_only_in_float32_refuses_bf16() {
    let data = planted(300);
    for name in ["trees", "trusted"] {
        assert_refused(recipe(&format!("{name} precision=bf16")).check(), "only in float32");
        let fitted = recipe(&format!("{name} epochs=2 precision=f32")).fit(&task(&data), 0).unwrap();
        assert_refused(fitted.in_precision(Precision::Bf16), "only in float32");
    }
    // `auto` passes it on to the candidates that take it.
    Classifier::builder().model(recipe("auto epochs=3 precision=bf16")).fit(&data).unwrap();
}
