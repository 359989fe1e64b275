//! A process's calls and GPU work, in the order in which the host issued them.
//!
//! Work comes at its launch, with its times. All that it can depend on has come by then.

use std::cmp::Reverse;

use roctape_collector::format::tables::{self, Domain, Kernel, Transfer};
use roctape_collector::format::{Row, Span, Table};
use serde::{Deserialize, Serialize};

use crate::classify::CallKind;
use crate::model::{Batch, Process, Result, Timed, Trace};

/// Times stop here, after 73 years, so that their differences and sums fit.
const MAX_NS: u64 = 1 << 61;
/// A call that only enqueues returns sooner than this, unless it had to wait.
pub(super) const STALL_NS: i64 = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Action {
    Kind(CallKind),
    CreateStream { is_blocking: bool },
    Poll { is_ready: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Call {
    pub start_ns: i64,
    /// Of calls that start together, the enclosing one comes first.
    end_ns: Reverse<i64>,
    pub thread: Option<u64>,
    pub action: Action,
    pub stream: Option<u64>,
    pub event: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Work {
    pub start_ns: i64,
    pub end_ns: i64,
    /// Unknown unless a recorded call launched it.
    pub launch_ns: Option<i64>,
    pub thread: Option<u64>,
    pub device: Option<u64>,
    pub stream: Option<u64>,
    pub queue: Option<u64>,
    pub is_in_graph: bool,
    /// `None` for a DMA copy.
    pub symbol: Option<u64>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Step {
    Call(Call),
    /// Whether the filters keep it. They choose what is sped up; all else still has to be replayed.
    Work(Work, Reverse<bool>),
    /// Of a call that may have waited.
    Return {
        thread: Option<u64>,
        end_ns: i64,
    },
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Event {
    /// Its time, plus the longest wait of any work. Segments are loaded by their starts, and this
    /// holds an event back until all work that was launched before it is loaded.
    due_ns: u64,
    /// Settles the order where times are coarse.
    call: Option<u64>,
    step: Step,
}

impl Timed for Event {
    fn start_ns(&self) -> u64 {
        self.due_ns
    }
}

impl Call {
    pub fn end_ns(&self) -> i64 {
        self.end_ns.0
    }

    pub fn is_long(&self) -> bool {
        self.end_ns() - self.start_ns > STALL_NS
    }

    /// Whether anything happens when it returns.
    pub fn has_return(&self) -> bool {
        use CallKind::*;
        match self.action {
            Action::Poll { is_ready } => is_ready,
            Action::Kind(DeviceSync | StreamSync | EventSync | BlockingCopy | DeviceFree | Unpin) => true,
            Action::Kind(Launch) => self.is_long() || self.event.is_some(),
            Action::Kind(GraphLaunch | AsyncCopy | Fill | EventRecord | StreamWait) => self.is_long(),
            Action::Kind(_) | Action::CreateStream { .. } => false,
        }
    }
}

pub(super) fn time_ns(process: &Process, clock_ns: u64) -> i64 {
    process.trace_ns(clock_ns).min(MAX_NS) as i64
}

fn has_calls(process: &Process) -> bool {
    process.row_count(tables::Call::TABLE) > 0 && process.why_untraced(Domain::Hip).is_none()
}

pub(super) fn steps<'t>(
    trace: &'t Trace,
    process: &'t Process,
) -> Result<impl Iterator<Item = Result<Step>>> {
    let reader = Reader { process, has_calls: has_calls(process), lead_ns: longest_wait_ns(trace, process)? };
    let scan = |table: &'static Table, own: &[&str]| {
        let shared = ["start_ns", "duration_ns", "thread", "stream"];
        trace.scan(table).of_process(process).columns(&shared).columns(own)
    };
    let launched = |table, own| scan(table, own).columns(&["call", "launch_ns", "graph", "device"]);
    let kernels = launched(Kernel::TABLE, &["symbol", "queue"]);
    let copies = launched(Transfer::TABLE, &["kernel", "direction", "source_device"]);
    let calls = scan(tables::Call::TABLE, &["id", "operation", "result", "event", "value", "address"]);
    let is_filtered = trace.filter().skips_rows();
    let mut events = (calls.unfiltered().ordered(move |batch, events| reader.calls(batch, events)))
        .and(copies.unfiltered(), move |batch, events| reader.copies(batch, events))
        .and(kernels.clone().named(), move |batch, events| reader.kernels(batch, true, events));
    if is_filtered {
        events = events.and(kernels.unfiltered(), move |batch, events| reader.kernels(batch, false, events));
    }
    // A kernel that the filters keep has then come twice, and first as kept.
    let mut twins = 0;
    Ok(events.map(|event| event.map(|event| event.step)).filter(move |step| match step {
        Ok(Step::Work(_, Reverse(true))) if is_filtered => {
            twins += 1;
            true
        }
        Ok(Step::Work(..)) if twins > 0 => {
            twins -= 1;
            false
        }
        _ => true,
    }))
}

fn longest_wait_ns(trace: &Trace, process: &Process) -> Result<u64> {
    let mut longest_ns = 0;
    for table in [Kernel::TABLE, Transfer::TABLE] {
        let scan = trace.scan(table).of_process(process).columns(&["start_ns", "launch_ns"]).unfiltered();
        let parts = scan.fold(u64::default, |longest_ns, batch| {
            let times = batch.column::<u64>("start_ns").zip(batch.column::<Option<u64>>("launch_ns"));
            let waits = times.filter_map(|(start_ns, launch_ns)| start_ns.checked_sub(launch_ns?));
            *longest_ns = waits.fold(*longest_ns, u64::max);
        })?;
        longest_ns = parts.into_iter().fold(longest_ns, u64::max);
    }
    Ok(longest_ns.min(MAX_NS))
}

#[derive(Clone, Copy)]
struct Reader<'t> {
    process: &'t Process,
    has_calls: bool,
    lead_ns: u64,
}

impl Reader<'_> {
    fn time_ns(&self, clock_ns: u64) -> i64 {
        time_ns(self.process, clock_ns)
    }

    fn event(&self, time_ns: i64, call: Option<u64>, step: Step) -> Event {
        Event { due_ns: time_ns as u64 + self.lead_ns, call, step }
    }

    fn calls(&self, batch: &Batch, events: &mut Vec<Event>) {
        let mut actions = hashbrown::HashMap::new();
        for row in batch.rows::<tables::Call>() {
            let known = *actions.entry(row.operation).or_insert_with(|| self.usual_action(row.operation));
            let Some(usual) = known else { continue };
            let (start_ns, end_ns) = (self.time_ns(row.start_ns), self.time_ns(row.end_ns()));
            let tables::Call { thread, stream, event, .. } = row;
            let call = Call {
                start_ns,
                end_ns: Reverse(end_ns),
                thread,
                action: action(usual, &row),
                stream,
                event,
            };
            events.push(self.event(start_ns, row.id, Step::Call(call)));
            if call.has_return() {
                events.push(self.event(end_ns, row.id, Step::Return { thread, end_ns }));
            }
        }
    }

    /// `None` for a function of another API than HIP.
    fn usual_action(&self, operation: u64) -> Option<Action> {
        let known = self.process.operations.get(&operation)?;
        let creates_stream = known.name.as_deref().is_some_and(|name| name.contains("StreamCreate"));
        let action = if creates_stream {
            Action::CreateStream { is_blocking: true }
        } else {
            Action::Kind(known.kind)
        };
        known.domain.is_none_or(|domain| domain == Domain::Hip).then_some(action)
    }

    fn kernels(&self, batch: &Batch, is_kept: bool, events: &mut Vec<Event>) {
        events.extend(batch.rows::<Kernel>().map(|row| self.work(&row, Some(row.symbol), is_kept)));
    }

    fn copies(&self, batch: &Batch, events: &mut Vec<Event>) {
        // A blit is among the kernels already.
        for copy in batch.rows::<Transfer>().filter(|copy| copy.kernel.is_none()) {
            let Transfer { start_ns, duration_ns, thread, call, launch_ns, stream, graph, .. } = copy;
            let device = self.process.copying_gpu(&copy).flatten();
            let row = Kernel {
                start_ns,
                duration_ns,
                thread,
                call,
                launch_ns,
                stream,
                graph,
                device,
                ..Kernel::default()
            };
            events.push(self.work(&row, None, false));
        }
    }

    fn work(&self, row: &Kernel, symbol: Option<u64>, is_kept: bool) -> Event {
        let Kernel { thread, device, stream, queue, graph: is_in_graph, .. } = *row;
        // Without its call, a launch's time is no use: the waits that led to it are unknown.
        let launch_ns =
            row.launch_ns.filter(|_| self.has_calls && row.call.is_some()).map(|at| self.time_ns(at));
        let (start_ns, end_ns) = (self.time_ns(row.start_ns), self.time_ns(row.end_ns()));
        let work = Work { start_ns, end_ns, launch_ns, thread, device, stream, queue, is_in_graph, symbol };
        self.event(launch_ns.unwrap_or(start_ns), row.call, Step::Work(work, Reverse(is_kept)))
    }
}

/// What a call did, given its arguments and result.
fn action(usual: Action, call: &tables::Call) -> Action {
    const NOT_READY: u64 = 600;
    const NON_BLOCKING: u64 = 1;
    match (usual, call.result) {
        (Action::Kind(CallKind::Query), Some(result @ (0 | NOT_READY))) => {
            Action::Poll { is_ready: result == 0 }
        }
        (_, Some(1..)) => Action::Kind(CallKind::Other),
        (Action::Kind(CallKind::DeviceFree), _) if call.address == Some(0) => Action::Kind(CallKind::Other),
        (Action::CreateStream { .. }, _) => {
            Action::CreateStream { is_blocking: call.value.is_none_or(|flags| flags & NON_BLOCKING == 0) }
        }
        _ => usual,
    }
}
