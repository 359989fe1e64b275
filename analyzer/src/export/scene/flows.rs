//! The arrows from calls to the kernels and copies that they launched.
//!
//! An arrow with one end is an error to a viewer, and a call must list its arrows before its work is
//! met. So calls and work are joined first, sorted on disk if need be.

use std::collections::HashMap;
use std::iter::Peekable;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Call, Kernel, Transfer};
use serde::{Deserialize, Serialize};

use super::{Event, What};
use crate::model::{Process, Result, Sorter, Trace, Window};

const SORT_BUDGET_BYTES: usize = 16 << 20;
/// A flow's id has its process above this bit.
const PROCESS_SHIFT: u32 = 40;

/// A call comes before its work.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Party {
    call: u64,
    is_work: bool,
    start_ns: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct End {
    start_ns: u64,
    call: u64,
    is_work: bool,
    flow: u64,
}

pub(super) struct Flows {
    ends: Peekable<Sorter<End>>,
    /// The flows of the events that begin at the present moment, by call and whether they are its work.
    due: HashMap<(u64, bool), Vec<u64>>,
}

impl Flows {
    pub fn join(trace: &Trace, process: &Process, window: Window) -> Result<Self> {
        let mut ends = Sorter::new(SORT_BUDGET_BYTES);
        let (mut launch, mut flow) = (None, (process.index as u64) << PROCESS_SHIFT);
        for party in parties(trace, process, window)? {
            let Party { call, is_work, start_ns } = party?;
            match launch {
                // Viewers cannot draw an arrow back in time.
                Some((id, called_ns)) if is_work && id == call && called_ns <= start_ns => {
                    flow += 1;
                    ends.push(End { start_ns: called_ns, call, is_work: false, flow })?;
                    ends.push(End { start_ns, call, is_work, flow })?;
                }
                _ if is_work => {}
                _ => launch = Some((call, start_ns)),
            }
        }
        Ok(Self { ends: ends.peekable(), due: HashMap::new() })
    }

    /// Events come in order of start.
    pub fn of(&mut self, event: &Event) -> Result<Vec<u64>> {
        let is_due = |end: &Result<End>| !end.as_ref().is_ok_and(|end| end.start_ns > event.start_ns);
        while let Some(end) = self.ends.next_if(is_due).transpose()? {
            self.due.entry((end.call, end.is_work)).or_default().push(end.flow);
        }
        let (call, is_work) = match event.what() {
            _ if event.is_unfinished => return Ok(Vec::new()),
            What::Call(Call { id: Some(call), .. }) => (call, false),
            What::Kernel(Kernel { call: Some(call), .. }) => (call, true),
            What::Copy(Transfer { call: Some(call), kernel: None, .. }) => (call, true),
            _ => return Ok(Vec::new()),
        };
        let mut flows = self.due.remove(&(call, is_work)).unwrap_or_default();
        if is_work && flows.len() > 1 {
            let own = flows.split_off(flows.len() - 1);
            self.due.insert((call, is_work), flows);
            return Ok(own);
        }
        Ok(flows)
    }
}

fn parties(trace: &Trace, process: &Process, window: Window) -> Result<Sorter<Party>> {
    let mut parties = Sorter::new(SORT_BUDGET_BYTES);
    let scan = |table| trace.scan(table).of_process(process).starting_in(window).columns(&["start_ns"]);
    let mut add = |call: Option<u64>, is_work, clock_ns| {
        call.map_or(Ok(()), |call| {
            parties.push(Party { call, is_work, start_ns: process.trace_ns(clock_ns) })
        })
    };
    scan(Call::TABLE)
        .columns(&["id"])
        .try_for_each(|batch| batch.rows().try_for_each(|row: Call| add(row.id, false, row.start_ns)))?;
    scan(Kernel::TABLE)
        .columns(&["call"])
        .try_for_each(|batch| batch.rows().try_for_each(|row: Kernel| add(row.call, true, row.start_ns)))?;
    // A blit's arrow goes to its kernel, which is drawn inside it.
    scan(Transfer::TABLE).columns(&["call", "kernel"]).try_for_each(|batch| {
        let mut copies = batch.rows().filter(|row: &Transfer| row.kernel.is_none());
        copies.try_for_each(|row| add(row.call, true, row.start_ns))
    })?;
    Ok(parties)
}
