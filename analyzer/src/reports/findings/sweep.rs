//! One pass in order of time, which charges each moment of a GPU to at most one cause.
//!
//! A gap is charged to what held up the thread that ended it. Work is charged only for the time in
//! which it ran alone, since nothing is gained by shortening what other work hides.

use std::collections::BTreeSet;
use std::ops::Range;

use roctape_collector::format::tables::Domain;

use super::events::{self, Event, Job, Way, What, Work};
use super::host::Host;
use super::ledger::{Cause, Ledger, Weight};
use super::scope::Scope;
use super::tallies::Tallies;
use crate::model::{Gpus, Process, Result, Trace, overlap_ns};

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
    /// The gaps in that time, charged or not.
    pub idle_ns: u64,
    /// From the first loop's start to the last one's end. `None` if no kernel ran.
    pub during: Option<Range<u64>>,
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
    alone_since_ns: u64,
    /// How long it ran alone before that.
    alone_ns: u64,
}

/// A process, by its work on all GPUs.
struct User {
    host: Host,
    /// From its first kernel's start.
    active: Option<Range<u64>>,
    busy_ns: u128,
    idle_ns: u64,
    /// Those on which it ran kernels.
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

/// Whether so much was dropped that a gap may be lost work.
pub(super) fn is_gappy(process: &Process) -> bool {
    process.dropped() > process.event_count() / 1000
}

pub(super) fn sweep(trace: &Trace, scope: &Scope) -> Result<Sweep> {
    let user = |process: &Process| User {
        host: Host::new(scope.sees_all_until_ns(process), process.why_untraced(Domain::Copies).is_none()),
        active: None,
        busy_ns: 0,
        idle_ns: 0,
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
        let mut next = Lane { last: event, work, alone_since_ns: event.start_ns, alone_ns: 0 };
        if let Some(mut lane) = self.lanes[gpu] {
            self.leave_alone(&mut lane, event.start_ns);
            self.charge_gap(&lane, &event, work);
            if event.end_ns > lane.last.end_ns {
                self.charge_kernel(&lane);
                next.alone_since_ns = event.start_ns.max(lane.last.end_ns);
            } else {
                next = Lane { alone_since_ns: lane.alone_since_ns.max(event.end_ns), ..lane };
            }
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
            if !matches!(work.job, Job::Copy(_)) {
                user.gpus.insert(work.gpu);
            }
            if let Job::Compute { uses_scratch: Some(true), .. } = work.job {
                self.tallies.charge_work(Cause::Scratch, event, work, event.duration_ns(), event.start_ns);
            }
        }
    }

    /// Ends a stretch in which a lane's work ran alone. A copy's is charged to the call that waited for it.
    fn leave_alone(&mut self, lane: &mut Lane, until_ns: u64) {
        let Lane { last: event, work, .. } = *lane;
        let (alone, process) = (lane.alone_since_ns..until_ns.min(event.end_ns), event.process as usize);
        if alone.is_empty() || event.is_context || !self.scope.holds(process, &alone) {
            return;
        }
        lane.alone_ns += alone.end - alone.start;
        let user = &mut self.users[process];
        if matches!(work.job, Job::Copy(_) | Job::Internal) && user.active.is_some() {
            let stalls = user.host.threads.get_mut(&event.thread).map(|thread| &mut thread.stalls);
            let recent =
                stalls.into_iter().flatten().rev().take_while(|stall| stall.during.end > alone.start);
            for stall in recent.filter(|stall| stall.launched(&work) && stall.call.way != Way::Within) {
                self.tallies.charge_stall(process, stall, overlap_ns(&stall.during, &alone));
            }
        }
    }

    fn charge_kernel(&mut self, &Lane { last, work, alone_ns, .. }: &Lane) {
        let (cause, lost_ns) = match work.job {
            Job::Compute { narrow_permille: Some(permille @ 1..), .. } => {
                (Cause::SmallGrid, (u128::from(alone_ns) * u128::from(permille) / 1000) as u64)
            }
            Job::Communication => (Cause::Communication, alone_ns),
            _ => return,
        };
        self.tallies.charge_work(cause, &last, work, lost_ns, last.start_ns);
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
        let gap_ns = gap.end - gap.start;
        user.idle_ns += gap_ns;
        let is_tiny =
            matches!(lane.work.job, Job::Compute { .. }) && lane.last.duration_ns() < TINY_KERNEL_NS;
        let after_tiny = |tallies: &mut Tallies, cause, lost_ns| {
            tallies.charge_work(cause, &lane.last, lane.work, lost_ns, lane.last.start_ns)
        };
        if is_tiny && gap_ns <= DISPATCH_NS {
            let launched_ns = work.launch_ns.unwrap_or(0).clamp(gap.start, gap.end);
            after_tiny(&mut self.tallies, Cause::Dispatch, gap.end - launched_ns);
        }
        let Some(launch_ns) = work.launch_ns else {
            let lost_ns = gap_ns.saturating_sub(DISPATCH_NS);
            return self.tallies.charge_work(Cause::Unexplained, next, work, lost_ns, gap.start);
        };
        let thread = user.host.threads.entry(next.thread).or_default();
        // Once the work is launched, the gap is the GPU's own, unless the call is still staging a copy.
        let stager = thread.stalls.back().filter(|stall| gap_ns > DISPATCH_NS && stall.launched(&work));
        let until_ns = stager.map_or(launch_ns, |stall| stall.during.end);
        let late = gap.start.max(thread.forgotten_until_ns)..until_ns.min(gap.end);
        let left_ns = self.tallies.charge_stalls(process, thread, &late);
        match (lane.work.is_replayed, work.is_replayed, left_ns <= LAUNCH_PACE_NS) {
            (true, true, true) => {}
            (false, false, true) if is_tiny => after_tiny(&mut self.tallies, Cause::TinyKernel, left_ns),
            _ => self.tallies.charge_work(Cause::HostCode, next, work, left_ns, gap.start),
        }
    }

    fn finish(mut self) -> Sweep {
        for mut lane in std::mem::take(&mut self.lanes).into_iter().flatten() {
            self.leave_alone(&mut lane, u64::MAX);
            self.charge_kernel(&lane);
        }
        let busy_ns = self.users.iter().map(|user| user.busy_ns).sum::<u128>().max(1);
        let weight =
            |user: &User| Weight { share: user.busy_ns as f64 / busy_ns as f64, gpus: user.gpus.len() };
        let weights: Vec<_> = self.users.iter().map(weight).collect();
        let examined = self.users.iter().enumerate().filter_map(|(process, user)| {
            Some(weights[process].share * self.scope.length_ns(process, user.active.as_ref()?) as f64)
        });
        let idle = self.users.iter().zip(&weights).map(|(user, weight)| weight.share * user.idle_ns as f64);
        let working = self.users.iter().zip(&self.scope.parts).filter(|(user, _)| user.busy_ns > 0);
        let loops = working.filter_map(|(user, part)| Some(part.around(user.active.as_ref()?)));
        Sweep {
            idle_ns: idle.sum::<f64>().round() as u64,
            during: loops.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)),
            examined_ns: examined.sum::<f64>().round() as u64,
            ledger: Ledger { tallies: self.tallies.0, weights, may_hold_set_up: !self.scope.has_steps },
            seen: self.seen,
            has_unjudged_copies: self.users.iter().any(|user| user.host.has_unjudged_copies),
        }
    }
}
