//! What faster kernels would gain, by replaying the trace's dependencies.
//!
//! One rule drives the replay: everything happens as long after the last thing that it waited for
//! as it did in the recording. So with no speed-up it gives back the recording exactly.

mod events;
mod gpu;
mod host;
mod moment;
mod replay;
mod scenarios;
mod table;

use std::cmp::Reverse;

pub use scenarios::{Scenario, Speedup};
pub use table::whatif;

use self::moment::SCENARIOS;
use crate::model::{Error, Result, Trace, Window};

#[derive(Clone, Debug)]
pub struct WhatIf {
    /// The trace's span, or the part of it in the window.
    pub recorded_ns: u64,
    /// The greatest gain first.
    pub outcomes: Vec<Outcome>,
    pub assumed: Assumed,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub scenario: Scenario,
    /// The kernels that it changes, and their recorded time.
    pub calls: u64,
    pub kernel_ns: u128,
    /// The gain if all the kernel time that it saves came off the time of its process.
    pub naive_gain_ns: i64,
    /// How much sooner the run ends; negative for later.
    pub gain_ns: i64,
}

/// How often the replay had to go beyond what the trace states.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assumed {
    /// Processes that ran kernels, each replayed by itself.
    pub processes: u64,
    /// Kernels and copies without the call that launched them.
    pub unlinked: u64,
    /// Kernels and copies that were taken to wait for the work that ended last before them.
    pub gpu_waits: u64,
    /// Blocking calls, likewise.
    pub host_waits: u64,
    /// Slow calls that were taken to wait for room in a full queue.
    pub stalls: u64,
    /// Silences of a thread that were taken for a wait for another thread.
    pub thread_waits: u64,
}

impl Assumed {
    fn add(&mut self, process: Self) {
        self.processes += 1;
        self.unlinked += process.unlinked;
        self.gpu_waits += process.gpu_waits;
        self.host_waits += process.host_waits;
        self.stalls += process.stalls;
        self.thread_waits += process.thread_waits;
    }
}

impl WhatIf {
    /// The window and the trace's filter choose the kernels that change. The whole run is replayed.
    pub fn of(trace: &Trace, window: Window, speedups: &[Speedup]) -> Result<Self> {
        if trace.lacks_kernels(window) {
            let why = "a replay needs every kernel, and a capture filter left some out: record without one";
            return Err(Error::Unmet(why.into()));
        }
        let span = window.clip(0, trace.span_ns());
        let recorded_ns = span.end - span.start;
        let mut outcomes: Vec<_> =
            scenarios::choose(trace, window, speedups)?.into_iter().map(Outcome::new).collect();
        let mut assumed = Assumed::default();
        for outcomes in outcomes.chunks_mut(SCENARIOS) {
            assumed = replay::run(trace, window, outcomes)?;
        }
        for outcome in &mut outcomes {
            // A kernel can reach past the window's end.
            outcome.gain_ns = outcome.gain_ns.min(recorded_ns.try_into().unwrap_or(i64::MAX));
        }
        outcomes.sort_by_key(|outcome| Reverse(outcome.gain_ns));
        Ok(Self { recorded_ns, outcomes, assumed })
    }

    pub fn predicted_ns(&self, outcome: &Outcome) -> u64 {
        self.recorded_ns.saturating_add_signed(-outcome.gain_ns)
    }
}

impl Outcome {
    fn new(scenario: Scenario) -> Self {
        Self { scenario, calls: 0, kernel_ns: 0, naive_gain_ns: 0, gain_ns: 0 }
    }
}
