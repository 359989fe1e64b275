//! Which GPUs did work, for which processes and when.

use std::collections::BTreeMap;
use std::ops::Range;

use roctape_collector::format::tables::{Kernel, Transfer};
use roctape_collector::format::{Row, Span};

use super::rows;
use super::slices::{self, MAX_SLICES};
use crate::model::{Batch, Gpus, Process, Result, Trace, Window, join_intervals, overlap_ns};

/// Past this many kernels, only the surroundings of a window are searched for GPUs.
const LARGE_ROWS: u64 = 4_000_000;
const MARGIN_NS: u64 = 1_000_000_000;

/// One GPU with all its work, whatever the filter's range and name.
pub(in crate::reports) struct Lane<'t> {
    pub trace: &'t Trace,
    pub name: String,
    pub device: Option<u64>,
    /// The processes that gave it work.
    pub users: Vec<&'t Process>,
    /// From the start of its first work to the end of its last; outside the window, perhaps not that far.
    pub first_ns: u64,
    pub last_ns: u64,
    rows: u64,
    /// When any user was paused, filtered its kernels, has let them go or has yet to write them, in order and disjoint.
    blind: Vec<Range<u64>>,
}

/// A part of a window that one worker reads of a lane.
pub(in crate::reports) struct Slice<'l> {
    pub lane: &'l Lane<'l>,
    pub window: Window,
    pub part: Window,
}

#[derive(Clone, Copy)]
struct Extent {
    first_ns: u64,
    last_ns: u64,
    rows: u64,
}

impl Extent {
    fn and(self, other: Self) -> Self {
        Self {
            first_ns: self.first_ns.min(other.first_ns),
            last_ns: self.last_ns.max(other.last_ns),
            rows: self.rows + other.rows,
        }
    }
}

/// By process and `device` cell.
type Census = BTreeMap<(usize, Option<u64>), Extent>;

/// The columns that [`dma_copies`] reads.
pub(in crate::reports) const COPY_COLUMNS: &[&str] =
    &["start_ns", "duration_ns", "device", "source_device", "direction", "kernel"];

/// A batch's copies, each with its GPU. A blit is left out, being among the kernels already.
pub(in crate::reports) fn dma_copies(batch: &Batch) -> impl Iterator<Item = (Option<u64>, Transfer)> {
    let copies = batch.rows::<Transfer>().filter(|copy| copy.kernel.is_none());
    copies.filter_map(|copy| Some((batch.process.copying_gpu(&copy)?, copy)))
}

fn count(census: &mut Census, process: &Process, work: impl Iterator<Item = (Option<u64>, u64, u64)>) {
    let mut settle = |(device, run): (Option<u64>, Extent)| {
        let [first_ns, last_ns] = [run.first_ns, run.last_ns].map(|ns| process.trace_ns(ns));
        let run = Extent { first_ns, last_ns, ..run };
        census.entry((process.index, device)).and_modify(|all| *all = all.and(run)).or_insert(run);
    };
    let extents = work.map(|(device, first_ns, last_ns)| (device, Extent { first_ns, last_ns, rows: 1 }));
    let last = extents.reduce(|run, next| match run.0 == next.0 {
        true => (run.0, run.1.and(next.1)),
        false => {
            settle(run);
            next
        }
    });
    last.map(settle);
}

/// Of the whole trace, unless that is large and all of its processes work on both sides of the window.
fn census_for(trace: &Trace, window: Window) -> Result<Census> {
    let Window { since_ns, until_ns } = window;
    let around =
        Window { since_ns: since_ns.saturating_sub(MARGIN_NS), until_ns: until_ns.saturating_add(MARGIN_NS) };
    if trace.row_count(Kernel::TABLE) > LARGE_ROWS {
        let near = census(trace, around)?;
        let is_enough = |work: &Extent| {
            (around.since_ns == 0 || work.first_ns < since_ns)
                && (around.until_ns > trace.span_ns() || work.last_ns > until_ns)
        };
        let is_counted = |process: &Process| {
            let own = (process.index, None)..(process.index + 1, None);
            process.row_count(Kernel::TABLE) == 0 || near.range(own).next().is_some()
        };
        if near.values().all(is_enough) && trace.processes().iter().all(is_counted) {
            return Ok(near);
        }
    }
    census(trace, Window::ALL)
}

