//! roctx ranges and marks. The five functions are known, so the table gets typed wrappers; the
//! callback path calls the same recording functions.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use rocprof_sys::abi;
use roctape_collector::format::tables::Domain;

use super::Entry;
use crate::fault::guarded;
use crate::thread;
use crate::windows::range;

const FUNCTIONS: usize = 5;
/// Copies of the roctx library, as when a wheel brings one beside the system's.
const COPIES: usize = 4;

static ORIGINALS: [[AtomicPtr<c_void>; FUNCTIONS]; COPIES] =
    [const { [const { AtomicPtr::new(0 as _) }; FUNCTIONS] }; COPIES];
static COPIES_IN_USE: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// `message` is a C string or null, and lasts while the result is in use.
#[inline]
pub unsafe fn text<'a>(message: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if message.is_null() { b"" } else { unsafe { CStr::from_ptr(message) }.to_bytes() }
}

pub fn mark(name: &[u8]) {
    let thread = thread::current();
    if thread.records(Domain::Markers) {
        thread.produce(|producer| producer.mark(name));
    }
}

#[inline]
pub fn push(name: &[u8]) {
    if range::is_watched() {
        range::before_push(name);
    }
    let thread = thread::current();
    thread.produce(|producer| producer.push_range(name, thread.records(Domain::Markers)));
}

#[inline]
pub fn pop() {
    let thread = thread::current();
    thread.produce(|producer| producer.pop_range(thread.records(Domain::Markers)));
    if range::is_watched() {
        range::after_pop();
    }
}

pub fn start(id: u64, name: &[u8]) {
    if range::is_watched() {
        range::before_start(id, name);
    }
    let thread = thread::current();
    thread.produce(|producer| producer.start_range(id, name, thread.records(Domain::Markers)));
}

pub fn stop(id: u64) {
    let thread = thread::current();
    thread.produce(|producer| producer.stop_range(id, thread.records(Domain::Markers)));
    if range::is_watched() {
        range::after_stop(id);
    }
}

/// Returns false if the table is too short or there are too many copies of roctx.
///
/// # Safety
/// The entries are those of roctx's core table.
pub unsafe fn wrap(entries: &mut [Entry]) -> bool {
    let copy = COPIES_IN_USE.fetch_add(1, Ordering::Relaxed);
    let all_wrappers: [_; COPIES] = [wrappers::<0>(), wrappers::<1>(), wrappers::<2>(), wrappers::<3>()];
    let Some(wrappers) = all_wrappers.get(copy).filter(|_| entries.len() >= FUNCTIONS) else { return false };
    for &(operation, wrapper) in wrappers {
        let original = std::mem::replace(&mut entries[operation as usize], wrapper);
        ORIGINALS[copy][operation as usize].store(original.cast_mut(), Ordering::Relaxed);
    }
    true
}

fn wrappers<const COPY: usize>() -> [(u32, Entry); FUNCTIONS] {
    /// A wrapper that calls the function which was in the table, and then records.
    macro_rules! wrapper {
        ($operation:expr, fn($($argument:ident: $type:ty)?) -> $result:ident: $result_type:ty, $record:expr) => {{
            unsafe extern "C-unwind" fn wrapper<const COPY: usize>($($argument: $type)?) -> $result_type {
                let original = ORIGINALS[COPY][$operation as usize].load(Ordering::Relaxed);
                // SAFETY: `wrap` took it from this operation's entry, and roctx's messages are C strings.
                unsafe {
                    let original = std::mem::transmute::<*mut c_void, unsafe extern "C-unwind" fn($($type)?) -> $result_type>(original);
                    let $result = original($($argument)?);
                    guarded(|| $record);
                    $result
                }
            }
            ($operation, wrapper::<COPY> as Entry)
        }};
    }
    // Each copy numbers its ranges from one.
    const fn unique(copy: usize, id: u64) -> u64 {
        id ^ (copy as u64) << 56
    }
    [
        wrapper!(abi::MARKER_MARK, fn(message: *const c_char) -> nothing: (), mark(text(message))),
        wrapper!(abi::MARKER_PUSH, fn(message: *const c_char) -> depth: c_int, push(text(message))),
        wrapper!(abi::MARKER_POP, fn() -> depth: c_int, pop()),
        wrapper!(abi::MARKER_START, fn(message: *const c_char) -> id: u64, start(unique(COPY, id), text(message))),
        wrapper!(abi::MARKER_STOP, fn(id: u64) -> nothing: (), stop(unique(COPY, id))),
    ]
}
