//! Extreme values and sizes, and the ops that change tensors in place.

use std::sync::Arc;

use approx::assert_abs_diff_eq;
use candle_core::{DType, Device, Tensor, Var};
use nodewise_graph::{Features, Pattern, SparseMatrix};
use nodewise_kernels::*;

use crate::devices::on_each_device;
use crate::random::Random;

on_each_device!(
    edge_softmax_takes_scores_of_any_size,
    losses_stay_finite_for_huge_logits,
    no_nodes_and_no_edges_work_both_ways,
    relu_passes_no_gradient_at_zero,
    batch_norm_tracks_its_statistics_despite_a_large_mean,
    adam_follows_its_formula,
    the_first_of_equal_maxima_gets_the_gradient_and_nan_wins,
    each_list_of_rows_is_told_from_the_others,
);

fn matrix<const ROWS: usize, const WIDTH: usize>(device: &Device, values: [[f32; WIDTH]; ROWS]) -> Tensor {
    Tensor::new(&values, device).unwrap()
}

fn flat(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

fn edge_softmax_takes_scores_of_any_size(device: &Device) {
    let pattern = Arc::new(Pattern::new(2, vec![0, 2, 4, 6], vec![0, 1, 0, 1, 0, 1]).unwrap());
    let masked = f32::NEG_INFINITY;
    let scores = matrix(device, [[1e30], [1e30], [-1e30], [masked], [masked], [masked]]);
    assert_eq!(flat(&edge_softmax(&pattern, &scores).unwrap()), [0.5, 0.5, 1.0, 0.0, 0.0, 0.0]);
}

fn losses_stay_finite_for_huge_logits(device: &Device) {
    let logits = matrix(device, [[1e4, -1e4]]);
    let targets = ClassTargets { rows: &[0], classes: &[1], class_weights: None, logit_offsets: None };
    assert_eq!(flat(&cross_entropy(&logits, &targets).unwrap()), [2e4]);
    assert_eq!(
        flat(&binary_cross_entropy(&logits, &[0], &matrix(device, [[0.0, 1.0]]), None).unwrap()),
        [1e4]
    );
}

#[test]
fn indices_out_of_range_are_named() {
    let logits = matrix(&Device::Cpu, [[0.0, 1.0]]);
    let loss = |rows, classes| {
        cross_entropy(&logits, &ClassTargets { rows, classes, class_weights: None, logit_offsets: None })
            .unwrap_err()
            .to_string()
    };
    assert!(loss(&[3], &[0]).contains("row 3"));
    assert!(loss(&[0], &[2]).contains("class 2"));
    assert!(loss(&[], &[]).contains("at least one labelled row"));
}

fn no_nodes_and_no_edges_work_both_ways(device: &Device) {
    for nodes in [0, 3] {
        let random = &mut Random::new(0);
        let none = SparseMatrix::from_rows(nodes, vec![[]; nodes]).unwrap();
        let weight = Var::from_tensor(&random.tensor((2, 4)).to_device(device).unwrap()).unwrap();
        let x = linear(&random.tensor((nodes, 2)).to_device(device).unwrap(), &weight, None).unwrap();
        let vectors = random.tensor((2, 2)).to_device(device).unwrap();
        let scoring = Attention {
            target: &vectors,
            source: &vectors,
            negative_slope: 0.2,
            edge_bias: None,
            dropout: Dropout::NONE,
        };
        let weights = edge_softmax(none.pattern(), &edge_dot(none.pattern(), &x, &x, 2).unwrap()).unwrap();
        let results = [
            propagate(&none, &x, None),
            attention(none.pattern(), &x, &scoring, None),
            aggregate(none.pattern(), &weights, &x, None),
            max_aggregate(none.pattern(), &x),
        ];
        for result in results.map(Result::unwrap) {
            assert_eq!(flat(&result), vec![0.0; nodes * 4]);
            // On a GPU, candle cannot start a backward pass from a tensor with no elements.
            let result = result.to_device(&Device::Cpu).unwrap();
            assert_eq!(flat(result.backward().unwrap().get(&weight).unwrap()), [0.0; 8]);
        }
    }
}

fn relu_passes_no_gradient_at_zero(device: &Device) {
    let x = Var::from_tensor(&matrix(device, [[0.0, 1.0]])).unwrap();
    let gradients = activate(&x, Norm::None, Activation::Relu, Dropout::NONE).unwrap().backward().unwrap();
    assert_eq!(flat(gradients.get(&x).unwrap()), [0.0, 1.0]);
}

#[test]
fn dropout_keeps_its_share_and_draws_are_independent() {
    const COUNT: u32 = 200_000;
    let share = |kept: &dyn Fn(u32) -> bool| {
        (0..COUNT).filter(|&position| kept(position)).count() as f64 / f64::from(COUNT)
    };
    for seed in 0..5 {
        let [first, second] = [seed, seed + 1].map(|seed| Dropout::new(0.3, seed).unwrap());
        let kept = |draw: Dropout, position| draw.factor(position) > 0.0;
        assert_abs_diff_eq!(share(&|at| kept(first, at)), 0.7, epsilon = 0.005);
        assert_abs_diff_eq!(share(&|at| kept(first, at) && kept(second, at)), 0.49, epsilon = 0.005);
        for gap in [1, 16, 256] {
            assert_abs_diff_eq!(share(&|at| kept(first, at) && kept(first, at + gap)), 0.49, epsilon = 0.005);
        }
    }
    assert!([-0.1, 1.0, f32::NAN].iter().all(|&rate| Dropout::new(rate, 0).is_err()));
}

fn batch_norm_tracks_its_statistics_despite_a_large_mean(device: &Device) {
    let x = matrix(device, [[10_000.0], [10_002.0], [10_004.0]]);
    let [scale, shift, mean, variance] =
        [1f32, 0.0, 0.0, 1.0].map(|value| Tensor::new(&[value], device).unwrap());
    let norm = Norm::Batch {
        scale: &scale,
        shift: &shift,
        running: RunningStatistics { mean: &mean, variance: &variance },
        training: true,
    };
    let standard = activate(&x, norm, Activation::Identity, Dropout::NONE).unwrap();
    assert_abs_diff_eq!(flat(&standard)[2], 1.5f32.sqrt(), epsilon = 1e-4);
    assert_abs_diff_eq!(flat(&mean)[0], 1000.2, epsilon = 1e-3);
    assert_abs_diff_eq!(flat(&variance)[0], 0.9 + 0.4, epsilon = 1e-5);
}

#[test]
fn adam_follows_its_formula_on_every_path() {
    for path in VectorPath::available() {
        path.run(1, || adam_follows_its_formula(&Device::Cpu)).unwrap();
    }
}

fn adam_follows_its_formula(device: &Device) {
    let random = &mut Random::new(0);
    let (parameter, moments) =
        (random.tensor(37).to_device(device).unwrap(), Tensor::zeros((2, 37), DType::F32, device).unwrap());
    let mut expected: Vec<[f64; 3]> =
        flat(&parameter).into_iter().map(|value| [value.into(), 0.0, 0.0]).collect();
    for step in 1..=5 {
        let gradient = random.tensor(37).to_device(device).unwrap();
        let update =
            AdamUpdate { learning_rate: 0.1, betas: (0.9, 0.999), epsilon: 1e-8, weight_decay: 0.5, step };
        adam_update(&parameter, &gradient, &moments, update).unwrap();
        for ([value, mean, square], gradient) in expected.iter_mut().zip(flat(&gradient)) {
            let gradient = f64::from(gradient) + 0.5 * *value;
            (*mean, *square) = (0.9 * *mean + 0.1 * gradient, 0.999 * *square + 0.001 * gradient * gradient);
            let unbiased = |moment: f64, beta: f64| moment / (1.0 - beta.powi(step as i32));
            *value -= 0.1 * unbiased(*mean, 0.9) / (unbiased(*square, 0.999).sqrt() + 1e-8);
        }
    }
    for (found, [expected, ..]) in flat(&parameter).into_iter().zip(expected) {
        assert_abs_diff_eq!(f64::from(found), expected, epsilon = 1e-5);
    }
}

/// Both hold across the segments that a GPU cuts a hub into.
fn the_first_of_equal_maxima_gets_the_gradient_and_nan_wins(device: &Device) {
    let hub = Arc::new(Pattern::new(100, vec![0, 100], (0..100).collect()).unwrap());
    let mut values = [[-2.0; 2]; 100];
    (values[40][0], values[90][0], values[70][1]) = (-1.0, -1.0, f32::NAN);
    let x = Var::from_tensor(&matrix(device, values)).unwrap();
    let maxima = max_aggregate(&hub, &x).unwrap();
    assert!(flat(&maxima)[0] == -1.0 && flat(&maxima)[1].is_nan());
    let gradient = flat(maxima.backward().unwrap().get(&x).unwrap());
    assert!((0..200).filter(|&cell| gradient[cell] != 0.0).eq([80, 141]));
}

/// A GPU keeps its copies of the latest lists, and knows them by their contents.
fn each_list_of_rows_is_told_from_the_others(device: &Device) {
    let x = Tensor::arange(0f32, 100.0, device).unwrap().unsqueeze(1).unwrap();
    let mut rows = [99, 0];
    for row in (0..100).chain((0..100).rev()) {
        rows[1] = row;
        assert_eq!(flat(&select_rows(&x, &rows).unwrap()), [99.0, row as f32]);
    }
}

/// The result, then the gradient of each variable to a fixed combination of its elements.
fn with_gradients(result: Tensor, variables: &[&Var]) -> Vec<f32> {
    let gradients =
        (&result * Random::new(9).tensor(result.shape())).unwrap().sum_all().unwrap().backward().unwrap();
    [&result]
        .into_iter()
        .chain(variables.iter().map(|variable| gradients.get(variable).unwrap()))
        .flat_map(flat)
        .collect()
}

#[test]
fn stored_features_multiply_as_their_tensor_does() {
    let random = &mut Random::new(0);
    let stored = random.sparse(9, 6).to_dense();
    let first =
        Tensor::from_iter(stored.iter().copied().take(7 * 6), &Device::Cpu).unwrap().reshape((7, 6)).unwrap();
    let [weight, bias] =
        [random.tensor((6, 4)), random.tensor(4)].map(|start| Var::from_tensor(&start).unwrap());
    let features = Features::dense(stored).unwrap();
    let [found, expected] = [
        project_dense(&features, 7, Precision::F32, &weight, Some(&bias)),
        first.matmul(&weight).unwrap().broadcast_add(&bias),
    ]
    .map(|result| with_gradients(result.unwrap(), &[&weight, &bias]));
    assert_abs_diff_eq!(found.as_slice(), expected.as_slice(), epsilon = 1e-5);
    assert!(
        project_dense(&features, 10, Precision::F32, &weight, None)
            .unwrap_err()
            .to_string()
            .contains("10 rows")
    );
}

#[test]
fn attention_with_too_many_weights_to_keep_matches_its_parts() {
    let (nodes, degree, heads, random) = (2100, 64, 16, &mut Random::new(0));
    let sources =
        (0..nodes).flat_map(|row| (0..degree).map(move |place| (32 * place + row % 32) as u32)).collect();
    let pattern =
        Arc::new(Pattern::new(nodes, (0..=nodes).map(|row| row * degree).collect(), sources).unwrap());
    let [x, target, source, bias] = [&[nodes, heads][..], &[heads, 1], &[heads, 1], &[nodes * degree]]
        .map(|shape| Var::from_tensor(&random.tensor(shape)).unwrap());
    let dropout = Dropout::new(0.3, 0).unwrap();
    let scoring =
        Attention { target: &target, source: &source, negative_slope: 0.2, edge_bias: Some(&bias), dropout };
    let by_parts = || {
        let end = |vectors: &Var| x.broadcast_mul(&vectors.t()?);
        let sums = edge_sum(&pattern, &end(&target)?, &end(&source)?)?;
        let scores = activate(&sums, Norm::None, Activation::LeakyRelu(0.2), Dropout::NONE)?;
        let weights = edge_softmax(&pattern, &scores.broadcast_add(&bias.unsqueeze(1)?)?)?;
        aggregate(&pattern, &activate(&weights, Norm::None, Activation::Identity, dropout)?, &x, None)
    };
    let [found, expected] = [attention(&pattern, &x, &scoring, None), by_parts()]
        .map(|result| with_gradients(result.unwrap(), &[&x, &target, &source, &bias]));
    assert_abs_diff_eq!(found.as_slice(), expected.as_slice(), epsilon = 2e-4);
}
