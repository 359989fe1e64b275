//! A statement's rows as a report. SQL has no units, so a column's name and first values choose one.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use parking_lot::Mutex;
use regex::Regex;
use rusqlite::Statement;
use rusqlite::types::ValueRef;

use super::{Scope, errors};
use crate::flat::{self, Kind};
use crate::names::printable;
use crate::table::{Column, Report, Result, Row, Shown, Unit, Value};

/// A result of fewer rows is laid out as a whole.
const FIRST_ROWS: usize = 1024;
/// A shorter text is never shortened.
const LONG_TEXT_BYTES: usize = 32;

pub(super) fn report<'s>(scope: &'s Scope, statement: &'s mut Statement) -> Result<Report<'s>> {
    let names: Vec<String> = statement.column_names().map(String::from).collect();
    let is_address = |name| known(scope, &subject(name)).is_some_and(|column| column.kind == Kind::Address);
    let are_addresses: Vec<_> = names.iter().map(|name| is_address(name)).collect();
    let convert = move |row: &rusqlite::Row| -> rusqlite::Result<Row> {
        let cell = |(at, &is_address)| row.get_ref(at).map(|cell| value(cell, is_address));
        are_addresses.iter().enumerate().map(cell).collect()
    };
    let rows = statement.raw_query().mapped(convert);
    let mut rows = rows.map(|row| Ok(row.map_err(|cause| errors::explain(scope, cause))?)).fuse();
    let first = rows.by_ref().take(FIRST_ROWS).collect::<Result<Vec<Row>>>()?;
    let column = |(at, (name, key)): (usize, (&String, String))| Column {
        title: interned(&printable(&key.split_whitespace().collect::<Vec<_>>().join(" "))),
        key: interned(&key),
        unit: unit(scope, &subject(name), first.iter().map(|row| &row[at])),
        shown: Shown::Always,
    };
    let columns = names.iter().zip(distinct(&names)).enumerate().map(column).collect();
    let is_stream = first.len() == FIRST_ROWS;
    let mut report = Report::from_rows(&scope.trace, columns, first.into_iter().map(Ok).chain(rows));
    report.is_stream = is_stream;
    Ok(report)
}

fn value(cell: ValueRef, is_address: bool) -> Value {
    match cell {
        ValueRef::Null => Value::Unknown,
        ValueRef::Integer(bits) if is_address => (bits as u64).into(),
        ValueRef::Integer(integer) => integer.into(),
        ValueRef::Real(real) => real.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => Value::Text(bytes.iter().map(|byte| format!("{byte:02X}")).collect()),
    }
}

/// A repeated `name` becomes `name_2`, so that no field of a JSON row hides another.
fn distinct(names: &[String]) -> Vec<String> {
    let mut keys = Vec::new();
    for name in names {
        let is_free = |key: &String| !keys.contains(key) && (key == name || !names.contains(key));
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let key = [name.clone()].into_iter().chain(numbered).find(is_free);
        keys.extend(key);
    }
    keys
}

/// The column that a heading is about: `duration_ns` for `sum(k.duration_ns)`.
fn subject(name: &str) -> String {
    static KEEPS_UNIT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"^(?:sum|total|avg|min|max|median|percentile|stddev)\( *(?:\w+\.)?(\w+) *(?:,[ 0-9.]*)?\)$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let name = name.to_ascii_lowercase();
    match KEEPS_UNIT.captures(&name) {
        Some(parts) => parts[1].into(),
        // The unit of any other expression is unknown, however it ends.
        None if name.contains(|c: char| !c.is_alphanumeric() && c != '_') => String::new(),
        None => name,
    }
}

fn known<'s>(scope: &'s Scope, name: &str) -> Option<&'s flat::Column> {
    scope.named_tables().into_iter().flat_map(|table| &table.columns).find(|column| column.name == name)
}

fn unit<'v>(scope: &Scope, name: &str, values: impl Iterator<Item = &'v Value>) -> Unit {
    let kind = known(scope, name).map(|column| column.kind);
    let is_named =
        |end: &str| name.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('_'));
    match values.filter_map(Value::as_text).map(str::len).max() {
        // An alias may well stand for a kernel's name.
        Some(len) if len > LONG_TEXT_BYTES && (is_named("name") || kind != Some(Kind::Text)) => Unit::Name,
        Some(_) => Unit::Text,
        None if kind == Some(Kind::Text) => Unit::Text,
        None if is_named("unix_ns") => Unit::Id,
        None if is_named("start_ns") || is_named("end_ns") => Unit::Moment,
        None if kind.is_some() && ["time_ns", "launch_ns"].contains(&name) => Unit::Moment,
        None if is_named("ns") => Unit::Duration,
        None if is_named("bytes") => Unit::Bytes,
        None if is_named("percent") => Unit::Percent,
        None if ["kernels", "count", "dropped", "value"].contains(&name) => Unit::Number,
        None if matches!(kind, Some(Kind::Integer | Kind::Address)) => Unit::Id,
        None => Unit::Number,
    }
}

/// A report's headings last for ever, so each distinct one is kept only once.
fn interned(text: &str) -> &'static str {
    static KEPT: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock();
    kept.get(text).copied().unwrap_or_else(|| {
        let text = &*String::leak(text.into());
        kept.insert(text);
        text
    })
}
