//! The ways out of a process that need our help.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use crate::callbacks::in_flight;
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

/// The SDK's exit handler waits, with no limit, for the parent's kernels, which never finish in a
/// child. Exit handlers run last first and the SDK has just registered its own, so ours runs right
/// before it, and ends such a child there.
pub fn keep_children_out_of_the_sdks_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn leave(status: c_int, _: *mut c_void) {
        if INHERITS_GPU.load(Ordering::Relaxed) {
            crate::fault::guarded(|| recorder::finish(roctape_collector::format::tables::Outcome::Finished));
            // SAFETY: null means every stream, as `exit` would flush them.
            unsafe { libc::fflush(std::ptr::null_mut()) };
            exit_now(status);
        }
    }
    // SAFETY: the handler lasts as long as the process, since the library is never unloaded.
    unsafe { on_exit(leave, std::ptr::null_mut()) };
}
