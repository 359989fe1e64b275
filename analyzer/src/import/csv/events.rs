//! Calls, markers, memory events and PC samples.

use roctape_collector::format::TextId;
use roctape_collector::format::tables::{
    Allocation, Call, DeviceKind, Direction, Domain, Mark, MemoryAction, PcSample, Range, RangeKind, Scratch,
    Transfer,
};

use super::columns::Column;
use super::owners::Place;
use super::rows::Row;
use crate::import::arguments::action_in;
use crate::model::Result;
use crate::sdk_names::{Meaning, direction_in, meaning_of};

/// The comment of a sample that could not be disassembled.
const NO_SOURCE: &[u8] = b"Unrecognized code object id";

pub(super) fn call(row: Row, place: Place) -> Result<()> {
    let (domain_name, name) = (row.text(Column::Domain), row.text(Column::Function));
    let Some(meaning) = meaning_of(&domain_name, &name) else {
        place
            .owner
            .unread_domain
            .get_or_insert_with(|| format!("`{}`", domain_name[..domain_name.len().min(40)].escape_ascii()));
        return Ok(());
    };
    let (start_ns, duration_ns) = row.span().unwrap_or_default();
    let (id, thread) = (place.link(row, Column::Correlation), row.id(Column::Thread));
    if let Meaning::Nothing = meaning {
        return Ok(());
    } else if let Meaning::Call(domain) = meaning {
        place.owner.has_hip_calls |= domain == Domain::Hip;
        let operation = place.draft.operation(domain, name.trim_ascii())?;
        return place.draft.push(&Call { start_ns, duration_ns, id, thread, operation, ..Call::default() });
    }
    let name = place.draft.text(name);
    // Our own export says in the domain's name where a range was cut.
    let is_cut = |edge: &[u8]| domain_name.ends_with(edge) || domain_name.ends_with(b"_CUT_BOTH");
    let (cut_start, cut_end) = (is_cut(b"_CUT_START"), is_cut(b"_CUT_END"));
    if duration_ns == 0 && !cut_start && !cut_end {
        return place.draft.push(&Mark { time_ns: start_ns, thread, name, range: None });
    }
    // Older versions give a start/stop range the thread 0. Newer ones do not tell the kinds apart.
    let kind = thread.is_none().then_some(RangeKind::StartStop);
    place.draft.push(&Range { start_ns, duration_ns, thread, name, kind, id, cut_start, cut_end })
}

pub(super) fn copy(row: Row, mut place: Place) -> Result<()> {
    use DeviceKind::{Cpu, Gpu};
    let column = if row.layout.has(Column::Direction) { Column::Direction } else { Column::Operation };
    let direction = direction_in(&String::from_utf8_lossy(&row.text(column)));
    let ends = direction.map(|direction| match direction {
        Direction::HostToDevice => (Cpu, Gpu),
        Direction::DeviceToHost => (Gpu, Cpu),
        Direction::DeviceToDevice => (Gpu, Gpu),
        Direction::HostToHost => (Cpu, Cpu),
    });
    let (start_ns, duration_ns) = row.span().unwrap_or_default();
    let copy = Transfer {
        start_ns,
        duration_ns,
        thread: row.id(Column::Thread),
        call: place.call(row),
        stream: place.stream(row)?,
        direction,
        bytes: row.integer(Column::Bytes),
        source_device: place.device(row, Column::SourceAgent, ends.map(|(from, _)| from)),
        device: place.device(row, Column::DestinationAgent, ends.map(|(_, to)| to)),
        ..Transfer::default()
    };
    place.draft.push(&copy)
}

fn action(row: Row) -> Option<MemoryAction> {
    action_in(&String::from_utf8_lossy(&row.text(Column::Operation)))
}

pub(super) fn allocation(row: Row, mut place: Place) -> Result<()> {
    let ((start_ns, duration_ns), action) = (row.span().unwrap_or_default(), action(row));
    // A free has a placeholder for its device and its size.
    let is_free = matches!(action, Some(MemoryAction::Free | MemoryAction::FreeVirtual));
    let allocation = Allocation {
        start_ns,
        duration_ns,
        thread: row.id(Column::Thread),
        call: place.call(row),
        action,
        device: if is_free { None } else { place.device(row, Column::Agent, None) },
        address: row.integer(Column::Address),
        bytes: row.integer(Column::Bytes).filter(|_| !is_free),
        ..Allocation::default()
    };
    place.draft.push(&allocation)
}

pub(super) fn scratch(row: Row, mut place: Place) -> Result<()> {
    let (start_ns, duration_ns) = row.span().unwrap_or_default();
    let scratch = Scratch {
        start_ns,
        duration_ns,
        thread: row.id(Column::Thread),
        call: place.call(row),
        action: action(row),
        device: place.device(row, Column::Agent, Some(DeviceKind::Gpu)),
        queue: row.integer(Column::Queue),
        bytes: row.id(Column::Bytes),
        flags: row.integer(Column::Flags),
        ..Scratch::default()
    };
    place.draft.push(&scratch)
}

pub(super) fn sample(row: Row, place: Place) -> Result<()> {
    let kernel = place.link(row, Column::Dispatch);
    let mut text = |column, prefix: &str| -> Option<TextId> {
        let text = row.text(column);
        let text = text.strip_prefix(prefix.as_bytes()).unwrap_or(&text);
        if text.is_empty() || text.starts_with(NO_SOURCE) { None } else { place.draft.text(text) }
    };
    let sample = PcSample {
        time_ns: row.time_ns().unwrap_or_default(),
        kernel,
        exec_mask: row.mask(Column::ExecMask),
        instruction: text(Column::Instruction, ""),
        source: text(Column::Comment, ""),
        issued: row.integer(Column::Issued),
        instruction_type: text(Column::InstructionType, "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_"),
        stall_reason: text(Column::StallReason, "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"),
        waves: row.integer(Column::Waves),
        ..PcSample::default()
    };
    place.draft.push(&sample)
}
