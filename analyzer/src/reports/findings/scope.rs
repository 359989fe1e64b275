//! The stretches of each process that count as its loop: not set-up, warm-up, a pause or
//! a stretch whose kernels were filtered.

use std::ops::Range;

use crate::model::{Process, Trace, Window, join_intervals, overlap_ns};
use crate::reports::steps::{Pace, Series, Source, Step};

/// Fewer steady steps say nothing of what is typical.
const MIN_STEPS: usize = 3;
/// Among fewer, a slow one may be chance.
const MIN_STEPS_TO_STALL: usize = 8;

pub(super) struct Scope {
    pub window: Window,
    /// Whether steps tell the loop from what comes before it.
    pub has_steps: bool,
    /// By process.
    pub parts: Vec<Part>,
}

pub(super) struct Part {
    pub whole: Range<u64>,
    /// Both in order and disjoint.
    pauses: Vec<Range<u64>>,
    /// The pauses and the stalled steps.
    holes: Vec<Range<u64>>,
    pub steady_steps: usize,
    pub median_ns: u64,
    pub stalled: Vec<Stalled>,
}

/// A slow step that did not simply have more to compute. It is judged as a whole, by one rule.
pub(super) struct Stalled {
    pub during: Range<u64>,
    /// Beyond the median step and beyond its own extra kernel time.
    pub lost_ns: u64,
}

impl Scope {
    pub fn new(trace: &Trace, window: Window, steps: &[Series]) -> Self {
        let mut parts = Vec::new();
        for process in trace.processes() {
            let series = steps.iter().find(|series| series.process == process.index && is_loop(series));
            parts.push(Part::new(
                window,
                series,
                joined([process.paused(), process.kernels_filtered()].concat()),
            ));
        }
        Self { window, has_steps: steps.iter().any(is_loop), parts }
    }

    /// Whether all of an interval lies in the loop, and none of it in a stalled step.
    #[inline]
    pub fn holds(&self, process: usize, interval: &Range<u64>) -> bool {
        let Part { whole, holes, .. } = &self.parts[process];
        let next_hole = holes.get(holes.partition_point(|hole| hole.end <= interval.start));
        whole.start <= interval.start
            && interval.end <= whole.end
            && next_hole.is_none_or(|hole| interval.end <= hole.start)
    }

    /// How much of an interval lies in the loop.
    pub fn length_ns(&self, process: usize, interval: &Range<u64>) -> u64 {
        let Part { whole, pauses, .. } = &self.parts[process];
        let inside = interval.start.max(whole.start)..interval.end.min(whole.end);
        overlap_ns(interval, whole) - pauses.iter().map(|pause| overlap_ns(pause, &inside)).sum::<u64>()
    }

    /// Up to when the trace has all of a process's calls.
    pub fn sees_all_until_ns(&self, process: &Process) -> u64 {
        let has_lost =
            process.dropped() > 0 || process.damaged_segments() > 0 || process.lacks_its_beginning();
        match process.is_imported() || has_lost || !process.calls_filtered().is_empty() {
            true => 0,
            false => self.parts[process.index].pauses.first().map_or(u64::MAX, |pause| pause.start),
        }
    }
}

impl Part {
    fn new(window: Window, series: Option<&Series>, pauses: Vec<Range<u64>>) -> Self {
        let steady = series.map_or(&[][..], Series::steady);
        let whole = match series.map(|series| (series.steady_window(), series.is_truncated)) {
            Some((steady, false)) => window.clip(steady.since_ns, steady.until_ns),
            Some((steady, true)) => window.clip(steady.since_ns, u64::MAX),
            None => window.clip(0, u64::MAX),
        };
        let median_ns = Pace::of(steady).map_or(0, |pace| pace.median_ns());
        let stalled = stalled(steady, median_ns, &whole);
        let holes = joined(pauses.iter().chain(stalled.iter().map(|step| &step.during)).cloned().collect());
        Self { whole, pauses, holes, steady_steps: steady.len(), median_ns, stalled }
    }

    /// The loop of a process whose GPUs were `active`. Steps begin on the host, before their kernels.
    pub fn around(&self, active: &Range<u64>) -> Range<u64> {
        let start = if self.steady_steps > 0 { self.whole.start } else { active.start.max(self.whole.start) };
        // A series that was too long to keep has no end.
        let has_end = self.steady_steps > 0 && self.whole.end < u64::MAX;
        start..if has_end { self.whole.end } else { active.end.min(self.whole.end) }
    }
}

fn is_loop(series: &Series) -> bool {
    series.steady().len() >= MIN_STEPS
        && !matches!(series.source, Source::Kernels { may_be_layers: true, .. })
}

fn stalled(steady: &[Step], median_ns: u64, whole: &Range<u64>) -> Vec<Stalled> {
    if steady.len() < MIN_STEPS_TO_STALL {
        return Vec::new();
    }
    let median_kernel_ns = median(steady.iter().map(|step| step.kernel_ns));
    // Where most steps launch nothing, the others would all be stalls, and leave no kernel to judge.
    let working = || steady.iter().filter(|step| step.kernel_ns > 0).map(|step| step.duration_ns);
    let usual_working_ns = if median_kernel_ns == 0 { median(working()).saturating_mul(2) } else { 0 };
    let judge = |step: &Step| {
        if step.kernel_ns > 0 && step.duration_ns <= usual_working_ns {
            return None;
        }
        let extra_ns = step.duration_ns.saturating_sub(median_ns);
        let lost_ns = extra_ns.saturating_sub(step.kernel_ns.saturating_sub(median_kernel_ns));
        (lost_ns > extra_ns / 2).then(|| Stalled { during: step.start_ns..step.end_ns(), lost_ns })
    };
    steady.iter().filter(|step| step.is_slow && step.end_ns() <= whole.end).filter_map(judge).collect()
}

fn median(times_ns: impl Iterator<Item = u64>) -> u64 {
    let mut times_ns: Vec<_> = times_ns.collect();
    times_ns.sort_unstable();
    times_ns.get(times_ns.len() / 2).copied().unwrap_or(0)
}

fn joined(mut intervals: Vec<Range<u64>>) -> Vec<Range<u64>> {
    join_intervals(&mut intervals);
    intervals
}
