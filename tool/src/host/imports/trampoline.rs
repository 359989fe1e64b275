//! A wrapper around any library's function. It works as [`crate::table`]'s does, which is kept apart
//! since HIP's calls need less and must cost less: this one also passes on whole `xmm` registers, a
//! variadic call's count of them and four times the stack, and lets the wrapper change arguments.

use std::arch::naked_asm;
use std::io;
use std::mem::offset_of;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{table, thread};

const PAGE_BYTES: usize = 4096;
const STUB_BYTES: usize = 32;
/// The address space that stubs are made in: room for a million.
const AREA_BYTES: usize = 32 << 20;
/// Copied for every call, since we know no signature.
const STACK_WORDS: usize = 64;

pub trait Wrapper: Sync {
    /// It must run the call, once.
    fn around(&'static self, call: &mut Call);

    /// Whether a program may compare pointers to the function.
    fn may_be_compared(&self) -> bool {
        false
    }
}

#[repr(C)]
struct Registers {
    /// xmm0 to xmm7. The first two also carry results.
    vectors: [u128; 8],
    /// rdi, rsi, rdx, rcx, r8, r9.
    integers: [u64; 6],
    /// rax and rdx.
    results: [u64; 2],
}

const _: () = assert!(size_of::<Registers>() == 192 && offset_of!(Registers, integers) == 128);

#[derive(Default)]
struct Slot {
    original: AtomicU64,
    wrapper: OnceLock<&'static dyn Wrapper>,
}

pub struct Call<'a> {
    registers: &'a mut Registers,
    stack: [u64; STACK_WORDS],
    slot: &'a Slot,
    /// As the function would first see it.
    pub stack_pointer: u64,
}

impl Call<'_> {
    /// Of a function whose parameters are all integers and pointers. An `int`'s upper half is undefined.
    pub fn argument(&self, position: usize) -> u64 {
        self.registers.integers.get(position).copied().unwrap_or_else(|| self.stack[position - 6])
    }

    pub fn set_argument(&mut self, position: usize, value: u64) {
        *self.registers.integers.get_mut(position).unwrap_or_else(|| &mut self.stack[position - 6]) = value;
    }

    pub fn run(&mut self) {
        // SAFETY: they are the arguments that the program gave this function.
        unsafe { invoke(self.registers, &self.stack, self.function()) }
    }

    pub fn status(&self) -> u32 {
        self.registers.results[0] as u32
    }

    /// Its address is known once it has run.
    pub fn function(&self) -> u64 {
        self.slot.original.load(Ordering::Relaxed)
    }
}

static AREA: AtomicU64 = AtomicU64::new(0);
static PAGES_USED: AtomicU64 = AtomicU64::new(0);

pub fn is_stub(address: u64) -> bool {
    let start = AREA.load(Ordering::Relaxed);
    start != 0 && (start..start + AREA_BYTES as u64).contains(&address)
}

