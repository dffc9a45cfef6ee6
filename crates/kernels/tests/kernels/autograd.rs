//! The ops among candle's own, under its `backward()`.

use std::sync::{Arc, Barrier};

use approx::assert_abs_diff_eq;
use candle_core::{CpuStorage, CustomOp1, Device, Layout, Result, Shape, Tensor, Var};
use nodewise_kernels::{backward_once, blend, linear};

use crate::devices::on_each_device;
use crate::random::Random;

on_each_device!(a_shared_result_gets_the_gradient_of_every_use_each_time);

/// One result feeds two of our ops and one of candle's, and one weight is used twice.
fn diamond(
    x: &Tensor,
    weight: &Tensor,
    product: impl Fn(&Tensor, &Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let shared = product(x, weight)?;
    let ours = product(&shared, weight)?;
    (product(&shared.tanh()?, weight)? * &shared)?.add(&ours)?.sqr()?.sum_all()
}

fn gradient(loss: &Tensor, variable: &Var) -> Vec<f32> {
    loss.backward().unwrap().get(variable).unwrap().flatten_all().unwrap().to_vec1().unwrap()
}

fn a_shared_result_gets_the_gradient_of_every_use_each_time(device: &Device) {
    let random = &mut Random::new(0);
    let [x, weight] = [5, 3].map(|rows| random.tensor((rows, 3)).to_device(device).unwrap());
    let weight = Var::from_tensor(&weight).unwrap();
    let expected = gradient(&diamond(&x, &weight, Tensor::matmul).unwrap(), &weight);
    let loss = diamond(&x, &weight, |x, weight| linear(x, weight, None)).unwrap();
    for _ in 0..2 {
        assert_abs_diff_eq!(gradient(&loss, &weight).as_slice(), expected.as_slice(), epsilon = 1e-4);
    }
    let once = backward_once(loss.clone())
        .unwrap()
        .remove(&weight)
        .unwrap()
        .flatten_all()
        .unwrap()
        .to_vec1::<f32>()
        .unwrap();
    assert_abs_diff_eq!(once.as_slice(), expected.as_slice(), epsilon = 1e-4);
    assert!(loss.backward().unwrap_err().to_string().contains("already freed"));
}

#[test]
fn detaching_a_result_cuts_its_gradient() {
    let x = Var::from_tensor(&Random::new(0).tensor((1, 2))).unwrap();
    let doubled = blend(&[(2.0, &x)]).unwrap();
    let loss = blend(&[(1.0, &doubled), (5.0, &doubled.detach())]).unwrap().sum_all().unwrap();
    assert_eq!(gradient(&loss, &x), [2.0, 2.0]);
}

#[test]
fn constants_record_nothing() {
    let x = Random::new(0).tensor((2, 2));
    assert!(!linear(&x, &x, None).unwrap().track_op());
}

/// The identity, whose backward first runs some other work.
struct Interruption<F>(F);

impl<F: Fn() -> Result<()> + Send + Sync> CustomOp1 for Interruption<F> {
    fn name(&self) -> &'static str {
        "interruption"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        Ok((storage.clone(), layout.shape().clone()))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        self.0().map(|()| Some(gradient.clone()))
    }
}

/// A variable, and twice it.
fn doubled() -> (Var, Tensor) {
    let x = Var::new(&[[1f32, 2.0]], &Device::Cpu).unwrap();
    let doubled = blend(&[(2.0, &x)]).unwrap();
    (x, doubled)
}

/// The sum of (2·`factor` + 1)·`shared`. Whichever way candle orders the terms, `work` runs while a part of
/// the gradient of `shared` is waiting for the rest.
fn interrupted(
    shared: &Tensor,
    factor: f32,
    work: impl Fn() -> Result<()> + Send + Sync + 'static,
) -> Tensor {
    let term = || blend(&[(factor, shared)]).unwrap();
    (term() + shared.apply_op1(Interruption(work)).unwrap() + term()).unwrap().sum_all().unwrap()
}

#[test]
fn a_failed_backward_leaves_nothing_for_the_next() {
    let (x, shared) = doubled();
    let _earlier = shared.sum_all().unwrap().backward().unwrap();
    assert!(interrupted(&shared, 10.0, || candle_core::bail!("no")).backward().is_err());
    assert_eq!(gradient(&interrupted(&shared, 1.0, || Ok(())), &x), [6.0, 6.0]);
}

#[test]
fn threads_that_share_a_result_keep_their_own_gradients() {
    let (x, shared) = doubled();
    let barrier = Arc::new(Barrier::new(2));
    let losses = [1.0, 10.0].map(|factor| {
        let barrier = barrier.clone();
        interrupted(&shared, factor, move || {
            barrier.wait();
            Ok(())
        })
    });
    let gradients = std::thread::scope(|scope| {
        losses.each_ref().map(|loss| scope.spawn(|| gradient(loss, &x))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(gradients, [[6.0, 6.0], [42.0, 42.0]]);
}

/// A rayon thread that waits inside one backward may take up another, as the interruptions here do.
#[test]
fn a_backward_inside_another_disturbs_neither() {
    let ((x, shared), (other, unrelated)) = (doubled(), doubled());
    let inside = |result: &Tensor, variable: &Var| {
        let (loss, variable) = (interrupted(result, 10.0, || Ok(())), variable.clone());
        move || {
            (0..2).for_each(|_| assert_eq!(gradient(&loss, &variable), [42.0, 42.0]));
            Ok(())
        }
    };
    assert_eq!(gradient(&interrupted(&shared, 1.0, inside(&shared, &x)), &x), [6.0, 6.0]);
    let once = backward_once(interrupted(&shared, 1.0, inside(&unrelated, &other))).unwrap();
    assert_eq!(once.get(&x).unwrap().to_vec2::<f32>().unwrap(), [[6.0, 6.0]]);
    assert!(once.get(&other).is_none());
}

#[test]
fn gradients_of_two_variables_do_not_share_storage() {
    let ((a, _), (b, _)) = (doubled(), doubled());
    let gradients = backward_once(blend(&[(1.0, &a), (1.0, &b)]).unwrap().sum_all().unwrap()).unwrap();
    gradients.get(&a).unwrap().slice_set(&a.zeros_like().unwrap(), 0, 0).unwrap();
    assert_eq!(gradients.get(&b).unwrap().to_vec2::<f32>().unwrap(), [[1.0, 1.0]]);
}
