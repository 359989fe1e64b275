//! A GPU's work in order of time, and the gaps in it.

use std::ops::Range;

use roctape_collector::format::tables::{Kernel, Transfer};
use roctape_collector::format::{Row, Span};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::lanes::{COPY_COLUMNS, Slice, dma_copies};
use super::rows;
use super::slices::BUDGET_BYTES;
use crate::model::{Batch, Ordered, Process, Result, Scan, Timed, Trace, Window};

/// What an analysis needs to know of a kernel or copy, beyond its times.
pub(in crate::reports) trait Detail:
    Copy + Ord + Serialize + DeserializeOwned + 'static
{
    /// The columns that it reads of both tables. Kernels have `symbol` too.
    const COLUMNS: &[&str];

    fn of_kernels<'t>(trace: &'t Trace, process: &'t Process) -> impl FnMut(&Kernel) -> Self + 't;
    fn of_copy(process: &Process, copy: &Transfer) -> Self;
}

/// Work that the filter keeps comes twice if it leaves any out: as kept, and then as part of all work.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::reports) struct Work<D> {
    pub start_ns: u64,
    pub is_context: bool,
    pub detail: D,
    pub end_ns: u64,
}

impl<D: Ord + Serialize + DeserializeOwned> Timed for Work<D> {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }
}

/// A stretch of the window with no work and no pause, between a GPU's first work and its last.
pub(in crate::reports) struct Gap<'w, D> {
    pub during: Range<u64>,
    /// The work that ended last; `None` if that was before the window.
    pub before: Option<&'w Work<D>>,
    pub after: &'w Work<D>,
}

pub(in crate::reports) trait Visitor<D> {
    /// Work that overlaps the slice, unclipped.
    fn work(&mut self, work: &Work<D>);
    /// A gap that begins in the slice. It may end past it.
    fn gap(&mut self, gap: &Gap<D>) -> Result<()>;
}

/// Adds a scan to a stream, or begins one with it.
pub(in crate::reports) fn merge<'t, T: Timed>(
    stream: &mut Option<Ordered<'t, T>>,
    scan: Scan<'t>,
    convert: impl FnMut(&Batch, &mut Vec<T>) + 't,
) {
    *stream = Some(match stream.take() {
        Some(stream) => stream.and(scan, convert),
        None => scan.ordered(convert).with_budget(BUDGET_BYTES),
    });
}

/// The scans that give what the filter keeps (`false`) and, if it leaves out any of a GPU's work, all (`true`).
pub(in crate::reports) fn kept_and_context<'t>(trace: &Trace, scan: Scan<'t>) -> Vec<(Scan<'t>, bool)> {
    match trace.filter().range.is_some() || trace.filter().name.is_some() || trace.has_chosen_window() {
        true => vec![(scan.clone().named(), false), (scan.unfiltered(), true)],
        false => vec![(scan, false)],
    }
}

impl<'l> Slice<'l> {
    /// From the slice's start on: the work that ends its last gap can be anywhere.
    fn stream<D: Detail>(&self) -> Option<Ordered<'l, Work<D>>> {
        let (trace, device) = (self.lane.trace, self.lane.device);
        let onward = Window { since_ns: self.part.since_ns, until_ns: self.lane.last_ns.saturating_add(1) };
        let mut stream = None;
        for &process in &self.lane.users {
            let scan = |table| trace.scan(table).of_process(process).overlapping(onward).columns(D::COLUMNS);
            let work = move |start_ns, end_ns, is_context, detail| Work {
                start_ns: process.trace_ns(start_ns),
                is_context,
                detail,
                end_ns: process.trace_ns(end_ns),
            };
            let kernels = scan(Kernel::TABLE).columns(&["start_ns", "duration_ns", "device", "symbol"]);
            for (scan, is_context) in kept_and_context(trace, kernels) {
                let mut detail = D::of_kernels(trace, process);
                merge(&mut stream, scan, move |batch, out| {
                    for kernel in rows::kernels(batch).filter(|kernel| kernel.device == device) {
                        out.push(work(kernel.start_ns, kernel.end_ns(), is_context, detail(&kernel)));
                    }
                });
            }
            for (scan, is_context) in kept_and_context(trace, scan(Transfer::TABLE).columns(COPY_COLUMNS)) {
                merge(&mut stream, scan, move |batch, out| {
                    for (_, copy) in dma_copies(batch).filter(|&(gpu, _)| gpu == device) {
                        out.push(work(copy.start_ns, copy.end_ns(), is_context, D::of_copy(process, &copy)));
                    }
                });
            }
        }
        stream
    }

    pub fn walk<D: Detail>(&self, visitor: &mut impl Visitor<D>) -> Result<()> {
        let Self { lane, window, part } = *self;
        // A gap that is open when a later slice begins belongs to an earlier one.
        let mut covered_ns =
            if part.since_ns == window.since_ns { window.since_ns.max(lane.first_ns) } else { u64::MAX };
        let mut before: Option<Work<D>> = None;
        let Some(stream) = self.stream::<D>() else { return Ok(()) };
        for work in stream {
            let work = work?;
            if covered_ns < work.start_ns && covered_ns <= part.until_ns {
                for during in lane.recorded(window.clip(covered_ns, work.start_ns)) {
                    visitor.gap(&Gap { during, before: before.as_ref(), after: &work })?;
                }
            }
            if work.start_ns >= part.until_ns {
                break;
            }
            visitor.work(&work);
            if before.is_none() || work.end_ns > covered_ns {
                (covered_ns, before) = (work.end_ns, Some(work));
            }
        }
        Ok(())
    }
}
