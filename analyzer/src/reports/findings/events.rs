//! The GPU's work and the host's calls that can hold it up, as one stream in order of time.

use roctape_collector::format::tables::{Call, Direction, Domain, Kernel, Transfer};
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use crate::classify::CallKind;
use crate::model::{Batch, Gpus, Ordered, Process, Scan, Timed, Trace, Window};

/// Any call that lasts this long holds up its thread, whatever it does.
const SLOW_CALL_NS: u64 = 100_000;
/// Less is a few spilled registers, or a small array.
const MIN_SCRATCH_BYTES: u64 = 32;
/// No kernel gets much shorter than this by being spread wider.
const SHORTEST_KERNEL_NS: u64 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Event {
    pub start_ns: u64,
    pub end_ns: u64,
    pub process: u32,
    pub thread: Option<u64>,
    pub what: What,
    /// Whether it comes without the filters. If they keep it too, that twin sorts just before it.
    pub is_context: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum What {
    Call(HostCall),
    /// A copy that a kernel carries out, which is work of its own.
    Blit(Way),
    Work(Work),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct HostCall {
    pub operation: u32,
    pub kind: CallKind,
    pub way: Way,
    /// 0 where the trace does not have them.
    pub bytes: u64,
    pub address: u64,
    pub source_address: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Work {
    pub gpu: u32,
    pub symbol: u64,
    pub launch_ns: Option<u64>,
    pub is_replayed: bool,
    pub job: Job,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Job {
    Compute {
        /// The thousandths of its time that a grid as wide as the device would save.
        narrow_permille: Option<u16>,
        uses_scratch: Option<bool>,
    },
    Communication,
    /// A kernel of the runtime's own.
    Internal,
    Copy(Way),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Way {
    ToDevice,
    ToHost,
    /// Within the host, or among devices.
    Within,
    Unknown,
}

impl From<Option<Direction>> for Way {
    fn from(direction: Option<Direction>) -> Self {
        match direction {
            Some(Direction::HostToDevice) => Self::ToDevice,
            Some(Direction::DeviceToHost) => Self::ToHost,
            Some(_) => Self::Within,
            None => Self::Unknown,
        }
    }
}

impl Timed for Event {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }
}

impl Event {
    fn new(process: &Process, row: &impl Span, start_ns: u64, thread: Option<u64>, what: What) -> Self {
        let start_ns = process.trace_ns(start_ns);
        let end_ns = start_ns.saturating_add(row.elapsed_ns());
        Self { start_ns, end_ns, process: process.index as u32, thread, what, is_context: false }
    }

    pub fn duration_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}

const SHAPE_COLUMNS: &[&str] =
    &["grid_x", "grid_y", "grid_z", "workgroup_x", "workgroup_y", "workgroup_z", "scratch_bytes"];

pub(super) fn stream<'t>(trace: &'t Trace, gpus: &'t Gpus<'t>, window: Window) -> Ordered<'t, Event> {
    let work = |table| {
        let scan = trace.scan(table).overlapping(window).named();
        scan.columns(&["start_ns", "duration_ns", "thread", "launch_ns", "graph", "device"])
    };
    let kernels = work(Kernel::TABLE).columns(&["symbol"]).columns(SHAPE_COLUMNS);
    let copies = work(Transfer::TABLE).columns(&["source_device", "direction", "kernel"]);
    let add = |events: Ordered<'t, Event>, kernels: Scan<'t>, copies: Scan<'t>, is_context| {
        let mark = move |event| Event { is_context, ..event };
        events
            .and(kernels, move |batch, out| out.extend(kernel_events(trace, gpus, batch).map(mark)))
            .and(copies, move |batch, out| out.extend(copy_events(gpus, batch).map(mark)))
    };
    // Memory may have been pinned long before the window, which only matters if anything is copied.
    let since_ns = if trace.row_count(Transfer::TABLE) > 0 { 0 } else { window.since_ns };
    let calls = (trace.scan(Call::TABLE).unfiltered().overlapping(Window { since_ns, ..window }))
        .columns(&["start_ns", "duration_ns", "thread", "operation", "result", "depth"])
        .columns(&["bytes", "direction", "address", "source_address"]);
    let events = add(calls.ordered(call_events), kernels.clone(), copies.clone(), false);
    match trace.filter().skips_rows() {
        true => add(events, kernels.unfiltered(), copies.unfiltered(), true),
        false => events,
    }
}

fn call_events(batch: &Batch, events: &mut Vec<Event>) {
    use CallKind::*;
    let mut kinds = hashbrown::HashMap::new();
    let kind_of = |operation| {
        let known = batch.process.operations.get(&operation);
        known.filter(|known| known.domain == Some(Domain::Hip)).map(|known| known.kind)
    };
    for call in batch.rows::<Call>().filter(|call| call.depth == 0 && call.result.unwrap_or(0) == 0) {
        let Some(kind) = *kinds.entry(call.operation).or_insert_with(|| kind_of(call.operation)) else {
            continue;
        };
        let can_block = kind.is_sync()
            || matches!(kind, BlockingCopy | AsyncCopy | DeviceAlloc | DeviceFree | Pin | Unpin);
        if can_block || call.elapsed_ns() >= SLOW_CALL_NS {
            let what = What::Call(HostCall {
                operation: call.operation as u32,
                kind,
                way: call.direction.into(),
                bytes: call.bytes.unwrap_or(0),
                address: call.address.unwrap_or(0),
                source_address: call.source_address.unwrap_or(0),
            });
            events.push(Event::new(batch.process, &call, call.start_ns, call.thread, what));
        }
    }
    events.shrink_to_fit();
}

fn kernel_events<'a>(trace: &'a Trace, gpus: &'a Gpus, batch: &'a Batch) -> impl Iterator<Item = Event> {
    let process = batch.process;
    let mut known = hashbrown::HashMap::new();
    batch.rows::<Kernel>().map(move |kernel| {
        let (gpu, units, class) = *known.entry((kernel.symbol, kernel.device)).or_insert_with(|| {
            let class = trace.kernel_class(process, kernel.symbol);
            let job = (class.is_communication().then_some(Job::Communication))
                .or(class.is_internal().then_some(Job::Internal));
            (gpus.number(process, kernel.device) as u32, compute_units(process, &kernel), job)
        });
        let job = class.unwrap_or_else(|| Job::Compute {
            narrow_permille: narrow_permille(&kernel, units),
            uses_scratch: kernel.scratch_bytes.map(|bytes| bytes >= MIN_SCRATCH_BYTES),
        });
        let launch_ns = kernel.launch_ns.map(|at| process.trace_ns(at));
        let work = Work { gpu, symbol: kernel.symbol, launch_ns, is_replayed: kernel.graph, job };
        Event::new(process, &kernel, kernel.start_ns, kernel.thread, What::Work(work))
    })
}

