//! The calls that `-finstrument-functions` puts at the start and the end of each function.
//!
//! A function can end without its call: by `longjmp`, or in clang's code by an exception.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use roctape_collector::format::tables::Domain;

use super::imports::{Call, Wrapper};
use super::{as_hook, frames, names};
use crate::thread;

struct Open {
    function: u64,
    /// Its stack pointer, as a callee first sees it.
    stack_pointer: u64,
}

thread_local! {
    /// Innermost last. To register a destructor would take the loader's lock, and exit handlers come after it.
    static OPEN: ManuallyDrop<RefCell<Vec<Open>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

pub fn forget_thread() {
    let _hooks = thread::current().turn_hooks_off();
    OPEN.with(|open| open.take());
}

/// Ours in place of the C library's, which do nothing.
pub fn replacement(symbol: &str) -> Option<*const ()> {
    match symbol {
        "__cyg_profile_func_enter" => Some(enter as _),
        "__cyg_profile_func_exit" => Some(leave as _),
        _ => None,
    }
}

pub fn wrapper(symbol: &str) -> Option<&'static dyn Wrapper> {
    (symbol == "__cxa_begin_catch").then_some(&Catch)
}

#[unsafe(naked)]
extern "C" fn enter(function: u64) {
    std::arch::naked_asm!(".cfi_startproc", "endbr64", "mov rsi, rsp", "jmp {}", ".cfi_endproc", sym enter_at)
}

extern "C" fn enter_at(function: u64, stack_pointer: u64) {
    as_hook(|| {
        OPEN.with(|open| {
            open.borrow_mut().push(Open { function, stack_pointer });
            frames::enter(Domain::Functions, names::of(function).as_bytes());
        })
    });
}

extern "C" fn leave(function: u64) {
    leave_from(|open| open.iter().rposition(|call| call.function == function));
}

/// Ends the call at that position, and all inside it.
#[inline]
fn leave_from(position: impl FnOnce(&[Open]) -> Option<usize>) {
    as_hook(|| {
        OPEN.with(|open| {
            let mut open = open.borrow_mut();
            let from = position(&open).unwrap_or(open.len());
            open.drain(from..).for_each(|_| frames::leave(Domain::Functions));
        })
    });
}

/// The functions whose frames lay below a handler's have ended.
struct Catch;

impl Wrapper for Catch {
    fn around(&'static self, call: &mut Call) {
        let is_live = |open: &Open| open.stack_pointer >= call.stack_pointer;
        leave_from(|open| Some(open.iter().rposition(is_live).map_or(0, |innermost| innermost + 1)));
        call.run();
    }
}
