//! Tells a logger how long each op's body takes.

use std::time::Instant;

use log::{Level, log_enabled, trace};

const TARGET: &str = "nodewise::ops";

/// Logs "op body width: seconds" when it is dropped. On a GPU that is only the time to queue the work.
pub(crate) struct Timer {
    module: &'static str,
    work: &'static str,
    width: usize,
    start: Instant,
}

impl Timer {
    /// `work` is the source text that calls the body. `None` unless a logger listens.
    #[inline]
    pub fn start(module: &'static str, work: &'static str, width: usize) -> Option<Self> {
        log_enabled!(target: TARGET, Level::Trace).then(|| Self {
            module,
            work,
            width,
            start: Instant::now(),
        })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let seconds = self.start.elapsed().as_secs_f64();
        let op = self.module.rsplit("::").next().unwrap_or_default();
        let body = self
            .work
            .split("body::")
            .nth(1)
            .or(Some(self.work))
            .and_then(|call| call.split('(').next())
            .unwrap_or_default();
        trace!(target: TARGET, "{op} {body} {}: {seconds}", self.width);
    }
}
