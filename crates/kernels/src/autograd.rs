//! Joins an op's result and its hand-written backward to candle's gradient graph.
//!
//! A plain custom op takes at most three inputs, keeps them all alive, and costs a buffer of zeros
//! and an addition for each. So here an op's node in candle's graph is an empty *token*, and the
//! result hangs off that token. When one op feeds another, the second links to the first's token and
//! leaves its gradient in the first's [`Slot`] of the current [`Run`]: candle only orders the calls. Any other
//! code sees an ordinary tensor.

mod custom_ops;
mod run;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use candle_core::backprop::GradStore;
use candle_core::op::BackpropOp;
use candle_core::{CpuStorage, Device, Result, Storage, Tensor, TensorId};

use self::run::{Run, Slot, lock};
use crate::gradient::{Fresh, Gradient};
use crate::operand::Operand;
use crate::{Error, Precision};

/// The gradient of each input, in order. It may be `None` only where it is not wanted.
pub(crate) type Gradients = Vec<Option<Gradient>>;

/// From the result's gradient, and which inputs want theirs, to the inputs' gradients.
pub(crate) trait Backward: Fn(&Operand, &[bool]) -> Result<Gradients> + Send + Sync + 'static {}

impl<F: Fn(&Operand, &[bool]) -> Result<Gradients> + Send + Sync + 'static> Backward for F {}

/// A backward that may write over its gradient, and let go early of what it has kept. A copy of it runs
/// wherever it may be needed again.
pub(crate) trait Consuming: Send + 'static {
    fn run(self: Box<Self>, gradient: Gradient, inputs: &Inputs) -> Result<Gradients>;
    fn copy(&self) -> Box<dyn Consuming>;
}

impl<F: FnOnce(Gradient, &Inputs) -> Result<Gradients> + Clone + Send + 'static> Consuming for F {
    fn run(self: Box<Self>, gradient: Gradient, inputs: &Inputs) -> Result<Gradients> {
        self(gradient, inputs)
    }

    fn copy(&self) -> Box<dyn Consuming> {
        Box::new(self.clone())
    }
}

/// An op's inputs, as its backward sees them.
pub(crate) struct Inputs<'a> {
    slots: &'a [Option<Slot>],
    run: &'a Run,
}

impl Inputs<'_> {
    /// Whether an input wants its gradient.
    pub fn wants(&self, input: usize) -> bool {
        self.slots[input].is_some()
    }

    /// Takes what other ops have given an input so far, if it can be added to in place. The caller must
    /// return it as a part of that input's gradient.
    pub fn take_partial(&self, input: usize) -> Option<Fresh> {
        let slot = self.slots[input]?;
        match self.run.take(slot)? {
            Gradient::Fresh(partial) => Some(partial),
            shared => {
                self.run.put(slot, shared);
                None
            }
        }
    }
}

/// Computes a gradient only if it is wanted.
pub(crate) fn if_wanted<T: Into<Gradient>>(
    wanted: bool,
    gradient: impl FnOnce() -> Result<T>,
) -> Result<Option<Gradient>> {
    wanted.then(|| gradient().map(Into::into)).transpose()
}

/// Makes `result` a tensor whose gradient flows to `inputs` through `backward`.
pub(crate) fn record(result: Fresh, inputs: &[Option<&Tensor>], backward: impl Backward) -> Result<Tensor> {
    let backward = Arc::new(backward);
    record_consuming(result, inputs, move |gradient: Gradient, inputs: &Inputs| {
        backward(&gradient.into(), &inputs.slots.iter().map(Option::is_some).collect::<Vec<_>>())
    })
}

/// As [`record`], for the ops at which a step's memory peaks.
pub(crate) fn record_consuming(
    result: Fresh,
    inputs: &[Option<&Tensor>],
    backward: impl Consuming,
) -> Result<Tensor> {
    let links: Vec<Option<Link>> =
        inputs.iter().map(|input| input.filter(|input| input.track_op()).map(Link::to)).collect();
    let mut edges: Vec<Link> = links.iter().flatten().cloned().collect();
    if edges.is_empty() {
        return Ok(Operand::from(result).tensor);
    }
    while edges.len() > 3 {
        let relay = Node { edges: edges.split_off(edges.len() - 3), step: None }.token()?;
        edges.push(Link { tensor: relay, slot: Slot::new(), is_token: true });
    }
    let slot = Slot::new();
    let inputs = links.into_iter().map(|link| link.map(|link| link.slot)).collect();
    let step = Step {
        gradient: slot,
        precision: result.precision(),
        inputs,
        backward: Mutex::new(Some(Box::new(backward))),
    };
    let token = Node { edges, step: Some(step) }.token()?;

    let id = Arc::new(OnceLock::new());
    let delivery = Delivery { result: Mutex::new(Some(result)), slot, id: id.clone() };
    let tensor = token.apply_op2(&anchor(token.device())?, delivery)?;
    id.get_or_init(|| tensor.id());
    lock(&LINKS).insert(tensor.id(), Link { tensor: token, slot, is_token: true });
    Ok(tensor)
}

/// As [`record`], for an op whose backward is given the result too, before its gradient.
pub(crate) fn record_keeping_result(
    result: Fresh,
    input: &Tensor,
    backward: impl Fn(&Operand, &Operand) -> Result<Fresh> + Send + Sync + 'static,
) -> Result<Tensor> {
    let kept = Arc::new(OnceLock::new());
    let (rows, width, result_for_backward) = (result.rows, result.width, kept.clone());
    let tensor = record(result, &[Some(input)], move |gradient: &Operand, _: &[bool]| {
        Ok(vec![Some(backward(result_for_backward.wait(), gradient)?.into())])
    })?;
    kept.get_or_init(|| Operand { tensor: tensor.detach(), rows, width });
    Ok(tensor)
}

