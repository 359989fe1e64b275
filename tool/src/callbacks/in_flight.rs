//! GPU work whose end has not been reported yet, and bounded waits for it. The runtime's signal
//! thread reports an end a little after a synchronising call has returned.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::thread;

const MAX_WAIT: Duration = Duration::from_secs(1);
/// Work that has not ended by then is still running, and not just late to be reported.
const MAX_LAG: Duration = Duration::from_millis(100);
const POLL_PERIOD: Duration = Duration::from_micros(200);

static LAUNCHED: AtomicU64 = AtomicU64::new(0);
static FINISHED: AtomicU64 = AtomicU64::new(0);
/// The thread that reported the last end, until we have seen it idle.
static SIGNAL_THREAD: AtomicU32 = AtomicU32::new(0);

pub fn note_launch() {
    LAUNCHED.fetch_add(1, Ordering::Relaxed);
}

pub fn note_end() {
    SIGNAL_THREAD.store(thread::current().id(), Ordering::Relaxed);
    FINISHED.fetch_add(1, Ordering::Release);
}

/// The parent's work never finishes in a child.
pub fn forget_after_fork() {
    FINISHED.store(LAUNCHED.load(Ordering::Relaxed), Ordering::Relaxed);
    SIGNAL_THREAD.store(0, Ordering::Relaxed);
}

/// Waits until as much work has ended as has been launched so far.
pub fn wait_for_launched_work() {
    wait(MAX_WAIT);
}

/// Likewise, but only for as long as ends keep coming.
pub fn wait_while_finishing() {
    wait(MAX_LAG);
}

fn wait(patience: Duration) {
    let (launched, began) = (LAUNCHED.load(Ordering::Relaxed), Instant::now());
    let (mut finished, mut progressed) = (FINISHED.load(Ordering::Acquire), began);
    while finished < launched && began.elapsed() < MAX_WAIT && progressed.elapsed() < patience {
        std::thread::sleep(POLL_PERIOD);
        if std::mem::replace(&mut finished, FINISHED.load(Ordering::Acquire)) != finished {
            progressed = Instant::now();
        }
    }
}

/// At exit, HIP frees its last commands on the signal thread while the main thread takes the runtime
/// down, and crashes if it loses that race. Tracing puts the signal thread further behind, so we let
/// it fall asleep first.
pub fn let_signal_thread_catch_up() {
    let id = SIGNAL_THREAD.swap(0, Ordering::Relaxed);
    let is_awake = || {
        let status = std::fs::read_to_string(format!("/proc/self/task/{id}/stat")).unwrap_or_default();
        status.rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with('S'))
    };
    let (began, mut asleep_for) = (Instant::now(), 0);
    while id != 0 && asleep_for < 4 && began.elapsed() < MAX_WAIT {
        std::thread::sleep(POLL_PERIOD);
        asleep_for = if is_awake() { 0 } else { asleep_for + 1 };
    }
}
