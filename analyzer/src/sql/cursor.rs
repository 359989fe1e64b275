//! A pass over a table. It streams from the trace, until a join has made so many that an index pays.

use std::ffi::{CStr, c_int};
use std::rc::Rc;

use rusqlite::Result;
use rusqlite::types::{Value, ValueRef};
use rusqlite::vtab::{Context, Filters, VTabCursor, sqlite3_vtab_cursor};

use super::errors::through_sqlite;
use super::lookup::{self, Matches};
use super::table::Table;
use crate::flat::{Cells, Choice, Reader};

/// A plan gets an index once it has read its table this many times over.
const PASSES_BEFORE_INDEX: u64 = 3;
/// Starting a pass takes about as long as reading this many rows does.
const PASS_COST_ROWS: u64 = 64;
/// A segment has at most so many rows.
const ROW_BITS: u32 = 16;

#[repr(C)]
pub(super) struct Cursor<'a> {
    base: sqlite3_vtab_cursor,
    table: &'a Table,
    plan: usize,
    source: Source<'a>,
}

enum Source<'a> {
    Ended,
    Stream { stream: Box<Stream<'a>>, chunk: Chunk, row: usize },
    Index(Matches<'a>),
}

/// The used columns of a table, from the trace.
pub(super) struct Stream<'a> {
    table: &'a Table,
    used: Rc<[usize]>,
    reader: Reader<'a>,
}

/// A segment's rows.
#[derive(Default)]
pub(super) struct Chunk {
    /// The same in every pass, since SQLite tells rows apart by it in an `OR` or a right join.
    pub first_rowid: i64,
    pub len: usize,
    /// By position in the table.
    pub columns: Vec<Option<Cells>>,
}

impl<'a> Stream<'a> {
    pub fn new(table: &'a Table, used: Rc<[usize]>, choice: Choice<'a>) -> Result<Self> {
        let wanted = used.iter().map(|&column| &table.flat().columns[column]);
        let reader = table.flat().reader(&table.scope.trace, choice, wanted).map_err(through_sqlite)?;
        Ok(Self { table, used, reader })
    }

    pub fn next(&mut self) -> Result<Option<Chunk>> {
        let (columns, processes) = (&self.table.flat().columns, self.table.scope.trace.processes());
        let chunk = self.reader.visit_next(|rows, offset| {
            let earlier = processes[..rows.process().index].iter().map(|it| it.file.len_bytes() + 1);
            let cells = |(at, column)| self.used.contains(&at).then(|| rows.cells(column));
            Chunk {
                first_rowid: ((earlier.sum::<u64>() + offset) << ROW_BITS) as i64,
                len: rows.len(),
                columns: columns.iter().enumerate().map(cells).collect(),
            }
        });
        chunk.map_err(through_sqlite)
    }
}

impl Chunk {
    pub fn value(&self, column: usize, row: usize) -> ValueRef<'_> {
        let value = self.columns[column].as_ref().and_then(|cells| match cells {
            Cells::Integers(integers) => integers[row].map(ValueRef::Integer),
            Cells::Reals(reals) => Some(ValueRef::Real(reals[row])),
            Cells::Flags(flags) => Some(ValueRef::Integer(flags[row].into())),
            Cells::Texts { values, rows } => rows[row].map(|at| values[at as usize].as_str().into()),
        });
        value.unwrap_or(ValueRef::Null)
    }
}

impl<'a> Cursor<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self { base: sqlite3_vtab_cursor::default(), table, plan: 0, source: Source::Ended }
    }

    fn begin(&self, values: &[Value]) -> Result<Source<'a>> {
        let (table, scope) = (self.table, &*self.table.scope);
        let plan = &mut table.plans.borrow_mut()[self.plan];
        plan.passes += 1;
        let is_due = || {
            let rows = table.flat().likely_rows(&scope.trace, scope.window);
            plan.passes > PASSES_BEFORE_INDEX
                && plan.streamed_rows + plan.passes * PASS_COST_ROWS
                    > rows.saturating_mul(PASSES_BEFORE_INDEX)
        };
        if plan.search.is_none() && !plan.terms.is_empty() && is_due() {
            plan.search = Some(lookup::build(table, plan, self.plan)?.into());
        }
        if let Some(matches) = Matches::find(table, plan, values)? {
            return Ok(Source::Index(matches));
        }
        let stream = Stream::new(table, plan.used.clone(), plan.choice(scope, table.flat(), values))?;
        Ok(Source::Stream { stream: Box::new(stream), chunk: Chunk::default(), row: 0 })
    }
}

// SAFETY: the structure is `repr(C)`, and begins with SQLite's.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(&mut self, plan: c_int, _: Option<&CStr>, values: &Filters) -> Result<()> {
        (self.plan, self.source) = (plan as usize, Source::Ended);
        let values = (0..values.len()).map(|at| values.get(at)).collect::<Result<Vec<Value>>>()?;
        self.source = self.begin(&values)?;
        self.next()
    }

    fn next(&mut self) -> Result<()> {
        let has_row = match &mut self.source {
            Source::Ended => false,
            Source::Index(matches) => matches.advance()?,
            Source::Stream { stream, chunk, row } => {
                *row += 1;
                while *row >= chunk.len {
                    let Some(next) = stream.next()? else { break };
                    self.table.plans.borrow_mut()[self.plan].streamed_rows +=
                        next.len as u64 + PASS_COST_ROWS;
                    (*chunk, *row) = (next, 0);
                }
                *row < chunk.len
            }
        };
        if !has_row {
            self.source = Source::Ended;
        }
        Ok(())
    }

    fn eof(&self) -> bool {
        matches!(self.source, Source::Ended)
    }

    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        context.set_result(match &self.source {
            Source::Ended => ValueRef::Null,
            Source::Stream { chunk, row, .. } => chunk.value(column as usize, *row),
            Source::Index(matches) => matches.value(column as usize),
        })
    }

    fn rowid(&self) -> Result<i64> {
        Ok(match &self.source {
            Source::Ended => 0,
            Source::Stream { chunk, row, .. } => chunk.first_rowid + *row as i64,
            Source::Index(matches) => matches.rowid,
        })
    }
}
