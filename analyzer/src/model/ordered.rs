//! Events in order of time, from segments in any order.
//!
//! Segments are loaded in order of their earliest start, each as a sorted run, and an event is
//! released once no segment still to be loaded can start before it. So only segments that overlap
//! in time are in memory together. When those pass a budget, they merge into one run on disk.

use std::cmp::Reverse;
use std::sync::Arc;

use roctape_collector::format::SegmentRef;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sort::Runs;
use super::{Batch, Process, Result, Scan, Stage};

/// What an analysis keeps of an event. Its order must compare [`Self::start_ns`] first.
pub trait Timed: Ord + Serialize + DeserializeOwned {
    /// The event's start in trace time, clipped to the window or not.
    fn start_ns(&self) -> u64;

    /// The memory that it owns beyond its own size.
    fn heap_bytes(&self) -> usize {
        0
    }
}

type Convert<'t, T> = Box<dyn FnMut(&Batch, &mut Vec<T>) + 't>;

/// A stream of events, earliest first. It ends after an error.
pub struct Ordered<'t, T> {
    scans: Vec<(Scan<'t>, Convert<'t, T>)>,
    /// Latest first.
    unloaded: Vec<Unloaded<'t>>,
    runs: Runs<T>,
    columns: Vec<Vec<u64>>,
    /// From the first segment that is loaded to the last.
    stage: Option<Arc<Stage>>,
}

struct Unloaded<'t> {
    min_ns: u64,
    scan: usize,
    process: &'t Process,
    at: &'t SegmentRef,
}

impl<'t> Scan<'t> {
    /// The events that `convert` makes of each batch, in order.
    pub fn ordered<T: Timed>(self, convert: impl FnMut(&Batch, &mut Vec<T>) + 't) -> Ordered<'t, T> {
        let (scans, unloaded, runs, columns, stage) = Default::default();
        Ordered { scans, unloaded, runs, columns, stage }.and(self, convert)
    }
}

impl<'t, T: Timed> Ordered<'t, T> {
    /// Merges the events of another scan into a stream that has not been read yet.
    pub fn and(mut self, other: Scan<'t>, convert: impl FnMut(&Batch, &mut Vec<T>) + 't) -> Self {
        let scan = self.scans.len();
        self.unloaded.extend(other.segments().map(|(process, at)| Unloaded {
            min_ns: process.trace_ns(at.header.min_ns),
            scan,
            process,
            at,
        }));
        self.unloaded.sort_by_key(|segment| Reverse(segment.min_ns));
        self.scans.push((other, Box::new(convert)));
        self
    }

    /// Sets the memory past which events spill to a temporary file.
    pub fn with_budget(mut self, budget_bytes: usize) -> Self {
        self.runs.budget_bytes = budget_bytes;
        self
    }

    #[inline]
    fn advance(&mut self) -> Result<Option<T>> {
        while let Some(segment) =
            self.unloaded.pop_if(|next| self.runs.least().is_none_or(|head| next.min_ns <= head.start_ns()))
        {
            self.load(&segment)?;
        }
        self.runs.pop()
    }

    #[inline(never)]
    fn load(&mut self, segment: &Unloaded) -> Result<()> {
        let rows = |segment: &Unloaded| u64::from(segment.at.header.rows);
        let begin = || self.scans[0].0.begin(self.unloaded.iter().chain([segment]).map(rows).sum());
        self.stage.get_or_insert_with(begin).advance(rows(segment));
        self.stage.take_if(|_| self.unloaded.is_empty());
        let (scan, convert) = &mut self.scans[segment.scan];
        let Some(batch) = scan.load(segment.process, segment.at, &mut self.columns)? else { return Ok(()) };
        let mut events = Vec::with_capacity(batch.len());
        convert(&batch, &mut events);
        let heap_bytes = events.iter().map(T::heap_bytes).sum();
        self.runs.add(events, heap_bytes)
    }
}

impl<T: Timed> Iterator for Ordered<'_, T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        let next = self.advance();
        if next.is_err() {
            self.unloaded.clear();
            self.runs.clear();
        }
        next.transpose()
    }
}
