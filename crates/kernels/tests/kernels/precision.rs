//! Node rows in bf16.

use candle_core::{DType, Device, Result, Tensor};
use ndarray::{Array2, Axis};
use nodewise_graph::{FeatureFile, Features};
use nodewise_kernels::Precision::{Bf16, F32};
use nodewise_kernels::*;

use crate::cases::{Case, Size, all};
use crate::properties::{LARGE, assert_close, evaluate, flat, small_sizes};
use crate::random::Random;

/// The nearest bf16 values, by candle's own conversion.
fn rounded(x: &Tensor) -> Tensor {
    x.to_dtype(DType::BF16).unwrap().to_dtype(DType::F32).unwrap()
}

/// The cases with their first operand in bf16. It is rounded beforehand, so the reference sees the same values.
fn mixed(size: Size, seed: u64) -> impl Iterator<Item = Case> {
    // Rounding makes ties, whose gradient the reference for the maximum shares out.
    all(size, seed).into_iter().filter(|case| case.name != "max_aggregate").map(|mut case| {
        case.inputs[0] = rounded(&case.inputs[0]);
        let op = case.op;
        let in_bf16 = move |x: &[Tensor]| -> Result<Tensor> {
            cast(&op(&[&[cast(&x[0], Bf16)?], &x[1..]].concat())?, F32)
        };
        Case { op: Box::new(in_bf16), ..case }
    })
}

#[test]
fn results_and_gradients_are_near_those_of_float32_on_each_path() {
    for path in VectorPath::available() {
        for (seed, size) in (0..).zip(small_sizes()) {
            for Case { name, inputs, op, reference } in mixed(size, seed) {
                let found = path.run(1, || evaluate(&op, &inputs)).unwrap();
                assert_close(
                    &found,
                    &evaluate(&reference, &inputs),
                    0.03,
                    &format!("{name}, {size:?}, {}", path.name()),
                );
            }
        }
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let widest = VectorPath::available().pop().unwrap();
    for Case { name, inputs, op, .. } in mixed(Size { width: 66, ..LARGE }, 0) {
        let [one, seven] = [1, 7].map(|threads| widest.run(threads, || evaluate(&op, &inputs)).unwrap());
        assert!(one == seven, "{name}");
    }
}

#[test]
fn a_cast_rounds_to_the_nearest_even() {
    let ties = [1.0 + 2f32.powi(-8), 1.0 + 3.0 * 2f32.powi(-8), f32::MAX, f32::NEG_INFINITY, -0.0];
    let values = [&ties[..], &Random::new(0).values(90), &ties].concat();
    let x = Tensor::from_vec(values, (4, 25), &Device::Cpu).unwrap();
    for path in VectorPath::available() {
        let round = |x: &Tensor| path.run(1, || flat(&cast(&cast(x, Bf16).unwrap(), F32).unwrap())).unwrap();
        assert_eq!(round(&x), flat(&rounded(&x)), "{}", path.name());
        assert!(round(&(&x * f64::NAN).unwrap()).iter().all(|value| value.is_nan()));
    }
}

#[test]
fn products_of_rounded_operands_are_summed_in_float32() {
    let random = &mut Random::new(0);
    for (rows, inputs, outputs) in [(1, 1, 1), (7, 3, 17), (9, 101, 33), (601, 64, 63), (1300, 37, 16)] {
        let operands = [random.tensor((rows, inputs)), random.tensor((inputs, outputs))].map(|x| rounded(&x));
        // With rounded factors on the result, so is the gradient that the weight's product is given.
        let factors = rounded(&random.tensor((rows, outputs)));
        let weight = candle_core::Var::from_tensor(&operands[1]).unwrap();
        let product = linear(&cast(&operands[0], Bf16).unwrap(), &weight, None).unwrap();
        let gradients = (&product * &factors).unwrap().sum_all().unwrap().backward().unwrap();
        let found = [&product, gradients.get(&weight).unwrap()].map(flat);
        let expected = [operands[0].matmul(&operands[1]), operands[0].t().unwrap().matmul(&factors)];
        assert_close(&found, &expected.map(|matrix| flat(&matrix.unwrap())), 1e-5, &format!("{rows} rows"));
    }
}

#[test]
fn only_a_wide_product_stays_bf16() {
    let random = &mut Random::new(0);
    let x = cast(&random.tensor((5, 8)), Bf16).unwrap();
    let mut precision = |width: usize| Precision::of(&linear(&x, &random.tensor((8, width)), None).unwrap());
    assert_eq!([precision(63), precision(64)], [F32, Bf16]);
}

#[test]
fn stored_features_are_summed_alike_in_memory_and_in_windows() {
    for (seed, (rows, width)) in (0..).zip([(1, 1), (30, 7), (200, 70), (900, 300)]) {
        let random = &mut Random::new(seed);
        let (values, nodes) = (random.values(rows * width), random.below(400, rows));
        let mut file = FeatureFile::new().unwrap();
        file.push(&values).unwrap();
        let matrix = Array2::from_shape_vec((rows, width), values).unwrap();
        let adjacency = random.sparse(300, nodes.len());
        let listed = matrix.select(Axis(0), &Vec::from_iter(nodes.iter().map(|&node| node as usize)));
        let expected = [adjacency.to_dense().dot(&listed).into_iter().collect()];
        let in_windows = file.finish((rows, width)).unwrap().in_windows(rows * width);
        for features in [Features::dense(matrix).unwrap(), in_windows] {
            for (precision, tolerance) in [(F32, 1e-5), (Bf16, 0.004)] {
                let sums = propagate_dense(&adjacency, &features, &nodes, precision).unwrap();
                assert_eq!(Precision::of(&sums), precision);
                assert_close(
                    &[flat(&cast(&sums, F32).unwrap())],
                    &expected,
                    tolerance,
                    &format!("{rows} rows"),
                );
            }
            assert!(propagate_dense(&adjacency, &features, &vec![rows as u32; nodes.len()], F32).is_err());
        }
    }
}
