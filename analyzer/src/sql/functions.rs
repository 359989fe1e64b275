//! The functions that a query has beside SQLite's own.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use regex::Regex;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};

use super::statistics::{Percentile, StandardDeviation};
use crate::classify::Class;
use crate::model::Trace;

pub(super) const NAMES: [&str; 6] =
    ["regexp", "median", "percentile", "stddev", "kernel_origin", "kernel_operation"];
const MAX_REMEMBERED_NAMES: usize = 4096;

pub(super) fn add_all(connection: &Connection, trace: &Arc<Trace>) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function("regexp", 2, flags, |context| regexp(context))?;
    for (name, arguments) in [("median", 1), ("percentile", 2)] {
        connection.create_aggregate_function(name, arguments, flags, Percentile)?;
    }
    connection.create_aggregate_function("stddev", 1, flags, StandardDeviation)?;
    let add_part = |name: &str, part: fn(Class) -> Option<Arc<str>>| {
        let classes = AssertUnwindSafe(Classes { trace: trace.clone(), known: Mutex::default() });
        connection.create_scalar_function(name, 1, flags, move |context| {
            let class = text(context, 0).map(|name| Classes::of(&classes, &name));
            Ok(class.and_then(part).map(|part| part.to_string()))
        })
    };
    add_part("kernel_origin", |class| class.origin)?;
    add_part("kernel_operation", |class| class.operation)
}

pub(super) fn refuse(message: impl Into<String>) -> rusqlite::Error {
    rusqlite::Error::UserFunctionError(message.into().into())
}

fn text<'c>(context: &'c Context, argument: usize) -> Option<std::borrow::Cow<'c, str>> {
    match context.get_raw(argument) {
        ValueRef::Null => None,
        ValueRef::Integer(integer) => Some(integer.to_string().into()),
        ValueRef::Real(real) => Some(real.to_string().into()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes)),
    }
}

/// `text REGEXP pattern` calls this with the pattern first.
fn regexp(context: &Context) -> Result<Option<bool>> {
    let (Some(pattern), Some(text)) = (text(context, 0), text(context, 1)) else { return Ok(None) };
    let compile = |_: ValueRef| {
        // The message draws the pattern over several lines, and ends with the cause.
        Regex::new(&pattern).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{pattern}` is not a regular expression: {cause}")
        })
    };
    Ok(Some(context.get_or_create_aux(0, compile)?.is_match(&text)))
}

/// Classifying tries many patterns, and a trace has few names.
struct Classes {
    trace: Arc<Trace>,
    known: Mutex<HashMap<String, Class>>,
}

impl Classes {
    fn of(&self, name: &str) -> Class {
        let mut known = self.known.lock();
        if known.len() > MAX_REMEMBERED_NAMES {
            known.clear();
        }
        known.entry_ref(name).or_insert_with(|| self.trace.classifier().classify(name)).clone()
    }
}
