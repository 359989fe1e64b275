//! One pass in order of time, which charges each moment of a GPU to at most one cause.
//!
//! A gap is charged to what held up the thread that ended it. Work is charged only for the time in
//! which it ran alone, since nothing is gained by shortening what other work hides.

use std::collections::BTreeSet;
use std::ops::Range;

use roctape_collector::format::tables::Domain;

use super::events::{self, Event, Job, Way, What, Work};
use super::host::{Host, Stall};
use super::ledger::{Cause, Ledger, Site, Tally, Weight};
use super::scope::Scope;
use crate::model::{Gpus, Process, Result, Trace};

/// A kernel is tiny if it is shorter than this, and the next launch comes late, but by no more than that.
const TINY_KERNEL_NS: u64 = 50_000;
const LAUNCH_PACE_NS: u64 = 200_000;
/// Up to this much of a gap may be the GPU's own, where the trace has no launch to tell.
const DISPATCH_NS: u64 = 10_000;

/// What the pass found.
pub(super) struct Sweep {
    pub ledger: Ledger,
    /// The time in which the causes were looked for, as a mean of the processes like the stakes.
    pub examined_ns: u64,
    pub seen: Seen,
    pub has_unjudged_copies: bool,
}

/// What any kernel or copy had.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    pub launches: bool,
    pub grids: bool,
    pub scratch: bool,
}

/// A GPU, by the work that ends last.
#[derive(Clone, Copy)]
struct Lane {
    last: Event,
    work: Work,
    /// From when nothing else has run beside it.
    alone_ns: u64,
}

/// A process, by its work on all GPUs.
struct User {
    host: Host,
    /// From its first kernel's start.
    active: Option<Range<u64>>,
    busy_ns: u128,
    gpus: BTreeSet<u32>,
    has_reliable_gaps: bool,
}

struct Sweeper<'a> {
    scope: &'a Scope,
    lanes: Vec<Option<Lane>>,
    users: Vec<User>,
    tallies: Tallies,
    seen: Seen,
}

#[derive(Default)]
struct Tallies(hashbrown::HashMap<(Cause, usize, Site), Tally>);

/// Whether so much was dropped that a gap may be lost work.
pub(super) fn is_gappy(process: &Process) -> bool {
    process.dropped() > process.event_count() / 1000
}

pub(super) fn sweep(trace: &Trace, scope: &Scope) -> Result<Sweep> {
    let user = |process: &Process| User {
        host: Host::new(scope.sees_all_until_ns(process), process.why_untraced(Domain::Copies).is_none()),
        active: None,
        busy_ns: 0,
        gpus: BTreeSet::new(),
        has_reliable_gaps: !is_gappy(process),
    };
    let users = trace.processes().iter().map(user).collect();
    let mut sweeper =
        Sweeper { scope, lanes: Vec::new(), users, tallies: Tallies::default(), seen: Seen::default() };
    let gpus = Gpus::new(trace);
    let mut previous = None;
    for event in events::stream(trace, &gpus, scope.window) {
        let event = event?;
        if event.is_context && previous == Some(Event { is_context: false, ..event }) {
            continue;
        }
        previous = Some(event);
        let host = &mut sweeper.users[event.process as usize].host;
        match event.what {
            What::Call(call) => host.see_call(&event, call),
            What::Blit(way) => host.see_copy(&event, way),
            What::Work(work) => sweeper.see_work(event, work),
        }
    }
    Ok(sweeper.finish())
}

