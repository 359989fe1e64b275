//! How long each GPU had work: the union of its kernels and copies, from all processes.

use std::cell::RefCell;

use roctape_collector::format::tables::{DeviceKind, Direction, Kernel, Transfer};
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use super::{COPIES, KERNELS};
use crate::model::{Process, Result, Timed, Trace, Window};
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

/// A GPU, and the first process that used it.
type Gpu<'t> = (&'t Process, Option<u64>);

struct Usage {
    name: String,
    kernel_ns: Option<u64>,
    copy_ns: Option<u64>,
    busy_ns: u64,
    span_ns: u64,
}

/// A row for each GPU that did any work.
pub fn busy(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let gpus: RefCell<Vec<Gpu>> = RefCell::default();
    let gpu_number = |process: &Process, device: Option<u64>| {
        let mut gpus = gpus.borrow_mut();
        let known = gpus.iter().position(|(user, id)| *id == device && user.host() == process.host());
        known.unwrap_or_else(|| {
            gpus.push((&trace.processes()[process.index], device));
            gpus.len() - 1
        }) as u32
    };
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
            if let Some(device) = copying_gpu(batch.process, &copy) {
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

    let mut gpus: Vec<_> = gpus.into_inner().into_iter().zip(unions).collect();
    gpus.sort_by_key(|&((process, device), _)| (process.host(), device.is_none(), device));
    let has_hosts = gpus.windows(2).any(|pair| pair[0].0.0.host() != pair[1].0.0.host());
    let span = window.clip(0, trace.span_ns());
    let usage = |((process, device), [kernels, copies, both]): (Gpu, [Union; 3])| Usage {
        name: gpu_name(process, device, has_hosts),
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
    Ok(KERNELS.explain(Report::new(trace, fields, gpus.into_iter().map(usage).collect()), trace, window))
}

/// The GPU that a copy wrote, or else the one that it read; `None` if it involved none.
fn copying_gpu(process: &Process, copy: &Transfer) -> Option<Option<u64>> {
    let is_cpu = |device: Option<u64>| {
        device
            .and_then(|id| process.devices.get(&id))
            .is_some_and(|known| known.row.kind == Some(DeviceKind::Cpu))
    };
    match copy.direction {
        Some(Direction::HostToHost) => None,
        Some(Direction::DeviceToHost) => Some(copy.source_device),
        Some(Direction::HostToDevice) => Some(copy.device),
        Some(Direction::DeviceToDevice) => Some(copy.device.or(copy.source_device)),
        None => [copy.device, copy.source_device].into_iter().find(|&device| !is_cpu(device)),
    }
}

fn gpu_name(process: &Process, device: Option<u64>, with_host: bool) -> String {
    let host = process.host().filter(|_| with_host).map(|host| format!("{host} ")).unwrap_or_default();
    let known = device.and_then(|id| process.devices.get(&id));
    let model = known.and_then(|known| known.model()).map(|model| format!(": {model}")).unwrap_or_default();
    format!("{host}{}{model}", process.device_label(device))
}
