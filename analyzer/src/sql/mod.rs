//! Read-only SQL over a trace, through SQLite. The tables are [`crate::flat`]'s, streamed from the trace.

mod cursor;
mod errors;
mod functions;
mod guard;
mod lookup;
mod plan;
mod results;
mod schema;
mod statistics;
mod table;

use std::sync::Arc;

use parking_lot::Mutex;
use roctape_collector::format::tables::{self, Domain};
use rusqlite::{Connection, Statement};

use crate::flat;
use crate::model::{Error, Result, Trace, Window};
use crate::table::Report;

pub const MAX_QUERY_BYTES: usize = 1 << 20;

/// What the tables of one query share.
struct Scope {
    trace: Arc<Trace>,
    window: Window,
    tables: Vec<flat::Table>,
    /// The tables that the query names, as positions in `tables`, in the order that SQLite met them.
    named: Mutex<Vec<usize>>,
}

/// One query of a trace. The trace's [`crate::model::Progress`] cancels it.
pub struct Query {
    text: String,
    connection: Connection,
    scope: Arc<Scope>,
}

/// A query that has been checked, and has read nothing yet.
pub struct Prepared<'q> {
    query: &'q Query,
    /// `None` for a request for the schema.
    statement: Option<Statement<'q>>,
}

impl Query {
    pub fn new(trace: Arc<Trace>, window: Window, text: &str) -> Result<Self> {
        if text.len() > MAX_QUERY_BYTES {
            let limit = crate::units::bytes(MAX_QUERY_BYTES as u64);
            return Err(Error::Unmet(format!("the query is longer than {limit}, the limit for one")));
        }
        if text.contains('\0') {
            return Err(Error::Unmet("the query holds a null byte: save it as UTF-8".into()));
        }
        let scope = Arc::new(Scope { trace, window, tables: flat::tables(), named: Mutex::default() });
        let connect = || {
            let mut connection = guard::open(scope.trace.progress())?;
            table::add_all(&connection, &scope)?;
            functions::add_all(&connection, &scope.trace)?;
            guard::restrict(&mut connection).map(|()| connection)
        };
        let connection = connect().map_err(|cause| errors::explain(&scope, cause))?;
        Ok(Self { text: text.trim_start_matches('\u{feff}').into(), connection, scope })
    }

    pub fn prepare(&self) -> Result<Prepared<'_>> {
        if self.text.trim_start().starts_with('.') {
            return Ok(Prepared { query: self, statement: None });
        }
        let statement =
            self.connection.prepare(&self.text).map_err(|cause| errors::explain(&self.scope, cause))?;
        guard::check(&statement)?;
        Ok(Prepared { query: self, statement: Some(statement) })
    }
}

impl Prepared<'_> {
    /// Runs the query as far as its first rows. The rest are made as the report is read.
    pub fn report(&mut self) -> crate::table::Result<Report<'_>> {
        let Query { scope, text, .. } = self.query;
        let Some(statement) = &mut self.statement else { return Ok(schema::report(scope, text)?) };
        let mut report = results::report(scope, statement)?;
        report.if_empty = "No rows.".into();
        report.own_warnings = scope.warnings();
        Ok(report)
    }
}

impl Scope {
    fn named_tables(&self) -> Vec<&flat::Table> {
        self.named.lock().iter().map(|&position| &self.tables[position]).collect()
    }

    /// Whether `--name` is about this table. If it applied to all, a join would keep nothing.
    fn is_subject(&self, table: &flat::Table) -> bool {
        let holds_events = |table: &&flat::Table| tables::EVENTS.iter().any(|it| it.name == table.name);
        self.named_tables().into_iter().find(holds_events).is_some_and(|first| first.name == table.name)
    }

    /// Tells "none happened" from "none were recorded".
    fn warnings(&self) -> Vec<String> {
        let untraced = |table: &flat::Table| {
            let (domain, what) = match table.name {
                "calls" => (Domain::Hip, "HIP calls"),
                "ranges" | "marks" => (Domain::Markers, table.name),
                "kernels" => (Domain::Kernels, table.name),
                "copies" => (Domain::Copies, table.name),
                "allocations" => (Domain::Allocations, table.name),
                "scratch" => (Domain::Scratch, "scratch allocations"),
                _ => return Vec::new(),
            };
            self.trace.untraced_warnings(domain, what)
        };
        self.named_tables()
            .into_iter()
            .flat_map(untraced)
            .chain(self.trace.window_warning(self.window))
            .collect()
    }
}
