//! Call stacks of the host's threads.
//!
//! A stack is a text: its frames, innermost first, with a space between them. See [`Frame`].

use std::fmt;

use super::*;

table! {
    /// An executable or shared library that stacks refer to.
    Definition Module = (29, "modules") {
        /// What frames refer to it by.
        id: u64 as Serial,
        /// The file, as it was when the program ran.
        path: Option<TextId>,
        /// Its GNU build id, in hexadecimal.
        build_id: Option<TextId>,
    }
}

choice! {
    ThreadState {
        Running = "running",
        /// Asleep, or waiting in a system call.
        Blocked = "blocked",
    }
}

table! {
    /// Where a thread was, at one sample or at several in a row.
    Instant CpuSample = (30, "cpu_samples") {
        /// The thread.
        thread: Option<u64>,
        /// Whether it was on a CPU.
        state: Option<ThreadState>,
        /// How many samples the row stands for.
        samples: u64,
        /// How much of the thread's time they stand for.
        weight_ns: u64,
        /// Its frames, innermost first, each as `MODULE:ADDRESS`; unknown for CPU time that could not be sampled.
        stack: Option<TextId>,
        /// Whether the outer frames could not be followed.
        truncated: bool,
    }
}

table! {
    /// Who launched a kernel.
    Instant LaunchStack = (31, "launch_stacks") {
        /// The launching thread.
        thread: Option<u64>,
        /// The kernel's dispatch id.
        kernel: Option<u64> as Serial,
        /// Its frames, innermost first, each as `MODULE:ADDRESS`.
        stack: Option<TextId>,
        /// Whether the outer frames could not be followed.
        truncated: bool,
    }
}

/// A frame of a stack, written as `MODULE:ADDRESS` with the address in hexadecimal, or `:ADDRESS` outside any module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Frame {
    pub module: Option<u64>,
    /// As the module's ELF file has it, wherever that was loaded. A caller's lies inside its call instruction.
    pub address: u64,
}

impl Frame {
    /// Passes over what is no frame.
    pub fn all_of(stack: &str) -> impl DoubleEndedIterator<Item = Self> {
        stack.split(' ').filter_map(|frame| {
            let (module, address) = frame.split_once(':')?;
            Some(Self { module: module.parse().ok(), address: u64::from_str_radix(address, 16).ok()? })
        })
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.module.map_or(Ok(()), |module| write!(out, "{module}"))?;
        write!(out, ":{:x}", self.address)
    }
}
