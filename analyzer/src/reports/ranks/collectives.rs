//! Communication kernels or MPI's calls, matched across ranks by their order.

use std::cmp::Reverse;
use std::iter::Peekable;

use serde::{Deserialize, Serialize};

use crate::model::{Result, Sorter, Trace, Window};

/// One rank's kernel or call in a collective.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Part {
    /// How many the rank had before it.
    pub number: u64,
    pub rank: usize,
    pub start_ns: u64,
    pub duration_ns: u64,
    pub process: usize,
    /// A symbol, or an operation.
    pub name: u64,
}

#[derive(Clone, Debug)]
pub struct Collective {
    /// Its place in the whole trace, from 1.
    pub number: u64,
    /// Of the first rank's kernel.
    pub name: String,
    /// The first rank to start.
    pub start_ns: u64,
    /// The shortest rank's duration: that rank waited for nobody.
    pub latency_ns: u64,
    /// From the first start to the last.
    pub skew_ns: u64,
    /// The rank with the shortest duration, by its position; `None` if nobody waited.
    pub last: Option<usize>,
    /// Each rank's position, and its duration less the latency.
    pub waits: Vec<(usize, u64)>,
    /// Whether its kernels have different names, or did not all run at one moment.
    pub is_doubtful: bool,
}

impl Collective {
    pub fn wait_ns(&self) -> u128 {
        self.waits.iter().map(|&(_, wait_ns)| u128::from(wait_ns)).sum()
    }
}

/// The collectives that start in a window. Parts come sorted, so only one collective is in memory.
pub(super) struct Collectives<'t> {
    trace: &'t Trace,
    window: Window,
    parts: Peekable<Sorter<Part>>,
    /// The ranks that have any part. A collective needs all of them.
    ranks: usize,
    is_of_mpi: bool,
}

impl<'t> Collectives<'t> {
    pub fn new(trace: &'t Trace, window: Window, parts: Sorter<Part>, ranks: usize, is_of_mpi: bool) -> Self {
        Self { trace, window, parts: parts.peekable(), ranks, is_of_mpi }
    }

    fn next_in_window(&mut self) -> Result<Option<Collective>> {
        while let Some(first) = self.parts.next().filter(|_| self.ranks > 1).transpose()? {
            let (number, mut parts) = (first.number, vec![first]);
            while let Some(part) =
                self.parts.next_if(|part| part.as_ref().is_ok_and(|part| part.number == number))
            {
                parts.push(part?);
            }
            let whole = (parts.len() == self.ranks).then(|| self.join(&parts)).flatten();
            if let Some(collective) = whole.filter(|joined| self.window.contains(joined.start_ns)) {
                return Ok(Some(collective));
            }
        }
        Ok(None)
    }

    fn join(&self, parts: &[Part]) -> Option<Collective> {
        let name_of = |part: &Part| match &self.trace.processes()[part.process] {
            process if self.is_of_mpi => process.operation_name(part.name),
            process => process.kernel_name(part.name),
        };
        let shortest = parts.iter().min_by_key(|part| (part.duration_ns, Reverse(part.start_ns)))?;
        let starts = || parts.iter().map(|part| part.start_ns);
        let (start_ns, last_start_ns) = (starts().min()?, starts().max()?);
        let name = name_of(&parts[0]);
        let is_odd = |part: &Part| {
            part.start_ns.saturating_add(part.duration_ns) < last_start_ns || name_of(part) != name
        };
        Some(Collective {
            number: shortest.number + 1,
            start_ns,
            latency_ns: shortest.duration_ns,
            skew_ns: last_start_ns - start_ns,
            last: parts.iter().any(|part| part.duration_ns > shortest.duration_ns).then_some(shortest.rank),
            waits: parts.iter().map(|part| (part.rank, part.duration_ns - shortest.duration_ns)).collect(),
            is_doubtful: parts.iter().any(is_odd),
            name: name.into(),
        })
    }
}

impl Iterator for Collectives<'_> {
    type Item = Result<Collective>;

    fn next(&mut self) -> Option<Result<Collective>> {
        self.next_in_window().transpose()
    }
}
