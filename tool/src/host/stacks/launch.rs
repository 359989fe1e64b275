//! `--launch-stacks`: the launching thread unwinds itself.

use std::cell::Cell;
use std::ops::Range;

use roctape_collector::format::tables::{Domain, LaunchStack};
use roctape_collector::live::{SlowPath, now_ns};

use super::capture::{Capture, MAX_STACK_BYTES, copy_stack};
use super::unwind::unwind;
use crate::thread;

#[inline(never)]
pub fn note_launch(kernel: u64) {
    let thread = thread::current();
    if !thread.records(Domain::LaunchStacks) {
        return;
    }
    let (_slow, _hooks) = (SlowPath::enter(), thread.turn_hooks_off());
    let (time_ns, own) = (now_ns(), own_stack());
    let (ip, sp, bp): (u64, u64, u64);
    // SAFETY: it only reads registers.
    unsafe {
        std::arch::asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", out("rax") ip, out("rcx") sp, out("rdx") bp);
    }
    let mut copy;
    let stack = if own.contains(&sp) {
        // SAFETY: it is the live part of this thread's stack, of which the unwinder reads only saved registers.
        unsafe {
            std::slice::from_raw_parts(
                std::ptr::with_exposed_provenance(sp as usize),
                (own.end - sp) as usize,
            )
        }
    } else {
        // A coroutine's stack, whose end is not known.
        copy = vec![0; MAX_STACK_BYTES];
        let len = copy.first_chunk_mut().map_or(0, |copy| copy_stack(sp, copy));
        &copy[..len]
    };
    let stack = unwind(&Capture { ip, sp, bp: Some(bp), stack }, true);
    thread.produce(|producer| {
        producer.row(|texts| LaunchStack {
            time_ns,
            thread: Some(thread.id().into()),
            kernel: Some(kernel),
            stack: texts.add(&stack.frames),
            truncated: stack.is_truncated,
        });
    });
}

fn own_stack() -> Range<u64> {
    thread_local! {
        static BOUNDS: Cell<Option<(u64, u64)>> = const { Cell::new(None) };
    }
    // SAFETY: the attributes are filled in before they are read, and then freed.
    let (start, end) = BOUNDS.get().unwrap_or_else(|| unsafe {
        let (mut attributes, mut start, mut bytes) = (std::mem::zeroed(), std::ptr::null_mut(), 0);
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut bytes);
            libc::pthread_attr_destroy(&mut attributes);
        }
        (start.addr() as u64, (start.addr() + bytes) as u64)
    });
    BOUNDS.set(Some((start, end)));
    start..end
}
