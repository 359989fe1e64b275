//! Reads a table's rows, with only the columns that are wanted.

use std::collections::HashMap;
use std::slice;

use roctape_collector::format::{self, Meaning, Shape};

use super::columns::Origin;
use super::{Column, Rows, Table};
use crate::model::{self, Batches, Process, Scan, Trace, Window};

/// Which of a table's rows to read.
#[derive(Clone, Copy)]
pub struct Choice<'t> {
    pub window: Window,
    /// Rows that end before this stretch or start after it may be left out.
    pub reach: Window,
    pub process: Option<&'t Process>,
    /// Whether the name in the trace's filter applies.
    pub by_name: bool,
}

/// A table's rows, a batch at a time and in no order of time.
pub struct Reader<'t>(&'t Trace, Source<'t>);

enum Source<'t> {
    Processes(slice::Iter<'t, Process>),
    Stored {
        table: &'static format::Table,
        window: Window,
        batches: Batches<'t>,
        /// By process and id, the definitions still to come. Only the last stands.
        repeats: HashMap<(usize, u64), u64>,
    },
}

impl Table {
    /// Visits a process's rows in a window, with every column.
    pub fn read<E: From<model::Error>>(
        &self,
        trace: &Trace,
        process: &Process,
        window: Window,
        mut visit: impl FnMut(&Rows) -> Result<(), E>,
    ) -> Result<(), E> {
        let choice = Choice { window, reach: Window::ALL, process: Some(process), by_name: false };
        let mut reader = self.reader(trace, choice, &self.columns)?;
        let mut visit = |rows: &Rows, _| if rows.is_empty() { Ok(()) } else { visit(rows) };
        while reader.visit_next(&mut visit)?.transpose()?.is_some() {}
        Ok(())
    }

    /// Its rows have cells only for `wanted`.
    pub fn reader<'t, 'c>(
        &self,
        trace: &'t Trace,
        choice: Choice<'t>,
        wanted: impl IntoIterator<Item = &'c Column>,
    ) -> model::Result<Reader<'t>> {
        let Some(table) = self.declared else {
            let processes = choice.process.map_or(trace.processes(), slice::from_ref);
            return Ok(Reader(trace, Source::Processes(processes.iter())));
        };
        let mut scan = trace.events(table, choice.window).no_columns();
        scan = scan.columns(&names(table, needed_to_choose(table)));
        scan = if choice.by_name { scan.named() } else { scan };
        scan = choice.process.into_iter().fold(scan, Scan::of_process);
        let mut repeats = HashMap::new();
        if table.shape == Shape::Definition {
            scan.for_each(|batch| {
                let count = |&id| *repeats.entry((batch.process.index, id)).or_default() += 1;
                batch.words(0).iter().for_each(count);
            })?;
        }
        let positions = wanted.into_iter().flat_map(|column| column.origin.needs());
        let batches = scan.columns(&names(table, positions)).batches(choice.reach);
        Ok(Reader(trace, Source::Stored { table, window: choice.window, batches, repeats }))
    }

    /// About how many rows a window holds, without reading any.
    pub fn likely_rows(&self, trace: &Trace, window: Window) -> u64 {
        let processes = trace.processes().len() as u64;
        self.declared.map_or(processes, |table| trace.events(table, window).likely_rows())
    }
}

impl Reader<'_> {
    /// What `visit` makes of the next rows, which may be none, and of their offset in their process's file.
    pub fn visit_next<T>(&mut self, visit: impl FnOnce(&Rows, u64) -> T) -> model::Result<Option<T>> {
        let Self(trace, source) = self;
        match source {
            Source::Processes(rest) => {
                Ok(rest.next().map(|process| visit(&Rows::of_process(trace, process), 0)))
            }
            Source::Stored { table, window, batches, repeats } => batches.visit_next(|batch, offset| {
                let mut rows = Rows::of_batch(trace, table, batch, *window);
                if table.shape == Shape::Definition {
                    rows.retain(0, |id| {
                        let left = repeats.entry((batch.process.index, id)).or_insert(1);
                        *left = left.saturating_sub(1);
                        *left == 0
                    });
                }
                visit(&rows, offset)
            }),
        }
    }
}

impl Origin {
    /// The positions of the declared columns that its cells are made from.
    fn needs(self) -> std::ops::Range<usize> {
        match self {
            Self::Process(_) => 0..0,
            Self::End => 0..2,
            Self::Stored(at) | Self::Name(at, _) | Self::Path(at) | Self::Depth(at) => at..at + 1,
            Self::Function(at) | Self::Functions(at) => at..at + 1,
        }
    }
}

/// The columns that say whether a row stands, or where a window cuts it.
fn needed_to_choose(table: &format::Table) -> Vec<usize> {
    match table.shape {
        Shape::Definition => vec![0],
        Shape::Untimed => vec![table.columns.iter().position(|it| it.meaning == Meaning::Time).unwrap_or(0)],
        _ if model::is_clipped(table) => vec![0, 1],
        Shape::Instant | Shape::Span => vec![],
    }
}

fn names(table: &format::Table, positions: impl IntoIterator<Item = usize>) -> Vec<&'static str> {
    positions.into_iter().map(|position| table.columns[position].name).collect()
}
