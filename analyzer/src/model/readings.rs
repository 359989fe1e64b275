//! Readings of sensors and counters. Every rank of a host reads the same GPUs and network, and each counts once.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Domain, Kernel, Reading};

use super::{Process, Result, Scan, Trace, Window};

/// By process, domain and device: those that another process has for that time.
pub(super) type RepeatedSensors = HashSet<(usize, Option<Domain>, Option<u64>)>;

/// A reading, with the time that it stands for.
pub struct Level<'a> {
    pub process: &'a Process,
    /// Its text means nothing here.
    pub row: Reading,
    pub name: &'a str,
    /// In trace time, and not cut at the window. It is empty for the program's own counter.
    pub during: Range<u64>,
    /// How much of its interval lies in the window. The first reading's lies before the trace's first event.
    pub inside_ns: u64,
}

impl Level<'_> {
    pub fn is_of_host(&self) -> bool {
        is_of_host(&self.row)
    }
}

fn is_of_host(row: &Reading) -> bool {
    matches!(row.domain, Some(Domain::GpuTelemetry | Domain::NicTelemetry))
}

impl Trace {
    /// Visits those of a scan of the table that reach into the window, by process and in order of time for each sensor.
    pub fn each_level(
        &self,
        scan: Scan,
        window: Window,
        mut visit: impl FnMut(&Level) -> Result<()>,
    ) -> Result<()> {
        let repeated = self.repeated_sensors()?;
        scan.all_columns().starting_in(Window { until_ns: u64::MAX, ..window }).try_for_each(|batch| {
            let process = batch.process;
            let is_kept = |row: &Reading| {
                row.value.is_finite() && !repeated.contains(&(process.index, row.domain, row.device))
            };
            for row in batch.rows().filter(is_kept) {
                let (end_ns, interval_ns) = (process.trace_ns(row.time_ns), row.interval_ns.unwrap_or(0));
                let during = end_ns.saturating_sub(interval_ns)..end_ns;
                let inside = window.clip(during.start, during.end);
                let before_ns = if window.since_ns == 0 { interval_ns.saturating_sub(end_ns) } else { 0 };
                let inside_ns = inside.end - inside.start + before_ns;
                if inside_ns > 0 || interval_ns == 0 && window.contains(end_ns) {
                    let name = batch.texts.get(row.name).unwrap_or("unknown");
                    visit(&Level { process, row, name, during, inside_ns })?;
                }
            }
            Ok(())
        })
    }

    /// Of processes that read at the same time, one that ran kernels is chosen, and then the longest.
    fn repeated_sensors(&self) -> Result<&RepeatedSensors> {
        if let Some(known) = self.repeated_sensors.get() {
            return Ok(known);
        }
        let mut spans = HashMap::<_, Range<u64>>::new();
        if self.processes.len() > 1 {
            self.scan(Reading::TABLE).columns(&["time_ns", "domain", "device"]).unfiltered().for_each(
                |batch| {
                    for row in batch.rows().filter(is_of_host) {
                        let time_ns = batch.process.trace_ns(row.time_ns);
                        let span = spans
                            .entry((batch.process.index, row.domain, row.device))
                            .or_insert(time_ns..time_ns);
                        *span = span.start.min(time_ns)..span.end.max(time_ns);
                    }
                },
            )?;
        }
        let mut spans = Vec::from_iter(spans);
        let lacks_kernels = |process: usize| self.processes[process].row_count(Kernel::TABLE) == 0;
        spans.sort_by_cached_key(|(key, span)| (lacks_kernels(key.0), Reverse(span.end - span.start), *key));
        let (mut chosen, mut repeated) = (HashMap::<_, Vec<Range<u64>>>::new(), HashSet::new());
        for (key @ (process, domain, device), span) in spans {
            let taken = chosen.entry((self.processes[process].host(), domain, device)).or_default();
            match taken.iter().any(|other| other.start <= span.end && span.start <= other.end) {
                true => _ = repeated.insert(key),
                false => taken.push(span),
            }
        }
        Ok(self.repeated_sensors.get_or_init(|| repeated))
    }
}
