//! What must hold for every op.

use candle_core::{DType, Device, Result, Tensor, Var};
use nodewise_kernels::VectorPath;

use crate::cases::{Case, Size, all};
use crate::devices::on_each_device;
use crate::emulator::on_another_thread;
use crate::random::Random;

on_each_device!(
    results_and_gradients_match_candles_own_ops,
    hubs_give_the_cpus_results_and_the_same_bits_twice,
    operands_may_start_anywhere_in_their_storage,
);

/// Widths on both sides of each vector length, and head counts that take each size of head group.
pub fn small_sizes() -> impl Iterator<Item = Size> {
    let shapes = [
        (1, 1),
        (1, 7),
        (8, 8),
        (1, 16),
        (3, 17),
        (4, 33),
        (13, 3),
        (2, 64),
        (1, 100),
        (1, 300),
        (4, 64),
        (5, 20),
        (2, 250),
        (1, 40),
        (1, 70),
        (1, 90),
    ];
    shapes.into_iter().map(|(heads, width)| Size { targets: 9, sources: 14, heads, width })
}

/// Every op is cut into several tasks at this size.
pub const LARGE: Size = Size { targets: 4200, sources: 4400, heads: 4, width: 50 };

pub fn flat(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

/// A fixed random combination of a result's elements.
fn scalar(result: &Tensor) -> Result<Tensor> {
    (result.to_device(&Device::Cpu)? * Random::new(99).tensor(result.shape()))?
        .to_dtype(DType::F64)?
        .sum_all()
}

/// The result, then the gradient of each input.
pub fn evaluate(function: &dyn Fn(&[Tensor]) -> Result<Tensor>, inputs: &[Tensor]) -> Vec<Vec<f32>> {
    evaluate_on(&Device::Cpu, function, inputs)
}

fn evaluate_on(
    device: &Device,
    function: &dyn Fn(&[Tensor]) -> Result<Tensor>,
    inputs: &[Tensor],
) -> Vec<Vec<f32>> {
    let variable = |input: &Tensor| Var::from_tensor(&input.to_device(device).unwrap()).unwrap().into_inner();
    let variables: Vec<Tensor> = inputs.iter().map(variable).collect();
    let result = function(&variables).unwrap();
    let gradients = scalar(&result).unwrap().backward().unwrap();
    std::iter::once(&result)
        .chain(variables.iter().map(|variable| gradients.get(variable).unwrap()))
        .map(flat)
        .collect()
}

pub fn assert_close(found: &[Vec<f32>], expected: &[Vec<f32>], tolerance: f32, context: &str) {
    for (part, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found.len(), expected.len(), "{context}, part {part}");
        let scale = expected.iter().fold(1.0, |most: f32, value| most.max(value.abs()));
        for (found, expected) in found.iter().zip(expected) {
            assert!(
                (found - expected).abs() <= tolerance * scale,
                "{context}, part {part}: {found} against {expected}"
            );
        }
    }
}

fn results_and_gradients_match_candles_own_ops(device: &Device) {
    for (seed, size) in (0..).zip(small_sizes().chain([LARGE])) {
        // The reference for the maximum takes an op per row, too many for candle's recursive backward.
        for Case { name, inputs, op, reference } in
            all(size, seed).into_iter().filter(|case| size.targets < 100 || case.name != "max_aggregate")
        {
            assert_close(
                &evaluate_on(device, &op, &inputs),
                &evaluate(&reference, &inputs),
                5e-5,
                &format!("{name}, {size:?}"),
            );
        }
    }
}

/// A GPU cuts the first row into several segments at each of these sizes.
pub const HUBS: [Size; 3] = [
    Size { targets: 1100, sources: 1300, heads: 4, width: 8 },
    Size { targets: 70, sources: 70, heads: 3, width: 5 },
    Size { targets: 2, sources: 33, heads: 1, width: 1 },
];

fn hubs_give_the_cpus_results_and_the_same_bits_twice(device: &Device) {
    for size in HUBS {
        for Case { name, inputs, op, .. } in all(size, 0) {
            let (found, context) = (evaluate_on(device, &op, &inputs), format!("{name}, {size:?}"));
            assert_close(&found, &on_another_thread(|| evaluate(&op, &inputs)), 2e-5, &context);
            assert!(found == evaluate_on(device, &op, &inputs), "{context}");
        }
    }
}

