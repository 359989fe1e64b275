//! The SDK's attachment: it loads us into a process that already runs, and later detaches and attaches us again.
//! We stay loaded for good, with one session, in which each attachment is a window.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use once_cell::sync::OnceCell;
use rocprof_sys::{Context, Sdk};
use roctape_collector::format::tables::Opener;
use roctape_collector::options::Options;

use crate::callbacks::in_flight;
use crate::fault::guarded;
use crate::{recorder, windows};

/// `rocprofiler_tool_configure_attach_result_t`.
#[repr(C)]
pub struct AttachResult {
    size: usize,
    attach: extern "C" fn(*mut c_void, *mut u64, u64, *mut c_void) -> c_int,
    detach: extern "C" fn(*mut c_void),
    tool_data: usize,
}

static RESULT: SharedResult = SharedResult(UnsafeCell::new(AttachResult {
    size: size_of::<AttachResult>(),
    attach,
    detach,
    tool_data: 0,
}));

struct SharedResult(UnsafeCell<AttachResult>);

// SAFETY: only the SDK touches it, under its own lock.
unsafe impl Sync for SharedResult {}

/// With the context that stays started through pauses, and that the SDK stops when it detaches us.
static TOOL: OnceCell<(&Sdk, Context, &Options)> = OnceCell::new();
static IS_DETACHED: AtomicBool = AtomicBool::new(false);

pub fn configure() -> *mut AttachResult {
    RESULT.0.get()
}

pub fn prepare(sdk: &'static Sdk, always: Context, options: &'static Options) {
    let _ = TOOL.set((sdk, always, options));
}

pub fn is_detached() -> bool {
    IS_DETACHED.load(Ordering::Acquire)
}

extern "C" fn attach(_: *mut c_void, _: *mut u64, _: u64, _: *mut c_void) -> c_int {
    guarded(|| {
        let Some(&(sdk, always, options)) = TOOL.get() else { return };
        if IS_DETACHED.swap(false, Ordering::AcqRel)
            && let Err(error) = sdk.start(always)
        {
            tracing::warn!("kernels that load from now on will have no names: {error}");
        }
        recorder::session();
        // `record --pid` opens the window itself. AMD's own attaching command does not.
        if !options.start_paused && !options.has_windows() {
            let mut registry = recorder::registry();
            let domains = registry.armed();
            let request = windows::Request { opener: Opener::Ctl, domains, filters: None, closes_ns: None };
            let _ = registry.open_window(request);
        }
    });
    0
}

extern "C" fn detach(_: *mut c_void) {
    guarded(|| {
        IS_DETACHED.store(true, Ordering::Release);
        let _ = recorder::registry().close_window(true);
        in_flight::wait_while_finishing();
        recorder::running_session().map(|session| session.flush());
    });
}
