//! An index for the inner table of a join, since SQLite makes none on a virtual table.
//!
//! The used columns are copied into a temporary database. A kernel's name can be 10 KB long, so a
//! text is stored once and referred to by number, and searched for by its hash.

use std::hash::{DefaultHasher, Hasher};
use std::ptr::NonNull;
use std::rc::Rc;

use hashbrown::HashMap;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{CachedStatement, Connection, Result, Rows, params_from_iter};

use super::cursor::Stream;
use super::plan::{self, Plan, Term, Test};
use super::table::Table;
use crate::flat::{Cells, Kind};

const MAX_REMEMBERED_BYTES: usize = 16 << 20;

/// Indexes what a plan reads, and returns the statement that searches it.
pub(super) fn build(table: &Table, plan: &Plan, number: usize) -> Result<String> {
    let (connection, columns) = (table.indexes()?, &table.flat().columns);
    let _stage = table.scope.trace.progress().begin(format!("Indexing {}", table.flat().name), 0);
    let is_text = |column: usize| columns[column].kind == Kind::Text;
    let key = |column: usize| format!("{}{column}", if is_text(column) { "hash" } else { "c" });
    // With a numeric type, a value is converted for a comparison as it is in the query.
    let declare = |&column: &usize| match columns[column].kind {
        Kind::Text => format!(", c{column}, hash{column}"),
        Kind::Real => format!(", c{column} REAL"),
        _ => format!(", c{column} INTEGER"),
    };
    let name = format!("rows{number}");
    connection.execute_batch(&format!(
        "BEGIN; CREATE TABLE IF NOT EXISTS texts(text); CREATE TABLE {name}(id INTEGER PRIMARY KEY{})",
        plan.used.iter().map(declare).collect::<String>()
    ))?;
    copy(table, plan, &name)?;
    let equal = plan.terms.iter().filter(|term| term.test == Test::Equal).map(|term| term.column);
    let keys: Vec<_> = equal.chain(plan.bounded_column(table.flat())).map(key).collect();
    connection.execute_batch(&format!("CREATE INDEX by_{name} ON {name}({}); COMMIT", keys.join(", ")))?;

    let condition = |(term, at): (&Term, usize)| match term.test {
        Test::Equal => format!("{} IS ?{at}", key(term.column)),
        Test::AtLeast => format!("{} >= ?{at}", key(term.column)),
        Test::AtMost => format!("{} <= ?{at}", key(term.column)),
    };
    let conditions: Vec<_> = earliest_start(table, plan, &name)?
        .into_iter()
        .chain(plan.terms.iter().zip(1..).map(condition))
        .collect();
    let select = |&column: &usize| match is_text(column) {
        true => format!(", (SELECT text FROM texts WHERE rowid = c{column})"),
        false => format!(", c{column}"),
    };
    let selected: String = plan.used.iter().map(select).collect();
    Ok(format!("SELECT id{selected} FROM {name} INDEXED BY by_{name} WHERE {}", conditions.join(" AND ")))
}

/// A join by overlap bounds the start only from above. No row starts long before its end, though.
fn earliest_start(table: &Table, plan: &Plan, name: &str) -> Result<Option<String>> {
    let is = |column: usize, name| table.flat().columns[column].name == name;
    let start = plan.bounded_column(table.flat()).filter(|&column| is(column, "start_ns"));
    let end =
        plan.terms.iter().zip(1..).find(|(term, _)| term.test == Test::AtLeast && is(term.column, "end_ns"));
    let (Some(start), Some((end, at))) = (start, end) else { return Ok(None) };
    let longest = format!("SELECT CAST(coalesce(max(c{} - c{start}), 0) AS INTEGER) FROM {name}", end.column);
    let longest_ns: i64 = table.indexes()?.query_row(&longest, [], |row| row.get(0))?;
    Ok(Some(format!("c{start} >= ?{at} - {longest_ns}")))
}

