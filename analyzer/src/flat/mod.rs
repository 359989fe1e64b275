//! A trace's tables as users see them: named and typed columns, times in trace time, unknown as null,
//! and a name beside each id. They follow from the tables' declarations; `docs/columns.md` lists them.

mod cells;
mod columns;
mod processes;

use std::collections::HashMap;

use roctape_collector::format::tables::{self, CodeObject, Device, Loss, Pause, Symbol};
use roctape_collector::format::{self, Row, Shape};

pub use cells::{Cells, Rows};
use columns::Origin;

use crate::model::{self, Process, Trace, Window};

/// The first column of every table.
pub const PROCESS: &str = "process";

pub struct Table {
    pub name: &'static str,
    pub doc: &'static str,
    pub columns: Vec<Column>,
    /// `processes` has none.
    declared: Option<&'static format::Table>,
}

pub struct Column {
    pub name: String,
    pub doc: String,
    pub kind: Kind,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// 64 bits, signed.
    Integer,
    /// 64 bits, unsigned: an address, handle or mask.
    Address,
    Real,
    Flag,
    Text,
}

/// `processes` comes last, since reading the others is what finds damage.
pub fn tables() -> Vec<Table> {
    let others = [Pause::TABLE, Loss::TABLE, Symbol::TABLE, CodeObject::TABLE, Device::TABLE];
    let declared = tables::EVENTS.iter().copied().chain(others).map(|table| Table {
        name: table.name,
        doc: table.doc,
        columns: columns::of(table),
        declared: Some(table),
    });
    declared.chain([processes::table()]).collect()
}

impl Table {
    /// Visits a process's rows in a window, a batch at a time and in no order of time.
    pub fn read<E: From<model::Error>>(
        &self,
        trace: &Trace,
        process: &Process,
        window: Window,
        mut visit: impl FnMut(&Rows) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(table) = self.declared else { return visit(&Rows::of_process(process)) };
        let scan = trace.events(table, window).of_process(process);
        // Of the definitions with one id, only the last stands.
        let mut repeats = HashMap::<u64, u64>::new();
        if table.shape == Shape::Definition {
            scan.for_each(|batch| {
                batch.words(0).iter().for_each(|&id| *repeats.entry(id).or_default() += 1)
            })?;
        }
        scan.try_for_each(|batch| {
            let mut rows = Rows::of_batch(table, batch, window);
            if table.shape == Shape::Definition {
                rows.retain(0, |id| {
                    let left = repeats.entry(id).or_insert(1);
                    *left = left.saturating_sub(1);
                    *left == 0
                });
            }
            if rows.is_empty() { Ok(()) } else { visit(&rows) }
        })
    }
}
