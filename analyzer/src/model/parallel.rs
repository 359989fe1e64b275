//! Shares segments among a worker for each core.

use std::{panic, thread};

use parking_lot::Mutex;
use roctape_collector::format::SegmentRef;

use super::{Process, Result};

/// Each worker holds a segment's columns and its own totals, so memory bounds their number.
const MAX_WORKERS: usize = 16;
/// Reading any segment takes about as long as this many of its rows do.
const SEGMENT_COST_ROWS: u64 = 256;
/// What a worker takes at a time: enough to keep it busy while another reads on in the index.
const SHARE_ROWS: u64 = 1 << 15;

pub(super) type Placed<'t> = (&'t Process, &'t SegmentRef);

/// The work of reading a segment, in rows.
pub(super) fn cost_rows(at: &SegmentRef) -> u64 {
    u64::from(at.header.rows) + SEGMENT_COST_ROWS
}

/// Returns the workers' states. Each worker meets its segments in the order given.
pub(super) fn in_parallel<'t, S: Send>(
    segments: impl Iterator<Item = Placed<'t>> + Send,
    new_state: impl Fn() -> S + Sync,
    visit: impl Fn(&mut S, &'t Process, &'t SegmentRef) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    // Empty after an error.
    let rest = Mutex::new(Some(segments));
    let take_share = || {
        let (mut rest, mut share, mut rows) = (rest.lock(), Vec::new(), 0);
        while rows < SHARE_ROWS {
            let Some((process, at)) = rest.as_mut().and_then(Iterator::next) else { break };
            rows += cost_rows(at);
            share.push((process, at));
        }
        Some(share).filter(|share| !share.is_empty())
    };
    let work = |first: Option<Vec<Placed<'t>>>| {
        let mut state = new_state();
        for (process, at) in first.into_iter().chain(std::iter::from_fn(&take_share)).flatten() {
            visit(&mut state, process, at).inspect_err(|_| *rest.lock() = None)?;
        }
        Ok(state)
    };
    let cores = thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    thread::scope(|scope| {
        let (first, mut others) = (take_share(), Vec::new());
        let share_rows = first.iter().flatten().map(|(_, at)| cost_rows(at)).sum::<u64>();
        if share_rows >= SHARE_ROWS {
            // Where threads are rationed, as on login nodes, those that did start do all the work.
            let start = |_| thread::Builder::new().spawn_scoped(scope, || work(take_share()));
            others.extend((1..cores).flat_map(start));
        }
        let own = work(first);
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        std::iter::once(own).chain(others).collect()
    })
}