/// A GPU moves four values at once only from an address that is a multiple of 16.
fn operands_may_start_anywhere_in_their_storage(device: &Device) {
    for Case { name, inputs, op, reference } in all(Size { targets: 9, sources: 14, heads: 4, width: 8 }, 0) {
        let shifted = |x: &[Tensor]| {
            let shift = |input: &Tensor| {
                let values = input.flatten_all()?;
                Tensor::cat(&[&values.narrow(0, 0, 1)?, &values], 0)?
                    .narrow(0, 1, values.dim(0)?)?
                    .reshape(input.shape())
            };
            op(&x.iter().map(shift).collect::<Result<Vec<_>>>()?)
        };
        assert_close(&evaluate_on(device, &shifted, &inputs), &evaluate(&reference, &inputs), 5e-5, &name);
    }
}

#[test]
fn gradients_match_finite_differences() {
    for (seed, size) in (0..).zip(small_sizes()) {
        for Case { name, inputs, op, .. } in all(size, seed) {
            for (index, gradient) in evaluate(&op, &inputs)[1..].iter().enumerate() {
                // Along a random direction whose signs follow the gradient's, so that the terms cannot cancel.
                let lengths = Random::new(seed).values(gradient.len());
                let direction: Vec<f32> =
                    lengths.iter().zip(gradient).map(|(length, slope)| length.copysign(*slope)).collect();
                let predicted: f64 =
                    direction.iter().zip(gradient).map(|(length, slope)| f64::from(length * slope)).sum();
                let direction =
                    Tensor::from_vec(direction, inputs[index].shape(), inputs[index].device()).unwrap();
                let at = |step: f64| {
                    let mut moved = inputs.clone();
                    moved[index] = (&inputs[index] + &direction * step).unwrap();
                    scalar(&op(&moved).unwrap()).unwrap().to_scalar::<f64>().unwrap()
                };
                // A steep direction takes a shorter step, over which the op is still nearly straight.
                let step = (0.02 / predicted).min(1e-3);
                // A kink, such as LeakyReLU's, may lie within the step on one side; the other side then counts.
                let [below, here, above] = [-step, 0.0, step].map(at);
                let slopes = [(above - below) / 2.0, above - here, here - below].map(|rise| rise / step);
                let measured = slopes
                    .into_iter()
                    .min_by(|a, b| (a - predicted).abs().total_cmp(&(b - predicted).abs()))
                    .unwrap();
                assert!(
                    (measured - predicted).abs() <= 0.02 * predicted + 1e-3,
                    "{name}, input {index}, {size:?}: {measured} against {predicted}"
                );
            }
        }
    }
}

#[test]
fn each_vector_path_matches_the_scalar_one() {
    let cases: Vec<Case> = (0..).zip(small_sizes()).flat_map(|(seed, size)| all(size, seed)).collect();
    let on = |path: VectorPath| {
        path.run(1, || cases.iter().map(|case| evaluate(&case.op, &case.inputs)).collect::<Vec<_>>()).unwrap()
    };
    let paths = VectorPath::available();
    assert_eq!(paths[0].name(), "scalar");
    let scalar = on(paths[0]);
    for &path in &paths[1..] {
        let vector = on(path);
        for ((case, vector), scalar) in cases.iter().zip(&vector).zip(&scalar) {
            assert_close(vector, scalar, 1e-5, &format!("{} on {}", case.name, path.name()));
        }
        assert!(
            vector != scalar,
            "{} rounds exactly as the scalar path does, so it cannot have run",
            path.name()
        );
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let widest = VectorPath::available().pop().unwrap();
    for Case { name, inputs, op, .. } in all(LARGE, 0) {
        let [one, two, seven] =
            [1, 2, 7].map(|threads| widest.run(threads, || evaluate(&op, &inputs)).unwrap());
        assert!(one == two && one == seven, "{name}");
    }
}

#[test]
fn a_wrong_shape_or_type_is_an_error() {
    for Case { name, inputs, op, .. } in all(Size { targets: 9, sources: 14, heads: 3, width: 5 }, 0) {
        for index in 0..inputs.len() {
            let input = &inputs[index];
            for wrong in
                [input.to_dtype(DType::F64).unwrap(), input.unsqueeze(0).unwrap().unsqueeze(0).unwrap()]
            {
                let mut inputs = inputs.clone();
                inputs[index] = wrong;
                let message = op(&inputs).expect_err(&name).to_string();
                assert!(message.contains("must"), "{name}: {message}");
            }
        }
    }
}
