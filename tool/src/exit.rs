//! The ways out of a process that need our help.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rocprof_sys::{Library, loaded_libraries};
use roctape_collector::format::tables::Outcome;
use roctape_collector::surroundings::{is_library, library};

use crate::callbacks::in_flight;
use crate::fault::guarded;
use crate::{control, recorder, thread};

/// The `_exit` that ours stands in front of. It is looked up at load, since `dlsym` is not safe in a signal handler.
static NEXT_EXIT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
static INHERITS_GPU: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static FIND_NEXT_EXIT: extern "C" fn() = {
    extern "C" fn find() {
        // SAFETY: the name is a C string.
        NEXT_EXIT.store(unsafe { libc::dlsym(libc::RTLD_NEXT, c"_exit".as_ptr()) }, Ordering::Relaxed);
    }
    find
};

/// Python's forked workers end by `_exit`, which skips the SDK's finaliser. A signal handler or a
/// `vfork` child may be calling, so this takes no lock and allocates nothing.
pub fn save_before_exit() {
    if let Some(session) = recorder::own_session().filter(|_| !control::is_over()) {
        in_flight::wait_while_finishing();
        if control::end() {
            session.finish_abruptly(!thread::current().is_busy());
        }
    }
}

pub fn exit_now(status: c_int) -> ! {
    // SAFETY: it is null or another library's `_exit`.
    unsafe {
        let next = NEXT_EXIT.load(Ordering::Relaxed);
        if let Some(next) = std::mem::transmute::<*mut c_void, Option<extern "C" fn(c_int) -> !>>(next) {
            next(status);
        }
        loop {
            libc::syscall(libc::SYS_exit_group, status);
        }
    }
}

/// In a child forked after its parent began to use the GPU.
pub fn note_inherited_gpu() {
    INHERITS_GPU.store(true, Ordering::Relaxed);
}

/// Exit handlers run last first, and the SDK has just registered its own, so ours runs right before it.
pub fn run_before_the_sdks_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn handler(status: c_int, _: *mut c_void) {
        if !INHERITS_GPU.load(Ordering::Relaxed) {
            guarded(let_signal_thread_catch_up);
            return;
        }
        // The SDK would wait, with no limit, for the parent's kernels, which never finish here.
        guarded(|| recorder::finish(Outcome::Finished));
        // SAFETY: null means every stream, as `exit` would flush them.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        exit_now(status);
    }
    // SAFETY: the handler lasts as long as the process, since the library is never unloaded.
    unsafe { on_exit(handler, std::ptr::null_mut()) };
}

/// HIP frees its last commands, and with them code objects, on HSA's signal thread. If the SDK is
/// being taken down meanwhile, the program crashes: a few times in a hundred on a busy machine.
fn let_signal_thread_catch_up() {
    const MAX_WAIT: Duration = Duration::from_secs(1);
    const POLL_PERIOD: Duration = Duration::from_micros(200);
    static SIGNAL_THREAD: AtomicU32 = AtomicU32::new(0);
    extern "C" fn identify(_: *mut c_void) {
        SIGNAL_THREAD.store(thread::current().id(), Ordering::Relaxed);
    }
    type AsyncFunction = unsafe extern "C" fn(extern "C" fn(*mut c_void), *mut c_void) -> u32;

    // The process is ending, so no later call is the program's own.
    thread::set_unloading(true);
    let uses_gpu = recorder::registry().uses_gpu;
    let hsa = loaded_libraries().into_iter().find(|path| uses_gpu && is_library(path, library::HSA));
    // SAFETY: that is the function's type. It fails harmlessly if HSA is not running.
    let is_asked = unsafe {
        let on_signal_thread =
            hsa.and_then(|path| Library::find(&path)?.symbol::<AsyncFunction>(c"hsa_amd_async_function"));
        on_signal_thread.is_some_and(|run| run(identify, std::ptr::null_mut()) == 0)
    };
    let is_asleep = || {
        let status = std::fs::read_to_string(format!(
            "/proc/self/task/{}/stat",
            SIGNAL_THREAD.load(Ordering::Relaxed)
        ));
        status.is_ok_and(|status| status.rsplit_once(") ").is_some_and(|(_, state)| state.starts_with('S')))
    };
    let (began, mut times_asleep) = (Instant::now(), 0);
    while is_asked && times_asleep < 4 && began.elapsed() < MAX_WAIT {
        std::thread::sleep(POLL_PERIOD);
        times_asleep = if is_asleep() { times_asleep + 1 } else { 0 };
    }
}
