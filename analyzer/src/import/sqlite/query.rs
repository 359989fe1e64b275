//! Reads a table row by row, whichever columns this revision of its format has, and past damaged pages.

use std::borrow::Cow;

use rusqlite::Statement;
use rusqlite::types::ValueRef;
use serde_json::Value;

use super::database::{Database, is_damage};
use crate::model::Result;

/// The SQL for a value that the database does not have.
pub(super) const ABSENT: &str = "NULL";
/// Each costs some dozen seeks.
const MAX_GAPS: usize = 1000;

pub(super) struct Query<'a> {
    database: &'a Database<'a>,
    table: String,
    names: Vec<&'static str>,
    expressions: Vec<String>,
}

/// One row's values, by the names that its query gave them.
pub(super) struct Cells<'a> {
    database: &'a Database<'a>,
    names: &'a [&'static str],
    values: &'a [ValueRef<'a>],
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Database<'_> {
    /// A table that is not there has no rows.
    pub fn query(&self, table: &str) -> Query<'_> {
        Query { database: self, table: table.into(), names: Vec::new(), expressions: Vec::new() }
    }

    /// The SQL for a column of the row of `table` whose `key` is `value`.
    pub fn follow(&self, value: &str, table: &str, key: &str, column: &str) -> String {
        if value == ABSENT || !self.has_column(table, key) || !self.has_column(table, column) {
            return ABSENT.into();
        }
        let [table, key, column] = [table, key, column].map(quoted);
        format!("(SELECT {column} FROM {table} WHERE {key} = {value})")
    }
}

impl Query<'_> {
    /// The SQL for one of the table's own columns.
    pub fn own(&self, column: &str) -> String {
        match self.database.has_column(&self.table, column) {
            true => format!("own.{}", quoted(column)),
            false => ABSENT.into(),
        }
    }

    /// Adds the table's own columns, separated by spaces.
    pub fn columns(mut self, names: &'static str) -> Self {
        for name in names.split_whitespace() {
            self.add(name, self.own(name));
        }
        self
    }

    pub fn add(&mut self, name: &'static str, expression: String) {
        self.names.push(name);
        self.expressions.push(expression);
    }

    /// Visits the rows in the order of their ids.
    pub fn for_each(&self, mut visit: impl FnMut(&Cells) -> Result<()>) -> Result<()> {
        if !self.database.has_table(&self.table) {
            return Ok(());
        }
        let (columns, table) = (self.expressions.join(", "), quoted(&self.table));
        let sql =
            format!("SELECT {columns}, own.rowid FROM {table} own WHERE own.rowid >= ?1 ORDER BY own.rowid");
        let mut statement = match self.database.connection.prepare(&sql) {
            Err(cause) if is_damage(&cause) => {
                self.database.note_damage();
                return Ok(());
            }
            prepared => prepared.map_err(|cause| self.database.refuse(cause))?,
        };
        let mut from = i64::MIN;
        for _ in 0..MAX_GAPS {
            let Some(unread) = self.read(&mut statement, from, &mut visit)? else { break };
            self.database.note_damage();
            let Some(next) = self.next_readable(&mut statement, unread.max(0))? else { break };
            from = next;
        }
        Ok(())
    }

    /// Reads from a row on. If damage stops it, returns the first id that was not read.
    fn read(
        &self,
        statement: &mut Statement,
        mut from: i64,
        visit: &mut impl FnMut(&Cells) -> Result<()>,
    ) -> Result<Option<i64>> {
        let mut rows = statement.query([from]).map_err(|cause| self.database.refuse(cause))?;
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(None),
                Err(cause) if is_damage(&cause) => return Ok(Some(from)),
                Err(cause) => return Err(self.database.refuse(cause)),
            };
            // Damaged pages can lead back to rows that were read.
            let Some(id) = row.get(self.names.len()).ok().filter(|id: &i64| *id >= from) else {
                return Ok(Some(from));
            };
            let values: Vec<_> =
                (0..self.names.len()).map(|at| row.get_ref(at).unwrap_or(ValueRef::Null)).collect();
            self.database
                .spend_text(values.iter().map(|value| bytes_of(value).map_or(0, <[u8]>::len)).sum())?;
            visit(&Cells { database: self.database, names: &self.names, values: &values })?;
            let Some(next) = id.checked_add(1) else { return Ok(None) };
            from = next;
        }
    }

    /// The first id after `bad` from which reading works again, by doubling steps and then halving them.
    fn next_readable(&self, statement: &mut Statement, mut bad: i64) -> Result<Option<i64>> {
        let mut is_readable =
            |from: i64| match statement.query_row([from], |row| row.get::<_, i64>(self.names.len())) {
                Ok(id) => Ok(id >= from),
                Err(rusqlite::Error::QueryReturnedNoRows) => Ok(true),
                Err(cause) if is_damage(&cause) || cause.sqlite_error().is_none() => Ok(false),
                Err(cause) => Err(self.database.refuse(cause)),
            };
        let mut step = 1_i64;
        let mut good = loop {
            let Some(next) = bad.checked_add(step) else { return Ok(None) };
            if is_readable(next)? {
                break next;
            }
            (bad, step) = (next, step.saturating_mul(2));
        };
        while good - bad > 1 {
            let middle = bad + (good - bad) / 2;
            *(if is_readable(middle)? { &mut good } else { &mut bad }) = middle;
        }
        Ok(Some(good))
    }
}

fn bytes_of<'a>(value: &ValueRef<'a>) -> Option<&'a [u8]> {
    match *value {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(bytes),
        _ => None,
    }
}

impl<'a> Cells<'a> {
    /// Panics on a name that the query does not have.
    fn value(&self, name: &str) -> ValueRef<'a> {
        self.values[self.names.iter().position(|known| *known == name).expect("a column of the query")]
    }

    /// Any whole number, as an id or an address is.
    pub fn id(&self, name: &str) -> Option<i64> {
        self.value(name).as_i64().ok()
    }

    /// A whole number that is not negative.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.id(name)?.try_into().ok()
    }

    pub fn real(&self, name: &str) -> Option<f64> {
        self.value(name).as_f64().ok().or(self.id(name).map(|whole| whole as f64))
    }

    pub fn maybe_text(&self, name: &str) -> Option<Cow<'a, str>> {
        bytes_of(&self.value(name)).map(String::from_utf8_lossy)
    }

    /// Empty if there is none.
    pub fn text(&self, name: &str) -> Cow<'a, str> {
        self.maybe_text(name).unwrap_or_default()
    }

    /// Null if the text is not JSON, or the empty object that most rows have.
    pub fn json(&self, name: &str) -> Value {
        match &*self.text(name) {
            "" | "{}" => Value::Null,
            text => serde_json::from_str(text).unwrap_or_default(),
        }
    }

    /// The start and duration. A row without them is counted for a warning.
    pub fn span(&self) -> Option<(u64, i64)> {
        let span = self.number("start").zip(self.number("end"));
        if span.is_none() {
            self.database.note_unusable_row();
        }
        span.map(|(start, end)| (start, end as i64 - start as i64))
    }
}
