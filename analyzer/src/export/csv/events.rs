//! The `_trace` files: a row for each call, kernel, copy, allocation, range and mark.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;

use roctape_collector::format::tables::{
    Allocation, Call, Kernel, Mark, MemoryAction, Range, Scratch, Transfer,
};
use roctape_collector::format::{Row, Span};

use super::correlations::{self, Correlations, NO_CORRELATION};
use super::ids::{Ids, Streams};
use super::ordered::Event;
use super::sheet::{Cell, Prefix, Sheet, cells};
use super::stats::Statistics;
use super::topic::Topic;
use super::{Part, Result};
use crate::sdk_names;

/// Writes the files, if there is a prefix for them, and adds up their rows.
pub(super) fn write(part: &Part, correlations: &Correlations, prefix: Option<Prefix>) -> Result<Statistics> {
    let (ids, mut streams) = (Ids::new(part.process, part.style), part.streams.clone());
    let pid = part.process.pid();
    let mut files = Files { prefix, pid, sheets: BTreeMap::new(), statistics: Statistics::default() };
    each(part, |row| files.call(&ids, row))?;
    each_work(part, correlations, |row, id| files.kernel(&ids, &mut streams, row, id))?;
    each_work(part, correlations, |row, id| files.copy(&ids, &mut streams, row, id))?;
    each_work(part, correlations, |row, id| files.allocation(&ids, row, id))?;
    each(part, |row| files.scratch(&ids, row))?;
    for (position, event) in (0..).zip(correlations::markers(part, false)) {
        let event = event?;
        let range = if event.is::<Mark>() {
            moment(event.row())
        } else {
            part.process.clip_range(event.row(), part.window)
        };
        files.marker(&range, event.text(0), correlations.of_marker(position))?;
    }
    files.sheets.into_values().try_for_each(Sheet::finish)?;
    Ok(files.statistics)
}

fn each<R: Row>(part: &Part, mut write: impl FnMut(&R) -> io::Result<()>) -> Result<()> {
    part.scan::<R>().ordered(Event::of::<R>(&[])).try_for_each(|event| Ok(write(&event?.row())?))
}

/// With each row's correlation id.
fn each_work<R: Row>(
    part: &Part,
    correlations: &Correlations,
    mut write: impl FnMut(&R, u64) -> io::Result<()>,
) -> Result<()> {
    part.scan::<R>().ordered(Event::with_path::<R>(&[], correlations.path_column())).try_for_each(|event| {
        let event = event?;
        let row = event.row();
        Ok(write(&row, correlations.of_work(&row, event.path)?)?)
    })
}

fn moment(mark: Mark) -> Range {
    Range { start_ns: mark.time_ns, thread: mark.thread, ..Range::default() }
}

/// As the source reported it, even if that is before the start.
fn end_ns(span: &impl Span) -> u64 {
    span.start_ns().saturating_add_signed(span.raw_duration_ns())
}

struct Files<'a> {
    prefix: Option<Prefix<'a>>,
    pid: Option<u64>,
    sheets: BTreeMap<Topic, Sheet>,
    statistics: Statistics,
}

