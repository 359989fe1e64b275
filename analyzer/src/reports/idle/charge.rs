//! Divides each gap of a slice among its causes.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::ops::Range;

use roctape_collector::format::Cell;
use roctape_collector::format::tables::{Direction, Kernel, Transfer};
use serde::{Deserialize, Serialize};

use super::functions::{FunctionNames, Sampled};
use super::host::{Host, Launcher, Names};
use super::ledger::{Accounts, Ledger};
use super::stretches::{MAX_STEP_NS, Run, Runs};
use super::{Cause, Charge, IdleGap, MAX_GAPS};
use crate::classify::CallKind;
use crate::model::{Process, Result, Trace};
use crate::reports::gpu::lanes::Slice;
use crate::reports::gpu::walk::{Detail, Gap, Visitor, Work};

/// Launched work that takes longer than this to start on an idle GPU is taken to wait for something.
const MAX_LATENCY_NS: u64 = 50_000;
const UNKNOWN: u64 = u64::MAX;

/// Of work that starts together, the first to be launched ends the gap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Launch {
    at_ns: u64,
    process: u32,
    thread: u64,
    /// The graph launch that it is a part of, or [`UNKNOWN`].
    replay: u64,
    is_kernel: bool,
    /// A kernel's symbol, or a copy's direction.
    what: u64,
}

impl Launch {
    #[inline]
    fn new(process: &Process, launch_ns: Option<u64>, thread: Option<u64>, replay: Option<u64>) -> Self {
        Self {
            at_ns: launch_ns.map_or(UNKNOWN, |ns| process.trace_ns(ns)),
            process: process.index as u32,
            thread: thread.unwrap_or(UNKNOWN),
            replay: replay.unwrap_or(UNKNOWN),
            is_kernel: false,
            what: 0,
        }
    }

    fn name(&self, trace: &Trace) -> String {
        match (self.is_kernel, Option::<Direction>::from_word(self.what)) {
            (true, _) => trace.processes()[self.process as usize].kernel_name(self.what).into(),
            (false, Some(direction)) => format!("{} copy", direction.name()),
            (false, None) => "copy".into(),
        }
    }

    fn shares_replay_with(&self, other: &Self) -> bool {
        self.replay != UNKNOWN && (self.process, self.replay) == (other.process, other.replay)
    }
}

impl Detail for Launch {
    const COLUMNS: &[&str] = &["launch_ns", "thread", "call", "graph"];

    fn of_kernels<'t>(_: &'t Trace, process: &'t Process) -> impl FnMut(&Kernel) -> Self + 't {
        |kernel| Self {
            is_kernel: true,
            what: kernel.symbol,
            ..Self::new(process, kernel.launch_ns, kernel.thread, kernel.call.filter(|_| kernel.graph))
        }
    }

    fn of_copy(process: &Process, copy: &Transfer) -> Self {
        let replay = copy.call.filter(|_| copy.graph);
        Self { what: copy.direction.to_word(), ..Self::new(process, copy.launch_ns, copy.thread, replay) }
    }
}

/// What one slice adds to [`super::Idle`].
pub(super) struct Charged {
    pub gaps: u64,
    pub by_cause: Vec<Charge>,
    pub by_range: Vec<Charge>,
    pub by_function: Vec<(String, u64)>,
    pub longest: Vec<IdleGap>,
    pub runs: Runs,
}

struct LongGap {
    during: Range<u64>,
    before: Option<Launch>,
    after: Launch,
    /// An account, and its part.
    largest: (u32, u64),
    function: Option<usize>,
}

struct Charger<'a> {
    slice: &'a Slice<'a>,
    host: Host<'a>,
    sampled: Sampled<'a>,
    by_cause: Ledger,
    by_range: Ledger,
    gaps: u64,
    longest: Vec<LongGap>,
    /// A gap that is no longer than this is not among the longest.
    floor_ns: u64,
    runs: Runs,
    /// Of the gap in hand: whether the filter keeps it, and whether a call in it can wait for the GPU.
    is_kept: bool,
    has_waited: bool,
    /// And the function that it was sampled in most.
    function: Option<usize>,
}

/// Why a gap was there, as far as launch-bound stretches care.
enum Verdict {
    /// The host launched without waiting, and too late.
    Dry,
    /// The work was there in time.
    Fed,
    Other,
}

