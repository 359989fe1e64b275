//! The stretch of a trace that an analysis looks at.

use std::ops::Range;

/// A half-open interval of trace time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub since_ns: u64,
    pub until_ns: u64,
}

impl Window {
    pub const ALL: Self = Self { since_ns: 0, until_ns: u64::MAX };

    pub fn contains(self, time_ns: u64) -> bool {
        (self.since_ns..self.until_ns).contains(&time_ns)
    }

    /// Whether any of an event lies inside. One without duration does if its moment does.
    pub fn overlaps(self, start_ns: u64, end_ns: u64) -> bool {
        self.contains(start_ns) || (start_ns < self.since_ns && end_ns > self.since_ns)
    }

    /// The part of an interval that lies inside; empty if none does.
    pub fn clip(self, start_ns: u64, end_ns: u64) -> Range<u64> {
        let inside = |time_ns: u64| time_ns.max(self.since_ns).min(self.until_ns);
        inside(start_ns)..inside(end_ns)
    }
}

/// Sorts intervals, and makes one of those that touch or overlap.
pub(crate) fn join_intervals(intervals: &mut Vec<Range<u64>>) {
    intervals.sort_by_key(|interval| interval.start);
    intervals.dedup_by(|later, earlier| {
        let joins = later.start <= earlier.end;
        if joins {
            earlier.end = earlier.end.max(later.end);
        }
        joins
    });
}

pub(crate) fn overlap_ns(a: &Range<u64>, b: &Range<u64>) -> u64 {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}