fn copy_events<'a>(gpus: &'a Gpus, batch: &'a Batch) -> impl Iterator<Item = Event> {
    let process = batch.process;
    batch.rows::<Transfer>().filter_map(move |copy| {
        let way = copy.direction.into();
        let what = match copy.kernel {
            Some(_) => What::Blit(way),
            None => What::Work(Work {
                gpu: gpus.number(process, process.copying_gpu(&copy)?) as u32,
                symbol: 0,
                launch_ns: copy.launch_ns.map(|at| process.trace_ns(at)),
                is_replayed: copy.graph,
                job: Job::Copy(way),
            }),
        };
        Some(Event::new(process, &copy, copy.start_ns, copy.thread, what))
    })
}

pub(super) fn compute_units(process: &Process, kernel: &Kernel) -> Option<u64> {
    process.devices.get(&kernel.device?)?.row.compute_units
}

pub(super) fn workgroups(kernel: &Kernel) -> Option<u64> {
    let along = |grid: Option<u64>, group: Option<u64>| grid.unwrap_or(1).div_ceil(group.unwrap_or(1).max(1));
    kernel.grid_x.and(kernel.workgroup_x)?;
    along(kernel.grid_x, kernel.workgroup_x)
        .checked_mul(along(kernel.grid_y, kernel.workgroup_y))?
        .checked_mul(along(kernel.grid_z, kernel.workgroup_z))
}

/// A workgroup runs on one compute unit. 0 unless the grid leaves at least half of them empty.
fn narrow_permille(kernel: &Kernel, units: Option<u64>) -> Option<u16> {
    let (units, duration_ns) = (units?, kernel.elapsed_ns());
    if duration_ns <= SHORTEST_KERNEL_NS {
        return kernel.grid_x.map(|_| 0);
    }
    let workgroups = workgroups(kernel)?;
    let spread = (workgroups as f64 / units as f64).max(SHORTEST_KERNEL_NS as f64 / duration_ns as f64);
    Some(if (1..=units / 2).contains(&workgroups) { (1000.0 * (1.0 - spread)) as u16 } else { 0 })
}