/// The stubs that are made and not yet in use, each with its slot.
#[derive(Default)]
pub struct Stubs(Vec<(u64, &'static Slot)>);

impl Stubs {
    /// Returns the stub's address, and where it must be given the function's.
    pub fn add(&mut self, wrapper: &'static dyn Wrapper) -> io::Result<(u64, &'static AtomicU64)> {
        loop {
            if let Some((stub, slot)) = self.0.pop() {
                let _ = slot.wrapper.set(wrapper);
                return Ok((stub, &slot.original));
            }
            self.fill_page()?;
        }
    }

    /// A page is never writable and executable at once.
    fn fill_page(&mut self) -> io::Result<()> {
        let page = next_page()?;
        let protect = |access| {
            // SAFETY: the page is ours, and nothing uses it yet.
            let status = unsafe { libc::mprotect(page.cast(), PAGE_BYTES, libc::PROT_READ | access) };
            if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
        };
        protect(libc::PROT_WRITE)?;
        let mut made = Vec::new();
        for offset in (0..PAGE_BYTES).step_by(STUB_BYTES) {
            let slot: &'static Slot = Box::leak(Box::default());
            let [slot_address, enter] =
                [std::ptr::from_ref(slot).expose_provenance(), enter as *const () as usize];
            // endbr64; mov r11, SLOT; mov r10, ENTER; jmp r10
            let code: [&[u8]; 5] = [
                b"\xf3\x0f\x1e\xfa\x49\xbb",
                &slot_address.to_le_bytes(),
                b"\x49\xba",
                &enter.to_le_bytes(),
                b"\x41\xff\xe2",
            ];
            let code = code.concat();
            // SAFETY: a stub is shorter than its place in the page.
            unsafe { page.add(offset).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
            made.push(((page.addr() + offset) as u64, slot));
        }
        protect(libc::PROT_EXEC).map(|()| self.0 = made)
    }
}

fn next_page() -> io::Result<*mut u8> {
    if AREA.load(Ordering::Relaxed) == 0 {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: it is a new mapping.
        match unsafe { libc::mmap(std::ptr::null_mut(), AREA_BYTES, libc::PROT_NONE, flags, -1, 0) } {
            libc::MAP_FAILED => return Err(io::Error::last_os_error()),
            area => AREA.store(area.expose_provenance() as u64, Ordering::Relaxed),
        }
    }
    let offset = PAGES_USED.fetch_add(1, Ordering::Relaxed) as usize * PAGE_BYTES;
    if offset >= AREA_BYTES {
        return Err(io::Error::other("too many functions match"));
    }
    Ok(std::ptr::with_exposed_provenance_mut(AREA.load(Ordering::Relaxed) as usize + offset))
}

/// A stub jumps here, with its slot in r11.
#[unsafe(naked)]
unsafe extern "C-unwind" fn enter() {
    naked_asm!(
        ".cfi_startproc",
        "endbr64",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, 192",
        "and rsp, -16",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov [rsp + 128], rdi",
        "mov [rsp + 136], rsi",
        "mov [rsp + 144], rdx",
        "mov [rsp + 152], rcx",
        "mov [rsp + 160], r8",
        "mov [rsp + 168], r9",
        "mov [rsp + 176], rax",
        "mov rdi, rsp",
        "lea rsi, [rbp + 16]",
        "mov rdx, r11",
        "call {wrapped_call}",
        "mov rax, [rsp + 176]",
        "mov rdx, [rsp + 184]",
        "movaps xmm0, [rsp]",
        "movaps xmm1, [rsp + 16]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        wrapped_call = sym wrapped_call,
    )
}

#[unsafe(naked)]
unsafe extern "C-unwind" fn invoke(registers: *mut Registers, stack: &[u64; STACK_WORDS], function: u64) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, 16 + 8 * {stack_words}",
        "mov [rbp - 8], rdi",
        "xor eax, eax",
        "2:",
        "movups xmm0, [rsi + rax]",
        "movups [rsp + rax], xmm0",
        "add eax, 16",
        "cmp eax, 8 * {stack_words}",
        "jb 2b",
        "mov r11, rdx",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movaps xmm\\n, [rdi + 16 * \\n]",
        ".endr",
        "mov rax, [rdi + 176]",
        "mov r9, [rdi + 168]",
        "mov r8, [rdi + 160]",
        "mov rcx, [rdi + 152]",
        "mov rdx, [rdi + 144]",
        "mov rsi, [rdi + 136]",
        "mov rdi, [rdi + 128]",
        "call r11",
        "mov rdi, [rbp - 8]",
        "mov [rdi + 176], rax",
        "mov [rdi + 184], rdx",
        "movaps [rdi], xmm0",
        "movaps [rdi + 16], xmm1",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        stack_words = const STACK_WORDS,
    )
}

unsafe extern "C-unwind" fn wrapped_call(registers: &mut Registers, stack: *const u64, slot: &'static Slot) {
    let thread = thread::current();
    let last_page = (stack.addr() + 8 * STACK_WORDS - 1) & !(PAGE_BYTES - 1);
    let is_whole = last_page < stack.addr()
        || thread.readable_page.get() == last_page
        || table::is_readable(last_page, thread);
    // A coroutine can call from the very top of its stack, and what is not there is no argument.
    let words = if is_whole { STACK_WORDS } else { (last_page - stack.addr()) / 8 };
    let mut call = Call { registers, stack: [0; _], slot, stack_pointer: stack.addr() as u64 - 8 };
    // SAFETY: those words are readable.
    unsafe { call.stack.as_mut_ptr().copy_from_nonoverlapping(stack, words) };
    match slot.wrapper.get() {
        Some(wrapper) => wrapper.around(&mut call),
        None => call.run(),
    }
}
