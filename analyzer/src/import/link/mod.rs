//! Gives a draft what the recorder knows as it goes: which ranges and calls enclose each event, and
//! which call launched each piece of GPU work.
//!
//! Host events are replayed in order of time. Each yields a [`Cause`], and GPU work is joined to those
//! by correlation id. Both sides of the join are sorted, on disk if need be, so ids may be in any
//! order. Memory grows only with the number of distinct paths of range names.

mod nest;

use std::fs::File;

use roctape_collector::format::tables::{Allocation, Call, Kernel, Mark, Range, Scratch, Transfer};
use roctape_collector::format::{Cell, Row, Table, TraceFile, TraceWriter};
use serde::{Deserialize, Serialize};

use crate::model::{Error, Result, Sorter, Trace};

const HOST: [&Table; 3] = [Range::TABLE, Call::TABLE, Mark::TABLE];
/// These share their leading columns.
const LAUNCHED: [&Table; 4] = [Kernel::TABLE, Transfer::TABLE, Allocation::TABLE, Scratch::TABLE];
const SORT_BUDGET_BYTES: usize = 32 << 20;

/// Room for a row of any of these tables.
type Words = [u64; Kernel::TABLE.columns.len()];

/// What GPU work with a correlation id inherits, as words of the columns in [`INHERITED`].
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Cause {
    id: u64,
    /// Calls come first, should a range have the same id.
    is_range: bool,
    words: [u64; INHERITED.len()],
}

const CALL: usize = Kernel::TABLE.position("call");
const INHERITED: [usize; 7] = [
    CALL,
    Kernel::TABLE.position("thread"),
    Kernel::TABLE.position("operation"),
    Kernel::TABLE.position("launch_ns"),
    Kernel::TABLE.position("stream"),
    Kernel::TABLE.position("range"),
    Kernel::TABLE.position("graph"),
];

impl Cause {
    /// `launched` has the columns to pass on.
    fn new(id: u64, is_range: bool, launched: &Kernel) -> Self {
        let words = launched.to_words();
        Self { id, is_range, words: INHERITED.map(|position| words[position]) }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Work {
    correlation: Option<u64>,
    /// A position in [`LAUNCHED`].
    table: u8,
    words: Words,
}

pub(super) fn link(draft: TraceFile) -> Result<TraceFile> {
    let draft = Trace::of_files(vec![draft])?;
    let file = &draft.processes()[0].file;
    let mut out = TraceWriter::new(tempfile::tempfile().map_err(Error::Spill)?);
    let is_rewritten = |id| HOST.iter().chain(&LAUNCHED).any(|table| table.id == id);
    for at in file.all_segments().iter().filter(|at| !is_rewritten(at.header.table)) {
        out.copy(&file.read(at)?).map_err(Error::Spill)?;
    }
    let has_work = LAUNCHED.iter().any(|table| draft.row_count(table) > 0);
    let mut causes = Sorter::new(SORT_BUDGET_BYTES);
    nest::nest(&draft, &mut out, |cause| if has_work { causes.push(cause) } else { Ok(()) })?;
    join(sorted_work(&draft)?, causes, &mut out)?;
    Ok(TraceFile::from_file(out.finish().map_err(Error::Spill)?, file.path())?)
}

fn sorted_work(draft: &Trace) -> Result<Sorter<Work>> {
    let (mut sorter, mut pushed) = (Sorter::new(SORT_BUDGET_BYTES), Ok(()));
    for (index, table) in (0..).zip(LAUNCHED) {
        draft.scan(table).all_columns().for_each(|batch| {
            for row in 0..batch.len() {
                let mut words = Words::default();
                (0..table.columns.len()).for_each(|position| words[position] = batch.words(position)[row]);
                if pushed.is_ok() {
                    pushed =
                        sorter.push(Work { correlation: Cell::from_word(words[CALL]), table: index, words });
                }
            }
        })?;
    }
    pushed.map(|()| sorter)
}

fn join(work: Sorter<Work>, mut causes: Sorter<Cause>, out: &mut TraceWriter<File>) -> Result<()> {
    let mut next_cause = causes.next().transpose()?;
    for work in work {
        let Work { correlation, table, mut words } = work?;
        while next_cause.as_ref().is_some_and(|cause| Some(cause.id) < correlation) {
            next_cause = causes.next().transpose()?;
        }
        words[CALL] = 0;
        if let Some(cause) = next_cause.as_ref().filter(|cause| Some(cause.id) == correlation) {
            for (position, word) in INHERITED.into_iter().zip(cause.words) {
                // The word 0 is "unknown": what the file itself says stands.
                if words[position] == 0 {
                    words[position] = word;
                }
            }
        }
        out.push_words(LAUNCHED[usize::from(table)], &words).map_err(Error::Spill)?;
    }
    Ok(())
}
