//! When the recorder was not looking, or not at everything: pauses and capture filters.

use std::collections::BTreeMap;
use std::ops::Range;

use roctape_collector::format::Span;
use roctape_collector::format::tables::{Domain, FilterKind, Pause};

use super::{Process, Trace, Window, join_intervals};

/// A capture filter, for as long as it held.
#[derive(Clone, Debug)]
pub struct CaptureFilter {
    pub kind: FilterKind,
    pub value: String,
    /// By its process's clock.
    pub(super) during: Range<u64>,
}

impl Process {
    /// In trace time, ordered and disjoint. One thread's pause counts as its process's, and an open one has no end.
    pub fn paused(&self) -> Vec<Range<u64>> {
        let end_ns = |pause: &Pause| match pause.duration_ns {
            i64::MAX => u64::MAX,
            _ => pause.end_ns(),
        };
        self.in_trace_time(self.pauses.iter().map(|pause| pause.start_ns..end_ns(pause)))
    }

    /// When kernels may have run unrecorded because of a filter or a window's domains. Likewise in trace time.
    pub fn kernels_filtered(&self) -> Vec<Range<u64>> {
        self.filtered(Domain::Kernels, |kind| kind.is_of_kernels())
    }

    pub fn calls_filtered(&self) -> Vec<Range<u64>> {
        self.filtered(Domain::Hip, |kind| !kind.is_of_kernels())
    }

    fn filtered(&self, domain: Domain, is_meant: fn(FilterKind) -> bool) -> Vec<Range<u64>> {
        let filters = self.capture_filters.iter().filter(|filter| is_meant(filter.kind));
        let left_out = self.windows_without(domain).map(|window| window.during.clone());
        self.in_trace_time(filters.map(|filter| filter.during.clone()).chain(left_out))
    }

    fn in_trace_time(&self, intervals: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
        let convert = |clock_ns| if clock_ns == u64::MAX { u64::MAX } else { self.trace_ns(clock_ns) };
        let mut intervals: Vec<_> =
            intervals.map(|during| convert(during.start)..convert(during.end)).collect();
        intervals.retain(|during| !during.is_empty());
        join_intervals(&mut intervals);
        intervals
    }

    /// Whether a filter of kernels held at any time in the window.
    pub fn lacks_kernels(&self, window: Window) -> bool {
        self.kernels_filtered().iter().any(|during| !window.clip(during.start, during.end).is_empty())
    }

    /// The flags of the filters that held at each of some moments, which are in order.
    fn flags_at(&self, moments_ns: impl Iterator<Item = u64>) -> Vec<String> {
        let flag = |filter: &&CaptureFilter| format!("--{} '{}'", filter.kind.name(), filter.value);
        let (mut coming, mut latest) = (self.capture_filters.iter().peekable(), BTreeMap::new());
        let flags = |at_ns: u64| {
            while let Some(filter) = coming.next_if(|filter| filter.during.start <= at_ns) {
                latest.insert(filter.kind, filter);
            }
            latest.values().filter(|filter| at_ns < filter.during.end).map(flag).collect::<Vec<_>>().join(" ")
        };
        moments_ns.map(flags).collect()
    }

    /// For each window, its filters as flags.
    pub fn window_flags(&self) -> Vec<String> {
        self.flags_at(self.windows.iter().map(|window| window.during.start))
    }

    /// Each set of filters that held together, as flags.
    pub fn capture_flags(&self) -> Vec<String> {
        // Between windows, those of the launch hold.
        let ends_ns =
            [self.cut_ns.unwrap_or(0), u64::MAX - 1].into_iter().filter(|_| !self.has_chosen_window);
        let sets = self.flags_at(ends_ns).into_iter().chain(self.window_flags());
        let sets: indexmap::IndexSet<_> = sets.filter(|flags| !flags.is_empty()).collect();
        sets.into_iter().collect()
    }

    /// A filtered trace is whole, and yet its totals are not the program's.
    pub(super) fn filter_warning(&self) -> Option<String> {
        const MAX_SETS: usize = 3;
        let mut sets = self.capture_flags();
        if sets.is_empty() {
            sets.push("capture filters".into());
        } else if sets.len() > MAX_SETS {
            sets.splice(MAX_SETS.., ["others".into()]);
        }
        let has =
            |of_kernels| self.capture_filters.iter().any(|filter| filter.kind.is_of_kernels() == of_kernels);
        let what = match (has(true), has(false)) {
            (false, false) => return None,
            (true, false) => "kernels are left out, and the GPU's idle time is unknown",
            (true, true) => "kernels and calls are left out, and the GPU's idle time is unknown",
            (false, true) => "calls are left out",
        };
        Some(format!("recorded with {}: {what}", sets.join(", and at other times with ")))
    }
}

impl Trace {
    /// Whether a capture filter may have left kernels of the window out.
    pub fn lacks_kernels(&self, window: Window) -> bool {
        self.processes().iter().any(|process| process.lacks_kernels(window))
    }
}
