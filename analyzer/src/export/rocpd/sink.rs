//! Inserts one process's rows, and defines what they refer to on first use.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use roctape_collector::format::tables::{Subject, key, stream};
use roctape_collector::format::{Row, Span};
use rusqlite::{Connection, Statement, ToSql, params};
use serde_json::{Value, json};

use super::schema;
use crate::export::{Result, range_index};
use crate::model::{Batch, Process, Trace, Window};

/// What GPU work looks up to find its call, and the kernel of a counter.
const INDEXES: &str = "
    DROP TABLE IF EXISTS temp.calls; DROP TABLE IF EXISTS temp.dispatches;
    CREATE TEMP TABLE calls (id INTEGER PRIMARY KEY);
    CREATE TEMP TABLE dispatches (id, symbol, start, event, PRIMARY KEY (id, symbol, start)) WITHOUT ROWID";

pub(super) struct Sink<'a> {
    pub connection: &'a Connection,
    pub trace: &'a Trace,
    pub process: &'a Process,
    pub window: Window,
    pub guid: String,
    pub suffix: String,
    pub node: u64,
    /// The first start and the last end that were written.
    pub extent: Option<(i64, i64)>,
    /// By table and columns.
    inserts: HashMap<(&'static str, &'static str), Statement<'a>>,
    strings: HashMap<String, i64>,
    streams: HashMap<u64, i64>,
    /// By table and id.
    defined: HashSet<(&'static str, i64)>,
}

/// SQLite's integers have a sign, so an id or an address keeps its bits.
pub(super) fn bits(value: impl Into<Option<u64>>) -> Option<i64> {
    value.into().map(u64::cast_signed)
}

pub(super) fn time(ns: u64) -> i64 {
    ns.try_into().unwrap_or(i64::MAX)
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The JSON of an object, without the keys that are null or false.
pub(super) fn extdata(mut object: Value) -> String {
    object
        .as_object_mut()
        .into_iter()
        .for_each(|keys| keys.retain(|_, value| !value.is_null() && *value != false));
    object.to_string()
}

impl<'a> Sink<'a> {
    pub fn new(
        connection: &'a Connection,
        trace: &'a Trace,
        process: &'a Process,
        window: Window,
    ) -> Result<Self> {
        // The same for the same export, and different for any other, so that exports can be merged.
        let identity =
            (process.index, &process.properties, trace.span_ns(), window.since_ns, window.until_ns);
        let digits = format!("{:016x}{:016x}", hash((0, identity)), hash((1, identity)));
        let guid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-");
        let (suffix, node) = (format!("_{}", guid.replace('-', "_")), hash(process.host()) >> 33);
        connection.execute_batch(&schema::create_tables(
            &suffix,
            &guid,
            node,
            bits(process.pid()).unwrap_or(0),
        ))?;
        connection.execute_batch(INDEXES)?;
        range_index::create(connection)?;
        let (extent, inserts, strings, streams, defined) = Default::default();
        Ok(Self {
            connection,
            trace,
            process,
            window,
            guid,
            suffix,
            node,
            extent,
            inserts,
            strings,
            streams,
            defined,
        })
    }

    /// Visits the process's rows of a table in the window.
    pub fn each<R: Row>(&mut self, mut visit: impl FnMut(&mut Self, &Batch, R) -> Result<()>) -> Result<()> {
        let scan = self.trace.events(R::TABLE, self.window).of_process(self.process);
        scan.try_for_each(|batch| batch.rows().try_for_each(|row| visit(self, batch, row)))
    }

    /// Returns the row's id. `columns` are separated by spaces.
    pub fn insert(
        &mut self,
        table: &'static str,
        columns: &'static str,
        values: &[&dyn ToSql],
    ) -> Result<i64> {
        let statement = match self.inserts.entry((table, columns)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let names = Vec::from_iter(columns.split_whitespace().map(|name| format!("\"{name}\"")));
                let (marks, names) = (vec!["?"; names.len()].join(", "), names.join(", "));
                let sql = format!("INSERT INTO rocpd_{table}{} ({names}) VALUES ({marks})", self.suffix);
                place.insert(self.connection.prepare(&sql)?)
            }
        };
        Ok(statement.insert(values)?)
    }

    /// Whether a table has yet to get the row with this id, which the caller then inserts.
    pub fn is_new(&mut self, table: &'static str, id: i64) -> bool {
        self.defined.insert((table, id))
    }

    /// The start and the end. An inverted duration counts as none, as in the reports.
    pub fn span(&mut self, row: &impl Span) -> (i64, i64) {
        self.cover(time(row.start_ns()), time(row.end_ns()))
    }

    pub fn cover(&mut self, start: i64, end: i64) -> (i64, i64) {
        self.extent =
            Some(self.extent.map_or((start, end), |(first, last)| (first.min(start), last.max(end))));
        (start, end)
    }

    pub fn string(&mut self, text: &str) -> Result<i64> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        let id = self.insert("string", "string", params![text])?;
        self.strings.insert(text.into(), id);
        Ok(id)
    }

    /// `stack_id` is what rocpd calls the correlation id. GPU work gives it as its parent too.
    pub fn event(&mut self, category: &str, [id, parent]: [i64; 2], message: Option<&str>) -> Result<i64> {
        let (category, extdata) = (self.string(category)?, extdata(json!({ "message": message })));
        let columns = "category_id stack_id parent_stack_id correlation_id extdata";
        self.insert("event", columns, params![category, id, parent, 0, extdata])
    }

    /// AMD's views drop an event that has no thread, so an unknown one is thread 0.
    pub fn thread(&mut self, thread: Option<u64>) -> Result<i64> {
        let id = bits(thread).unwrap_or(0);
        if self.is_new("info_thread", id) {
            let name = thread.and_then(|thread| self.process.thread_name(thread));
            self.insert("info_thread", "id ppid tid name", params![id, self.parent_pid(), id, name])?;
        }
        Ok(id)
    }

    pub fn parent_pid(&self) -> Option<i64> {
        self.process.property(key::PARENT_PID)?.parse().ok()
    }

    /// Likewise, an unknown queue is queue 0.
    pub fn queue(&mut self, queue: Option<u64>) -> Result<i64> {
        let id = bits(queue).unwrap_or(0);
        if self.is_new("info_queue", id) {
            let name = queue.map_or("Default Queue".into(), |queue| format!("Queue {queue}"));
            self.insert("info_queue", "id name", params![id, name])?;
        }
        Ok(id)
    }

    /// Streams are numbered in the order of their first use, and the null stream is 0.
    pub fn stream(&mut self, handle: Option<u64>) -> Result<Option<i64>> {
        let Some(handle) = handle else { return Ok(None) };
        if let Some(&id) = self.streams.get(&handle) {
            return Ok(Some(id));
        }
        let others = self.streams.len() - usize::from(self.streams.contains_key(&stream::NULL));
        let (id, name) = match handle {
            stream::NULL => (0, "Default Stream".into()),
            _ => (others as i64 + 1, format!("Stream {}", self.process.stream_label(handle))),
        };
        let saved =
            extdata(json!({ "stream": handle, "label": self.process.label(Subject::Stream, handle) }));
        self.streams.insert(handle, id);
        self.insert("info_stream", "id name extdata", params![id, name, saved]).map(Some)
    }
}
