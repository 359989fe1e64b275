//! The ranks of a job side by side: how evenly they share the work, and who keeps the others waiting.

mod collectives;
mod gather;
mod mpi;
mod table;

pub use collectives::Collective;
use collectives::Collectives;
pub use table::ranks;

use crate::model::{Filter, Result, Trace, Window};

/// What stands for a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member {
    Rank,
    /// No process has a rank.
    Process,
    /// One process drives several GPUs.
    Gpu,
}

/// Its times are unions of kernels, cut at the window's edges.
#[derive(Clone, Debug, Default)]
pub struct Rank {
    /// `rank 3`, or the process or GPU that stands for one.
    pub name: String,
    pub number: Option<u64>,
    /// Kernels that neither communicate nor copy.
    pub compute_ns: u64,
    pub communication_ns: u64,
    /// Communication while no compute ran.
    pub exposed_ns: u64,
    /// From its first kernel's start to its last one's end.
    pub span_ns: u64,
    /// Its communication kernels in the whole trace, which is what they are matched over.
    pub all_collectives: u64,
    /// `None` if it has no collective that another rank has too.
    pub waits: Option<Waits>,
}

/// A rank's part in the matched collectives of a window.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waits {
    /// How long it waited for later ranks.
    pub wait_ns: u128,
    /// In how many it arrived last.
    pub times_last: u64,
    /// The waits of all the others in those, summed.
    pub caused_ns: u128,
}

#[derive(Clone, Debug)]
pub struct Ranks {
    pub member: Member,
    /// Those that ran a kernel, in the order of their numbers.
    pub ranks: Vec<Rank>,
    /// The matched collectives in the window.
    pub collectives: u64,
    /// Those of them whose kernels have different names, or did not all run at one moment.
    pub doubtful: u64,
    /// Processes that ran kernels and have no rank, while others have one.
    pub left_out: u64,
    /// The collectives are MPI's calls, and not kernels.
    pub is_of_mpi: bool,
}

impl Ranks {
    /// The filter's name and range choose the collectives, and leave compute whole.
    pub fn of(trace: &Trace, window: Window) -> Result<Self> {
        Self::under(trace, window, trace.filter())
    }

    /// With every collective, whatever GPUs, name and range the filter has.
    pub fn unfiltered(trace: &Trace, window: Window) -> Result<Self> {
        Self::under(trace, window, &Filter::default())
    }

    fn under(trace: &Trace, window: Window, filter: &Filter) -> Result<Self> {
        Self::add_up(gather::gather(trace, window, filter)?)
    }

    /// For the report, which falls back on MPI's collectives. The other analyses are of the GPUs' time.
    fn gather_any(trace: &Trace, window: Window) -> Result<(Self, Collectives<'_>)> {
        let by_kernels = gather::gather(trace, window, trace.filter())?;
        let by_mpi =
            if by_kernels.0.matched_ranks() == 0 { mpi::gather(trace, window, &by_kernels.0)? } else { None };
        Ok(by_mpi.unwrap_or(by_kernels))
    }

    fn add_up((mut this, collectives): (Self, Collectives)) -> Result<Self> {
        for collective in collectives {
            this.add(&collective?);
        }
        Ok(this)
    }

    fn add(&mut self, collective: &Collective) {
        self.collectives += 1;
        self.doubtful += u64::from(collective.is_doubtful);
        for &(rank, wait_ns) in &collective.waits {
            self.ranks[rank].waits.get_or_insert_default().wait_ns += u128::from(wait_ns);
        }
        if let Some(last) = collective.last {
            let waits = self.ranks[last].waits.get_or_insert_default();
            waits.times_last += 1;
            waits.caused_ns += collective.wait_ns();
        }
    }

    /// The rank that caused the most waiting, if any did. Of equals, the first.
    pub fn straggler(&self) -> Option<(&Rank, Waits)> {
        let matched = self.ranks.iter().rev().filter_map(|rank| Some((rank, rank.waits?)));
        matched.filter(|(_, waits)| waits.caused_ns > 0).max_by_key(|(_, waits)| waits.caused_ns)
    }

    /// How many ranks take part in the matched collectives.
    pub fn matched_ranks(&self) -> usize {
        self.ranks.iter().filter(|rank| rank.waits.is_some()).count()
    }

    /// The waits of all ranks, summed.
    pub fn wait_ns(&self) -> u128 {
        self.ranks.iter().filter_map(|rank| rank.waits).map(|waits| waits.wait_ns).sum()
    }

    /// By how many percent a rank computes for longer than the mean of all; negative for less.
    pub fn imbalance_percent(&self, rank: &Rank) -> Option<f64> {
        let total_ns: u128 = self.ranks.iter().map(|rank| u128::from(rank.compute_ns)).sum();
        let excess_ns = (u128::from(rank.compute_ns) * self.ranks.len() as u128) as f64 - total_ns as f64;
        (self.ranks.len() > 1 && total_ns > 0).then(|| 100.0 * excess_ns / total_ns as f64)
    }

    /// The fewest and the most collectives of a rank, if they differ: matching by order may then be wrong.
    pub fn uneven_counts(&self) -> Option<(&Rank, &Rank)> {
        let fewest = self.ranks.iter().min_by_key(|rank| rank.all_collectives)?;
        let most = self.ranks.iter().rev().max_by_key(|rank| rank.all_collectives)?;
        (fewest.all_collectives != most.all_collectives && !self.is_of_mpi).then_some((fewest, most))
    }
}
