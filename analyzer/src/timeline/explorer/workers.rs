//! Shares numbered jobs among a worker for each core.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use crate::model::{Progress, Result};

/// Each worker holds a sheet and its own results, so memory bounds their number.
const MAX_WORKERS: usize = 16;

pub(super) static WORKERS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS));

/// Returns the workers' states. Each worker meets its jobs in order.
pub(super) fn share<S: Send>(
    jobs: usize,
    progress: &Progress,
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, usize) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut state = new_state();
        while let Some(job) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&job| job < jobs) {
            let done = progress.check().and_then(|()| work(&mut state, job));
            done.inspect_err(|_| next.store(jobs, Ordering::Relaxed))?;
        }
        Ok(state)
    };
    thread::scope(|scope| {
        // Where threads are rationed, those that did start do all the work.
        let start = |_| thread::Builder::new().spawn_scoped(scope, worker);
        let others = Vec::from_iter((1..jobs.min(*WORKERS)).flat_map(start));
        let own = worker();
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        std::iter::once(own).chain(others).collect()
    })
}
