//! `libroctape.so`: a rocprofiler-sdk tool library that records the program it is loaded into.
//!
//! It is a guest: it prints nothing but warnings, installs no signal handler unasked, and a fault of its own ends the recording and not the program.

mod attach;
mod callbacks;
mod calls;
mod code_objects;
mod communicator;
mod control;
mod counters;
mod exit;
mod fault;
mod filters;
mod header;
mod host;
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
mod startup;
mod table;
mod thread;
mod unified_memory;
mod windows;

use std::ffi::{c_char, c_int, c_void};

use rocprof_sys::{Version, abi};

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

/// Each shared library calls this, if anyone defines it, once it is loaded and before its constructors.
/// Standing in front of `dlopen` instead would change where that looks for libraries.
#[unsafe(no_mangle)]
pub extern "C" fn __gmon_start__() {
    host::note_loaded_library();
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
