//! A row of the page: runs in order of time, with running sums, so that merging any number costs the same.

use std::ops::Range;

use super::runs::Run;
use crate::timeline::lanes::Place;

#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub events: u64,
    pub busy_ns: u64,
}

pub(super) struct Track {
    pub place: Place,
    runs: Vec<Run>,
    /// Up to and with each run, modulo 2⁶⁴. It lags behind `runs` until [`Self::settle`].
    through: Vec<Sums>,
    /// Whether its runs overlap, as in the last row of a lane that has too few.
    pub is_crowded: bool,
}

impl Track {
    pub fn new(place: Place, capacity: usize) -> Self {
        Self { place, runs: Vec::with_capacity(capacity), through: Vec::new(), is_crowded: false }
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Where a run belongs, by its times.
    fn slot(&self, run: &Run) -> usize {
        let is_before = |other: &Run| (other.start_ns, other.end_ns) <= (run.start_ns, run.end_ns);
        if self.runs.last().is_none_or(is_before) {
            self.runs.len()
        } else {
            self.runs.partition_point(is_before)
        }
    }

    pub fn has_room(&self, run: &Run) -> bool {
        let (before, after) = self.runs.split_at(self.slot(run));
        before.last().is_none_or(|other| other.end_ns <= run.start_ns)
            && after.first().is_none_or(|other| run.end_ns <= other.start_ns)
    }

    pub fn insert(&mut self, run: Run) {
        let slot = self.slot(&run);
        self.runs.insert(slot, run);
        self.through.truncate(slot);
    }

    /// Takes out the unfinished events, of which none starts before `since_ns`.
    pub fn remove_unfinished(&mut self, since_ns: u64) {
        let first = self.runs.partition_point(|run| run.start_ns < since_ns);
        self.runs.extract_if(first.., |run| run.tape.unfinished).for_each(drop);
        self.through.truncate(first);
    }

    pub fn settle(&mut self) {
        let mut sums = self.through.last().copied().unwrap_or_default();
        self.through.extend(self.runs[self.through.len()..].iter().map(|run| {
            sums.events += u64::from(run.events);
            sums.busy_ns = sums.busy_ns.wrapping_add(run.busy_ns);
            sums
        }));
    }

    pub fn sums(&self, runs: Range<usize>) -> Sums {
        let before = |index: usize| index.checked_sub(1).map_or(Sums::default(), |last| self.through[last]);
        let (low, high) = (before(runs.start), before(runs.end));
        Sums { events: high.events - low.events, busy_ns: high.busy_ns.wrapping_sub(low.busy_ns) }
    }

    /// The runs that touch a stretch; in a crowded track, those that may.
    pub fn near(&self, start_ns: u64, end_ns: u64) -> Range<usize> {
        let first = if self.is_crowded { 0 } else { self.runs.partition_point(|run| run.end_ns < start_ns) };
        first..self.runs.partition_point(|run| run.start_ns <= end_ns).max(first)
    }

    /// The time that its events take before a moment, as if each run's were spread evenly.
    pub fn busy_before(&self, time_ns: u64) -> u64 {
        let begun = self.runs.partition_point(|run| run.start_ns < time_ns);
        let to_come = self.runs[..begun].last().filter(|run| run.end_ns > time_ns).map_or(0, |run| {
            (u128::from(run.busy_ns) * u128::from(run.end_ns - time_ns) / u128::from(run.extent_ns())) as u64
        });
        self.sums(0..begun).busy_ns.wrapping_sub(to_come)
    }
}
