//! Events in order of time, from segments in any order.
//!
//! Segments are loaded in order of their earliest start, each as a sorted run, and an event is
//! released once no segment still to be loaded can start before it. So only segments that overlap
//! in time are in memory together. When those pass a budget, they merge into one run on disk.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::{mem, vec};

use roctape_collector::format::SegmentRef;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Batch, Error, Process, Result, Scan};

const BUDGET_BYTES: usize = 64 << 20;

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
    runs: BinaryHeap<Run<T>>,
    held_bytes: usize,
    budget_bytes: usize,
    columns: Vec<Vec<u64>>,
}

struct Unloaded<'t> {
    min_ns: u64,
    scan: usize,
    process: &'t Process,
    at: &'t SegmentRef,
}

/// Sorted events. The greatest run, which tops the heap, is the one with the earliest head.
struct Run<T> {
    head: T,
    rest: Rest<T>,
}

enum Rest<T> {
    Memory { events: vec::IntoIter<T>, size_bytes: usize },
    Disk { file: BufReader<File>, left: u64, bytes: Vec<u8> },
}

impl<'t> Scan<'t> {
    /// The events that `convert` makes of each batch, in order.
    pub fn ordered<T: Timed>(self, convert: impl FnMut(&Batch, &mut Vec<T>) + 't) -> Ordered<'t, T> {
        let empty = Ordered {
            scans: Vec::new(),
            unloaded: Vec::new(),
            runs: BinaryHeap::new(),
            held_bytes: 0,
            budget_bytes: BUDGET_BYTES,
            columns: Vec::new(),
        };
        empty.and(self, convert)
    }
}

impl<'t, T: Timed> Ordered<'t, T> {
    /// Merges the events of another scan into a stream that has not been read yet.
    pub fn and(mut self, other: Scan<'t>, convert: impl FnMut(&Batch, &mut Vec<T>) + 't) -> Self {
        let scan = self.scans.len();
        self.unloaded.extend(other.segments().into_iter().map(|(process, at)| Unloaded {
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
    pub fn with_budget(self, budget_bytes: usize) -> Self {
        Self { budget_bytes, ..self }
    }

    #[inline]
    fn advance(&mut self) -> Result<Option<T>> {
        while let Some(segment) =
            self.unloaded.pop_if(|next| self.runs.peek().is_none_or(|run| next.min_ns <= run.head.start_ns()))
        {
            self.load(&segment)?;
        }
        pop(&mut self.runs, &mut self.held_bytes).map_err(Error::Spill)
    }

    #[inline(never)]
    fn load(&mut self, segment: &Unloaded) -> Result<()> {
        let (scan, convert) = &mut self.scans[segment.scan];
        let Some(batch) = scan.load(segment.process, segment.at, &mut self.columns)? else { return Ok(()) };
        let mut events = Vec::with_capacity(batch.len());
        convert(&batch, &mut events);
        // The stable sort is the one that profits from rows being nearly in order already.
        events.sort();
        let size_bytes = events.capacity() * size_of::<T>() + events.iter().map(T::heap_bytes).sum::<usize>();
        let mut events = events.into_iter();
        if let Some(head) = events.next() {
            self.runs.push(Run { head, rest: Rest::Memory { events, size_bytes } });
            self.held_bytes += size_bytes;
        }
        if self.held_bytes > self.budget_bytes {
            self.spill().map_err(Error::Spill)?;
        }
        Ok(())
    }

    /// Merges the runs in memory into one on disk.
    fn spill(&mut self) -> io::Result<()> {
        let (mut in_memory, on_disk) =
            mem::take(&mut self.runs).into_iter().partition(|run| matches!(run.rest, Rest::Memory { .. }));
        self.runs = on_disk;
        let Some(head) = pop(&mut in_memory, &mut self.held_bytes)? else { return Ok(()) };
        let mut file = BufWriter::new(tempfile::tempfile()?);
        let (mut left, mut bytes) = (0, Vec::new());
        while let Some(event) = pop(&mut in_memory, &mut self.held_bytes)? {
            bytes.clear();
            bytes = postcard::to_extend(&event, bytes).map_err(io::Error::other)?;
            file.write_all(&(bytes.len() as u32).to_le_bytes())?;
            file.write_all(&bytes)?;
            left += 1;
        }
        let mut file = file.into_inner()?;
        file.rewind()?;
        self.runs.push(Run { head, rest: Rest::Disk { file: BufReader::new(file), left, bytes } });
        Ok(())
    }
}

/// Takes the earliest event of all runs.
#[inline]
fn pop<T: Timed>(runs: &mut BinaryHeap<Run<T>>, held_bytes: &mut usize) -> io::Result<Option<T>> {
    let Some(mut run) = runs.peek_mut() else { return Ok(None) };
    let next = match &mut run.rest {
        Rest::Memory { events, .. } => events.next(),
        Rest::Disk { left: 0, .. } => None,
        Rest::Disk { file, left, bytes } => {
            *left -= 1;
            let mut len = [0; 4];
            file.read_exact(&mut len)?;
            bytes.resize(u32::from_le_bytes(len) as usize, 0);
            file.read_exact(bytes)?;
            Some(postcard::from_bytes(bytes).map_err(io::Error::other)?)
        }
    };
    if let Some(next) = next {
        return Ok(Some(mem::replace(&mut run.head, next)));
    }
    let Run { head, rest } = PeekMut::pop(run);
    if let Rest::Memory { size_bytes, .. } = rest {
        *held_bytes -= size_bytes;
    }
    Ok(Some(head))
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

impl<T: Ord> Ord for Run<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.head.cmp(&self.head)
    }
}

impl<T: Ord> PartialOrd for Run<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Ord> PartialEq for Run<T> {
    fn eq(&self, other: &Self) -> bool {
        self.head == other.head
    }
}

impl<T: Ord> Eq for Run<T> {}