impl Sweeper<'_> {
    fn see_work(&mut self, event: Event, work: Work) {
        let (gpu, process) = (work.gpu as usize, event.process as usize);
        if let Job::Copy(way) = work.job {
            self.users[process].host.see_copy(&event, way);
        }
        self.seen.launches |= work.launch_ns.is_some();
        if let Job::Compute { narrow_permille, uses_scratch } = work.job {
            self.seen.grids |= narrow_permille.is_some();
            self.seen.scratch |= uses_scratch.is_some();
        }
        self.lanes.resize(self.lanes.len().max(gpu + 1), None);
        let mut next = Lane { last: event, work, alone_ns: event.start_ns };
        if let Some(lane) = self.lanes[gpu] {
            self.charge_alone(&lane, event.start_ns);
            self.charge_gap(&lane, &event, work);
            next = match event.end_ns > lane.last.end_ns {
                true => Lane { alone_ns: event.start_ns.max(lane.last.end_ns), ..next },
                false => Lane { alone_ns: lane.alone_ns.max(event.end_ns), ..lane },
            };
        }
        self.lanes[gpu] = Some(next);
        self.count(&event, work);
    }

    fn count(&mut self, event: &Event, work: Work) {
        let user = &mut self.users[event.process as usize];
        match (&mut user.active, work.job) {
            (Some(active), _) => active.end = active.end.max(event.end_ns),
            // What comes before a process's first kernel is set-up.
            (None, Job::Copy(_) | Job::Internal) => return,
            (None, _) => user.active = Some(event.start_ns..event.end_ns),
        }
        if !event.is_context && self.scope.holds(event.process as usize, &(event.start_ns..event.end_ns)) {
            user.busy_ns += u128::from(event.duration_ns());
            user.gpus.insert(work.gpu);
            if let Job::Compute { uses_scratch: Some(true), .. } = work.job {
                self.tallies.charge_work(Cause::Scratch, event, work, event.duration_ns(), event.start_ns);
            }
        }
    }

    fn charge_alone(&mut self, lane: &Lane, until_ns: u64) {
        let Lane { last: event, work, alone_ns } = lane;
        let (alone, process) = (*alone_ns..until_ns.min(event.end_ns), event.process as usize);
        let is_blameless = matches!(work.job, Job::Compute { narrow_permille: None | Some(0), .. } | Job::Copy(Way::Within));
        if is_blameless || alone.is_empty() || event.is_context || !self.scope.holds(process, &alone) {
            return;
        }
        let (alone_ns, user) = (alone.end - alone.start, &mut self.users[process]);
        match work.job {
            Job::Compute { narrow_permille, .. } => {
                let lost_ns = (u128::from(alone_ns) * u128::from(narrow_permille.unwrap_or(0)) / 1000) as u64;
                self.tallies.charge_work(Cause::SmallGrid, event, *work, lost_ns, event.start_ns);
            }
            Job::Communication => {
                self.tallies.charge_work(Cause::Communication, event, *work, alone_ns, event.start_ns)
            }
            Job::Copy(_) | Job::Internal if user.active.is_some() => {
                let stalls = user.host.threads.get_mut(&event.thread).map(|thread| &mut thread.stalls);
                let recent = stalls.into_iter().flatten().rev().take_while(|stall| stall.during.end > alone.start);
                let made_it = |stall: &&mut Stall| {
                    let is_launcher = work.launch_ns.is_some_and(|at_ns| stall.during.contains(&at_ns));
                    is_launcher && stall.is_copy() && stall.call.way != Way::Within
                };
                for stall in recent.filter(made_it) {
                    self.tallies.charge_stall(process, stall, overlap_ns(&stall.during, &alone));
                }
            }
            Job::Copy(_) | Job::Internal => {}
        }
    }

    fn charge_gap(&mut self, lane: &Lane, next: &Event, work: Work) {
        let process = next.process as usize;
        let user = &mut self.users[process];
        // While any of its GPUs works, a process may be waiting for that.
        let Some(active) = user.active.as_ref().filter(|_| user.has_reliable_gaps) else { return };
        let gap = lane.last.end_ns.max(active.end)..next.start_ns;
        if gap.is_empty() || next.is_context || !self.scope.holds(process, &gap) {
            return;
        }
        let Some(launch_ns) = work.launch_ns else {
            let lost_ns = (gap.end - gap.start).saturating_sub(DISPATCH_NS);
            return self.tallies.charge_work(Cause::Unexplained, next, work, lost_ns, gap.start);
        };
        let thread = user.host.threads.entry(next.thread).or_default();
        // Once the work is launched, the gap is the GPU's own, unless the call is still preparing a copy.
        let prepares = |stall: &Stall| stall.is_copy() && stall.during.contains(&launch_ns);
        let is_staged = matches!(work.job, Job::Copy(_)) && thread.stalls.back().is_some_and(prepares);
        let late = gap.start.max(thread.forgotten_until_ns)..if is_staged { gap.end } else { launch_ns.min(gap.end) };
        let mut left_ns = late.end.saturating_sub(late.start);
        let mut drainer = None;
        for stall in thread.stalls.iter_mut().rev().take_while(|stall| stall.during.end > late.start) {
            let inside_ns = overlap_ns(&stall.during, &late).min(left_ns);
            left_ns -= inside_ns;
            self.tallies.charge_stall(process, stall, inside_ns);
            drainer = Some(stall).filter(|stall| stall.during.start < late.start);
        }
        // A call that let the queue run dry cost the thread its lead, which would have hidden what followed.
        if let Some(stall) = drainer.filter(|stall| stall.cause.is_some()) {
            let lead_ns = (stall.during.end - stall.during.start).saturating_sub(stall.charged_ns).min(left_ns);
            left_ns -= lead_ns;
            self.tallies.charge_stall(process, stall, lead_ns);
        }
        let is_tiny = matches!(lane.work.job, Job::Compute { .. }) && lane.last.duration_ns() < TINY_KERNEL_NS;
        match (lane.work.is_replayed, work.is_replayed) {
            (true, true) if left_ns <= LAUNCH_PACE_NS => {}
            (false, false) if is_tiny && left_ns <= LAUNCH_PACE_NS => {
                self.tallies.charge_work(Cause::TinyKernel, &lane.last, lane.work, left_ns, lane.last.start_ns)
            }
            _ => self.tallies.charge_work(Cause::HostCode, next, work, left_ns, gap.start),
        }
    }

    fn finish(mut self) -> Sweep {
        for lane in std::mem::take(&mut self.lanes).into_iter().flatten() {
            self.charge_alone(&lane, u64::MAX);
        }
        let busy_ns = self.users.iter().map(|user| user.busy_ns).sum::<u128>().max(1);
        let weight = |user: &User| Weight { share: user.busy_ns as f64 / busy_ns as f64, gpus: user.gpus.len() };
        let weights: Vec<_> = self.users.iter().map(weight).collect();
        let examined = self.users.iter().enumerate().filter_map(|(process, user)| {
            Some(weights[process].share * self.scope.length_ns(process, user.active.as_ref()?) as f64)
        });
        Sweep {
            examined_ns: examined.sum::<f64>().round() as u64,
            ledger: Ledger { tallies: self.tallies.0, weights, may_hold_set_up: !self.scope.has_steps },
            seen: self.seen,
            has_unjudged_copies: self.users.iter().any(|user| user.host.has_unjudged_copies),
        }
    }
}

