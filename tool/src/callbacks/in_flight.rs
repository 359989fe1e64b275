//! GPU work whose end has not been reported yet, and bounded waits for it. The runtime's signal
//! thread reports an end a little after a synchronising call has returned.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::pc_sampling;

const MAX_WAIT: Duration = Duration::from_secs(1);
/// Work that has not ended by then is still running, and not just late to be reported.
const MAX_LAG: Duration = Duration::from_millis(100);
const POLL_PERIOD: Duration = Duration::from_micros(200);

static LAUNCHED: AtomicU64 = AtomicU64::new(0);
static FINISHED: AtomicU64 = AtomicU64::new(0);

pub fn note_launch() {
    LAUNCHED.fetch_add(1, Ordering::Relaxed);
}

pub fn note_end() {
    FINISHED.fetch_add(1, Ordering::Release);
}

/// The parent's work never finishes in a child.
pub fn forget_after_fork() {
    FINISHED.store(LAUNCHED.load(Ordering::Relaxed), Ordering::Relaxed);
}

/// Waits until as much work has ended as has been launched so far, and for its PC samples.
pub fn wait_for_launched_work() {
    wait(MAX_WAIT, MAX_WAIT);
    pc_sampling::flush(2 * MAX_WAIT);
    crate::unified_memory::flush(true);
}

/// Likewise, but only for as long as ends keep coming.
pub fn wait_while_finishing() {
    wait(MAX_LAG, MAX_WAIT);
    pc_sampling::flush(2 * MAX_WAIT);
}

/// Likewise, with more patience. Returns whether all of it ended.
pub fn wait_at_exit() -> bool {
    let has_all_ended = wait(2 * MAX_WAIT, 10 * MAX_WAIT);
    pc_sampling::finish(10 * MAX_WAIT);
    has_all_ended
}

/// `patience` is for the next end, and `limit` for all.
fn wait(patience: Duration, limit: Duration) -> bool {
    let (launched, began) = (LAUNCHED.load(Ordering::Relaxed), Instant::now());
    let (mut finished, mut progressed) = (FINISHED.load(Ordering::Acquire), began);
    while finished < launched && began.elapsed() < limit && progressed.elapsed() < patience {
        std::thread::sleep(POLL_PERIOD);
        if std::mem::replace(&mut finished, FINISHED.load(Ordering::Acquire)) != finished {
            progressed = Instant::now();
        }
    }
    finished >= launched
}
