//! Why the GPUs were idle: each gap charged to what the thread that launched the next work was doing.

mod charge;
mod functions;
mod host;
mod ledger;
mod stretches;
mod table;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use stretches::{Stretch, Stretches};
pub use table::idle;

use self::charge::Charged;
use self::ledger::Totals;
use super::gpu::lanes::Lane;
use crate::classify::CallKind;
use crate::model::{Result, Trace, Window};
use crate::names::shorten;
use crate::units::{count, counted};

/// How many of the longest gaps are kept.
const MAX_GAPS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// The host was inside a device, stream or event synchronisation.
    Sync,
    BlockingCopy,
    /// It allocated, freed, pinned or unpinned memory.
    Allocation,
    /// It was inside a kernel or graph launch.
    Launch,
    OtherCall,
    /// It was in no traced call.
    OwnCode,
    /// It had not launched the work yet, and its calls were not recorded.
    Host,
    /// The work was launched during the gap, and started soon after.
    LaunchLatency,
    /// The work was queued before the gap, which is short: HTA's kernel wait.
    Dispatch,
    /// The work was queued and long did not start: HTA's other.
    Dependency,
    /// The trace does not say when or where the work was launched.
    Unlinked,
}

impl Cause {
    fn of_call(kind: CallKind) -> Self {
        use CallKind::*;
        match kind {
            DeviceSync | StreamSync | EventSync => Self::Sync,
            BlockingCopy => Self::BlockingCopy,
            DeviceAlloc | DeviceFree | PoolAlloc | PoolFree | Pin | Unpin => Self::Allocation,
            Launch | GraphLaunch => Self::Launch,
            _ => Self::OtherCall,
        }
    }

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sync => "synchronisation",
            Self::BlockingCopy => "blocking-copy",
            Self::Allocation => "allocation",
            Self::Launch => "launch-call",
            Self::OtherCall => "other-call",
            Self::OwnCode => "own-code",
            Self::Host => "host",
            Self::LaunchLatency => "launch-latency",
            Self::Dispatch => "dispatch",
            Self::Dependency => "dependency",
            Self::Unlinked => "unlinked",
        }
    }

    /// Whether the GPU waited for the host to launch: HTA's host wait.
    pub fn is_host(self) -> bool {
        self <= Self::Host
    }
}

/// Idle time that has one cause, summed over the GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charge {
    pub cause: Cause,
    /// The call; or for [`Cause::OwnCode`] and [`Cause::Host`] the innermost range, if there was one.
    pub name: Option<String>,
    pub idle_ns: u64,
    /// The gaps that it has a part of.
    pub gaps: u64,
    /// Its largest part of any gap, and where that gap starts.
    pub max_ns: u64,
    pub max_at_ns: u64,
}

/// One stretch in which a GPU had no work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdleGap {
    pub gpu: String,
    pub start_ns: u64,
    pub duration_ns: u64,
    /// The kernel or copy before it; unknown if that ended before the window.
    pub previous: Option<String>,
    /// The one that ended it, and who launched that: a position in [`Trace::processes`], and a thread.
    pub next: String,
    pub process: usize,
    pub thread: Option<u64>,
    /// Its largest charge, as in a [`Charge`].
    pub cause: Cause,
    pub name: Option<String>,
    pub cause_ns: u64,
    /// The function that had most of the launching thread's samples in it, if there were any.
    pub function: Option<String>,
}

/// The idle time between each GPU's first work and its last. With a range or a name in the filter,
/// only the gaps that the chosen work ended.
#[derive(Clone, Debug, Default)]
pub struct Idle {
    /// The GPUs that did any work in the trace.
    pub gpus: usize,
    /// Their time in the window from first work to last, without pauses. Like all here, summed over them.
    pub active_ns: u64,
    pub idle_ns: u64,
    pub gaps: u64,
    /// Largest first. They add up to `idle_ns`.
    pub by_cause: Vec<Charge>,
    /// Likewise, with all the host's time as [`Cause::Host`] under its innermost range.
    pub by_range: Vec<Charge>,
    /// The samples of the launching threads while the GPU waited for them, by the function responsible. Most first.
    pub by_function: Vec<(String, u64)>,
    /// Longest first, at most 100.
    pub longest: Vec<IdleGap>,
    pub stretches: Stretches,
}

impl Idle {
    pub fn of(trace: &Trace, window: Window) -> Result<Self> {
        let lanes = Lane::all(trace, window)?;
        let mut idle = Self { gpus: lanes.len(), ..Self::default() };
        let (mut by_cause, mut by_range) = (Totals::default(), Totals::default());
        let mut by_function = BTreeMap::<String, u64>::new();
        for (lane, slices) in lanes.iter().zip(Lane::read_all(&lanes, window, Charged::of)?) {
            idle.active_ns =
                idle.active_ns.saturating_add(lane.recorded_ns(window, lane.first_ns, lane.last_ns));
            let mut runs = Vec::new();
            for slice in slices {
                idle.gaps += slice.gaps;
                by_cause.extend(slice.by_cause);
                by_range.extend(slice.by_range);
                for (function, samples) in slice.by_function {
                    let all = by_function.entry(function).or_default();
                    *all = all.saturating_add(samples);
                }
                idle.longest.extend(slice.longest);
                runs.push(slice.runs);
            }
            idle.longest.sort_by_key(|gap| (Reverse(gap.duration_ns), gap.start_ns));
            idle.longest.truncate(MAX_GAPS);
            idle.stretches.add(&lane.name, runs);
        }
        (idle.by_cause, idle.by_range) = (by_cause.largest_first(), by_range.largest_first());
        idle.by_function = by_function.into_iter().collect();
        idle.by_function.sort_by_key(|&(_, samples)| Reverse(samples));
        idle.idle_ns = idle.charged_ns(|_| true);
        Ok(idle)
    }

    fn samples(&self) -> u64 {
        self.by_function.iter().fold(0, |all, &(_, samples)| all.saturating_add(samples))
    }

    /// The function that the GPU waited for most, if samples tell.
    pub fn blame_in_words(&self) -> Option<String> {
        let (function, samples) = self.by_function.first()?;
        let (samples, all) = (count(*samples), counted(self.samples(), "sample", "samples"));
        Some(format!(
            "The launching thread was in {} at {samples} of its {all} in the gaps.",
            shorten(function, 40)
        ))
    }

    /// The idle time of some causes.
    pub fn charged_ns(&self, is_wanted: impl Fn(Cause) -> bool) -> u64 {
        let charges = self.by_cause.iter().filter(|charge| is_wanted(charge.cause));
        charges.map(|charge| charge.idle_ns).fold(0, u64::saturating_add)
    }
}
