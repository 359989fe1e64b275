//! The fast path: our own wrappers in the runtimes' dispatch tables. A table is its size in bytes,
//! then a function pointer for each operation.

pub mod markers;
#[cfg(target_arch = "x86_64")]
mod trampoline;
#[cfg(all(test, target_arch = "x86_64"))]
mod trampoline_tests;

use std::ffi::c_void;

#[cfg(target_arch = "x86_64")]
pub use trampoline::{is_readable, wrap};

/// Whether this CPU has a trampoline.
pub const IS_AVAILABLE: bool = cfg!(target_arch = "x86_64");

#[cfg(not(target_arch = "x86_64"))]
pub unsafe fn wrap(_: &mut Entry, _: &'static crate::calls::Function) -> bool {
    false
}

pub type Entry = *const c_void;

/// # Safety
/// `table` is a dispatch table whose runtime is registering, so that nothing calls through it yet.
pub unsafe fn entries<'a>(table: *mut c_void) -> &'a mut [Entry] {
    // SAFETY: the caller's promise.
    unsafe {
        let bytes = table.cast::<usize>().read();
        std::slice::from_raw_parts_mut(
            table.cast::<Entry>().add(1),
            (bytes / size_of::<Entry>()).saturating_sub(1),
        )
    }
}
