//! When the recorder was not looking, or not at everything: pauses and capture filters.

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

    /// The filters that ever held, as their flags.
    pub fn capture_flags(&self) -> Vec<String> {
        let flag = |filter: &CaptureFilter| format!("--{} '{}'", filter.kind.name(), filter.value);
        let flags: indexmap::IndexSet<_> = self.capture_filters.iter().map(flag).collect();
        flags.into_iter().collect()
    }

    /// A filtered trace is whole, and yet its totals are not the program's.
    pub(super) fn filter_warning(&self) -> Option<String> {
        const MAX_FLAGS: usize = 5;
        let mut flags = self.capture_flags();
        if flags.len() > MAX_FLAGS {
            flags.splice(MAX_FLAGS.., ["and others".into()]);
        }
        let has =
            |of_kernels| self.capture_filters.iter().any(|filter| filter.kind.is_of_kernels() == of_kernels);
        let what = match (has(true), has(false)) {
            (false, false) => return None,
            (true, false) => "kernels are left out, and the GPU's idle time is unknown",
            (true, true) => "kernels and calls are left out, and the GPU's idle time is unknown",
            (false, true) => "calls are left out",
        };
        Some(format!("recorded with {}: {what}", flags.join(" ")))
    }
}

impl Trace {
    /// Whether a capture filter may have left kernels of the window out.
    pub fn lacks_kernels(&self, window: Window) -> bool {
        self.processes().iter().any(|process| process.lacks_kernels(window))
    }
}
