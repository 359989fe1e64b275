//! A scan that its reader pulls a batch at a time, and what any scan tells of its progress.

use std::sync::Arc;

use super::parallel::Placed;
use super::{Batch, Process, Result, Scan, Stage, Window};

/// The batches of a scan, by process and then in file order.
pub struct Batches<'t> {
    scan: Scan<'t>,
    segments: Box<dyn Iterator<Item = Placed<'t>> + 't>,
    columns: Vec<Vec<u64>>,
}

impl<'t> Scan<'t> {
    /// Skips the segments in which nothing ends from `reach`'s start on, or nothing starts before its end.
    /// The others give the same rows as they would without it.
    pub fn batches(self, reach: Window) -> Batches<'t> {
        let narrowed = self.clone().starting_in(Window {
            since_ns: reach.since_ns.max(self.window.since_ns),
            until_ns: reach.until_ns.min(self.window.until_ns),
        });
        Batches { segments: Box::new(narrowed.counted_segments()), scan: self, columns: Vec::new() }
    }

    /// [`Self::segments`], as a stage of the trace's progress.
    pub(super) fn counted_segments(&self) -> impl Iterator<Item = Placed<'t>> + Send + use<'t> {
        let stage = self.begin(self.likely_rows());
        self.segments().inspect(move |(_, at)| stage.advance(at.header.rows.into()))
    }

    pub(super) fn begin(&self, rows: u64) -> Arc<Stage> {
        let (table, processes) = (self.table.name, self.trace.processes().len());
        let label = match self.process.filter(|_| processes > 1) {
            Some(index) => format!("Reading {table}, process {} of {processes}", index + 1),
            None => format!("Reading {table}"),
        };
        self.trace.progress().begin(label, rows)
    }

    /// A guess that reads nothing, not even the index: it takes rows to be spread evenly over time.
    pub fn likely_rows(&self) -> u64 {
        let of_process = |process: &Process| {
            let Some(all) = process.file.extent(self.table) else { return 0 };
            if !self.table.shape.has_time() {
                return all.rows;
            }
            let first_ns = process.trace_ns(all.min_ns);
            let end_ns = process.trace_ns(all.max_ns).saturating_add(1);
            let inside = self.window.clip(first_ns, end_ns);
            let inside_ns = inside.end.saturating_sub(inside.start);
            (all.rows as f64 * inside_ns as f64 / end_ns.saturating_sub(first_ns).max(1) as f64).ceil() as u64
        };
        let processes = self.trace.processes();
        let chosen = self.process.map_or(processes, |index| processes.get(index..=index).unwrap_or_default());
        chosen.iter().map(of_process).fold(0, u64::saturating_add)
    }
}

impl Batches<'_> {
    /// What `visit` makes of the next batch and of its segment's offset in its file.
    pub fn visit_next<T>(&mut self, visit: impl FnOnce(&Batch, u64) -> T) -> Result<Option<T>> {
        for (process, at) in &mut self.segments {
            if let Some(batch) = self.scan.load(process, at, &mut self.columns)? {
                return Ok(Some(visit(&batch, at.offset)));
            }
        }
        Ok(None)
    }
}
