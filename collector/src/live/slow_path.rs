//! Keeps the recorder's system calls from showing on a thread of the program.

use std::ffi::c_int;

const CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
}

/// Puts `errno` back when dropped: a program may well pop a range between a system call and its check.
/// Meanwhile the thread cannot be cancelled, which would unwind it through our code.
pub struct SlowPath {
    errno: c_int,
    cancel_state: c_int,
}

impl SlowPath {
    pub fn enter() -> Self {
        let mut cancel_state = 0;
        // SAFETY: both are the calling thread's own.
        unsafe {
            pthread_setcancelstate(CANCEL_DISABLE, &mut cancel_state);
            Self { errno: *libc::__errno_location(), cancel_state }
        }
    }
}

impl Drop for SlowPath {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe {
            pthread_setcancelstate(self.cancel_state, &mut 0);
            *libc::__errno_location() = self.errno;
        }
    }
}
