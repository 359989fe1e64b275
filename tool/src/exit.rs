//! The library's load, and the ways out of a process that need our help.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rocprof_sys::{Library, loaded_libraries};
use roctape_collector::surroundings::{is_library, library};

use crate::callbacks::in_flight;
use crate::fault::guarded;
use crate::{control, host, loader, recorder, setup, startup, thread};

const HSA_SUCCESS: u32 = 0;

/// The `_exit` that ours stands in front of. It is looked up at load, since `dlsym` is not safe in a signal handler.
static NEXT_EXIT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
static LOADED_IN: AtomicU32 = AtomicU32::new(0);
static INHERITS_GPU: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_exit() {
        // A forked child may have inherited the loader's list while another thread had it locked.
        if LOADED_IN.load(Ordering::Relaxed) == std::process::id() {
            guarded(warn_if_never_called);
        }
        // With the SDK, its finaliser has done this by now.
        if startup::is_prepared() && !control::is_over() {
            guarded(|| recorder::registry().windows.end());
            guarded(recorder::finish_at_exit);
        }
    }
    extern "C" fn at_load() {
        LOADED_IN.store(std::process::id(), Ordering::Relaxed);
        // SAFETY: the name is a C string. The handler also runs if the library is unloaded.
        unsafe {
            NEXT_EXIT.store(libc::dlsym(libc::RTLD_NEXT, c"_exit".as_ptr()), Ordering::Relaxed);
            libc::atexit(at_exit);
        }
        guarded(host::begin_if_asked);
    }
    at_load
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

/// Exit handlers run last first, so once the SDK has initialised, ours runs right before its own.
pub fn run_before_the_sdks_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn handler(status: c_int, _: *mut c_void) {
        if guarded(prepare_the_sdks_exit) == Some(SdkExit::WouldHang) {
            guarded(recorder::finish_at_exit);
            // SAFETY: null means every stream, as `exit` would flush them.
            unsafe { libc::fflush(std::ptr::null_mut()) };
            exit_now(status);
        }
    }
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler lasts as long as the process, since the library is never unloaded.
        unsafe { on_exit(handler, std::ptr::null_mut()) };
    }
}

#[derive(PartialEq)]
enum SdkExit {
    Safe,
    /// It waits with no limit for kernels: a parent's, which never finish in a child, or stuck ones.
    WouldHang,
}

fn prepare_the_sdks_exit() -> SdkExit {
    // The process is ending, so no later call is the program's own.
    thread::set_unloading(true);
    recorder::registry().windows.end();
    if INHERITS_GPU.load(Ordering::Relaxed) {
        return SdkExit::WouldHang;
    }
    if !control::is_over() && !in_flight::wait_at_exit() {
        let message = "the program exits with GPU work that has not ended, which the SDK would wait for without limit. \
                       It ends now, and exit handlers older than the SDK's do not run";
        recorder::registry().warn("exit", message.into());
        return SdkExit::WouldHang;
    }
    crate::counters::warn_of_zeros();
    crate::pc_sampling::finish(Duration::from_secs(1));
    crate::unified_memory::flush(false);
    if recorder::registry().uses_gpu {
        let_signal_thread_catch_up();
    }
    SdkExit::Safe
}

/// HIP frees its last commands, and with them code objects, on HSA's signal thread. If the SDK is
/// being taken down meanwhile, the program crashes: a few times in a hundred on a busy machine.
/// Returns whether it did.
pub fn let_signal_thread_catch_up() -> bool {
    const MAX_WAIT: Duration = Duration::from_secs(1);
    /// The thread takes in new handlers as it answers, and runs them before it answers again.
    const ROUNDS: u32 = 3;
    static ANSWERS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn answer(_: *mut c_void) {
        ANSWERS.fetch_add(1, Ordering::Relaxed);
    }
    type AsyncFunction = unsafe extern "C" fn(extern "C" fn(*mut c_void), *mut c_void) -> u32;
    // SAFETY: that is the function's type.
    let Some(ask) = (unsafe { hsa_function::<AsyncFunction>(c"hsa_amd_async_function") }) else {
        return true;
    };
    let (began, before) = (Instant::now(), ANSWERS.load(Ordering::Relaxed));
    let answers = || ANSWERS.load(Ordering::Relaxed).wrapping_sub(before);
    for round in 0..ROUNDS {
        // SAFETY: `answer` ignores its argument. The call fails harmlessly if HSA has shut down.
        if thread::while_unloading(|| unsafe { ask(answer, std::ptr::null_mut()) }) != HSA_SUCCESS {
            return true;
        }
        while answers() <= round && began.elapsed() < MAX_WAIT {
            std::thread::sleep(Duration::from_micros(50));
        }
    }
    answers() >= ROUNDS
}

/// An empty folder must not pass for a program that did not use the GPU.
fn warn_if_never_called() {
    const VERSION_MAJOR: u32 = 0;
    type SystemInfo = unsafe extern "C" fn(u32, *mut u16) -> u32;
    if setup::was_called() || loader::is_preloaded() {
        return;
    }
    // SAFETY: that is the function's type and the attribute's. It only succeeds while HSA runs.
    let used_gpu = unsafe {
        hsa_function::<SystemInfo>(c"hsa_system_get_info")
            .is_some_and(|ask| ask(VERSION_MAJOR, &mut 0) == HSA_SUCCESS)
    };
    if used_gpu {
        crate::log::install();
        tracing::warn!(
            "the program used the GPU, but nothing was recorded: its ROCm never registered with the profiling SDK. \
             Load roctape before HIP starts, with `roctape record` or LD_PRELOAD; if you did, run `roctape doctor -- PROGRAM`"
        );
    }
}

/// # Safety
/// `T` is the function's type.
unsafe fn hsa_function<T: Copy>(name: &CStr) -> Option<T> {
    let hsa = loaded_libraries().into_iter().find(|path| is_library(path, library::HSA))?;
    // SAFETY: the caller's promise.
    unsafe { Library::find(&hsa)?.symbol(name) }
}
