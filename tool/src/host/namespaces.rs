//! Lets a container's launcher enter a namespace, which only a process with one thread may.

use std::ffi::c_int;

use super::polling::without_threads;

pub fn replacement(symbol: &str) -> Option<*const ()> {
    match symbol {
        "unshare" => Some(unshare as _),
        "setns" => Some(setns as _),
        _ => None,
    }
}

extern "C" fn unshare(flags: c_int) -> c_int {
    // SAFETY: it is the program's own call.
    without_threads(|| unsafe { libc::unshare(flags) })
}

extern "C" fn setns(descriptor: c_int, kind: c_int) -> c_int {
    // SAFETY: as above.
    without_threads(|| unsafe { libc::setns(descriptor, kind) })
}
