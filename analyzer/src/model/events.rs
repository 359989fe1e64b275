//! What a window holds when events are handed on one by one, as in an export.

use roctape_collector::format::tables::{Pause, Range};
use roctape_collector::format::{Row, Span, Table};

use super::{Batch, Process, Scan, Trace, Window};

/// Whether a window cuts a table's rows.
pub(crate) fn is_clipped(table: &Table) -> bool {
    [Range::TABLE.id, Pause::TABLE.id].contains(&table.id)
}

impl Trace {
    /// A table's rows in a window, with every column. As in the reports, an event counts whole where it
    /// starts. Ranges and pauses count wherever they reach, and are for [`Process::clip_range`] to cut.
    pub fn events(&self, table: &'static Table, window: Window) -> Scan<'_> {
        let scan = self.scan(table).all_columns();
        match is_clipped(table) {
            true => scan.overlapping(window),
            false => scan.starting_in(window),
        }
    }
}

impl Process {
    /// Trace time, negative for a moment before the first event, as a launch can be.
    pub fn signed_trace_ns(&self, clock_ns: u64) -> i64 {
        (i128::from(clock_ns) - self.origin_ns).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// The wall clock at trace time zero, if the trace relates the two.
    pub fn origin_unix_ns(&self) -> Option<i64> {
        (self.boot_unix_ns? + self.origin_ns).try_into().ok()
    }

    /// Its share of [`Trace::warnings`], but for being simulated.
    pub fn warnings(&self) -> Vec<String> {
        self.problems()
    }

    /// The part of a range that lies in a window, marked where it was cut. It stays on the process's clock.
    pub fn clip_range(&self, range: Range, window: Window) -> Range {
        let start_ns = self.trace_ns(range.start_ns);
        let end_ns = start_ns.saturating_add(range.elapsed_ns());
        let inside = window.clip(start_ns, end_ns);
        Range {
            start_ns: range.start_ns.saturating_add(inside.start.saturating_sub(start_ns)),
            duration_ns: range.duration_ns.min((inside.end - inside.start) as i64),
            cut_start: range.cut_start || inside.start > start_ns,
            cut_end: range.cut_end || inside.end < end_ns,
            ..range
        }
    }

    pub fn clip_pause(&self, pause: Pause, window: Window) -> Pause {
        let whole = Range { start_ns: pause.start_ns, duration_ns: pause.duration_ns, ..Range::default() };
        let Range { start_ns, duration_ns, .. } = self.clip_range(whole, window);
        Pause { start_ns, duration_ns, ..pause }
    }
}

impl Scan<'_> {
    /// [`Self::for_each`], which ends at the first error of `visit`.
    pub fn try_for_each<E: From<super::Error>>(
        &self,
        mut visit: impl FnMut(&Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut columns = Vec::new();
        for (process, at) in self.counted_segments() {
            self.load(process, at, &mut columns)?.as_ref().map(&mut visit).transpose()?;
        }
        Ok(())
    }
}
