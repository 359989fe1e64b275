//! Shares an analysis that needs time order among the cores, as stretches of time.

use std::{panic, thread};

use parking_lot::Mutex;

use crate::model::{Result, Window};

/// Each slice that is being read holds overlapping segments, so memory bounds their number.
pub(in crate::reports) const MAX_SLICES: u64 = 16;
/// The memory past which a slice's events spill.
pub(in crate::reports) const BUDGET_BYTES: usize = 32 << 20;
const MIN_SLICE_ROWS: u64 = 1 << 15;

/// Adjacent windows that make up `window`, and share out the rows in `dense` if those are evenly spread.
pub(in crate::reports) fn cut(window: Window, dense: (u64, u64), rows: u64, most: u64) -> Vec<Window> {
    let dense = window.clip(dense.0, dense.1);
    let length_ns = dense.end.saturating_sub(dense.start);
    let count = (rows / MIN_SLICE_ROWS).min(most).min(length_ns).max(1);
    let edge = |number| match number {
        0 => window.since_ns,
        _ if number == count => window.until_ns,
        _ => dense.start + length_ns / count * number,
    };
    (0..count).map(|number| Window { since_ns: edge(number), until_ns: edge(number + 1) }).collect()
}

/// The result of each job, in the order of the jobs.
pub(in crate::reports) fn on_all_cores<J: Sync, T: Send>(
    jobs: &[J],
    run: impl Fn(&J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let rest = Mutex::new(jobs.iter().enumerate());
    let work = || {
        let taken = std::iter::from_fn(|| rest.lock().next());
        taken.map(|(number, job)| Ok((number, run(job)?))).collect::<Result<Vec<_>>>()
    };
    let cores = thread::available_parallelism().map_or(1, usize::from).min(MAX_SLICES as usize);
    let mut results = thread::scope(|scope| {
        // Where threads are rationed, those that did start do all the work.
        let start = |_| thread::Builder::new().spawn_scoped(scope, work);
        let others: Vec<_> = (1..cores.min(jobs.len())).flat_map(start).collect();
        let mut results = work()?;
        for other in others {
            results.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?);
        }
        Result::<_>::Ok(results)
    })?;
    results.sort_unstable_by_key(|&(number, _)| number);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// The length of the union of intervals that come in order of their starts.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::reports) struct Union {
    pub covered_ns: u64,
    pub total_ns: u64,
}

impl Union {
    #[inline]
    pub fn add(&mut self, start_ns: u64, end_ns: u64) {
        self.total_ns += end_ns.saturating_sub(start_ns.max(self.covered_ns));
        self.covered_ns = self.covered_ns.max(end_ns);
    }
}