impl Tallies {
    fn charge_work(&mut self, cause: Cause, event: &Event, work: Work, lost_ns: u64, since_ns: u64) {
        if lost_ns > 0 {
            let site = if matches!(work.job, Job::Copy(_)) { Site::Copy } else { Site::Kernel(work.symbol) };
            self.0.entry((cause, event.process as usize, site)).or_default().add(Tally {
                count: 1,
                lost_ns: lost_ns.into(),
                own_ns: event.duration_ns().into(),
                bytes: 0,
                worst_ns: lost_ns,
                worst_at_ns: event.start_ns,
                since_ns,
            });
        }
    }

    /// A call can be charged several times, and counts once.
    fn charge_stall(&mut self, process: usize, stall: &mut Stall, lost_ns: u64) {
        let Some(cause) = stall.cause.filter(|_| lost_ns > 0) else { return };
        let is_new = u64::from(stall.charged_ns == 0);
        stall.charged_ns = stall.charged_ns.saturating_add(lost_ns);
        self.0.entry((cause, process, Site::Call(stall.call.operation.into()))).or_default().add(Tally {
            count: is_new,
            lost_ns: lost_ns.into(),
            own_ns: (is_new * (stall.during.end - stall.during.start)).into(),
            bytes: (is_new * stall.call.bytes).into(),
            worst_ns: stall.charged_ns,
            worst_at_ns: stall.during.start,
            since_ns: stall.during.start,
        });
    }
}

pub(super) fn overlap_ns(a: &Range<u64>, b: &Range<u64>) -> u64 {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}
