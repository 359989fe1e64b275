//! Graph replays: what the launch call cost, and how tightly the GPU ran the graph's work.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use hashbrown::HashMap;
use roctape_collector::format::tables::{Call, Kernel, Transfer};
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use crate::classify::CallKind;
use crate::model::{Ordered, Process, Result, Timed, Trace, Window};
use crate::reports::gpu::lanes::{COPY_COLUMNS, dma_copies};
use crate::reports::gpu::rows;
use crate::reports::gpu::slices::{Union, on_all_cores};
use crate::reports::gpu::walk::merge;
use crate::reports::tally::Slots;

/// A replay is over once this many later ones have been launched, which is more than any queue holds.
const MAX_OPEN: usize = 1 << 16;

/// The replays that were launched in the window, of one graph with one number of kernels.
/// A replay counts whole if the filter keeps any of its work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GraphReplays {
    /// A position in [`Trace::processes`].
    pub process: usize,
    /// The executable graph's handle, if the trace has the call's arguments.
    pub handle: Option<u64>,
    /// In each replay.
    pub kernels: u64,
    pub replays: u64,
    /// The start of the first launch call.
    pub first_ns: u64,
    /// Summed over the replays: the launch calls, from first work to last, and the idle parts of that.
    pub call_ns: u128,
    pub span_ns: u128,
    pub gap_ns: u128,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Event {
    start_ns: u64,
    what: What,
    end_ns: u64,
    call: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum What {
    Launch {
        handle: Option<u64>,
        kernels: Option<u64>,
    },
    Kernel,
    Copy,
    /// Work that the filter keeps, once more.
    Kept,
}

impl Event {
    fn new(process: &Process, span: &impl Span, call: Option<u64>, what: What) -> Option<Self> {
        let (start_ns, end_ns) = (process.trace_ns(span.start_ns()), process.trace_ns(span.end_ns()));
        call.map(|call| Self { start_ns, what, end_ns, call })
    }
}

impl Timed for Event {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }
}

#[derive(Default)]
struct Replay {
    launch: Option<Event>,
    is_kept: bool,
    kernels: u64,
    first_ns: Option<u64>,
    busy: Union,
}

impl Replay {
    fn add(&mut self, event: Event) {
        match event.what {
            What::Launch { .. } => self.launch = Some(event),
            What::Kept => self.is_kept = true,
            What::Kernel | What::Copy => {
                self.kernels += u64::from(event.what == What::Kernel);
                self.first_ns.get_or_insert(event.start_ns);
                self.busy.add(event.start_ns, event.end_ns);
            }
        }
    }

    /// Whether it was launched in the window, and may have kernels to come.
    fn is_awaited(&self) -> bool {
        matches!(self.launch, Some(Event { what: What::Launch { kernels, .. }, .. })
            if kernels.is_none_or(|all| self.kernels < all))
    }
}

/// The launches in the window, and all graph work from its start on.
fn events<'t>(trace: &'t Trace, process: &'t Process, window: Window) -> Option<Ordered<'t, Event>> {
    let scan = |table| trace.scan(table).of_process(process).columns(&["start_ns", "duration_ns"]);
    let (mut events, mut is_replay) = (None, Slots::<Option<bool>>::default());
    let calls = scan(Call::TABLE).columns(&["id", "operation", "value", "kernels"]);
    merge(&mut events, calls.starting_in(window).unfiltered(), move |batch, out| {
        for call in rows::calls(batch) {
            let find = || process.call_kind(call.operation) == CallKind::GraphLaunch;
            if *is_replay.of(call.operation).get_or_insert_with(find) {
                out.extend(Event::new(
                    process,
                    &call,
                    call.id,
                    What::Launch { handle: call.value, kernels: call.kernels },
                ));
            }
        }
    });
    for is_filtered in [false].into_iter().chain(trace.filter().skips_rows().then_some(true)) {
        let work = |table| {
            let scan =
                scan(table).columns(&["call", "graph"]).starting_in(Window { until_ns: u64::MAX, ..window });
            if is_filtered { scan.named() } else { scan.unfiltered() }
        };
        let or_kept = move |what| if is_filtered { What::Kept } else { what };
        merge(&mut events, work(Kernel::TABLE), move |batch, out| {
            let kernels = rows::kernels(batch).filter(|kernel| kernel.graph);
            out.extend(
                kernels.filter_map(|kernel| Event::new(process, &kernel, kernel.call, or_kept(What::Kernel))),
            );
        });
        merge(&mut events, work(Transfer::TABLE).columns(COPY_COLUMNS), move |batch, out| {
            let copies = dma_copies(batch).filter(|(_, copy)| copy.graph);
            out.extend(
                copies.filter_map(|(_, copy)| Event::new(process, &copy, copy.call, or_kept(What::Copy))),
            );
        });
    }
    events
}

/// By handle and number of kernels.
type Graphs = BTreeMap<(Option<u64>, u64), GraphReplays>;

fn book(graphs: &mut Graphs, process: &Process, replay: Replay) {
    let Replay { launch: Some(launch), is_kept: true, kernels, first_ns: Some(first_ns), busy } = replay
    else {
        return;
    };
    let What::Launch { handle, .. } = launch.what else { return };
    let new =
        GraphReplays { process: process.index, handle, kernels, first_ns: u64::MAX, ..Default::default() };
    let (graph, span_ns) = (graphs.entry((handle, kernels)).or_insert(new), busy.covered_ns - first_ns);
    graph.replays += 1;
    graph.first_ns = graph.first_ns.min(launch.start_ns);
    graph.call_ns += u128::from(launch.end_ns - launch.start_ns);
    graph.span_ns += u128::from(span_ns);
    graph.gap_ns += u128::from(span_ns - busy.total_ns);
}

fn of_process(trace: &Trace, process: &Process, window: Window) -> Result<Graphs> {
    let (mut graphs, mut open, mut by_age) = (Graphs::new(), HashMap::<u64, Replay>::new(), VecDeque::new());
    let (is_kept, mut awaited) = (!trace.filter().skips_rows(), 0_u64);
    for event in events(trace, process, window).iter_mut().flatten() {
        let event = event?;
        if event.start_ns >= window.until_ns && awaited == 0 && !open.contains_key(&event.call) {
            break;
        }
        let replay = open.entry(event.call).or_insert_with(|| {
            by_age.push_back(event.call);
            Replay { is_kept, ..Replay::default() }
        });
        awaited -= u64::from(replay.is_awaited());
        replay.add(event);
        awaited += u64::from(replay.is_awaited());
        if by_age.len() > MAX_OPEN
            && let Some(oldest) = by_age.pop_front().and_then(|call| open.remove(&call))
        {
            awaited -= u64::from(oldest.is_awaited());
            book(&mut graphs, process, oldest);
        }
    }
    open.into_values().for_each(|replay| book(&mut graphs, process, replay));
    Ok(graphs)
}

impl GraphReplays {
    /// By their span on the GPU, largest first.
    pub fn all(trace: &Trace, window: Window) -> Result<Vec<Self>> {
        let by_process = on_all_cores(trace.processes(), |process| of_process(trace, process, window))?;
        let mut all: Vec<_> = by_process.into_iter().flat_map(Graphs::into_values).collect();
        all.sort_by_key(|graph| Reverse(graph.span_ns));
        Ok(all)
    }
}
