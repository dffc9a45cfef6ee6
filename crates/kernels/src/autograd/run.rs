//! One call of candle's `backward()`, and the gradients that wait in it.
//!
//! They are kept here and not in the graph, so that a call that fails leaves nothing behind, and calls through
//! one result cannot mix. Calls may even nest: a rayon thread that waits inside one can take up another.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use candle_core::{Result, Tensor};

use crate::gradient::Gradient;
use crate::ops::rows::sum::sum;

thread_local! {
    /// The calls in progress on this thread.
    static RUNS: RefCell<Vec<Weak<Run>>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names the place where a run sums the parts of one tensor's gradient until its turn comes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot(u64);

impl Slot {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Default)]
pub(super) struct Run {
    /// candle lends every op its gradient from one local variable, whose address tells its calls apart.
    frame: OnceLock<usize>,
    waiting: Mutex<Vec<(Slot, Gradient)>>,
    /// Under `backward_once`, the loss.
    once: Option<Tensor>,
    /// Under `backward_once`, variables with their gradients, which so skip candle's buffer of zeros.
    pub direct: Mutex<Vec<(Tensor, Tensor)>>,
}

impl Run {
    /// The run of `backward_once` on `loss`, which is about to start.
    pub fn once(loss: &Tensor) -> Arc<Self> {
        Self { once: Some(loss.clone()), ..Self::default() }.register()
    }

    /// The run in which candle gives `node` this `gradient`, which must be the very reference that it lends.
    pub fn of(node: &Tensor, gradient: &Tensor) -> Arc<Self> {
        let frame = std::ptr::from_ref(gradient).addr();
        let is_it = |run: &Arc<Self>| match run.frame.get() {
            // An idle run may be that of an earlier call, whose gradients the caller still holds.
            Some(&own) => own == frame && (run.is_once() || !run.is_idle()),
            None => run.once.as_ref().is_some_and(|loss| {
                loss.id() == node.id() || loss.sorted_nodes().iter().any(|other| other.id() == node.id())
            }),
        };
        let known = RUNS.with_borrow(|runs| runs.iter().rev().filter_map(Weak::upgrade).find(is_it));
        let run = known.unwrap_or_else(|| Self::default().register());
        run.frame.get_or_init(|| frame);
        run
    }

    fn register(self) -> Arc<Self> {
        let run = Arc::new(self);
        RUNS.with_borrow_mut(|runs| {
            runs.retain(|other| other.strong_count() > 0);
            runs.push(Arc::downgrade(&run));
        });
        run
    }

    pub fn is_once(&self) -> bool {
        self.once.is_some()
    }

    /// Whether no gradient waits in it.
    pub fn is_idle(&self) -> bool {
        lock(&self.waiting).is_empty()
    }

    /// Adds a part to the gradient in `slot`.
    pub fn add(&self, slot: Slot, part: Gradient) -> Result<()> {
        let total = match self.take(slot) {
            Some(earlier) => sum(earlier, part)?.into(),
            None => part,
        };
        self.put(slot, total);
        Ok(())
    }

    /// Fills a slot that is empty.
    pub fn put(&self, slot: Slot, gradient: Gradient) {
        lock(&self.waiting).push((slot, gradient));
    }

    pub fn take(&self, slot: Slot) -> Option<Gradient> {
        let mut waiting = lock(&self.waiting);
        let place = waiting.iter().position(|entry| entry.0 == slot)?;
        Some(waiting.swap_remove(place).1)
    }
}
