//! The life of each block of memory. A block that both HIP and the HSA runtime report is one block.

use std::borrow::Cow;
use std::collections::BTreeSet;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Allocation, DeviceKind, Domain, Kernel};

use super::events::{Action, Event, Events, Made, allocates};
use crate::classify::CallKind;
use crate::model::{Process, Result, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// By its `device` cell.
    Gpu(Option<u64>),
    /// It moves between the host and the GPUs.
    Managed,
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    Program,
    /// Also what a pool keeps after the program has freed it.
    Runtime,
    /// The trace has no HIP calls to tell by.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// At this trace time.
    Freed(u64),
    NeverFreed,
    /// It may have been freed while nothing was recorded.
    Unknown,
}

pub struct Block<'a> {
    pub place: Place,
    pub owner: Owner,
    pub bytes: u64,
    /// In trace time.
    pub since_ns: u64,
    pub fate: Fate,
    /// The HIP function in which it was allocated.
    pub call: Option<Cow<'a, str>>,
    /// The path of the push/pop ranges around that.
    pub range: Option<&'a str>,
}

/// What could not be followed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gaps {
    /// Allocations without an address or a size.
    pub vague: u64,
    pub was_paused: bool,
}

#[derive(Clone, Copy)]
struct Open {
    made: Made,
    since_ns: u64,
    /// The `device` cell of the runtime's row, if one stands behind it.
    backing: Option<Option<u64>>,
    holder: Holder,
    is_chosen: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    /// No HIP call has returned its address.
    Unclaimed,
    Caller,
    Pool,
}

struct Follower<'a, V> {
    trace: &'a Trace,
    process: &'a Process,
    events: Events,
    sole_gpu: Option<u64>,
    /// Every free from this time on is in the trace; `None` if there is no such time.
    watched_since_ns: Option<u64>,
    at: (bool, u64),
    open: Option<Open>,
    visit: V,
}

/// Visits the blocks of a process that the trace's filter keeps, in no order of time.
pub fn each_block(trace: &Trace, process: &Process, visit: impl FnMut(&Block) -> Result<()>) -> Result<Gaps> {
    let events = Events::read(trace, process)?;
    let has_rows = process.row_count(Allocation::TABLE) > 0;
    let calls_filtered = if has_rows { Vec::new() } else { process.calls_filtered() };
    let paused_until_ns = process.paused().iter().chain(&calls_filtered).map(|during| during.end).max();
    let gaps = Gaps {
        vague: if has_rows { events.vague_rows } else { events.vague_calls },
        was_paused: paused_until_ns.is_some(),
    };
    // Of other tools, those that have no allocations record a stretch of a run.
    let saw_the_end = process.is_complete() && process.has_ended() && (has_rows || !process.is_imported());
    let mut follower = Follower {
        trace,
        process,
        sole_gpu: if events.has_addresses { sole_gpu(trace, process, has_rows)? } else { None },
        watched_since_ns: saw_the_end.then(|| paused_until_ns.max(events.reset_ns).unwrap_or(0)),
        events,
        at: (false, 0),
        open: None,
        visit,
    };
    while let Some(event) = follower.events.sorted.next().transpose()? {
        follower.apply(event)?;
    }
    follower.close(None)?;
    Ok(gaps)
}

/// HIP's calls name no device, so theirs is known only if the process has or uses just one.
fn sole_gpu(trace: &Trace, process: &Process, has_rows: bool) -> Result<Option<u64>> {
    let gpus = process.devices.values().filter(|device| device.row.kind == Some(DeviceKind::Gpu));
    let mut ids: BTreeSet<_> = gpus.map(|device| device.row.id).collect();
    if ids.len() != 1 && !has_rows {
        ids.clear();
        let kernels = trace.scan(Kernel::TABLE).of_process(process).columns(&["device"]).unfiltered();
        kernels.for_each(|batch| ids.extend(batch.column::<Option<u64>>("device").flatten()))?;
    }
    Ok(ids.first().copied().filter(|_| ids.len() == 1))
}

