//! A process's kernels in the order of their launches, which streams do not disturb.

use std::collections::HashMap;
use std::ops::ControlFlow;

use roctape_collector::format::tables::Kernel;
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use super::measure::Clock;
use crate::model::{Process, Result, Scan, Timed, Trace, Window};

/// How many kernels that were launched later can run before one, and it still be put in its place.
const MAX_OVERTAKING: usize = 1 << 15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Launch {
    pub start_ns: u64,
    pub end_ns: u64,
    /// The start, if the launch is unknown.
    pub launch_ns: u64,
    pub is_linked: bool,
    /// The call that replayed its graph.
    pub replay: Option<u32>,
    /// The same for all symbols of one name.
    pub name: u32,
}

impl Timed for Launch {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }
}

impl Launch {
    pub fn is_replayed_with(&self, other: &Self) -> bool {
        self.replay.is_some() && self.replay == other.replay
    }
}

pub(super) struct Launches<'t> {
    trace: &'t Trace,
    process: &'t Process,
    pub clock: Clock,
    /// By symbol; `None` for the runtime's own kernels, whose number varies with what is copied.
    numbers: hashbrown::HashMap<u64, Option<u32>>,
    by_name: HashMap<String, u32>,
}

impl<'t> Launches<'t> {
    pub fn new(trace: &'t Trace, process: &'t Process) -> Self {
        Self { trace, process, clock: Clock::Launch, numbers: Default::default(), by_name: HashMap::new() }
    }

    pub fn name(&self, number: u32) -> String {
        self.by_name
            .iter()
            .find(|&(_, &known)| known == number)
            .map(|(name, _)| name.clone())
            .unwrap_or_default()
    }

    fn number(&mut self, symbol: u64) -> Option<u32> {
        *self.numbers.entry(symbol).or_insert_with(|| {
            let next = self.by_name.len() as u32;
            (!self.trace.kernel_class(self.process, symbol).is_internal())
                .then(|| *self.by_name.entry(self.process.kernel_name(symbol).into()).or_insert(next))
        })
    }

    fn scan(&self, window: Window) -> Scan<'t> {
        let scan =
            self.trace.scan(Kernel::TABLE).of_process(self.process).starting_in(window).by_range(false);
        scan.columns(&["start_ns", "duration_ns", "launch_ns", "symbol", "call", "graph"])
    }

    /// Visits the kernels that start in the window, until `visit` breaks.
    pub fn each(&mut self, window: Window, mut visit: impl FnMut(&Launch) -> ControlFlow<()>) -> Result<()> {
        let (process, clock) = (self.process, self.clock);
        let mut by_start = self.scan(window).ordered(|batch, launches| {
            launches.extend(batch.rows::<Kernel>().filter_map(|kernel| {
                Some(Launch {
                    name: self.number(kernel.symbol)?,
                    start_ns: process.trace_ns(kernel.start_ns),
                    end_ns: process.trace_ns(kernel.end_ns()),
                    launch_ns: process.trace_ns(clock.read(kernel.launch_ns, kernel.start_ns)),
                    is_linked: kernel.launch_ns.is_some(),
                    replay: kernel.call.filter(|_| kernel.graph).map(|call| call as u32),
                })
            }));
        });
        let mut held = Vec::new();
        loop {
            for launch in by_start.by_ref().take(4 * MAX_OVERTAKING - held.len()) {
                held.push(launch?);
            }
            let is_last = held.len() < 4 * MAX_OVERTAKING;
            held.sort_by_key(|launch| launch.launch_ns);
            let settled = if is_last { held.len() } else { held.len() - MAX_OVERTAKING };
            if held.drain(..settled).try_for_each(|launch| visit(&launch)).is_break() || is_last {
                return Ok(());
            }
        }
    }

    /// At most `size` successive launches from the middle of the window, far from a prologue.
    pub fn sample(&mut self, window: Window, size: usize) -> Result<Vec<Launch>> {
        let rows_since = |since_ns| self.scan(Window { since_ns, ..window }).max_rows();
        let rows = rows_since(window.since_ns);
        let (mut since_ns, mut too_late_ns) = (window.since_ns, window.until_ns.min(self.trace.span_ns()));
        for _ in 0..if rows > size as u64 { 16 } else { 0 } {
            let middle_ns = since_ns.midpoint(too_late_ns);
            *if rows_since(middle_ns) > rows.midpoint(size as u64) {
                &mut since_ns
            } else {
                &mut too_late_ns
            } = middle_ns;
        }
        let mut sample = Vec::new();
        self.each(Window { since_ns, ..window }, |launch| {
            sample.push(*launch);
            if sample.len() < size { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(sample)
    }
}
