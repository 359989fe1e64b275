//! One wrapper for functions of any signature, under the x86-64 System V convention.
//!
//! ```text
//!   table entry ─► stub N ─► enter ─► traced_call ─► invoke ─► the runtime's function
//!                            │        (Rust: records)  │
//!                            │ saves the registers     └ loads them, and copies the stack arguments
//!                            └ paused: jumps straight to the runtime's function
//! ```
//!
//! Each is a real frame with unwind information, and no return address is touched, so exceptions,
//! thread cancellation and backtraces pass through.

use std::arch::global_asm;
use std::ffi::c_void;
use std::mem::offset_of;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use roctape_collector::live::{OpenCall, SlowPath};

use super::Entry;
use crate::calls::{Function, REGISTER_BYTES};
use crate::control::{GATE, PAUSED};
use crate::fault::guarded;
use crate::thread::{self, Thread};

/// Enough for several copies of HIP, each with about 500 functions.
const STUBS: usize = 2048;
const STUB_BYTES: usize = 16;
/// Copied for every call, since we know no signature: twice what any HIP function has on the stack.
const STACK_WORDS: usize = 16;
const PAGE_BYTES: usize = 4096;

type StackArguments = [u64; STACK_WORDS];

#[repr(C)]
struct Registers {
    /// rdi, rsi, rdx, rcx, r8, r9.
    integers: [u64; 6],
    /// The low halves of xmm0 to xmm7. The first two also carry results.
    floats: [u64; 8],
    /// rax and rdx.
    results: [u64; 2],
}

#[repr(C)]
struct Slot {
    original: AtomicPtr<c_void>,
    function: AtomicPtr<Function>,
}

static SLOTS: [Slot; STUBS] =
    [const { Slot { original: AtomicPtr::new(0 as _), function: AtomicPtr::new(0 as _) } }; STUBS];
static SLOTS_IN_USE: AtomicUsize = AtomicUsize::new(0);

const _: () =
    assert!(size_of::<Slot>() == 16 && size_of::<Registers>() == 128 && offset_of!(Registers, floats) == 48);

unsafe extern "C-unwind" {
    fn roctape_stubs();
    fn roctape_invoke(registers: *mut Registers, stack: *const StackArguments, target: *const c_void);
}

global_asm!(
    ".pushsection .text.roctape_trampoline, \"ax\", @progbits",
    ".globl roctape_stubs, roctape_invoke",
    ".hidden roctape_stubs, roctape_invoke",
    ".type roctape_stubs, @function",
    ".type roctape_invoke, @function",
    ".balign {stub_bytes}",
    // r10 and r11 carry no arguments.
    "roctape_stubs:",
    ".cfi_startproc",
    ".set .Lslot_offset, 0",
    ".rept {stubs}",
    "endbr64",
    "mov r11d, offset .Lslot_offset",
    "jmp .Lenter",
    ".balign {stub_bytes}",
    ".set .Lslot_offset, .Lslot_offset + 16",
    ".endr",
    ".Lenter:",
    "lea r10, [rip + {slots}]",
    "add r11, r10",
    "cmp byte ptr [rip + {gate}], {paused}",
    "jb .Lrecord",
    "jmp qword ptr [r11]",
    ".Lrecord:",
    "push rbp",
    ".cfi_def_cfa_offset 16",
    ".cfi_offset rbp, -16",
    "mov rbp, rsp",
    ".cfi_def_cfa_register rbp",
    "sub rsp, 128",
    "mov [rsp], rdi",
    "mov [rsp + 8], rsi",
    "mov [rsp + 16], rdx",
    "mov [rsp + 24], rcx",
    "mov [rsp + 32], r8",
    "mov [rsp + 40], r9",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
    "movq qword ptr [rsp + 48 + 8 * \\n], xmm\\n",
    ".endr",
    "mov rdi, rsp",
    "lea rsi, [rbp + 16]",
    "mov rdx, r11",
    "call {traced_call}",
    "mov rax, [rsp + 112]",
    "mov rdx, [rsp + 120]",
    "movq xmm0, qword ptr [rsp + 48]",
    "movq xmm1, qword ptr [rsp + 56]",
    "leave",
    ".cfi_def_cfa rsp, 8",
    "ret",
    ".cfi_endproc",
    ".size roctape_stubs, . - roctape_stubs",
    //
    "roctape_invoke:",
    ".cfi_startproc",
    "push rbp",
    ".cfi_def_cfa_offset 16",
    ".cfi_offset rbp, -16",
    "mov rbp, rsp",
    ".cfi_def_cfa_register rbp",
    "sub rsp, 16 + 8 * {stack_words}",
    "mov [rbp - 8], rdi",
    ".set .Lcopied, 0",
    ".rept {stack_words} / 2",
    "movups xmm0, [rsi + .Lcopied]",
    "movups [rsp + .Lcopied], xmm0",
    ".set .Lcopied, .Lcopied + 16",
    ".endr",
    "mov r11, rdx",
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
    "movq xmm\\n, qword ptr [rdi + 48 + 8 * \\n]",
    ".endr",
    "mov r9, [rdi + 40]",
    "mov r8, [rdi + 32]",
    "mov rcx, [rdi + 24]",
    "mov rdx, [rdi + 16]",
    "mov rsi, [rdi + 8]",
    "mov rdi, [rdi]",
    "call r11",
    "mov rdi, [rbp - 8]",
    "mov [rdi + 112], rax",
    "mov [rdi + 120], rdx",
    "movq qword ptr [rdi + 48], xmm0",
    "movq qword ptr [rdi + 56], xmm1",
    "leave",
    ".cfi_def_cfa rsp, 8",
    "ret",
    ".cfi_endproc",
    ".size roctape_invoke, . - roctape_invoke",
    ".popsection",
    stubs = const STUBS,
    stub_bytes = const STUB_BYTES,
    stack_words = const STACK_WORDS,
    paused = const PAUSED,
    slots = sym SLOTS,
    gate = sym GATE,
    traced_call = sym traced_call,
);