impl<V: FnMut(&Block) -> Result<()>> Follower<'_, V> {
    fn apply(&mut self, Event { at, time_ns, action }: Event) -> Result<()> {
        if at != self.at {
            self.close(None)?;
            self.at = at;
        }
        let is_chosen = self.trace.filter().range.is_none();
        let new = |made, backing, holder| Some(Open { made, since_ns: time_ns, backing, holder, is_chosen });
        self.open = match (action, self.open) {
            (Action::Choose, open) => open.map(|open| Open { is_chosen: true, ..open }),
            (Action::HipAllocate { made, start_ns }, Some(open))
                if open.holder == Holder::Unclaimed && open.since_ns >= start_ns =>
            {
                Some(Open { made: Made { bytes: open.made.bytes, ..made }, holder: Holder::Caller, ..open })
            }
            (Action::HipAllocate { made, .. }, Some(open)) if open.holder == Holder::Pool => {
                self.close(Some(time_ns))?;
                new(Made { bytes: open.made.bytes, ..made }, open.backing, Holder::Caller)
            }
            (Action::HipFree, Some(open))
                if open.backing.is_some() && self.kind(&open) == CallKind::PoolAlloc =>
            {
                self.close(Some(time_ns))?;
                new(open.made, open.backing, Holder::Pool)
            }
            // An address that is allocated again was freed, also if that was not recorded.
            (action, _) => {
                self.close(Some(time_ns))?;
                match action {
                    Action::HsaAllocate { made, device } => new(made, Some(device), Holder::Unclaimed),
                    Action::HipAllocate { made, .. } => new(made, None, Holder::Caller),
                    _ => None,
                }
            }
        };
        Ok(())
    }

    fn close(&mut self, freed_ns: Option<u64>) -> Result<()> {
        let Some(open) = self.open.take().filter(|open| open.is_chosen) else { return Ok(()) };
        let call = open.made.operation.map(|id| self.process.operation_name(id));
        let block = Block {
            place: self.place(&open, call.as_deref()),
            owner: self.owner(&open, call.as_deref()),
            bytes: open.made.bytes,
            since_ns: open.since_ns,
            fate: match (freed_ns, self.watched_since_ns) {
                (Some(freed_ns), _) => Fate::Freed(freed_ns),
                (None, Some(watched_ns)) if watched_ns <= open.since_ns => Fate::NeverFreed,
                (None, _) => Fate::Unknown,
            },
            call,
            range: open.made.range.map(|at| self.events.ranges[at].as_str()),
        };
        if self.is_kept(&block) { (self.visit)(&block) } else { Ok(()) }
    }

    fn kind(&self, open: &Open) -> CallKind {
        open.made.operation.map_or(CallKind::Other, |id| self.process.call_kind(id))
    }

    fn place(&self, open: &Open, call: Option<&str>) -> Place {
        let is_cpu =
            |id| self.process.devices.get(&id).is_some_and(|known| known.row.kind == Some(DeviceKind::Cpu));
        match open.backing {
            _ if open.holder == Holder::Caller && call.is_some_and(|call| call.contains("Managed")) => {
                Place::Managed
            }
            Some(device) if device.is_some_and(is_cpu) => Place::Host,
            Some(device) => Place::Gpu(device),
            None if self.kind(open) == CallKind::Pin => Place::Host,
            None => Place::Gpu(self.sole_gpu),
        }
    }

    /// The runtime allocates for itself too inside the program's first `hipMalloc`: only an address tells.
    fn owner(&self, open: &Open, call: Option<&str>) -> Owner {
        let has_no_address = self.at.0 || !self.events.has_addresses;
        let makes_array =
            |call: &str| call.contains("Array") && (call.contains("Malloc") || call.contains("Create"));
        let kind = self.kind(open);
        let is_as_asked = (kind == CallKind::Pin) == (self.place(open, call) == Place::Host);
        match open.holder {
            Holder::Caller => Owner::Program,
            Holder::Pool => Owner::Runtime,
            _ if self.process.why_untraced(Domain::Hip).is_some() && call.is_none() => Owner::Unknown,
            _ if is_as_asked && (has_no_address && allocates(kind) || call.is_some_and(makes_array)) => {
                Owner::Program
            }
            _ => Owner::Runtime,
        }
    }

    fn is_kept(&self, block: &Block) -> bool {
        let filter = self.trace.filter();
        let index = match block.place {
            Place::Gpu(Some(id)) => self.process.devices.get(&id).and_then(|device| device.row.index),
            _ => None,
        };
        filter.gpus.as_ref().is_none_or(|gpus| index.is_some_and(|index| gpus.contains(index)))
            && (filter.name.as_ref())
                .is_none_or(|name| block.call.as_ref().is_some_and(|call| name.is_match(call)))
    }
}