/// candle's `backward()`, but each op frees what it has kept as soon as its turn is over, which lowers
/// the peak memory of a step. Nothing that `loss` was computed from can be differentiated again.
pub fn backward_once(loss: Tensor) -> Result<GradStore> {
    let run = Run::once(&loss);
    let mut gradients = loss.backward()?;
    for (variable, gradient) in std::mem::take(&mut *lock(&run.direct)) {
        let total = gradients.remove(&variable).map_or(Ok(gradient.clone()), |earlier| earlier + gradient)?;
        gradients.insert(&variable, total);
    }
    Ok(gradients)
}

/// The way to each living result's token.
static LINKS: LazyLock<Mutex<HashMap<TensorId, Link>>> = LazyLock::new(Mutex::default);

/// An edge of candle's graph, to an op's token or to any other tensor.
#[derive(Clone)]
struct Link {
    tensor: Tensor,
    slot: Slot,
    is_token: bool,
}

impl Link {
    fn to(input: &Tensor) -> Self {
        let own = lock(&LINKS).get(&input.id()).cloned();
        own.unwrap_or_else(|| Self { tensor: input.clone(), slot: Slot::new(), is_token: false })
    }
}

struct Step {
    gradient: Slot,
    /// The precision of the result, in which the backward is given its gradient.
    precision: Precision,
    inputs: Vec<Option<Slot>>,
    /// It holds all that the op has kept. `None` once [`backward_once`] has used it.
    backward: Mutex<Option<Box<dyn Consuming>>>,
}

impl Step {
    fn run(&self, run: &Run) -> Result<()> {
        let backward = match &mut *lock(&self.backward) {
            kept if run.is_once() => kept.take(),
            kept => kept.as_deref().map(Consuming::copy),
        };
        let freed = || Error::Value("backward_once has already freed what this gradient needs".into());
        let inputs = Inputs { slots: &self.inputs, run };
        let gradients = backward.ok_or_else(freed)?.run(due(run, self.gradient, self.precision)?, &inputs)?;
        (self.inputs.iter())
            .zip(gradients)
            .filter_map(|(slot, gradient)| slot.zip(gradient))
            .try_for_each(|(slot, gradient)| run.add(slot, gradient))
    }
}

/// The whole gradient in `slot`, whose turn has come.
fn due(run: &Run, slot: Slot, precision: Precision) -> Result<Gradient> {
    run.take(slot)
        .ok_or_else(|| Error::Value("a gradient went missing in backward()".into()))?
        .in_precision(precision)
}

/// The identity, which owns a run for as long as its result lives.
struct Keeper(#[expect(dead_code, reason = "it is only held")] Arc<Run>);

/// A constant of one value, which is never read. A plain `backward()` gives it a [`Keeper`] as its gradient.
/// candle drops that if it fails, and so the run with all that waits there.
fn anchor(device: &Device) -> Result<Tensor> {
    static ON_CPU: LazyLock<Tensor> = LazyLock::new(|| constant(Storage::Cpu(CpuStorage::F32(vec![0.0]))));
    fn constant(storage: Storage) -> Tensor {
        Tensor::from_storage(storage, 1, BackpropOp::none(), false)
    }
    Ok(match device {
        Device::Cuda(card) => constant(Storage::Cuda(crate::cuda::allocate(card, 1)?)),
        _ => ON_CPU.clone(),
    })
}

/// A token with up to three edges. One without a step only relays further inputs.
struct Node {
    edges: Vec<Link>,
    step: Option<Step>,
}

impl Node {
    fn token(self) -> Result<Tensor> {
        let edges: Vec<Tensor> = self.edges.iter().map(|edge| edge.tensor.clone()).collect();
        match edges.as_slice() {
            [a, b, c] => a.apply_op3(b, c, self),
            [a, b] => a.apply_op2(b, self),
            _ => edges[0].apply_op1(self),
        }
    }

    /// Runs the step, and gives candle what it expects along each edge.
    fn backward<const EDGES: usize>(&self, run: &Run, empty: &Tensor) -> Result<[Option<Tensor>; EDGES]> {
        self.step.as_ref().map(|step| step.run(run)).transpose()?;
        let mut gradients = [const { None }; EDGES];
        for (for_candle, Link { tensor, slot, is_token }) in gradients.iter_mut().zip(&self.edges) {
            if *is_token {
                *for_candle = Some(empty.clone());
                continue;
            }
            let is_direct = run.is_once() && tensor.is_variable();
            let gradient = match due(run, *slot, Precision::of(tensor))? {
                // The caller may write to a gradient that it is given.
                Gradient::Shared(shared) if is_direct => shared.tensor.copy()?,
                gradient => Operand::from(gradient).tensor,
            };
            let gradient = gradient.reshape(tensor.shape())?;
            if is_direct {
                lock(&run.direct).push((tensor.clone(), gradient));
            } else {
                *for_candle = Some(gradient);
            }
        }
        Ok(gradients)
    }
}

/// Turns a token into the op's result, and passes gradients from other code to the op's slot.
struct Delivery {
    result: Mutex<Option<Fresh>>,
    slot: Slot,
    id: Arc<OnceLock<TensorId>>,
}

impl Drop for Delivery {
    fn drop(&mut self) {
        // Dropped after the lock is released, since it may hold the last handle on other results.
        let _link = self.id.get().and_then(|id| lock(&LINKS).remove(id));
    }
}