/// Puts a stub in a table's entry. Returns false if the stubs have run out.
///
/// # Safety
/// The entry is the function that `function` describes.
pub unsafe fn wrap(entry: &mut Entry, function: &'static Function) -> bool {
    let index = SLOTS_IN_USE.fetch_add(1, Ordering::Relaxed);
    let Some(slot) = SLOTS.get(index) else { return false };
    slot.original.store(entry.cast_mut(), Ordering::Relaxed);
    slot.function.store(std::ptr::from_ref(function).cast_mut(), Ordering::Relaxed);
    *entry = (roctape_stubs as Entry).wrapping_byte_add(index * STUB_BYTES);
    true
}

/// Records the call's exit when dropped, so also when an exception passes.
struct Call<'a> {
    thread: &'a Thread,
    function: &'a Function,
    registers: &'a mut Registers,
    stack: *const StackArguments,
    open: Option<OpenCall>,
    has_returned: bool,
}

impl Call<'_> {
    #[inline(always)]
    fn word(&self, offset: usize) -> u64 {
        match offset.checked_sub(REGISTER_BYTES) {
            None => self.registers.integers[offset / 8],
            // SAFETY: `traced_call` made sure that all of it is readable.
            Some(offset) => unsafe { (*self.stack)[offset / 8] },
        }
    }
}

impl Drop for Call<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(open) = self.open {
            let status = (self.has_returned && self.function.returns_status)
                .then_some(self.registers.results[0] as u32);
            // SAFETY: they are the arguments that the function was entered with.
            guarded(|| unsafe { self.function.exit(self.thread, open, status, |offset| self.word(offset)) });
        }
    }
}

unsafe extern "C-unwind" fn traced_call(
    registers: &mut Registers,
    mut stack: *const StackArguments,
    slot: &Slot,
) {
    let thread = thread::current();
    let readable_part;
    let last_page = (stack.addr() + size_of::<StackArguments>() - 1) & !(PAGE_BYTES - 1);
    if stack.addr() <= last_page && thread.readable_page.get() != last_page && !is_readable(last_page, thread)
    {
        // A coroutine can call from the very top of its stack, and what is not there is no argument.
        let words = (last_page - stack.addr()) / 8;
        let mut copy: StackArguments = [0; STACK_WORDS];
        // SAFETY: those words are on the page of the return address.
        unsafe { copy.as_mut_ptr().copy_from_nonoverlapping(stack.cast(), words) };
        readable_part = copy;
        stack = &raw const readable_part;
    }
    // SAFETY: `wrap` filled the slot with a function and its description before any call could get here.
    unsafe {
        let function = &*slot.function.load(Ordering::Relaxed);
        let mut call = Call { thread, function, registers, stack, open: None, has_returned: false };
        call.open = guarded(|| function.enter(thread, |offset| call.word(offset))).flatten();
        roctape_invoke(call.registers, stack, slot.original.load(Ordering::Relaxed));
        call.has_returned = true;
    }
}

#[cold]
pub fn is_readable(page: usize, thread: &Thread) -> bool {
    const NO_SUCH_ACTION: libc::c_long = -1;
    let _slow = SlowPath::enter();
    // SAFETY: the kernel reads the set before it rejects the action, so this fails either way and changes nothing.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, NO_SUCH_ACTION, page, 0_usize, 8_usize) };
    let is_readable = std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT);
    if is_readable {
        thread.readable_page.set(page);
    }
    is_readable
}
