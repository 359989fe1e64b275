//! Sorting more than fits in memory: sorted runs that merge into one on disk when they pass a budget.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::{mem, vec};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, Progress, Result};

const BUDGET_BYTES: usize = 64 << 20;
const RUN_BYTES: usize = 4 << 20;

/// Sorts items that own no memory. Push them all, and then iterate. It ends after an error.
pub struct Sorter<T> {
    unsorted: Vec<T>,
    runs: Runs<T>,
    progress: Progress,
}

impl<T: Ord + Serialize + DeserializeOwned> Sorter<T> {
    /// Past `budget_bytes`, items spill to a temporary file.
    pub fn new(budget_bytes: usize) -> Self {
        let runs = Runs { budget_bytes, ..Runs::default() };
        Self { unsorted: Vec::new(), runs, progress: Progress::current() }
    }

    pub fn push(&mut self, item: T) -> Result<()> {
        self.unsorted.push(item);
        if size_of_val(&self.unsorted[..]) >= RUN_BYTES.min(self.runs.budget_bytes) {
            self.progress.check()?;
            self.unsorted.shrink_to_fit();
            self.runs.add(mem::take(&mut self.unsorted), 0)?;
        }
        Ok(())
    }
}

impl<T: Ord + Serialize + DeserializeOwned> Iterator for Sorter<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        if !self.unsorted.is_empty()
            && let Err(error) = self.runs.add(mem::take(&mut self.unsorted), 0)
        {
            return Some(Err(error));
        }
        if self.progress.is_cancelled() && self.runs.least().is_some() {
            self.runs.clear();
            return Some(Err(Error::Cancelled));
        }
        self.runs.pop().transpose()
    }
}

/// Empty after an error.
pub(super) struct Runs<T> {
    heap: BinaryHeap<Run<T>>,
    held_bytes: usize,
    pub budget_bytes: usize,
}

/// Sorted items. The greatest run, which tops the heap, is the one with the least head.
struct Run<T> {
    head: T,
    rest: Rest<T>,
}

enum Rest<T> {
    Memory { events: vec::IntoIter<T>, size_bytes: usize },
    Disk { file: BufReader<File>, left: u64, bytes: Vec<u8> },
}

impl<T: Ord> Default for Runs<T> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), held_bytes: 0, budget_bytes: BUDGET_BYTES }
    }
}

impl<T: Ord + Serialize + DeserializeOwned> Runs<T> {
    /// `heap_bytes` is the memory that the items own.
    pub fn add(&mut self, mut items: Vec<T>, heap_bytes: usize) -> Result<()> {
        // The stable sort is the one that profits from items being nearly in order already.
        items.sort();
        let size_bytes = items.capacity() * size_of::<T>() + heap_bytes;
        let mut events = items.into_iter();
        if let Some(head) = events.next() {
            self.heap.push(Run { head, rest: Rest::Memory { events, size_bytes } });
            self.held_bytes += size_bytes;
        }
        if self.held_bytes > self.budget_bytes {
            self.spill().map_err(|cause| self.fail(cause))?;
        }
        Ok(())
    }

    #[inline]
    pub fn least(&self) -> Option<&T> {
        self.heap.peek().map(|run| &run.head)
    }

    #[inline]
    pub fn pop(&mut self) -> Result<Option<T>> {
        pop(&mut self.heap, &mut self.held_bytes).map_err(|cause| self.fail(cause))
    }

    pub fn clear(&mut self) {
        self.heap.clear();
    }

    fn fail(&mut self, cause: io::Error) -> Error {
        self.clear();
        Error::Spill(cause)
    }

    /// Merges the runs in memory into one on disk.
    fn spill(&mut self) -> io::Result<()> {
        let (mut in_memory, on_disk) =
            mem::take(&mut self.heap).into_iter().partition(|run| matches!(run.rest, Rest::Memory { .. }));
        self.heap = on_disk;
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
        self.heap.push(Run { head, rest: Rest::Disk { file: BufReader::new(file), left, bytes } });
        Ok(())
    }
}

/// Takes the least item of all runs.
#[inline]
fn pop<T: Ord + DeserializeOwned>(
    runs: &mut BinaryHeap<Run<T>>,
    held_bytes: &mut usize,
) -> io::Result<Option<T>> {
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
