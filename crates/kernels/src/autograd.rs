//! Joins an op's result and its hand-written backward to candle's gradient graph.
//!
//! A plain custom op takes at most three inputs, keeps them all alive, and costs a buffer of zeros
//! and an addition for each. So here an op's node in candle's graph is an empty *token*, and the
//! result hangs off that token. When one op feeds another, the second links to the first's token and
//! leaves its gradient in the first's [`Slot`]: candle only orders the calls. Any other code sees an
//! ordinary tensor.

mod custom_ops;

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor, TensorId};

use crate::Error;
use crate::gradient::{Fresh, Gradient};
use crate::operand::Operand;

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
pub(crate) struct Inputs(Vec<Option<Slot>>);

impl Inputs {
    /// Whether an input wants its gradient.
    pub fn wants(&self, input: usize) -> bool {
        self.0[input].is_some()
    }

    /// Takes what other ops have given an input so far, if it can be added to in place. The caller must
    /// return it as a part of that input's gradient.
    pub fn take_partial(&self, input: usize) -> Option<Fresh> {
        let mut slot = lock(&self.0[input].as_ref()?.0);
        match slot.take() {
            Some(Gradient::Fresh(partial)) => Some(partial),
            other => {
                *slot = other;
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
        backward(&gradient.into(), &inputs.0.iter().map(Option::is_some).collect::<Vec<_>>())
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
        edges.push(Link { tensor: relay, slot: Slot::default(), is_token: true });
    }
    let slot = Slot::default();
    let inputs = Inputs(links.into_iter().map(|link| link.map(|link| link.slot)).collect());
    let step = Step { gradient: slot.clone(), inputs, backward: Mutex::new(Some(Box::new(backward))) };
    let token = Node { edges, step: Some(step) }.token()?;

    let id = Arc::new(OnceLock::new());
    let tensor =
        token.apply_op1(Delivery { result: Mutex::new(Some(result)), slot: slot.clone(), id: id.clone() })?;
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
    let outer = ONCE.replace(Some(Vec::new()));
    let gradients = loss.backward();
    let (direct, mut gradients) = (ONCE.replace(outer), gradients?);
    for (variable, gradient) in direct.into_iter().flatten() {
        let total = gradients.remove(&variable).map_or(Ok(gradient.clone()), |earlier| earlier + gradient)?;
        gradients.insert(&variable, total);
    }
    Ok(gradients)
}

/// Variables with their gradients, which so skip candle's buffer of zeros and its addition.
type Direct = Vec<(Tensor, Tensor)>;

thread_local! {
    /// Set while this thread is inside [`backward_once`].
    static ONCE: Cell<Option<Direct>> = const { Cell::new(None) };
}

/// The way to each living result's token.
static LINKS: LazyLock<Mutex<HashMap<TensorId, Link>>> = LazyLock::new(Mutex::default);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Where the parts of one tensor's gradient are summed until its turn comes.
#[derive(Clone, Default)]
struct Slot(Arc<Mutex<Option<Gradient>>>);

impl Slot {
    fn add(&self, part: Gradient) -> Result<()> {
        let earlier = lock(&self.0).take();
        let sum = match earlier {
            Some(earlier) => crate::ops::rows::sum::sum(earlier, part)?.into(),
            None => part,
        };
        *lock(&self.0) = Some(sum);
        Ok(())
    }

    fn take(&self) -> Result<Gradient> {
        let cause = "a gradient went missing: two threads may not run backward() through one result at once";
        lock(&self.0).take().ok_or_else(|| Error::Value(cause.into()).into())
    }
}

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
        own.unwrap_or_else(|| Self { tensor: input.clone(), slot: Slot::default(), is_token: false })
    }
}

struct Step {
    gradient: Slot,
    inputs: Inputs,
    /// It holds all that the op has kept. `None` once [`backward_once`] has used it.
    backward: Mutex<Option<Box<dyn Consuming>>>,
}

impl Step {
    fn run(&self, releasing: bool) -> Result<()> {
        let backward = match &mut *lock(&self.backward) {
            kept if releasing => kept.take(),
            kept => kept.as_deref().map(Consuming::copy),
        };
        let freed = || Error::Value("backward_once has already freed what this gradient needs".into());
        let gradients = backward.ok_or_else(freed)?.run(self.gradient.take()?, &self.inputs)?;
        (self.inputs.0.iter())
            .zip(gradients)
            .filter_map(|(slot, gradient)| slot.as_ref().zip(gradient))
            .try_for_each(|(slot, gradient)| slot.add(gradient))
    }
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
    fn backward<const EDGES: usize>(&self, empty: &Tensor) -> Result<[Option<Tensor>; EDGES]> {
        // Taken away meanwhile, since a thread that waits for an op's tasks may take up unrelated work.
        let mut once = ONCE.take();
        self.step.as_ref().map(|step| step.run(once.is_some())).transpose()?;
        let mut gradients = [const { None }; EDGES];
        for (for_candle, edge) in gradients.iter_mut().zip(&self.edges) {
            let gradient = if edge.is_token {
                empty.clone()
            } else {
                Operand::from(edge.slot.take()?).tensor.reshape(edge.tensor.shape())?
            };
            match &mut once {
                Some(direct) if edge.tensor.is_variable() => direct.push((edge.tensor.clone(), gradient)),
                _ => *for_candle = Some(gradient),
            }
        }
        ONCE.set(once);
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
