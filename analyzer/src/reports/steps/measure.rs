//! Credits work to the step that launched it.

use roctape_collector::format::tables::Kernel;
use roctape_collector::format::{Row, Span, Table};

use super::{Backlog, Series, Source, Step};
use crate::model::{Result, Scan, Trace, Window};

/// How long before its launch a GPU's clock can put a kernel and have it still be found.
const MAX_SKEW_NS: u64 = 1_000_000_000;
/// How far back among overlapping steps an owner is sought.
const MAX_OVERLAPPING: usize = 256;

/// Which of its times places a kernel or copy in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Clock {
    /// Or its start, if that is unknown.
    Launch,
    Start,
}

impl Clock {
    #[inline]
    pub fn read(self, launch_ns: Option<u64>, start_ns: u64) -> u64 {
        launch_ns.filter(|_| self == Self::Launch).unwrap_or(start_ns)
    }
}

/// Finds the step that a process was in at a moment.
pub(super) struct Owners<'s> {
    steps: &'s [Step],
    /// By step: the latest end of it and those before it.
    reach_ns: Vec<u64>,
    threads: hashbrown::HashSet<Option<u64>>,
}

impl<'s> Owners<'s> {
    pub fn new(steps: &'s [Step]) -> Self {
        let reach = |latest_ns: &mut u64, step: &Step| {
            *latest_ns = step.host_ns.end.max(*latest_ns);
            Some(*latest_ns)
        };
        Self {
            steps,
            threads: steps.iter().map(|step| step.thread).collect(),
            reach_ns: steps.iter().scan(0, reach).collect(),
        }
    }

    /// Of the open steps, the thread's own or else the last to begin. `begun` carries a guess from call to call.
    #[inline]
    pub fn at(&self, at_ns: u64, thread: Option<u64>, begun: &mut usize) -> Option<usize> {
        let has_begun = |step: &Step| step.host_ns.start <= at_ns;
        if self.steps.get(*begun).is_some_and(has_begun) || !self.steps[..*begun].last().is_none_or(has_begun)
        {
            *begun = self.steps.partition_point(has_begun);
        }
        let mut latest = None;
        for at in (0..*begun).rev().take(MAX_OVERLAPPING).take_while(|&at| self.reach_ns[at] > at_ns) {
            let step = &self.steps[at];
            if step.host_ns.end > at_ns {
                if step.thread.is_none() || step.thread == thread {
                    return Some(at);
                }
                latest = latest.or(Some(at));
            }
        }
        latest
    }

    /// The steps that the host was in at some time of an interval. A thread that has steps of its own is only in those.
    pub fn during(
        &self,
        start_ns: u64,
        end_ns: u64,
        thread: Option<u64>,
    ) -> impl Iterator<Item = (usize, &Step)> {
        let earlier = self.steps.partition_point(|step| step.host_ns.start <= start_ns);
        let first = self.reach_ns.partition_point(|&reach_ns| reach_ns <= start_ns);
        let first = first.max(earlier.saturating_sub(MAX_OVERLAPPING));
        let has_own = self.threads.contains(&thread) && thread.is_some();
        let begun =
            (first..).zip(&self.steps[first..]).take_while(move |(_, step)| step.host_ns.start < end_ns);
        begun.filter(move |(_, step)| step.host_ns.end > start_ns && (!has_own || step.thread == thread))
    }
}

/// The kernels or copies that the steps may have launched, with the columns that tell.
pub(super) fn launched<'t>(trace: &'t Trace, series: &Series, table: &'static Table) -> Scan<'t> {
    let since_ns = series.steps[0].host_ns.start.saturating_sub(MAX_SKEW_NS);
    let scan = trace.scan(table).of_process(&trace.processes()[series.process]);
    scan.starting_in(Window { since_ns, ..Window::ALL }).columns(&[
        "start_ns",
        "duration_ns",
        "launch_ns",
        "thread",
    ])
}

#[derive(Clone, Copy, Default)]
struct Work {
    kernels: u64,
    kernel_ns: u64,
    end_ns: u64,
    has_unlinked: bool,
}

impl Work {
    #[inline]
    fn add(&mut self, other: Self) {
        self.kernels += other.kernels;
        self.kernel_ns = self.kernel_ns.saturating_add(other.kernel_ns);
        self.end_ns = self.end_ns.max(other.end_ns);
        self.has_unlinked |= other.has_unlinked;
    }
}

/// By step.
fn work(scan: &Scan, Series { steps, clock, backlog, .. }: &Series) -> Result<Vec<Work>> {
    let owners = Owners::new(steps);
    let all = parking_lot::Mutex::new(vec![Work::default(); steps.len()]);
    scan.fold(Vec::new, |runs: &mut Vec<(usize, Work)>, batch| {
        let (process, mut begun) = (batch.process, 0);
        for kernel in batch.rows::<Kernel>().filter(|kernel| !backlog.has(kernel)) {
            let launch_ns = process.trace_ns(clock.read(kernel.launch_ns, kernel.start_ns));
            let Some(step) = owners.at(launch_ns, kernel.thread, &mut begun) else { continue };
            let work = Work {
                kernels: 1,
                kernel_ns: kernel.elapsed_ns(),
                end_ns: process.trace_ns(kernel.end_ns()),
                has_unlinked: kernel.launch_ns.is_none(),
            };
            match runs.last_mut() {
                Some((same, run)) if *same == step => run.add(work),
                _ => runs.push((step, work)),
            }
        }
        let mut all = all.lock();
        runs.drain(..).for_each(|(step, run)| all[step].add(run));
    })?;
    Ok(all.into_inner())
}

/// Gives steps their kernels, and with those their starts and durations.
pub(super) fn add_kernels(trace: &Trace, all: &mut [Series]) -> Result<()> {
    for series in all {
        let scan = launched(trace, series, Kernel::TABLE);
        let in_any_range = scan.clone().by_range(false);
        let mut whole = work(&in_any_range, series)?;
        // Steps that were cut from the kernels themselves keep them all.
        if matches!(series.source, Source::Range(_)) && whole.iter().any(|work| work.has_unlinked) {
            series.backlog = Backlog::find(trace, &trace.processes()[series.process])?;
            whole = work(&in_any_range, series)?;
        }
        // A name or a range chooses the kernels that are counted, and leaves durations alone.
        let is_chosen = trace.filter().name.is_some() || trace.filter().range.is_some();
        let named = is_chosen.then(|| work(&scan.named(), series)).transpose()?;
        let (mut left_ns, mut done_ns) = (0, 0);
        for ((step, work), counted) in
            series.steps.iter_mut().zip(&whole).zip(named.as_ref().unwrap_or(&whole))
        {
            let end_ns = step.host_ns.end.max(work.end_ns);
            // Steps that are open together do not queue behind each other, nor does one that finishes first.
            let is_queued = left_ns <= step.host_ns.start && done_ns < end_ns;
            step.start_ns = step.host_ns.start.max(if is_queued { done_ns } else { 0 });
            step.duration_ns = end_ns - step.start_ns;
            (step.kernels, step.kernel_ns) = (counted.kernels, counted.kernel_ns);
            (left_ns, done_ns) = (step.host_ns.end, end_ns);
        }
        series.has_kernels |= whole.iter().any(|work| work.kernels > 0);
    }
    Ok(())
}
