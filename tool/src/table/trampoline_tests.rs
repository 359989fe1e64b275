//! The trampoline under signatures of every kind. `tests/` does the same through real runtimes.

use std::backtrace::Backtrace;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use roctape_collector::format::tables::Domain;

use super::{Entry, wrap};
use crate::calls::{Function, Layout};

/// The function, as a table would hold it once wrapped.
fn wrapped<F: Copy>(function: F) -> F {
    let description = Box::leak(Box::new(Function::new(Domain::Hip, 0, "hipTest", Layout::Registers)));
    // SAFETY: every caller passes a function pointer, and the stub has the function's signature.
    unsafe {
        let mut entry: Entry = std::mem::transmute_copy(&function);
        let original = entry;
        assert!(wrap(&mut entry, description));
        assert_ne!(entry, original);
        std::mem::transmute_copy(&entry)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Words<const N: usize>([u64; N]);

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Dim3([u32; 3]);

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Point(f64, f64);

#[test]
fn arguments_in_registers_and_on_the_stack_arrive_in_order() {
    type Digits = extern "C" fn(u8, Dim3, Dim3, u64, u32, Dim3, u64) -> u64;
    extern "C" fn digits(a: u8, b: Dim3, c: Dim3, d: u64, e: u32, f: Dim3, g: u64) -> u64 {
        let narrow = [[a.into()].as_slice(), &b.0, &c.0, &[d as u32, e], &f.0, &[g as u32]].concat();
        narrow.into_iter().fold(0, |number, digit| number << 4 | u64::from(digit))
    }
    let number = wrapped(digits as Digits)(1, Dim3([2, 3, 4]), Dim3([5, 6, 7]), 8, 9, Dim3([10, 11, 12]), 13);
    assert_eq!(number, 0x0001_2345_6789_abcd);
}

#[test]
fn the_largest_struct_goes_in_by_value_and_comes_back_through_memory() {
    extern "C" fn reversed(mut words: Words<16>, add: u64) -> Words<16> {
        words.0.reverse();
        Words(words.0.map(|word| word + add))
    }
    let input = Words(std::array::from_fn(|index| index as u64));
    let output = wrapped(reversed as extern "C" fn(Words<16>, u64) -> Words<16>)(input, 100);
    assert_eq!(output, Words(std::array::from_fn(|index| 115 - index as u64)));
}

#[test]
fn floats_and_results_in_two_registers_survive() {
    type Mix = extern "C" fn(f32, Point, Point, Point, f64, f64) -> Point;
    extern "C" fn mix(a: f32, b: Point, c: Point, d: Point, e: f64, on_stack: f64) -> Point {
        Point(f64::from(a) + b.0 + c.0 + d.0 + e, b.1 + c.1 + d.1 + on_stack)
    }
    extern "C" fn swapped(pair: Words<2>) -> Words<2> {
        Words([pair.0[1], pair.0[0]])
    }
    let sums = wrapped(mix as Mix)(0.5, Point(1.0, 2.0), Point(4.0, 8.0), Point(16.0, 32.0), 64.0, 128.0);
    assert_eq!(sums, Point(85.5, 170.0));
    assert_eq!(
        wrapped(swapped as extern "C" fn(Words<2>) -> Words<2>)(Words([1, u64::MAX])),
        Words([u64::MAX, 1])
    );
}

#[test]
fn unwinding_passes_through_to_the_caller() {
    extern "C-unwind" fn throw(value: u32) {
        std::panic::resume_unwind(Box::new(value));
    }
    let throw = wrapped(throw as extern "C-unwind" fn(u32));
    let caught = std::panic::catch_unwind(|| throw(42)).unwrap_err();
    assert_eq!(caught.downcast_ref(), Some(&42_u32));
}

#[test]
fn a_backtrace_reaches_the_caller() {
    extern "C" fn capture(backtrace: &mut String) {
        *backtrace = Backtrace::force_capture().to_string();
    }
    #[inline(never)]
    fn distinctive_caller() -> String {
        let mut backtrace = String::new();
        wrapped(capture as extern "C" fn(&mut String))(&mut backtrace);
        black_box(backtrace)
    }
    let backtrace = distinctive_caller();
    let depth_of = |name| backtrace.find(name).unwrap_or_else(|| panic!("no {name} in {backtrace}"));
    assert!(depth_of("traced_call") < depth_of("distinctive_caller"));
}

#[test]
fn a_coroutine_can_call_from_the_top_of_its_stack() {
    const STACK_BYTES: usize = 256 << 10;
    static SUM: AtomicU64 = AtomicU64::new(0);
    extern "C" fn sum(a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, on_stack: u32) {
        SUM.store((a + b + c + d + e + f + on_stack).into(), Ordering::Relaxed);
    }
    let entry = wrapped(sum as extern "C" fn(_, _, _, _, _, _, _));
    // SAFETY: the contexts and the stack outlive the coroutine, whose entry point takes these seven arguments.
    unsafe {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let stack = libc::mmap(std::ptr::null_mut(), STACK_BYTES + 4096, access, flags, -1, 0);
        assert_eq!(libc::mprotect(stack.byte_add(STACK_BYTES), 4096, libc::PROT_NONE), 0);
        let [mut main, mut coroutine]: [libc::ucontext_t; 2] = std::mem::zeroed();
        libc::getcontext(&mut coroutine);
        (coroutine.uc_stack.ss_sp, coroutine.uc_stack.ss_size, coroutine.uc_link) =
            (stack, STACK_BYTES, &raw mut main);
        let entry = std::mem::transmute::<extern "C" fn(_, _, _, _, _, _, _), extern "C" fn()>(entry);
        libc::makecontext(&mut coroutine, entry, 7, 1, 2, 4, 8, 16, 32, 64);
        libc::swapcontext(&mut main, &coroutine);
    }
    assert_eq!(SUM.load(Ordering::Relaxed), 127);
}
