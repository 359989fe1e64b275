//! Attaches through the SDK's own library, which makes the process load ours.

use std::ffi::{OsString, c_int};
use std::path::Path;

use rocprof_sys::Library;
use roctape_collector::options::handoff;

use super::target::Rocm;

type Function = unsafe extern "C" fn(c_int) -> c_int;

/// Detaches when it is dropped, which must be on the thread that attached.
pub struct Attachment {
    pid: c_int,
    detach: Function,
}

impl Attachment {
    /// `options` are the library's variables, which it reads only when it is first loaded.
    /// The process must have no other thread.
    pub fn new(pid: u32, rocm: &Rocm, tool: &Path, options: Vec<(String, OsString)>) -> Result<Self, String> {
        // The SDK copies into the process every variable of ours that starts with ROCP, and no other.
        let stale = std::env::vars_os().map(|(name, _)| name);
        let stale: Vec<_> = stale.filter(|name| name.as_encoded_bytes().starts_with(b"ROCP")).collect();
        // SAFETY: there is no other thread.
        unsafe {
            stale.iter().for_each(|name| std::env::remove_var(name));
            for (name, value) in options {
                std::env::set_var(format!("{}{name}", handoff::ATTACH_PREFIX), value);
            }
            std::env::set_var("ROCPROF_ATTACH_TOOL_LIBRARY", tool);
            // By itself, rocprofiler-register looks for an unversioned name, which wheels lack.
            std::env::set_var("ROCPROFILER_REGISTER_LIBRARY", &rocm.sdk);
        }
        // SAFETY: it is part of the ROCm that the user's own process runs. The first release's functions
        // have other names, and its `detach` ignores the id.
        let (attach, detach, has_status) = unsafe {
            let library = Library::load_privately(&rocm.attacher)?;
            let pair =
                |attach, detach| library.symbol::<Function>(attach).zip(library.symbol::<Function>(detach));
            match (pair(c"rocattach_attach", c"rocattach_detach"), pair(c"attach", c"detach")) {
                (Some((attach, detach)), _) => (attach, detach, true),
                (None, Some((attach, detach))) => (attach, detach, false),
                (None, None) => {
                    return Err(format!("{} has no function that attaches", rocm.attacher.display()));
                }
            }
        };
        let pid = pid as c_int;
        // SAFETY: it takes a process id.
        match unsafe { attach(pid) } {
            status if status != 0 && has_status => Err(format!(
                "the SDK could not attach, with status {status}. Another command may be attached, or a \
                 different tool or version of roctape was before: a process takes only one in its life"
            )),
            _ => Ok(Self { pid, detach }),
        }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        // SAFETY: it takes the id that was attached to.
        unsafe { (self.detach)(self.pid) };
    }
}