fn census(trace: &Trace, window: Window) -> Result<Census> {
    let scan = |table| trace.scan(table).overlapping(window).unfiltered();
    let kernels = scan(Kernel::TABLE).columns(&["start_ns", "duration_ns", "device"]);
    let mut parts = kernels.fold(Census::new, |census, batch| {
        let work = rows::kernels(batch).map(|kernel| (kernel.device, kernel.start_ns, kernel.end_ns()));
        count(census, batch.process, work);
    })?;
    let copies = scan(Transfer::TABLE).columns(COPY_COLUMNS);
    parts.extend(copies.fold(Census::new, |census, batch| {
        let work = dma_copies(batch).map(|(device, copy)| (device, copy.start_ns, copy.end_ns()));
        count(census, batch.process, work);
    })?);
    let mut all = Census::new();
    for (key, part) in parts.into_iter().flatten() {
        all.entry(key).and_modify(|all| *all = all.and(part)).or_insert(part);
    }
    Ok(all)
}

fn joined(users: &[&Process], intervals: fn(&Process) -> Vec<Range<u64>>) -> Vec<Range<u64>> {
    let mut all = users.iter().flat_map(|process| intervals(process)).collect();
    join_intervals(&mut all);
    all
}

impl<'t> Lane<'t> {
    /// The GPUs that did any work and that the filter keeps, by host and device.
    pub fn all(trace: &'t Trace, window: Window) -> Result<Vec<Self>> {
        let gpus = Gpus::new(trace);
        let mut found = BTreeMap::new();
        for ((process, device), extent) in census_for(trace, window)? {
            let process = &trace.processes()[process];
            let index = device.and_then(|id| process.devices.get(&id)?.row.index);
            if trace.filter().gpus.as_ref().is_none_or(|kept| index.is_some_and(|at| kept.contains(at))) {
                let new = (device, Vec::new(), Extent { rows: 0, ..extent });
                let (_, users, all) = found.entry(gpus.number(process, device)).or_insert(new);
                users.push(process);
                *all = all.and(extent);
            }
        }
        let lane = |number| {
            let (device, users, Extent { first_ns, last_ns, rows }) = found[&number].clone();
            let blind = joined(&users, |process| {
                [
                    process.paused(),
                    process.kernels_filtered(),
                    process.let_go().into_iter().chain(process.unsettled()).collect(),
                ]
                .concat()
            });
            Self { trace, name: gpus.name(number), device, users, first_ns, last_ns, rows, blind }
        };
        Ok(gpus.in_order().into_iter().map(lane).collect())
    }

    /// Runs `read` on slices of the window on all cores. Gives each lane's results in order of time.
    pub fn read_all<T: Send>(
        lanes: &[Self],
        window: Window,
        read: impl Fn(&Slice) -> Result<T> + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let most = MAX_SLICES.div_ceil(lanes.len().max(1) as u64);
        let parts: Vec<_> = lanes.iter().map(|lane| lane.parts(window, most)).collect();
        let slices = lanes
            .iter()
            .zip(&parts)
            .flat_map(|(lane, parts)| parts.iter().map(move |&part| Slice { lane, window, part }));
        let mut results = slices::on_all_cores(&slices.collect::<Vec<_>>(), read)?.into_iter();
        Ok(parts.iter().map(|parts| results.by_ref().take(parts.len()).collect()).collect())
    }

    fn parts(&self, window: Window, most: u64) -> Vec<Window> {
        let inside = window.clip(self.first_ns, self.last_ns);
        let share = (inside.end - inside.start) as f64 / (self.last_ns - self.first_ns).max(1) as f64;
        slices::cut(window, (self.first_ns, self.last_ns), (self.rows as f64 * share) as u64, most)
    }

    /// If a user filtered its kernels in the window: for how much of the span any was paused.
    pub fn paused_if_filtered_ns(&self, window: Window, span: &Range<u64>) -> Option<u64> {
        let is_filtered = self.users.iter().any(|process| process.lacks_kernels(window));
        is_filtered
            .then(|| joined(&self.users, Process::paused).iter().map(|pause| overlap_ns(pause, span)).sum())
    }

    /// The parts of an interval in which all of the GPU's work was recorded.
    #[inline]
    pub fn recorded(&self, interval: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let Range { start: mut from_ns, end: end_ns } = interval;
        let later = &self.blind[self.blind.partition_point(|pause| pause.end <= from_ns)..];
        let pauses = later.iter().take_while(move |pause| pause.start < end_ns).cloned();
        let before = move |pause: Range<u64>| std::mem::replace(&mut from_ns, pause.end)..pause.start;
        pauses.chain(std::iter::once(end_ns..end_ns)).map(before).filter(|part| !part.is_empty())
    }

    /// How much of an interval lies in the window and was recorded.
    pub fn recorded_ns(&self, window: Window, start_ns: u64, end_ns: u64) -> u64 {
        self.recorded(window.clip(start_ns, end_ns)).map(|part| part.end - part.start).sum()
    }
}
