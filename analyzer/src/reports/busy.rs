//! How long each GPU had work: the union of its kernels and copies, from all processes.

use roctape_collector::format::tables::{Kernel, Transfer};
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use super::{COPIES, KERNELS};
use crate::model::{Gpus, Process, Result, Timed, Trace, Window};
use crate::table::{Field, Report, Unit};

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

/// The length of the union of intervals that come in order of their starts.
#[derive(Clone, Copy, Default)]
struct Union {
    covered_ns: u64,
    total_ns: u64,
}

impl Union {
    fn add(&mut self, interval: &Interval) {
        self.total_ns += interval.end_ns.saturating_sub(interval.start_ns.max(self.covered_ns));
        self.covered_ns = self.covered_ns.max(interval.end_ns);
    }
}

struct Usage {
    name: String,
    kernel_ns: Option<u64>,
    copy_ns: Option<u64>,
    busy_ns: u64,
    span_ns: u64,
}

/// A row for each GPU that did any work.
pub fn busy(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let gpus = Gpus::new(trace);
    let gpu_number = |process: &Process, device| gpus.number(process, device) as u32;
    let interval = |process: &Process, start_ns, end_ns, gpu, is_copy| {
        let inside = window.clip(process.trace_ns(start_ns), process.trace_ns(end_ns));
        Interval { start_ns: inside.start, end_ns: inside.end, gpu, is_copy }
    };
    let scan = |table| trace.scan(table).columns(&["start_ns", "duration_ns", "device"]).overlapping(window);
    let kernels = scan(Kernel::TABLE).ordered(|batch, intervals| {
        let mut last = None;
        let spans = batch.column::<u64>("start_ns").zip(batch.column::<i64>("duration_ns"));
        for ((start_ns, duration_ns), device) in spans.zip(batch.column("device")) {
            let gpu = match last {
                Some((same, gpu)) if same == device => gpu,
                _ => last.insert((device, gpu_number(batch.process, device))).1,
            };
            let end_ns = start_ns.saturating_add(duration_ns.max(0) as u64);
            intervals.push(interval(batch.process, start_ns, end_ns, gpu, false));
        }
    });
    let copies = scan(Transfer::TABLE).columns(&["source_device", "direction", "kernel"]);
    let work = kernels.and(copies, |batch, intervals| {
        // A blit is among the kernels already.
        for copy in batch.rows::<Transfer>().filter(|copy| copy.kernel.is_none()) {
            if let Some(device) = batch.process.copying_gpu(&copy) {
                let gpu = gpu_number(batch.process, device);
                intervals.push(interval(batch.process, copy.start_ns, copy.end_ns(), gpu, true));
            }
        }
    });
    // By GPU: kernels, copies, and both.
    let mut unions: Vec<[Union; 3]> = Vec::new();
    for interval in work {
        let interval = interval?;
        let gpu = interval.gpu as usize;
        unions.resize(unions.len().max(gpu + 1), Default::default());
        unions[gpu][usize::from(interval.is_copy)].add(&interval);
        unions[gpu][2].add(&interval);
    }

    let span = window.clip(0, trace.span_ns());
    let usage = |(gpu, [kernels, copies, both]): (usize, [Union; 3])| Usage {
        name: gpus.name(gpu),
        kernel_ns: (kernels.total_ns > 0 || KERNELS.is_traced(trace)).then_some(kernels.total_ns),
        copy_ns: (copies.total_ns > 0 || COPIES.is_traced(trace)).then_some(copies.total_ns),
        busy_ns: both.total_ns,
        span_ns: span.end - span.start,
    };
    let fields: Vec<Field<Usage>> = vec![
        Field::new("name", "GPU", Unit::Name, |row| row.name.as_str().into()),
        Field::new("kernel_ns", "Kernels", Unit::Duration, |row| row.kernel_ns.into()),
        Field::new("copy_ns", "DMA", Unit::Duration, |row| row.copy_ns.into()),
        Field::new("busy_ns", "Busy", Unit::Duration, |row| row.busy_ns.into()),
        Field::new("percent", "Of span", Unit::Percent, |row| {
            (100.0 * row.busy_ns as f64 / row.span_ns as f64).into()
        }),
    ];
    let rows = gpus.in_order().into_iter().map(|gpu| usage((gpu, unions[gpu]))).collect();
    Ok(KERNELS.explain(Report::new(trace, fields, rows), trace, window))
}
