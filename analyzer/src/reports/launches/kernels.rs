//! Each kernel's way from its launch call to its end.
//!
//! Kernels that end together were launched at about the same time. So each batch of them looks up its
//! calls in the few segments of that time, and no join has to be ordered or kept in memory.

use std::cmp::Reverse;

use hashbrown::HashMap;
use parking_lot::Mutex;
use roctape_collector::format::tables::{Call, Kernel};
use roctape_collector::format::{Row, Span};

use crate::classify::CallKind;
use crate::model::{Batch, Result, Trace, Window};
use crate::reports::gpu::rows;
use crate::reports::tally::{self, Merge, Slots};

/// The kernels of one name that start in the window.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelLaunches {
    pub name: String,
    pub kernels: u64,
    pub run_ns: u128,
    /// Those that a graph replay launched.
    pub from_graphs: u64,
    /// Those whose call is in the trace.
    pub linked: u64,
    /// Those of them that have a call time, and that time. A call's kernels share it evenly. A copy
    /// or fill has none, as its call can wait for the GPU.
    pub called: u64,
    pub call_ns: u128,
    /// Those that started after their call had returned, and the time between.
    pub queued: u64,
    pub queue_ns: u128,
    pub max_queue_ns: u64,
    /// The longest call time, and the start of that call.
    pub max_call_ns: u64,
    pub max_call_at_ns: u64,
}

impl Merge for KernelLaunches {
    fn merge(&mut self, other: Self) {
        if other.called > 0 {
            self.note_call(other.max_call_ns, other.max_call_at_ns);
        }
        self.kernels += other.kernels;
        self.run_ns += other.run_ns;
        self.from_graphs += other.from_graphs;
        self.linked += other.linked;
        self.called += other.called;
        self.call_ns += other.call_ns;
        self.queued += other.queued;
        self.queue_ns += other.queue_ns;
        self.max_queue_ns = self.max_queue_ns.max(other.max_queue_ns);
    }
}

#[derive(Clone, Copy)]
struct Caller {
    start_ns: u64,
    end_ns: u64,
    kernels: Option<u64>,
    is_launch: bool,
}

impl Caller {
    /// Dispatch ids follow one another, so that the shares of a call's kernels add up to it.
    #[inline]
    fn share_ns(&self, kernel: &Kernel) -> Option<u64> {
        let call_ns = self.is_launch.then_some(self.end_ns - self.start_ns)?;
        match self.kernels {
            Some(count @ 2..) => {
                Some(call_ns / count + u64::from(kernel.id.unwrap_or(0) % count < call_ns % count))
            }
            None if kernel.graph => None,
            _ => Some(call_ns),
        }
    }
}

/// By process and call.
type Replays = std::collections::HashMap<(usize, u64), u64>;

/// The kernels of each graph launch in other tools' traces, whose calls do not count them.
fn imported_replays(trace: &Trace) -> Result<Replays> {
    let mut all = Replays::new();
    for process in trace.processes().iter().filter(|process| process.is_imported()) {
        let scan = trace.scan(Kernel::TABLE).of_process(process).columns(&["call", "graph"]).unfiltered();
        all.merge(tally::merged(scan.fold(Replays::new, |replays, batch| {
            for call in rows::kernels(batch).filter(|kernel| kernel.graph).filter_map(|kernel| kernel.call) {
                *replays.entry((process.index, call)).or_default() += 1;
            }
        })?));
    }
    Ok(all)
}

/// The calls that launched a batch of kernels, by their ids.
fn callers(trace: &Trace, kernels: &Batch, replays: &Replays) -> Result<HashMap<u64, Option<Caller>>> {
    let process = kernels.process;
    let mut callers = HashMap::with_capacity(kernels.len());
    callers.extend(kernels.column::<Option<u64>>("call").flatten().map(|id| (id, None)));
    let launches = kernels.column::<Option<u64>>("launch_ns").flatten();
    let Some((first_ns, last_ns)) = launches.clone().min().zip(launches.max()) else { return Ok(callers) };
    // A launch can be stamped with its call's very end.
    let since_ns = process.trace_ns(first_ns).saturating_sub(1);
    let window = Window { since_ns, until_ns: process.trace_ns(last_ns).saturating_add(1) };
    let scan = trace.scan(Call::TABLE).of_process(process).overlapping(window).unfiltered();
    let mut is_launch = HashMap::new();
    scan.columns(&["start_ns", "duration_ns", "id", "operation", "kernels"]).for_each(|batch| {
        for call in rows::calls(batch) {
            if let Some(caller) = call.id.and_then(|id| callers.get_mut(&id)) {
                use CallKind::{AsyncCopy, BlockingCopy, Fill};
                *caller = Some(Caller {
                    start_ns: process.trace_ns(call.start_ns),
                    end_ns: process.trace_ns(call.end_ns()),
                    kernels: call.kernels.or_else(|| replays.get(&(process.index, call.id?)).copied()),
                    is_launch: *is_launch.entry(call.operation).or_insert_with(|| {
                        !matches!(process.call_kind(call.operation), BlockingCopy | AsyncCopy | Fill)
                    }),
                });
            }
        }
    })?;
    Ok(callers)
}

impl KernelLaunches {
    /// By call time, then by run time, largest first.
    pub fn all(trace: &Trace, window: Window) -> Result<Vec<Self>> {
        let columns = ["start_ns", "duration_ns", "id", "symbol", "call", "launch_ns", "graph"];
        let scan = trace.scan(Kernel::TABLE).columns(&columns).starting_in(window).named();
        let (replays, outcome) = (imported_replays(trace)?, Mutex::new(Ok(())));
        let add = |slots: &mut Slots<Self>, batch: &Batch| match callers(trace, batch, &replays) {
            Ok(callers) => rows::kernels(batch).for_each(|kernel| {
                let caller = kernel.call.and_then(|id| callers.get(&id)?.as_ref());
                slots.of(kernel.symbol).add(&kernel, batch.process.trace_ns(kernel.start_ns), caller);
            }),
            Err(error) => *outcome.lock() = Err(error),
        };
        let by_name =
            tally::by_name(trace, &scan, |process, symbol| process.kernel_name(symbol).into(), add)?;
        outcome.into_inner()?;
        let mut all: Vec<_> = by_name.into_iter().map(|(name, launches)| Self { name, ..launches }).collect();
        all.sort_unstable_by(|a, b| (b.call_ns, b.run_ns, &a.name).cmp(&(a.call_ns, a.run_ns, &b.name)));
        Ok(all)
    }

    #[inline]
    fn add(&mut self, kernel: &Kernel, start_ns: u64, caller: Option<&Caller>) {
        self.kernels += 1;
        self.run_ns += u128::from(kernel.elapsed_ns());
        self.from_graphs += u64::from(kernel.graph);
        let Some(caller) = caller else { return };
        self.linked += 1;
        let queue_ns = start_ns.saturating_sub(caller.end_ns);
        self.queued += u64::from(queue_ns > 0);
        self.queue_ns += u128::from(queue_ns);
        self.max_queue_ns = self.max_queue_ns.max(queue_ns);
        if let Some(call_ns) = caller.share_ns(kernel) {
            self.note_call(call_ns, caller.start_ns);
            self.called += 1;
            self.call_ns += u128::from(call_ns);
        }
    }

    #[inline]
    fn note_call(&mut self, call_ns: u64, at_ns: u64) {
        if self.called == 0 || (call_ns, Reverse(at_ns)) > (self.max_call_ns, Reverse(self.max_call_at_ns)) {
            (self.max_call_ns, self.max_call_at_ns) = (call_ns, at_ns);
        }
    }
}
