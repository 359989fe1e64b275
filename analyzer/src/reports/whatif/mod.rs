//! What faster kernels would gain, by replaying the trace's dependencies.
//!
//! One rule drives the replay: everything happens as long after the last thing that it waited for
//! as it did in the recording. So with no speed-up it gives back the recording exactly.

mod events;
mod gpu;
mod host;
mod moment;
mod scenarios;
mod table;

use std::cmp::Reverse;

use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;
pub use scenarios::{Scenario, Speedup};
pub use table::whatif;

use self::events::{Step, Work};
use self::host::Replay;
use self::moment::{Moment, SCENARIOS};
use crate::model::{Process, Result, Trace, Window};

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
    /// The kernel time that it saves, in the process that saves the most: the gain if nothing overlapped.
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
        let span = window.clip(0, trace.span_ns());
        let recorded_ns = span.end - span.start;
        let mut outcomes: Vec<_> = scenarios::choose(trace, window, speedups)?.into_iter().map(Outcome::new).collect();
        let mut assumed = Assumed::default();
        for outcomes in outcomes.chunks_mut(SCENARIOS) {
            assumed = Assumed::default();
            let mut end = Moment::default();
            for process in trace.processes().iter().filter(|process| process.row_count(Kernel::TABLE) > 0) {
                let (own_end, own) = replay(trace, process, window, outcomes)?;
                end.join(&own_end);
                assumed.add(own);
            }
            for (outcome, end_ns) in outcomes.iter_mut().zip(end.replayed_ns) {
                // A kernel can reach past the window's end.
                outcome.gain_ns = (end.recorded_ns - end_ns).min(recorded_ns.try_into().unwrap_or(i64::MAX));
            }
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

/// Replays one process, and adds its kernels to the outcomes.
fn replay(trace: &Trace, process: &Process, window: Window, outcomes: &mut [Outcome]) -> Result<(Moment, Assumed)> {
    let mut changes = Changes { process, outcomes, factors: Default::default(), saved_ns: [0; SCENARIOS] };
    let mut replay = Replay::new();
    for step in events::steps(trace, process)? {
        match step? {
            Step::Call(call) => replay.call(call),
            Step::Return { thread, end_ns } => replay.returned(thread, end_ns),
            Step::Work(work, Reverse(is_kept)) => replay.work(&work, |end| {
                if is_kept && window.contains(work.start_ns as u64) {
                    changes.apply(&work, end);
                }
            }),
        }
    }
    for (outcome, saved_ns) in changes.outcomes.iter_mut().zip(changes.saved_ns) {
        if saved_ns.unsigned_abs() > outcome.naive_gain_ns.unsigned_abs() {
            outcome.naive_gain_ns = saved_ns;
        }
    }
    Ok(replay.finish())
}

/// What the scenarios do to one process's kernels.
struct Changes<'a> {
    process: &'a Process,
    outcomes: &'a mut [Outcome],
    /// By symbol: each scenario that changes it, and the factor.
    factors: hashbrown::HashMap<u64, Vec<(usize, f64)>>,
    saved_ns: [i64; SCENARIOS],
}

impl Changes<'_> {
    fn apply(&mut self, work: &Work, end: &mut Moment) {
        let Some(symbol) = work.symbol else { return };
        let factors = self.factors.entry(symbol).or_insert_with(|| {
            let name = self.process.kernel_name(symbol);
            let factor = |(at, outcome): (usize, &Outcome)| Some((at, outcome.scenario.factor_of(&name)?));
            self.outcomes.iter().enumerate().filter_map(factor).collect()
        });
        let duration_ns = work.end_ns - work.start_ns;
        for &(at, factor) in factors.iter() {
            let saved_ns = (duration_ns as f64 - duration_ns as f64 / factor).round() as i64;
            end.replayed_ns[at] = end.replayed_ns[at].saturating_sub(saved_ns);
            self.saved_ns[at] = self.saved_ns[at].saturating_add(saved_ns);
            self.outcomes[at].calls += 1;
            self.outcomes[at].kernel_ns += duration_ns as u128;
        }
    }
}