impl Charger<'_> {
    #[inline]
    fn charge(&mut self, cause: u32, range: u32, ns: u64) {
        if self.is_kept && ns > 0 {
            self.by_cause.charge(cause, ns);
            self.by_range.charge(range, ns);
        }
    }

    #[inline]
    fn charge_unnamed(&mut self, cause: Cause, ns: u64) {
        self.charge(Accounts::unnamed(cause), Accounts::unnamed(cause), ns);
    }

    /// Charges the host from the gap's start until it has made the launch, and returns that moment.
    #[inline]
    fn charge_host(&mut self, who: Launcher, during: &Range<u64>, launch_ns: u64) -> Result<u64> {
        use CallKind::*;
        let (mut now_ns, is_late) = (during.start, launch_ns >= during.start);
        while now_ns < during.end {
            let doing = self.host.doing(who, now_ns)?;
            // Other tools give the call's start for the launch, so there the work may be enqueued at any time in it.
            let is_launching = doing.call.is_some_and(|call| {
                if is_late { call.start_ns <= launch_ns } else { call.start_ns == launch_ns }
            });
            let limit_ns = if is_launching { during.end } else { launch_ns.min(during.end) };
            if now_ns >= limit_ns {
                break;
            }
            self.has_waited |= doing.call.and_then(|call| call.call).is_some_and(|kind| {
                kind.is_sync() || matches!(kind, BlockingCopy | DeviceAlloc | DeviceFree | Pin | Unpin)
            });
            let until_ns = doing.until_ns.min(limit_ns);
            self.charge(doing.call.map_or(doing.range, |call| call.account), doing.range, until_ns - now_ns);
            now_ns = until_ns;
        }
        Ok(now_ns)
    }

    #[inline]
    fn divide(&mut self, gap: &Gap<Launch>) -> Result<Verdict> {
        let (during, launch) = (&gap.during, &gap.after.detail);
        if launch.at_ns == UNKNOWN || launch.thread == UNKNOWN {
            self.charge_unnamed(Cause::Unlinked, during.end - during.start);
            return Ok(Verdict::Other);
        }
        let process = &self.slice.lane.trace.processes()[launch.process as usize];
        let who = self.host.launcher(process, launch.thread);
        self.has_waited = false;
        let launched_ns = self.charge_host(who, during, launch.at_ns)?;
        if self.is_kept {
            self.function = self.sampled.count(process.index, launch.thread, during.start..launched_ns)?;
        }
        let rest = match launched_ns > during.start {
            _ if launched_ns < during.end && gap.after.start_ns - launched_ns > MAX_LATENCY_NS => {
                Cause::Dependency
            }
            true => Cause::LaunchLatency,
            false => Cause::Dispatch,
        };
        self.charge_unnamed(rest, during.end - launched_ns);
        let is_whole =
            gap.after.start_ns == during.end && gap.before.is_some_and(|work| work.end_ns == during.start);
        let is_brief = is_whole && during.end - during.start <= MAX_STEP_NS;
        Ok(match rest {
            _ if self.has_waited || !is_brief || who.outside == Cause::Host => Verdict::Other,
            Cause::Dependency => Verdict::Other,
            Cause::Dispatch => Verdict::Fed,
            _ if gap.before.is_some_and(|work| work.detail.shares_replay_with(launch)) => Verdict::Fed,
            _ => Verdict::Dry,
        })
    }

    fn keep_longest(&mut self) {
        self.longest.sort_by_key(|gap| Reverse(gap.during.end - gap.during.start));
        self.longest.truncate(MAX_GAPS);
        self.floor_ns = self.longest.last().map_or(0, |gap| gap.during.end - gap.during.start);
    }
}

impl Visitor<Launch> for Charger<'_> {
    #[inline]
    fn work(&mut self, work: &Work<Launch>) {
        let counts = work.detail.is_kernel && !work.is_context && work.start_ns >= self.slice.part.since_ns;
        self.runs.kernels += u64::from(counts);
    }

    #[inline]
    fn gap(&mut self, gap: &Gap<Launch>) -> Result<()> {
        let (during, after) = (gap.during.clone(), gap.after.detail);
        (self.is_kept, self.function) = (!gap.after.is_context, None);
        match self.divide(gap)? {
            Verdict::Dry if self.is_kept => {
                let launcher = (after.process as usize, after.thread);
                self.runs.push(Run::of_gap(&during, launcher, self.runs.kernels, after.is_kernel));
            }
            Verdict::Dry | Verdict::Fed => {}
            Verdict::Other => self.runs.interrupt(),
        }
        if self.is_kept {
            self.gaps += 1;
            self.by_range.close(during.start);
            let largest = self.by_cause.close(during.start);
            if during.end - during.start > self.floor_ns {
                self.longest.push(LongGap {
                    during,
                    before: gap.before.map(|work| work.detail),
                    after,
                    largest,
                    function: self.function,
                });
                if self.longest.len() == 2 * MAX_GAPS {
                    self.keep_longest();
                }
            }
        }
        Ok(())
    }
}

impl LongGap {
    fn named(&self, slice: &Slice, accounts: &Accounts, functions: &FunctionNames) -> IdleGap {
        let (trace, (cause, name)) = (slice.lane.trace, accounts.get(self.largest.0));
        IdleGap {
            gpu: slice.lane.name.clone(),
            start_ns: self.during.start,
            duration_ns: self.during.end - self.during.start,
            previous: self.before.map(|work| work.name(trace)),
            next: self.after.name(trace),
            process: self.after.process as usize,
            thread: Some(self.after.thread).filter(|&thread| thread != UNKNOWN),
            cause,
            name,
            cause_ns: self.largest.1,
            function: self.function.map(|at| functions.borrow()[at].clone()),
        }
    }
}

impl Charged {
    pub fn of(slice: &Slice) -> Result<Self> {
        let (names, functions) = (RefCell::new(Names::new()), FunctionNames::default());
        let mut charger = Charger {
            slice,
            host: Host::new(slice, &names)?,
            sampled: Sampled::new(slice, &functions)?,
            by_cause: Ledger::default(),
            by_range: Ledger::default(),
            gaps: 0,
            longest: Vec::new(),
            floor_ns: 0,
            runs: Runs::default(),
            is_kept: false,
            has_waited: false,
            function: None,
        };
        slice.walk(&mut charger)?;
        charger.keep_longest();
        let accounts = &names.borrow().accounts;
        let longest = charger.longest.iter().map(|gap| gap.named(slice, accounts, &functions)).collect();
        let as_host = |charge: Charge| match charge.cause {
            Cause::OwnCode => Charge { cause: Cause::Host, ..charge },
            _ => charge,
        };
        Ok(Self {
            gaps: charger.gaps,
            by_cause: charger.by_cause.charges(accounts).collect(),
            by_range: charger.by_range.charges(accounts).map(as_host).collect(),
            by_function: functions
                .take()
                .into_iter()
                .zip(charger.sampled.counts)
                .filter(|&(_, count)| count > 0)
                .collect(),
            longest,
            runs: charger.runs,
        })
    }
}
