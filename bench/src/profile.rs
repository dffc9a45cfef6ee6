//! Where the time goes: the sum of what each op's body logs.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Result, anyhow};
use log::{LevelFilter, Log, Metadata, Record};

/// The calls and the seconds of each op, body and width.
struct Totals(Mutex<Option<HashMap<String, (usize, f64)>>>);

static TOTALS: Totals = Totals(Mutex::new(None));

impl Log for Totals {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target() == "nodewise::ops"
    }

    fn log(&self, record: &Record) {
        let line = record.args().to_string();
        if let Some((name, seconds)) = line.rsplit_once(": ").filter(|_| self.enabled(record.metadata()))
            && let Ok(seconds) = seconds.parse::<f64>()
            && let Some(totals) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)
        {
            let total = totals.entry(name.into()).or_default();
            *total = (total.0 + 1, total.1 + seconds);
        }
    }

    fn flush(&self) {}
}

/// Makes this the program's logger.
///
/// # Errors
/// If it has one already.
pub fn listen() -> Result<()> {
    log::set_logger(&TOTALS).map_err(|cause| anyhow!("{cause}"))?;
    log::set_max_level(LevelFilter::Trace);
    Ok(())
}

/// Runs `work`, which gives the number of its rounds, and prints the mean round to standard error, slowest op first.
///
/// # Errors
/// Those of `work`.
pub fn print(title: &str, work: impl FnOnce() -> Result<usize>) -> Result<()> {
    let totals = || TOTALS.0.lock().unwrap_or_else(PoisonError::into_inner);
    *totals() = Some(HashMap::new());
    let start = Instant::now();
    let rounds = work()? as f64;
    let (whole, mut ops) =
        (start.elapsed().as_secs_f64(), Vec::from_iter(totals().take().unwrap_or_default()));
    ops.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
    let in_ops: f64 = ops.iter().map(|op| op.1.1).sum();
    eprintln!("{title}: {:.3} ms, of which {:.3} in ops", 1e3 * whole / rounds, 1e3 * in_ops / rounds);
    for (name, (calls, seconds)) in ops.into_iter().filter(|op| op.1.1 > 0.005 * whole) {
        eprintln!("{:10.3} ms {:6.1} calls  {name}", 1e3 * seconds / rounds, calls as f64 / rounds);
    }
    Ok(())
}