fn copy(table: &Table, plan: &Plan, name: &str) -> Result<()> {
    let connection = table.indexes()?;
    let places =
        |&column: &usize| if table.flat().columns[column].kind == Kind::Text { ", ?, ?" } else { ", ?" };
    let places: String = plan.used.iter().map(places).collect();
    let mut insert = connection.prepare(&format!("INSERT INTO {name} VALUES (?{places})"))?;
    let mut stream = Stream::new(table, plan.used.clone(), plan::whole(&table.scope, table.flat()))?;
    let (mut texts, mut cells) = (Texts { connection, known: HashMap::new(), known_bytes: 0 }, Vec::new());
    while let Some(chunk) = stream.next()? {
        let store = |cells: &Option<Cells>| match cells {
            Some(Cells::Texts { values, .. }) => values.iter().map(|text| texts.store(text)).collect(),
            _ => Ok(Vec::new()),
        };
        let stored = chunk.columns.iter().map(store).collect::<Result<Vec<Vec<_>>>>()?;
        for row in 0..chunk.len {
            cells.push(Value::Integer(chunk.first_rowid + row as i64));
            for &column in plan.used.iter() {
                match (&chunk.columns[column], chunk.value(column, row)) {
                    (Some(Cells::Texts { rows, .. }), _) => {
                        cells.extend(rows[row].map_or([Value::Null, Value::Null], |at| {
                            stored[column][at as usize].map(Value::Integer)
                        }))
                    }
                    (_, ValueRef::Integer(integer)) => cells.push(integer.into()),
                    (_, ValueRef::Real(real)) => cells.push(real.into()),
                    _ => cells.push(Value::Null),
                }
            }
            insert.execute(params_from_iter(cells.drain(..)))?;
        }
    }
    Ok(())
}

struct Texts<'a> {
    connection: &'a Connection,
    known: HashMap<String, [i64; 2]>,
    known_bytes: usize,
}

impl Texts<'_> {
    /// Its number and its hash.
    fn store(&mut self, text: &str) -> Result<[i64; 2]> {
        if let Some(&stored) = self.known.get(text) {
            return Ok(stored);
        }
        self.known_bytes += text.len() + size_of::<(String, [i64; 2])>();
        if self.known_bytes > MAX_REMEMBERED_BYTES {
            (self.known, self.known_bytes) = Default::default();
        }
        let stored =
            [self.connection.prepare_cached("INSERT INTO texts VALUES (?)")?.insert([text])?, hash(text)];
        self.known.insert(text.into(), stored);
        Ok(stored)
    }
}

fn hash(text: &str) -> i64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(text.as_bytes());
    hasher.finish() as i64
}

/// The rows that one search finds, one at a time.
pub(super) struct Matches<'a> {
    /// Borrows `statement`.
    rows: Option<Rows<'a>>,
    /// From a box.
    statement: NonNull<CachedStatement<'a>>,
    used: Rc<[usize]>,
    values: Vec<Value>,
    pub rowid: i64,
}

impl<'a> Matches<'a> {
    /// `None` if the plan has no index, or that cannot serve these values.
    pub fn find(table: &'a Table, plan: &Plan, values: &[Value]) -> Result<Option<Self>> {
        let Some(search) = &plan.search else { return Ok(None) };
        let mut statement = table.indexes()?.prepare_cached(search)?;
        for ((term, value), at) in plan.terms.iter().zip(values).zip(1_usize..) {
            let key = match (table.flat().columns[term.column].kind, value) {
                (Kind::Text, Value::Text(text)) => ValueRef::Integer(hash(text)),
                // Many texts can equal one number.
                (Kind::Text, Value::Integer(_) | Value::Real(_)) => return Ok(None),
                _ => value.into(),
            };
            statement.raw_bind_parameter(at, key)?;
        }
        let mut statement = NonNull::from(Box::leak(Box::new(statement)));
        // SAFETY: only `rows` uses the statement, until `drop` ends the one and then frees the other.
        let rows = Some(unsafe { statement.as_mut() }.raw_query());
        Ok(Some(Self { rows, statement, used: plan.used.clone(), values: Vec::new(), rowid: 0 }))
    }

    /// Returns whether there is another row.
    pub fn advance(&mut self) -> Result<bool> {
        let Some(row) = self.rows.as_mut().map_or(Ok(None), Rows::next)? else { return Ok(false) };
        self.rowid = row.get(0)?;
        self.values.clear();
        (1..=self.used.len()).try_for_each(|at| row.get(at).map(|value| self.values.push(value)))?;
        Ok(true)
    }

    pub fn value(&self, column: usize) -> ValueRef<'_> {
        self.used
            .iter()
            .position(|&used| used == column)
            .map_or(ValueRef::Null, |at| (&self.values[at]).into())
    }
}

impl Drop for Matches<'_> {
    fn drop(&mut self) {
        self.rows = None;
        // SAFETY: it came from a box, and nothing borrows it any more.
        drop(unsafe { Box::from_raw(self.statement.as_ptr()) });
    }
}
