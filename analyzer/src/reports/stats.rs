//! Statistics of durations, from exact integer sums: the same in whatever order events are added.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Topic;
use super::tally::Merge;
use crate::model::{Trace, Window};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::count;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stats {
    pub count: u64,
    pub total_ns: u128,
    /// Modulo 2¹²⁸.
    squares: u128,
    pub min_ns: u64,
    pub max_ns: u64,
    inverted: u64,
    /// Some came in parts, so that only their sum is known.
    has_parts: bool,
}

impl Default for Stats {
    fn default() -> Self {
        Self { count: 0, total_ns: 0, squares: 0, min_ns: u64::MAX, max_ns: 0, inverted: 0, has_parts: false }
    }
}

impl Stats {
    /// Adds a duration as recorded. A negative one counts as zero.
    #[inline]
    pub fn add(&mut self, duration_ns: i64) {
        if duration_ns < 0 {
            self.inverted += 1;
        }
        let ns = duration_ns.max(0) as u64;
        self.count += 1;
        self.total_ns += u128::from(ns);
        self.squares = self.squares.wrapping_add(u128::from(ns) * u128::from(ns));
        // Branches that are seldom taken cost less than two more stores for every row.
        if ns < self.min_ns {
            self.min_ns = ns;
        }
        if ns > self.max_ns {
            self.max_ns = ns;
        }
    }

    /// Adds a later part of a duration that is counted already.
    pub fn prolong(&mut self, part_ns: i64) {
        self.total_ns += part_ns.max(0) as u128;
        self.has_parts = true;
    }

    pub fn if_any<T>(&self, value: T) -> Option<T> {
        (self.count > 0).then_some(value)
    }

    fn if_whole<T>(&self, value: T) -> Option<T> {
        self.if_any(value).filter(|_| !self.has_parts)
    }

    /// The sample standard deviation, of two or more.
    pub fn stddev_ns(&self) -> Option<f64> {
        if self.count < 2 || self.has_parts {
            return None;
        }
        let count = u128::from(self.count);
        // With the mean as floor + rest / count, Σ(x − floor)² is an integer. It is exact in
        // wrapping arithmetic if it fits, which this bound ensures, so nothing large cancels.
        u128::from(self.max_ns - self.min_ns).pow(2).checked_mul(count)?;
        let (floor, rest) = (self.total_ns / count, self.total_ns % count);
        let around_floor = self.squares.wrapping_sub(floor.wrapping_mul(self.total_ns + rest));
        let (whole, fraction) = (rest * rest / count, rest * rest % count);
        let around_mean = (around_floor - whole) as f64 - fraction as f64 / count as f64;
        Some((around_mean / (count - 1) as f64).sqrt())
    }
}

impl Merge for Stats {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.total_ns += other.total_ns;
        self.squares = self.squares.wrapping_add(other.squares);
        self.min_ns = self.min_ns.min(other.min_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
        self.inverted += other.inverted;
        self.has_parts |= other.has_parts;
    }
}

/// The events of one name, with what their report adds to the statistics.
pub(super) struct Group<X> {
    pub name: String,
    pub stats: Stats,
    pub extra: X,
    /// The time of which `percent` is a share.
    whole_ns: u128,
}

impl<X> Group<X> {
    pub fn new(name: String, stats: Stats, extra: X, whole_ns: u128) -> Self {
        Self { name, stats, extra, whole_ns }
    }

    pub fn percent(&self) -> f64 {
        100.0 * self.stats.total_ns as f64 / self.whole_ns as f64
    }
}

/// The groups by total time, largest first, and then by name.
pub(super) fn groups<X>(by_name: HashMap<String, (Stats, X)>, whole_ns: u128) -> Vec<Group<X>> {
    let mut groups: Vec<_> =
        by_name.into_iter().map(|(name, (stats, extra))| Group { name, stats, extra, whole_ns }).collect();
    groups.sort_unstable_by(|a, b| {
        (Reverse(a.stats.total_ns), &a.name).cmp(&(Reverse(b.stats.total_ns), &b.name))
    });
    groups
}

pub(super) fn total_ns<X>(by_name: &HashMap<String, (Stats, X)>) -> u128 {
    by_name.values().map(|(stats, _)| stats.total_ns).sum()
}

pub(super) fn percent_field<X>() -> Field<Group<X>> {
    Field::new("percent", "Share", Unit::Percent, |row| row.percent().into())
}

/// The columns that all statistics have, then a report's own. `title` heads the names.
pub(super) fn fields<X>(title: &'static str, own: Vec<Field<Group<X>>>) -> Vec<Field<Group<X>>> {
    let time = |key, title, value| Field::<Group<X>>::new(key, title, Unit::Duration, value);
    let mut fields = vec![
        Field::new("name", title, Unit::Name, |row: &Group<X>| row.name.as_str().into()),
        Field::new("calls", "Calls", Unit::Count, |row: &Group<X>| row.stats.count.into()),
        time("total_ns", "Total", |row| row.stats.total_ns.into()),
        time("mean_ns", "Mean", |row| {
            row.stats.if_any(row.stats.total_ns as f64 / row.stats.count as f64).into()
        }),
        time("min_ns", "Min", |row| row.stats.if_whole(row.stats.min_ns).into()).shown(Shown::IfRoom),
        time("max_ns", "Max", |row| row.stats.if_whole(row.stats.max_ns).into()).shown(Shown::IfRoom),
        time("stddev_ns", "Std dev", |row| row.stats.stddev_ns().into()).shown(Shown::IfRoom),
    ];
    fields.extend(own);
    fields
}

impl Topic {
    pub(super) fn report<'t, X: 't>(
        self,
        trace: &'t Trace,
        window: Window,
        fields: Vec<Field<Group<X>>>,
        groups: Vec<Group<X>>,
    ) -> Report<'t> {
        let inverted: u64 = groups.iter().map(|group| group.stats.inverted).sum();
        let mut report = self.explain(Report::new(trace, fields, groups), trace, window);
        // The verdict counts those of the GPU.
        if inverted > 0 && ![super::KERNELS.domain, super::COPIES.domain].contains(&self.domain) {
            let warning =
                format!("{} of the {} ended before starting, counted as 0 ns", count(inverted), self.what);
            report.own_warnings.push(warning);
        }
        report
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stddev(durations: &[i64]) -> Option<f64> {
        let mut stats = Stats::default();
        durations.iter().for_each(|&duration| stats.add(duration));
        stats.stddev_ns()
    }

    #[test]
    fn a_small_spread_of_huge_durations_does_not_cancel() {
        let huge = i64::MAX - 10;
        // Deviations of -2..=2 square to 10, and the squares of the durations pass 2¹²⁸.
        assert_eq!(stddev(&[huge, huge + 1, huge + 2, huge + 3, huge + 4]), Some(2.5f64.sqrt()));
        assert_eq!(stddev(&[huge; 7]), Some(0.0));
    }

    #[test]
    fn what_cannot_be_computed_is_unknown() {
        assert_eq!(stddev(&[]), None);
        assert_eq!(stddev(&[5]), None);
        assert_eq!(stddev(&[0, i64::MAX].repeat(20)), None);
    }
}
