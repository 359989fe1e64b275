//! The functions that a launching thread was sampled in while the GPU waited for it.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::ops::Range;

use indexmap::IndexSet;
use roctape_collector::format::Row;
use roctape_collector::format::tables::{CpuSample, ThreadState};
use serde::{Deserialize, Serialize};

use crate::model::{Batch, Ordered, Result, Timed, Trace, Window};
use crate::reports::gpu::lanes::Slice;
use crate::reports::gpu::walk::merge;

/// A row of a blocked thread stands for samples up to about a tenth of this later.
const MAX_ROW_NS: u64 = 1_000_000_000;
const MAX_MOMENTS: u64 = 128;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Sample {
    time_ns: u64,
    process: usize,
    thread: Option<u64>,
    function: usize,
    count: u64,
}

impl Timed for Sample {
    fn start_ns(&self) -> u64 {
        self.time_ns
    }
}

pub(super) type FunctionNames = RefCell<IndexSet<String>>;

/// Gaps are asked for in order. A function is a position in the names.
pub(super) struct Sampled<'a> {
    samples: Option<Ordered<'a, Sample>>,
    next: Option<Sample>,
    pub counts: Vec<u64>,
}

fn convert<'a>(trace: &'a Trace, names: &'a FunctionNames) -> impl FnMut(&Batch, &mut Vec<Sample>) + 'a {
    move |batch, samples| {
        let (process, mut known) = (batch.process, hashbrown::HashMap::new());
        for row in batch.rows::<CpuSample>() {
            let function = *known.entry(row.stack).or_insert_with(|| {
                let id = trace.responsible(&trace.functions_of(process, batch.texts.get(row.stack), false));
                names
                    .borrow_mut()
                    .insert_full(id.map(|id| trace.function(id).name.to_string()).unwrap_or_default())
                    .0
            });
            let moments =
                if row.state == Some(ThreadState::Blocked) { row.samples.clamp(1, MAX_MOMENTS) } else { 1 };
            samples.extend((0..moments).map(|moment| Sample {
                time_ns: process.trace_ns(row.time_ns).saturating_add(row.weight_ns / moments * moment),
                process: process.index,
                thread: row.thread,
                function,
                count: row.samples / moments,
            }));
        }
    }
}

impl<'a> Sampled<'a> {
    pub fn new(slice: &Slice<'a>, names: &'a FunctionNames) -> Result<Self> {
        let (trace, mut samples) = (slice.lane.trace, None);
        let onward = Window { since_ns: slice.part.since_ns.saturating_sub(MAX_ROW_NS), ..slice.window };
        for process in slice.lane.users.iter().filter(|process| process.row_count(CpuSample::TABLE) > 0) {
            let scan = trace.events(CpuSample::TABLE, onward).of_process(process).unfiltered();
            merge(&mut samples, scan, convert(trace, names));
        }
        let next = samples.as_mut().and_then(Iterator::next).transpose()?;
        Ok(Self { samples, next, counts: Vec::new() })
    }

    /// Counts a thread's samples in that time, and returns the function that has most of them.
    #[inline]
    pub fn count(&mut self, process: usize, thread: u64, during: Range<u64>) -> Result<Option<usize>> {
        let mut own: Vec<(usize, u64)> = Vec::new();
        while let Some(sample) = self.next.filter(|sample| sample.time_ns < during.end) {
            if sample.time_ns >= during.start && (sample.process, sample.thread) == (process, Some(thread)) {
                match own.iter_mut().find(|(function, _)| *function == sample.function) {
                    Some((_, count)) => *count = count.saturating_add(sample.count),
                    None => own.push((sample.function, sample.count)),
                }
            }
            self.next = self.samples.as_mut().and_then(Iterator::next).transpose()?;
        }
        for &(function, count) in &own {
            self.counts.resize(self.counts.len().max(function + 1), 0);
            self.counts[function] = self.counts[function].saturating_add(count);
        }
        Ok(own.into_iter().min_by_key(|&(_, count)| Reverse(count)).map(|(function, _)| function))
    }
}
