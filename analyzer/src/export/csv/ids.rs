//! How rocprofv3 would have named one process's devices, streams and kernels.

use std::borrow::Cow;
use std::collections::HashMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{self, Call, DeviceKind, Subject, stream};

use super::Style;
use crate::model::{Process, Result, Trace};

/// LDS is handed out in blocks of this size.
const LDS_BLOCK_BYTES: u64 = 512;

/// rocprofv3's `--agent-index`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AgentIndex {
    Absolute,
    #[default]
    Relative,
    TypeRelative,
}

/// Numbers for stream handles: 0 for the null stream, and then in order of first use.
#[derive(Clone, Default)]
pub struct Streams(HashMap<u64, u64>);

impl Streams {
    /// Reads the whole process, so that a stream has the same number in every window.
    pub fn of(trace: &Trace, process: &Process) -> Result<Self> {
        let mut first_use = HashMap::<u64, u64>::new();
        trace.scan(Call::TABLE).columns(&["start_ns", "stream"]).of_process(process).for_each(|batch| {
            for (start_ns, handle) in
                batch.column::<u64>("start_ns").zip(batch.column::<Option<u64>>("stream"))
            {
                if let Some(handle) = handle.filter(|&handle| handle != stream::NULL) {
                    let first = first_use.entry(handle).or_insert(start_ns);
                    *first = start_ns.min(*first);
                }
            }
        })?;
        let mut handles: Vec<_> = first_use.into_iter().map(|(handle, first)| (first, handle)).collect();
        handles.sort_unstable();
        Ok(Self(handles.into_iter().map(|(_, handle)| handle).zip(1..).collect()))
    }

    /// A stream of another tool's file keeps the number that it had there.
    pub(super) fn number(&mut self, process: &Process, handle: Option<u64>) -> Option<u64> {
        let label =
            handle.filter(|_| process.is_imported()).and_then(|id| process.label(Subject::Stream, id));
        if let Some(number) = label.and_then(|label| label.parse().ok()) {
            return Some(number);
        }
        let next = self.0.len() as u64 + 1;
        handle.map(|handle| if handle == stream::NULL { 0 } else { *self.0.entry(handle).or_insert(next) })
    }
}

pub(super) struct Ids<'t> {
    pub process: &'t Process,
    style: Style,
    agents: HashMap<u64, String>,
}

impl<'t> Ids<'t> {
    pub fn new(process: &'t Process, style: Style) -> Self {
        let label = |row: &tables::Device| match (style.agents, row.kind, row.index) {
            (AgentIndex::TypeRelative, Some(DeviceKind::Gpu), Some(index)) => format!("GPU {index}"),
            (AgentIndex::TypeRelative, Some(DeviceKind::Cpu), Some(index)) => format!("CPU {index}"),
            (AgentIndex::Absolute, ..) => format!("Agent {}", row.id),
            _ => format!("Agent {}", logical_node(process, row.id)),
        };
        let agents = process.devices.iter().map(|(&id, device)| (id, label(&device.row))).collect();
        Self { process, style, agents }
    }

    pub fn agent(&self, device: Option<u64>) -> Cow<'_, str> {
        let label = |id| self.agents.get(&id).map_or_else(|| format!("Agent {id}").into(), Cow::from);
        device.map(label).unwrap_or_default()
    }

    pub fn kernel_name(&self, symbol: u64) -> Cow<'t, str> {
        let raw = self.style.mangled.then(|| self.process.symbols.get(&symbol)?.raw_name.as_deref());
        raw.flatten().map_or_else(|| self.process.kernel_name(symbol), Cow::from)
    }

    /// LDS, scratch and the three counts of registers. rocprofv3 gives only the static LDS, in whole blocks.
    pub fn resources(
        &self,
        symbol: u64,
        lds_bytes: Option<u64>,
        scratch_bytes: Option<u64>,
    ) -> [Option<u64>; 5] {
        let code = self.process.symbols.get(&symbol).map(|known| known.row).unwrap_or_default();
        let lds =
            code.lds_bytes.or(lds_bytes).and_then(|bytes| bytes.checked_next_multiple_of(LDS_BLOCK_BYTES));
        [lds, scratch_bytes.or(code.scratch_bytes), code.vgprs, code.agprs, code.sgprs]
    }
}

/// A device's place among those that the process could see. Another tool's file may list only some.
pub(super) fn logical_node(process: &Process, id: u64) -> u64 {
    if process.is_imported() { id } else { process.devices.range(..id).count() as u64 }
}
