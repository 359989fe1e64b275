//! A trace's tables as users see them: named and typed columns, times in trace time, unknown as null,
//! and a name beside each id. They follow from the tables' declarations; `docs/columns.md` lists them.

mod cells;
mod columns;
mod processes;
mod read;

use roctape_collector::format::tables::{
    self, CaptureFilter, CaptureWindow, CodeObject, Device, Loss, Module, Pause, Symbol, Trigger,
};
use roctape_collector::format::{self, Row};

pub use cells::{Cells, Rows};
use columns::Origin;
pub use read::{Choice, Reader};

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
    let of_recording =
        [Pause::TABLE, Loss::TABLE, Trigger::TABLE, CaptureWindow::TABLE, CaptureFilter::TABLE];
    let others =
        of_recording.into_iter().chain([Symbol::TABLE, CodeObject::TABLE, Module::TABLE, Device::TABLE]);
    let declared = tables::EVENTS.iter().copied().chain(others).map(|table| Table {
        name: table.name,
        doc: table.doc,
        columns: columns::of(table),
        declared: Some(table),
    });
    declared.chain([processes::table()]).collect()
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Integer => "integer",
            Self::Address => "address",
            Self::Real => "real",
            Self::Flag => "boolean",
            Self::Text => "text",
        }
    }
}
