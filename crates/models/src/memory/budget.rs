//! How much memory the work may take.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use candle_core::Device;
use nodewise_graph::{Dataset, Graph};
use nodewise_kernels::free_device_memory;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use super::parallel::is_large;
use crate::{Error, Result, repeat};

/// The most runs that share the memory at once, unless there are more threads.
const WAVE: usize = 16;

/// The number of the next share, and those of the shares that have proved too small. A run may turn
/// [`Error::Crowded`] into an error of any type, so that error cannot tell.
static NEXT_SHARE: AtomicU64 = AtomicU64::new(0);
static CROWDED: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

fn crowded() -> MutexGuard<'static, BTreeSet<u64>> {
    CROWDED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The memory that training and prediction may take, beside that of the data.
///
/// Each estimates its need before it starts. Where that is too much, it works in parts or refuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    bytes: usize,
    /// A number of its own, if this is one run's share. Work that does not fit a share waits for the whole,
    /// and keeps its plan.
    share: Option<u64>,
    on_gpu: bool,
}

impl Memory {
    /// Nine tenths of what the system has free now, within any limit of this process's container.
    /// On a system that does not tell, there is no limit.
    pub fn available() -> Self {
        let Ok(mut system) = System::new() else { return Self::of(usize::MAX) };
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let container = sysinfo::get_current_pid().ok().and_then(|own| {
            let nothing = ProcessRefreshKind::nothing().without_tasks();
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
            system.process(own)?.cgroup_limits()
        });
        // A container's own count of free memory leaves out the file cache, which can be reclaimed.
        let within = container.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
        Self::of(usize::try_from(system.available_memory().min(within) / 10 * 9).unwrap_or(usize::MAX))
    }

    /// So many bytes, whatever the system has.
    pub fn of(bytes: usize) -> Self {
        Self { bytes, share: None, on_gpu: false }
    }

    /// For work on `device`. On a GPU it is no more than nine tenths of what the card has free.
    pub fn on(self, device: &Device) -> Self {
        let card = free_device_memory(device).and_then(|free| usize::try_from(free / 10 * 9).ok());
        Self { bytes: self.bytes.min(card.unwrap_or(usize::MAX)), on_gpu: !device.is_cpu(), ..self }
    }

    /// What is left of `bytes` beside the graph, the features and the labels of `data`.
    pub fn beside(data: &Dataset, bytes: usize) -> Result<Self> {
        let (graph, labels) = (data.graph(), data.labels());
        let per_node = size_of::<usize>() + if labels.is_multi_label() { labels.classes() } else { 8 };
        let edges = size_of_val(graph.pattern().indices()) + graph.weights().map_or(0, size_of_val);
        Self::of(bytes).reserve("the data", edges + graph.nodes() * per_node + data.features().bytes())
    }

    /// How many bytes it is.
    pub fn bytes(self) -> usize {
        self.bytes
    }

    /// What is left beside `needed` bytes for `what`, or an error that names both.
    pub fn reserve(self, what: &str, needed: usize) -> Result<Self> {
        if self.holds(needed)? { Ok(self.less(needed)) } else { Err(self.refusal(what, needed)) }
    }

    /// As [`repeat`], giving each run the memory that it may take. Runs go side by side only as far as
    /// they fit, so each gives the result that it would give alone. On a GPU they take turns on this thread.
    pub fn repeat<T: Send, E: Send>(
        self,
        graph: &Graph,
        count: usize,
        run: impl Fn(usize, Self) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let wave = if self.runs_take_turns(graph) { 1 } else { WAVE.max(rayon::current_num_threads()) };
        let mut results = Vec::new();
        while results.len() < count {
            let (first, ways) = (results.len(), wave.min(count - results.len()));
            if ways == 1 {
                results.push(run(first, self)?);
                continue;
            }
            // A thread that waits inside one run may start another, so all of a wave can be alive at once.
            let tried = repeat(graph, ways, |index| {
                let share = NEXT_SHARE.fetch_add(1, Ordering::Relaxed);
                let result = run(first + index, Self { share: Some(share), ..self.part(ways) });
                if crowded().remove(&share) { Ok(None) } else { result.map(Some) }
            })?;
            for (index, result) in (first..).zip(tried) {
                results.push(result.map_or_else(|| run(index, self), Ok)?);
            }
        }
        Ok(results)
    }

    /// Whether runs on `graph` go one after another, as they do on a GPU or a large graph.
    pub(crate) fn runs_take_turns(self, graph: &Graph) -> bool {
        self.on_gpu || is_large(graph)
    }

    /// Whether `needed` bytes fit. A share that is too small is an error, which [`Self::repeat`] catches.
    pub(crate) fn holds(self, needed: usize) -> Result<bool> {
        let Some(share) = self.share.filter(|_| needed > self.bytes) else { return Ok(needed <= self.bytes) };
        crowded().insert(share);
        Err(Error::Crowded)
    }

    pub(crate) fn less(self, bytes: usize) -> Self {
        Self { bytes: self.bytes.saturating_sub(bytes), ..self }
    }

    /// One of `ways` equal parts.
    pub(crate) fn part(self, ways: usize) -> Self {
        Self { bytes: self.bytes / ways, ..self }
    }

    pub(crate) fn refusal(self, what: impl Into<String>, needed: usize) -> Error {
        Error::Memory { what: what.into(), needed, available: self.bytes, on_gpu: self.on_gpu }
    }
}
