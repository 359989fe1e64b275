//! The functions behind `include/roctape.h`.

use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use roctape_collector::format::tables::{Domain, Outcome, Reading, SourceState, Unit};
use roctape_collector::live::{Asker, SlowPath, SnapshotError, now_ns};

use crate::fault::guarded;
use crate::table::markers::{self, text};
use crate::{callbacks, control, recorder, startup, thread};

const OK: c_int = 0;
const NOT_RECORDING: c_int = -1;
const NOT_WRITTEN: c_int = -2;
const LIMIT_REACHED: c_int = -3;

fn status(action: impl FnOnce() -> bool) -> c_int {
    let is_written = guarded(|| (!control::is_over()).then(action)).flatten();
    is_written.map_or(NOT_RECORDING, |is_written| if is_written { OK } else { NOT_WRITTEN })
}

fn switch(recording: bool) -> c_int {
    status(|| {
        control::switch(None, recording);
        true
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn roctape_v1_start() -> c_int {
    switch(true)
}

#[unsafe(no_mangle)]
pub extern "C" fn roctape_v1_stop() -> c_int {
    switch(false)
}

#[unsafe(no_mangle)]
pub extern "C" fn roctape_v1_flush() -> c_int {
    status(|| {
        callbacks::in_flight::wait_for_launched_work();
        recorder::running_session().is_none_or(|session| session.flush())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn roctape_v1_snapshot() -> c_int {
    let take = || {
        let session = recorder::own_session().filter(|_| !control::is_over())?;
        Some(session.snapshot(Asker::Program, "the program called roctape_snapshot"))
    };
    match guarded(take).flatten() {
        Some(Ok(_)) => OK,
        Some(Err(SnapshotError::LimitReached)) => LIMIT_REACHED,
        Some(Err(SnapshotError::Late | SnapshotError::Failed)) => NOT_WRITTEN,
        Some(Err(SnapshotError::Ended)) | None => NOT_RECORDING,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn roctape_v1_shutdown() -> c_int {
    status(|| {
        control::switch(None, false);
        callbacks::in_flight::wait_for_launched_work();
        recorder::finish(Outcome::Finished)
    })
}

/// The first of these calls makes the process ready to record, with ROCm or without.
#[inline]
fn annotate(action: impl FnOnce()) -> c_int {
    static IS_READY: AtomicBool = AtomicBool::new(false);
    #[cold]
    fn get_ready() {
        let _slow = SlowPath::enter();
        startup::prepare();
        if startup::options().traces(Domain::Markers) {
            recorder::registry().set_source(Domain::Markers, SourceState::Traced, None);
        }
        IS_READY.store(true, Ordering::Release);
    }
    status(|| {
        if !IS_READY.load(Ordering::Acquire) {
            get_ready();
        }
        if startup::options().traces(Domain::Markers) {
            action();
        }
        true
    })
}

/// # Safety
/// `name` is a C string or null, here and below.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roctape_v1_range_push(name: *const c_char) -> c_int {
    // SAFETY: the caller's promise.
    annotate(|| markers::push(unsafe { text(name) }))
}

#[unsafe(no_mangle)]
pub extern "C" fn roctape_v1_range_pop() -> c_int {
    annotate(markers::pop)
}

/// # Safety
/// As [`roctape_v1_range_push`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roctape_v1_range_start(name: *const c_char) -> u64 {
    /// Far from the ids of each copy of roctx.
    static NEXT_ID: AtomicU64 = AtomicU64::new(1 << 60);
    let mut id = 0;
    annotate(|| {
        id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller's promise.
        markers::start(id, unsafe { text(name) });
    });
    id
}

#[unsafe(no_mangle)]
pub extern "C" fn roctape_v1_range_stop(id: u64) -> c_int {
    annotate(|| {
        if id != 0 {
            markers::stop(id);
        }
    })
}

/// # Safety
/// As [`roctape_v1_range_push`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roctape_v1_mark(name: *const c_char) -> c_int {
    // SAFETY: the caller's promise.
    annotate(|| markers::mark(unsafe { text(name) }))
}

/// # Safety
/// As [`roctape_v1_range_push`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roctape_v1_counter(name: *const c_char, value: f64) -> c_int {
    annotate(|| {
        let thread = thread::current();
        if thread.records(Domain::Markers) {
            // SAFETY: the caller's promise.
            let name = unsafe { text(name) };
            let (domain, unit) = (Some(Domain::Markers), Some(Unit::Number));
            let reading = Reading { time_ns: now_ns(), domain, unit, value, ..Reading::default() };
            thread.produce(|producer| producer.row(|texts| Reading { name: texts.add(name), ..reading }));
        }
    })
}
