//! What HIP's calls and the HSA runtime's rows say happened at each address, in that address's order.

use indexmap::IndexSet;
use parking_lot::Mutex;
use roctape_collector::format::tables::{Allocation, Call, Domain, MemoryAction};
use roctape_collector::format::{Row, Span, TextId};
use serde::{Deserialize, Serialize};

use crate::classify::CallKind;
use crate::model::{Batch, Process, Result, Scan, Sorter, Trace};

const SORT_BUDGET_BYTES: usize = 16 << 20;
const CALL_COLUMNS: &[&str] =
    &["start_ns", "duration_ns", "operation", "result", "range", "capturing", "bytes", "address"];

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Event {
    /// Whether it is a handle of virtual memory, and the address or handle.
    pub at: (bool, u64),
    /// An address is had when an allocation ends, and is free for another thread once a free has begun.
    pub time_ns: u64,
    pub action: Action,
}

/// In the order in which they apply at one moment.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Action {
    HipFree,
    HsaFree,
    HsaAllocate {
        made: Made,
        device: Option<u64>,
    },
    HipAllocate {
        made: Made,
        start_ns: u64,
    },
    /// The filter's range holds the allocation of this moment.
    Choose,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Made {
    pub bytes: u64,
    pub operation: Option<u64>,
    /// A position in [`Events::ranges`].
    pub range: Option<usize>,
}

pub(super) struct Events {
    pub sorted: Sorter<Event>,
    pub ranges: IndexSet<String>,
    /// Whether any HIP call says which address it allocated.
    pub has_addresses: bool,
    /// Allocations that lack an address or a size.
    pub vague_calls: u64,
    pub vague_rows: u64,
    /// The last `hipDeviceReset`, which frees without saying what.
    pub reset_ns: Option<u64>,
}

pub(super) fn allocates(kind: CallKind) -> bool {
    matches!(kind, CallKind::DeviceAlloc | CallKind::PoolAlloc | CallKind::Pin)
}

impl Events {
    pub fn read(trace: &Trace, process: &Process) -> Result<Self> {
        let mut events = Self {
            sorted: Sorter::new(SORT_BUDGET_BYTES),
            ranges: IndexSet::new(),
            has_addresses: false,
            vague_calls: 0,
            vague_rows: 0,
            reset_ns: None,
        };
        let calls = trace.scan(Call::TABLE).of_process(process).columns(CALL_COLUMNS);
        let rows = trace.scan(Allocation::TABLE).of_process(process).all_columns();
        // A free counts wherever it is, so the filter only chooses among allocations.
        for chooses in [false, true].into_iter().take(1 + usize::from(trace.filter().range.is_some())) {
            let [calls, rows] = [&calls, &rows].map(|scan| match chooses {
                true => scan.clone(),
                false => scan.clone().unfiltered(),
            });
            events.add_calls(process, &calls, chooses)?;
            rows.try_for_each(|batch| batch.rows().try_for_each(|row| events.add_row(batch, row, chooses)))?;
        }
        Ok(events)
    }

    /// Few calls are about memory, so all cores look for them.
    fn add_calls(&mut self, process: &Process, calls: &Scan, chooses: bool) -> Result<()> {
        // The runtime's handle is not the program's, so only one of the two may count.
        let has_rows = process.why_untraced(Domain::Allocations).is_none();
        let wanted: hashbrown::HashSet<u64> = (process.operations.iter())
            .filter(|(_, operation)| match operation.name.as_deref() {
                Some("hipMemCreate" | "hipMemRelease") => !has_rows,
                Some("hipDeviceReset") => true,
                _ => {
                    allocates(operation.kind)
                        || matches!(
                            operation.kind,
                            CallKind::DeviceFree | CallKind::PoolFree | CallKind::Unpin
                        )
                }
            })
            .map(|(&id, _)| id)
            .collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let this = Mutex::new(self);
        let outcomes = calls.fold(
            || Ok(()),
            |outcome: &mut Result<()>, batch| {
                let mut calls = batch.rows::<Call>().filter(|call| wanted.contains(&call.operation));
                if outcome.is_ok() {
                    *outcome = calls.try_for_each(|call| this.lock().add_call(batch, call, chooses));
                }
            },
        )?;
        outcomes.into_iter().collect()
    }

    fn add_call(&mut self, batch: &Batch, call: Call, chooses: bool) -> Result<()> {
        let process = batch.process;
        let (kind, end_ns) = (process.call_kind(call.operation), process.trace_ns(call.end_ns()));
        let was_captured = call.capturing && matches!(kind, CallKind::PoolAlloc | CallKind::PoolFree);
        if call.result.is_some_and(|status| status != 0) || was_captured {
            return Ok(());
        }
        if kind == CallKind::Other {
            self.reset_ns = self.reset_ns.max(Some(end_ns));
            return Ok(());
        }
        let start_ns = process.trace_ns(call.start_ns);
        if !allocates(kind) {
            return self.push(false, call.address.filter(|_| !chooses), start_ns, Action::HipFree);
        }
        let (Some(_), Some(bytes)) = (call.address, call.bytes) else {
            self.vague_calls += u64::from(!chooses && call.bytes != Some(0));
            return Ok(());
        };
        self.has_addresses = true;
        let made = Made { bytes, operation: Some(call.operation), range: self.range(batch, call.range) };
        let action = if chooses { Action::Choose } else { Action::HipAllocate { made, start_ns } };
        self.push(false, call.address, end_ns, action)
    }

    fn add_row(&mut self, batch: &Batch, row: Allocation, chooses: bool) -> Result<()> {
        let process = batch.process;
        let is_virtual =
            matches!(row.action, Some(MemoryAction::AllocateVirtual | MemoryAction::FreeVirtual));
        match (row.action, row.bytes) {
            (Some(MemoryAction::Free | MemoryAction::FreeVirtual), _) if !chooses => {
                self.push(is_virtual, row.address, process.trace_ns(row.start_ns), Action::HsaFree)
            }
            (Some(MemoryAction::Allocate | MemoryAction::AllocateVirtual), Some(bytes)) => {
                // A pool that maps its memory hands it out at other addresses, which the calls tell.
                let is_for_pool =
                    row.operation.is_some_and(|id| process.call_kind(id) == CallKind::PoolAlloc);
                if is_virtual && is_for_pool && self.has_addresses {
                    return Ok(());
                }
                let made = Made { bytes, operation: row.operation, range: self.range(batch, row.range) };
                let action =
                    if chooses { Action::Choose } else { Action::HsaAllocate { made, device: row.device } };
                self.push(is_virtual, row.address, process.trace_ns(row.end_ns()), action)
            }
            (Some(MemoryAction::Allocate | MemoryAction::AllocateVirtual), None) => {
                self.vague_rows += u64::from(!chooses);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// An allocation that failed, and a free of nothing, have no address.
    fn push(&mut self, is_virtual: bool, address: Option<u64>, time_ns: u64, action: Action) -> Result<()> {
        let Some(address) = address.filter(|&address| address != 0) else { return Ok(()) };
        self.sorted.push(Event { at: (is_virtual, address), time_ns, action })
    }

    fn range(&mut self, batch: &Batch, range: Option<TextId>) -> Option<usize> {
        range.map(|_| self.ranges.insert_full(batch.texts.path(range).join(" > ")).0)
    }
}
