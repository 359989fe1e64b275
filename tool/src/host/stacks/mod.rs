//! Call stacks: samples of every thread, and the stack of each launch.
//!
//! ```text
//!   running thread ─ perf event, or timer's signal ─┐
//!   blocked thread ─ /proc ─────────────────────────┼─► registers and a copy of the stack ─► unwinder
//!   launching thread ───────────────────────────────┘
//! ```
//!
//! A blocked thread is only looked at, so its sleep or system call goes on undisturbed.

mod blocked;
mod capture;
mod launch;
mod modules;
mod perf;
mod sampler;
mod thread;
mod timer;
mod unwind;

pub use self::launch::note_launch;
pub use self::sampler::{begin_sampling, finish_sampling};
