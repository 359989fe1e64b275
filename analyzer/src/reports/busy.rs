//! How long each GPU had work: the union of its kernels and copies, from all processes.

use std::cell::RefCell;

use roctape_collector::format::tables::{Kernel, Transfer};
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use super::gpu::lanes::{COPY_COLUMNS, dma_copies};
use super::gpu::rows;
use super::gpu::slices::{self, BUDGET_BYTES, MAX_SLICES, Union};
use super::{COPIES, KERNELS};
use crate::model::{Gpus, Process, Result, Timed, Trace, Window};
use crate::table::{Column, Field, Report, Unit};

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Interval {
    start_ns: u64,
    end_ns: u64,
    gpu: u32,
    is_copy: bool,
}

impl Timed for Interval {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }
}

struct Usage {
    name: String,
    kernel_ns: Option<u64>,
    copy_ns: Option<u64>,
    busy_ns: u64,
    percent: Option<f64>,
}

/// A GPU as the first process to use it knows it, and its time in kernels, in copies and in both.
type Unions = (usize, Option<u64>, [Union; 3]);

/// Unions are cut at a window's edges, so those of adjacent windows add up.
pub(super) fn unions(trace: &Trace, window: Window) -> Result<Vec<Unions>> {
    let (gpus, met) = (Gpus::new(trace), RefCell::new(Vec::new()));
    let number = |process: &Process, device| {
        let gpu = gpus.number(process, device);
        if gpu == met.borrow().len() {
            met.borrow_mut().push((process.index, device));
        }
        gpu as u32
    };
    let add = |intervals: &mut Vec<Interval>, process: &Process, start_ns, end_ns, gpu, is_copy| {
        let inside = window.clip(process.trace_ns(start_ns), process.trace_ns(end_ns));
        intervals.push(Interval { start_ns: inside.start, end_ns: inside.end, gpu, is_copy });
    };
    let scan = |table| trace.scan(table).columns(&["start_ns", "duration_ns", "device"]).overlapping(window);
    let kernels = scan(Kernel::TABLE).ordered(|batch, intervals| {
        let mut last = None;
        for kernel in rows::kernels(batch) {
            let gpu = match last {
                Some((same, gpu)) if same == kernel.device => gpu,
                _ => last.insert((kernel.device, number(batch.process, kernel.device))).1,
            };
            add(intervals, batch.process, kernel.start_ns, kernel.end_ns(), gpu, false);
        }
    });
    let work = kernels.and(scan(Transfer::TABLE).columns(COPY_COLUMNS), |batch, intervals| {
        for (device, copy) in dma_copies(batch) {
            add(intervals, batch.process, copy.start_ns, copy.end_ns(), number(batch.process, device), true);
        }
    });
    let mut unions: Vec<[Union; 3]> = Vec::new();
    for interval in work.with_budget(BUDGET_BYTES) {
        let Interval { start_ns, end_ns, gpu, is_copy } = interval?;
        let gpu = gpu as usize;
        unions.resize(unions.len().max(gpu + 1), Default::default());
        unions[gpu][usize::from(is_copy)].add(start_ns, end_ns);
        unions[gpu][2].add(start_ns, end_ns);
    }
    Ok(met.take().into_iter().zip(unions).map(|((process, device), all)| (process, device, all)).collect())
}

/// A row for each GPU that did any work.
pub fn busy(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let rows = trace.scan(Kernel::TABLE).overlapping(window).max_rows();
    let parts = slices::cut(window, (0, trace.span_ns()), rows, MAX_SLICES);
    let (gpus, mut sums) = (Gpus::new(trace), Vec::<[u64; 3]>::new());
    for (process, device, part) in slices::on_all_cores(&parts, |&part| unions(trace, part))?.concat() {
        let gpu = gpus.number(&trace.processes()[process], device);
        sums.resize(sums.len().max(gpu + 1), [0; 3]);
        sums[gpu].iter_mut().zip(part).for_each(|(sum_ns, union)| *sum_ns += union.total_ns);
    }

    let span = window.clip(0, trace.span_ns());
    let usage = |(gpu, [kernel_ns, copy_ns, busy_ns]): (usize, [u64; 3])| Usage {
        name: gpus.name(gpu),
        kernel_ns: (kernel_ns > 0 || KERNELS.is_traced(trace)).then_some(kernel_ns),
        copy_ns: (copy_ns > 0 || COPIES.is_traced(trace)).then_some(copy_ns),
        busy_ns,
        percent: (!trace.lacks_kernels(window))
            .then(|| 100.0 * busy_ns as f64 / (span.end - span.start) as f64),
    };
    let rows = gpus.in_order().into_iter().map(|gpu| usage((gpu, sums[gpu]))).collect();
    Ok(KERNELS.explain(Report::new(trace, fields(), rows), trace, window))
}

pub(super) fn columns(trace: &Trace) -> Vec<Column> {
    Report::new(trace, fields(), Vec::new()).columns().to_vec()
}

fn fields() -> Vec<Field<Usage>> {
    vec![
        Field::new("name", "GPU", Unit::Name, |row| row.name.as_str().into()),
        Field::new("kernel_ns", "Kernels", Unit::Duration, |row| row.kernel_ns.into()),
        Field::new("copy_ns", "DMA", Unit::Duration, |row| row.copy_ns.into()),
        Field::new("busy_ns", "Busy", Unit::Duration, |row| row.busy_ns.into()),
        Field::new("percent", "Of span", Unit::Percent, |row| row.percent.into()),
    ]
}
