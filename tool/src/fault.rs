//! A panic of ours costs the rest of the trace and one warning, never the program.

use std::panic::{AssertUnwindSafe, catch_unwind};

use roctape_collector::format::tables::Outcome;

use crate::recorder;

/// Runs our side of an entry point. It must not call the program's code: that may throw.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| stop_recording()).ok()
}

#[cold]
fn stop_recording() {
    let _ = catch_unwind(|| recorder::finish(Outcome::Failed));
}

/// The library has its own copy of Rust's runtime, so this leaves a Rust program's hook alone.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map_or_else(String::new, |place| format!(" at {place}"));
        let message = panic.payload_as_str().unwrap_or("no message");
        tracing::warn!("recording stops after a bug in roctape{place} ({message}). The program runs on");
    }));
}
