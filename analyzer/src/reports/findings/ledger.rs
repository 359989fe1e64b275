//! The time that each cause cost, by the call or kernel at which it did.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::Trace;

/// What happens less often is not the loop's doing.
const MIN_REPEATS: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cause {
    BlockingCopy,
    PageableCopy,
    Sync,
    Allocation,
    SlowCall,
    TinyKernel,
    /// A short gap after a tiny kernel, while the next was launched already.
    Dispatch,
    HostCode,
    /// Idle time before work whose launch is not in the trace.
    Unexplained,
    SmallGrid,
    Communication,
    /// The whole time of such kernels: unlike the others, it is no estimate of a gain.
    Scratch,
}

impl Cause {
    /// Whether it is time in kernels, and not time that the GPU waited.
    fn is_of_kernels(self) -> bool {
        matches!(self, Self::SmallGrid | Self::Communication | Self::Scratch)
    }

    /// Whether the site is only where the host happened to be late, so that all of a process's count as one.
    fn is_diffuse(self) -> bool {
        matches!(self, Self::HostCode | Self::TinyKernel | Self::Unexplained)
    }
}

/// What the trace can be asked about at a charge's moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Site {
    Call(u64),
    Kernel(u64),
    Copy,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub count: u64,
    pub lost_ns: u128,
    /// How long the calls or kernels themselves took.
    pub own_ns: u128,
    pub bytes: u128,
    /// The costliest of them, and when that began.
    pub worst_ns: u64,
    pub worst_at_ns: u64,
    /// When the costliest one's loss began.
    pub since_ns: u64,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.lost_ns += other.lost_ns;
        self.own_ns += other.own_ns;
        self.bytes += other.bytes;
        if other.worst_ns > self.worst_ns {
            (self.worst_ns, self.worst_at_ns, self.since_ns) =
                (other.worst_ns, other.worst_at_ns, other.since_ns);
        }
    }

    pub fn mean_own_ns(&self) -> u128 {
        self.own_ns / u128::from(self.count.max(1))
    }

    pub fn mean_lost_ns(&self) -> u128 {
        self.lost_ns / u128::from(self.count.max(1))
    }
}

/// How much a process counts for in the job's time.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    /// Its part of the time that all processes kept GPUs busy.
    pub share: f64,
    pub gpus: usize,
}

pub(super) struct Ledger {
    pub tallies: hashbrown::HashMap<(Cause, usize, Site), Tally>,
    /// By process.
    pub weights: Vec<Weight>,
    /// Whether set-up may be among the charges, so that the costliest of each kind is left out.
    pub may_hold_set_up: bool,
}

/// A cause's charges at the sites where it recurs.
pub(super) struct Bill {
    pub stake_ns: u64,
    /// Of all processes, summed.
    pub all: Tally,
    /// The site that cost the most, by name, and the process in which it did.
    pub top: Tally,
    pub top_name: String,
    pub top_site: Site,
    pub top_process: usize,
    pub top_percent: f64,
}

impl Ledger {
    /// The length and start of the longest wait that is left out as set-up.
    pub fn longest_set_up(&self) -> Option<(u64, u64)> {
        let waits =
            self.tallies.iter().filter(|((cause, ..), _)| self.may_hold_set_up && !cause.is_of_kernels());
        waits.map(|(_, tally)| (tally.worst_ns, tally.since_ns)).max()
    }

    /// A cause's charges by process and site, without those that are too rare or may be set-up.
    fn recurring(&self, cause: Cause) -> Vec<(usize, Site, Tally)> {
        let mut sites: Vec<_> = (self.tallies.iter())
            .filter(|((own, ..), _)| *own == cause)
            .map(|(&(_, process, site), &tally)| (process, site, tally))
            .collect();
        sites.sort_by_key(|(process, _, tally)| (*process, Reverse(tally.worst_ns), tally.worst_at_ns));
        let mut kept = Vec::new();
        for alike in sites.chunk_by_mut(|a, b| cause.is_diffuse() && a.0 == b.0) {
            let mut sum = Tally::default();
            alike.iter().for_each(|(.., tally)| sum.add(*tally));
            if sum.count < MIN_REPEATS {
                continue;
            }
            if self.may_hold_set_up && cause != Cause::Scratch {
                // The costliest counts as the mean of the others.
                let (worst_ns, costliest) = (u128::from(sum.worst_ns), &mut alike[0].2);
                let mean_ns = sum.lost_ns.saturating_sub(worst_ns) / u128::from(sum.count - 1);
                costliest.lost_ns = costliest.lost_ns.saturating_sub(worst_ns) + mean_ns;
            }
            kept.extend_from_slice(alike);
        }
        kept
    }

    pub fn bill(&self, trace: &Trace, cause: Cause) -> Option<Bill> {
        let mut sites = self.recurring(cause);
        sites.sort_by_key(|(process, _, tally)| (Reverse(tally.lost_ns), *process, tally.worst_at_ns));
        let mut all = Tally::default();
        let mut by_name = BTreeMap::new();
        for (process, site, tally) in sites {
            let Weight { share, gpus } = self.weights[process];
            // A gap is one on all of a process's GPUs, but a kernel runs on one.
            let spread = if cause.is_of_kernels() { gpus.max(1) } else { 1 };
            let stake_ns = tally.lost_ns as f64 * share / spread as f64;
            let owner = &trace.processes()[process];
            let name = match site {
                Site::Call(operation) => owner.operation_name(operation),
                Site::Kernel(symbol) => owner.kernel_name(symbol),
                Site::Copy => "a copy".into(),
            };
            by_name.entry(name).or_insert((0.0, process, site, tally)).0 += stake_ns;
            all.add(tally);
        }
        let stake_ns: f64 = by_name.values().map(|named| named.0).sum();
        let (name, (top_ns, top_process, top_site, top)) =
            by_name.into_iter().rev().max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        Some(Bill {
            stake_ns: stake_ns.round() as u64,
            all,
            top,
            top_name: name.into(),
            top_site,
            top_process,
            top_percent: 100.0 * top_ns / stake_ns,
        })
    }
}
