//! The JSON of rocprof v1. An event's `pid` is a section of the page and its times are whole
//! microseconds; its `args` are a row of rocprof's database, with the real pid and nanoseconds.

mod flows;

use std::collections::BTreeSet;

use roctape_collector::format::tables::{
    Call, Counter, Domain, Kernel, Mark, Range, RangeKind, Symbol, Transfer,
};

use self::flows::{Flows, Work};
use super::chrome::{self, Event};
use super::document::Place;
use super::domain_of;
use super::gpu::{self, Fills, on_device};
use super::join::Held;
use crate::import::arguments;
use crate::import::{Input, Run};
use crate::model::Result;
use crate::sdk_names::direction_in;

/// The sections, as an event's `pid`.
const MARKERS: u64 = 0;
const COPIES: u64 = 1;
const HIP: u64 = 2;
const HSA: u64 = 3;
const FIRST_GPU: u64 = 6;
const FIRST_BARRIERS: u64 = FIRST_GPU + 512;

/// All of a dispatch's columns that are not hardware counters.
const DISPATCH_COLUMNS: [&str; 25] = [
    "Index",
    "KernelName",
    "gpu-id",
    "queue-id",
    "queue-index",
    "pid",
    "tid",
    "grd",
    "wgr",
    "lds",
    "scr",
    "vgpr",
    "arch_vgpr",
    "accum_vgpr",
    "sgpr",
    "wave_size",
    "fbar",
    "sig",
    "obj",
    "DispatchNs",
    "BeginNs",
    "EndNs",
    "CompleteNs",
    "DurationNs",
    "Data",
];

/// Whether an event shows that the trace is rocprof's, which alone puts `sort_index` beside `args`.
pub(super) fn is_telling(event: &Event) -> bool {
    event.args.get("BeginNs").is_some() || event.sort_index.is_some() && event.name() == "process_name"
}

/// Early versions repeat the section here.
fn host_pid(event: &Event) -> Option<u64> {
    event.args.integer("pid").filter(|&pid| Some(pid) != event.pid())
}

struct Converter<'a> {
    run: &'a mut Run,
    first_pid: Option<u64>,
    flows: Flows,
    devices: BTreeSet<(Option<u64>, u64)>,
    call_count: u64,
    dispatch_count: u64,
    fills: Fills,
}

/// What all events have.
#[derive(Clone, Copy)]
struct Common {
    pid: Option<u64>,
    thread: Option<u64>,
    start_ns: u64,
    duration_ns: i64,
}

pub(super) fn convert(input: &Input, run: &mut Run) -> Result<()> {
    run.format = "rocprof JSON";
    let mut converter = Converter {
        run,
        first_pid: chrome::first_pid(input, host_pid),
        flows: Flows::new(),
        devices: BTreeSet::new(),
        call_count: 0,
        dispatch_count: 0,
        fills: Fills::default(),
    };
    let walked = chrome::read(input, &mut converter);
    super::forgive_cut(walked, input, converter.run)?;
    converter.fills.warn(converter.run);
    converter.flows.link(converter.run)
}

impl chrome::Reader for Converter<'_> {
    fn event(&mut self, event: &Event, place: Place) -> Result<()> {
        match &*event.phase() {
            "X" => {}
            "s" | "t" | "f" => return self.flows.add_end(event, place),
            _ => return Ok(()),
        }
        let (start_ns, duration_ns) = match (event.args.integer("BeginNs"), event.args.integer("EndNs")) {
            (Some(start_ns), Some(end_ns)) => (start_ns, super::duration_ns(start_ns, end_ns)),
            _ => match event.args.integer("DurationNs") {
                Some(duration_ns) => (event.start_ns(place)?, super::duration_ns(0, duration_ns)),
                None => (event.start_ns(place)?, event.duration_ns(place)?),
            },
        };
        let thread = event.args.get("tid").map_or(event.tid(), |tid| tid.integer()).filter(|&tid| tid != 0);
        let common = Common { pid: host_pid(event).or(self.first_pid), thread, start_ns, duration_ns };
        match event.pid().ok_or_else(|| place.refuse("an event has no number as its `pid`"))? {
            MARKERS => self.marker(common, event),
            COPIES => self.copy(common, event, place),
            HIP | HSA => self.call(common, event, place),
            section @ FIRST_GPU..FIRST_BARRIERS => self.kernel(common, section - FIRST_GPU, event, place),
            _ => Ok(()),
        }
    }
}