impl Files<'_> {
    fn add(&mut self, topic: Topic, name: &str, span: &impl Span, cells: &[Cell]) -> io::Result<()> {
        self.statistics.add(topic, name, span.raw_duration_ns());
        let Some(prefix) = self.prefix else { return Ok(()) };
        match self.sheets.entry(topic) {
            Entry::Occupied(sheet) => sheet.into_mut().row(cells),
            Entry::Vacant(place) => place
                .insert(Sheet::create(prefix, &format!("{}_trace", topic.stem()), topic.header())?)
                .row(cells),
        }
    }

    fn call(&mut self, ids: &Ids, call: &Call) -> io::Result<()> {
        let operation = ids.process.operations.get(&call.operation);
        let domain = operation.and_then(|known| known.domain);
        let (topic, domain) = (Topic::of_api(domain), sdk_names::api_name(domain));
        let (name, id) = (ids.process.operation_name(call.operation), call.id.unwrap_or(NO_CORRELATION));
        self.add(
            topic,
            &name,
            call,
            &cells![domain, &*name, self.pid, call.thread, id, call.start_ns, end_ns(call)],
        )
    }

    /// The columns are fixed, so the domain's name says where a range was cut.
    fn marker(&mut self, range: &Range, name: &str, id: u64) -> io::Result<()> {
        let domain = match (range.cut_start, range.cut_end) {
            (false, false) => sdk_names::RANGES,
            (true, false) => "MARKER_CORE_RANGE_API_CUT_START",
            (false, true) => "MARKER_CORE_RANGE_API_CUT_END",
            (true, true) => "MARKER_CORE_RANGE_API_CUT_BOTH",
        };
        let cells = cells![domain, name, self.pid, range.thread, id, range.start_ns, end_ns(range)];
        self.add(Topic::Marker, name, range, &cells)
    }

    fn kernel(&mut self, ids: &Ids, streams: &mut Streams, kernel: &Kernel, id: u64) -> io::Result<()> {
        let (name, agent) = (ids.kernel_name(kernel.symbol), ids.agent(kernel.device));
        let [lds, scratch, vgprs, agprs, sgprs] =
            ids.resources(kernel.symbol, kernel.lds_bytes, kernel.scratch_bytes);
        let cells = cells![
            "KERNEL_DISPATCH",
            &*agent,
            kernel.queue,
            streams.number(ids.process, kernel.stream),
            kernel.thread,
            kernel.id,
            kernel.symbol,
            &*name,
            id,
            kernel.start_ns,
            end_ns(kernel),
            lds,
            scratch,
            vgprs,
            agprs,
            sgprs,
            kernel.workgroup_x,
            kernel.workgroup_y,
            kernel.workgroup_z,
            kernel.grid_x,
            kernel.grid_y,
            kernel.grid_z,
        ];
        self.add(Topic::Kernel, &name, kernel, &cells)
    }

    fn copy(&mut self, ids: &Ids, streams: &mut Streams, copy: &Transfer, id: u64) -> io::Result<()> {
        let name = sdk_names::copy_name(copy.direction);
        let (from, to) = (ids.agent(copy.source_device), ids.agent(copy.device));
        let stream = streams.number(ids.process, copy.stream);
        let cells = cells!["MEMORY_COPY", name, stream, &*from, &*to, id, copy.start_ns, end_ns(copy)];
        self.add(Topic::Copy, name, copy, &cells)
    }

    fn allocation(&mut self, ids: &Ids, row: &Allocation, id: u64) -> io::Result<()> {
        let (name, is_free) = match row.action {
            Some(MemoryAction::Allocate) => ("MEMORY_ALLOCATION_ALLOCATE", false),
            Some(MemoryAction::AllocateVirtual) => ("MEMORY_ALLOCATION_VMEM_ALLOCATE", false),
            Some(MemoryAction::Free) => ("MEMORY_ALLOCATION_FREE", true),
            Some(MemoryAction::FreeVirtual) => ("MEMORY_ALLOCATION_VMEM_FREE", true),
            Some(MemoryAction::Reclaim) | None => ("MEMORY_ALLOCATION_NONE", false),
        };
        // rocprofv3 gives a free no agent and the size 0.
        let (agent, bytes) = (ids.agent(row.device.filter(|_| !is_free)), row.bytes.or(is_free.then_some(0)));
        let address = row.address.map(|address| format!("{address:#018x}")).unwrap_or_default();
        let cells =
            cells!["MEMORY_ALLOCATION", name, &*agent, bytes, &*address, id, row.start_ns, end_ns(row)];
        self.add(Topic::Allocation, name, row, &cells)
    }

    fn scratch(&mut self, ids: &Ids, row: &Scratch) -> io::Result<()> {
        let (name, bytes) = match row.action {
            Some(MemoryAction::Allocate) => ("SCRATCH_MEMORY_ALLOC", row.bytes),
            Some(MemoryAction::Free) => ("SCRATCH_MEMORY_FREE", row.bytes.or(Some(0))),
            Some(MemoryAction::Reclaim) => ("SCRATCH_MEMORY_ASYNC_RECLAIM", row.bytes.or(Some(0))),
            _ => ("SCRATCH_MEMORY_NONE", row.bytes),
        };
        let (agent, start_ns) = (ids.agent(row.device), row.start_ns);
        let cells = cells![
            "SCRATCH_MEMORY",
            name,
            &*agent,
            row.queue,
            row.thread,
            row.flags,
            start_ns,
            end_ns(row),
            bytes
        ];
        self.add(Topic::Scratch, name, row, &cells)
    }
}
