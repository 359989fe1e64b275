//! `libroctape.so`: a rocprofiler-sdk tool library that records the program it is loaded into.
//!
//! This file and [`old_roctx`] are all that the library exports. It is a guest: it prints nothing but warnings,
//! installs no signal handler, and a fault of its own ends the recording and not the program.

mod attach;
mod callbacks;
mod calls;
mod code_objects;
mod control;
mod counters;
mod exit;
mod fault;
mod filters;
mod loader;
mod log;
mod old_roctx;
mod pc_sampling;
mod process;
mod recorder;
mod remote;
mod runtimes;
mod setup;
mod signatures;
mod table;
mod thread;
mod windows;

use std::ffi::{c_char, c_int, c_void};

use rocprof_sys::{Version, abi};
use roctape_collector::format::tables::Outcome;
use roctape_collector::live::{Asker, SnapshotError};

use crate::fault::guarded;

/// The SDK's entry point into a tool. Returning null steps aside.
///
/// # Safety
/// Only rocprofiler-sdk calls it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprofiler_configure(
    version: u32,
    version_text: *const c_char,
    _priority: u32,
    client: *mut c_void,
) -> *mut abi::ConfigureResult {
    // SAFETY: the SDK passes its own version and client id.
    let result = guarded(|| unsafe { setup::configure(Version(version), version_text, client) });
    result.flatten().unwrap_or_default()
}

/// SDK 1.1 and later call this too, if [`rocprofiler_configure`] did not step aside.
#[unsafe(no_mangle)]
pub extern "C" fn rocprofiler_configure_attach(
    _: u32,
    _: *const c_char,
    _: u32,
    _: *mut c_void,
) -> *mut c_void {
    attach::configure().cast()
}

/// The SDK's own entry point, which rocprofiler-register finds here first when we are preloaded.
/// See [`loader`].
///
/// # Safety
/// Only rocprofiler-register and the SDK call it.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn rocprofiler_set_api_table(
    name: *const c_char,
    library_version: u64,
    instance: u64,
    tables: *mut *mut c_void,
    count: u64,
) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe { loader::pass_to_sdk(name, library_version, instance, tables, count) }
}

/// Stands in front of the C library's when we are preloaded. See [`exit::save_before_exit`].
#[unsafe(no_mangle)]
pub extern "C" fn _exit(status: c_int) -> ! {
    guarded(exit::save_before_exit);
    exit::exit_now(status)
}

#[unsafe(no_mangle)]
pub extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}

// The functions behind include/roctape.h, and its status codes.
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