impl Converter<'_> {
    /// rocprof gives a mark 1 ns, and puts start/stop ranges in lane 0.
    fn marker(&mut self, Common { pid, thread, start_ns, duration_ns }: Common, event: &Event) -> Result<()> {
        let draft = self.run.process(pid)?;
        let name = draft.text(&*event.name());
        if duration_ns == 1 {
            return draft.push(&Mark { time_ns: start_ns, thread, name, range: None });
        }
        let kind = (event.tid() == Some(0)).then_some(RangeKind::StartStop);
        draft.push(&Range { start_ns, duration_ns, thread, name, kind, ..Range::default() })
    }

    fn call(&mut self, common: Common, event: &Event, place: Place) -> Result<()> {
        let Common { pid, thread, start_ns, duration_ns } = common;
        let (draft, function, text) = (self.run.process(pid)?, event.name(), event.args.text("args"));
        let domain = domain_of(&function);
        self.call_count += 1;
        let operation = draft.operation(domain, &*function)?;
        let id = Some(self.call_count);
        let mut call = Call { start_ns, duration_ns, id, thread, operation, ..Call::default() };
        if matches!(domain, Domain::Hip | Domain::HipCompiler) {
            arguments::apply(&mut call, &function, hip_arguments(&text));
            let stream = hip_arguments(&text).find(|(name, _)| matches!(*name, "stream" | "hStream"));
            let stream = stream.and_then(|(_, number)| number.parse().ok());
            call.stream = stream.map(|number| draft.numbered_stream(number)).transpose()?;
        } else if matches!(&*function, "hsa_amd_memory_async_copy" | "hsa_amd_memory_async_copy_on_engine") {
            // "(dst, dst_agent, src, src_agent, size, …) = status"
            call.bytes = text.split(", ").nth(4).and_then(arguments::number);
        }
        self.flows.add_call(&call, &function, event, place)?;
        draft.push(&call)
    }

    fn copy(&mut self, common: Common, event: &Event, place: Place) -> Result<()> {
        let Common { pid, thread, start_ns, duration_ns } = common;
        if event.name().contains("Fill") {
            self.fills.add(duration_ns);
            return Ok(());
        }
        let copy = Transfer {
            start_ns,
            duration_ns,
            thread,
            stream: self.stream(pid, event)?,
            direction: direction_in(&event.name()),
            ..Transfer::default()
        };
        let device = event.args.integer("dev-id").filter(|&id| id < FIRST_BARRIERS - FIRST_GPU);
        let copy = on_device(copy, device.map(|id| self.device(pid, id)).transpose()?);
        self.flows.add_work(event, place, pid, Work::Copy(Held::new(&copy)))
    }

    /// A kernel comes from the profiler's table of dispatches, or from HIP's activity records.
    fn kernel(&mut self, common: Common, device: u64, event: &Event, place: Place) -> Result<()> {
        let (Common { pid, thread, start_ns, duration_ns }, args) = (common, &event.args);
        let is_dispatch = args.get("KernelName").is_some();
        // Where a file has both, the dispatches come first, and the others are the same kernels again.
        if !is_dispatch && self.dispatch_count > 0 || event.name().contains("<barrier packet>") {
            return Ok(());
        }
        let facts = Symbol {
            sgprs: args.integer("sgpr"),
            vgprs: args.integer("arch_vgpr").or(args.integer("vgpr")),
            agprs: args.integer("accum_vgpr"),
            ..Symbol::default()
        };
        let kernel = Kernel {
            start_ns,
            duration_ns,
            id: is_dispatch.then_some(self.dispatch_count),
            thread,
            stream: self.stream(pid, event)?,
            symbol: self.run.process(pid)?.symbol(&*event.name(), facts)?,
            device: Some(self.device(pid, device)?),
            queue: args.integer("queue-id"),
            launch_ns: args.integer("DispatchNs"),
            grid_x: args.integer("grd"),
            workgroup_x: args.integer("wgr"),
            lds_bytes: args.integer("lds"),
            scratch_bytes: args.integer("scr"),
            ..Kernel::default()
        };
        if is_dispatch {
            self.dispatch_count += 1;
            self.counters(pid, &kernel, event)?;
        }
        self.flows.add_work(event, place, pid, Work::Kernel(Held::new(&kernel)))
    }

    fn counters(&mut self, pid: Option<u64>, kernel: &Kernel, event: &Event) -> Result<()> {
        let draft = self.run.process(pid)?;
        for (name, value) in event.args.texts().filter(|(name, _)| !DISPATCH_COLUMNS.contains(name)) {
            if let Ok(value) = value.parse() {
                let name = draft.text(name);
                draft.push(&Counter { name, value, ..gpu::counter_of(kernel) })?;
            }
        }
        Ok(())
    }

    fn stream(&mut self, pid: Option<u64>, event: &Event) -> Result<Option<u64>> {
        let draft = self.run.process(pid)?;
        event.args.integer("stream-id").map(|number| draft.numbered_stream(number)).transpose()
    }

    fn device(&mut self, pid: Option<u64>, id: u64) -> Result<u64> {
        if self.devices.insert((pid, id)) {
            self.run.process(pid)?.push(&gpu::numbered(id))?;
        }
        Ok(id)
    }
}

/// The plain values in `( dst(0x7f00) sizeBytes(64) kind(1))`.
fn hip_arguments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(' ').filter_map(|word| word.trim_end_matches(')').split_once('('))
}
