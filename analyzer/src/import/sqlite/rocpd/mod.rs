//! rocpd. Each process has a set of tables whose names end in its GUID, and a merged database has
//! several sets. Rows refer to names, threads and events by id.
//!
//! The `extdata` columns hold JSON. roctape's own exports keep there what rocpd has no column for.

mod definitions;
mod exported;
mod gpu;
mod host;

use std::collections::{BTreeMap, HashMap};

use super::database::Database;
use super::lookup::Lookup;
use super::query::{ABSENT, Cells, Query};
use crate::import::{Draft, Run};
use crate::model::Result;

/// The ends of the names of each set of tables.
pub(super) fn suffixes<'a>(database: &'a Database) -> impl Iterator<Item = &'a str> {
    database.table_names().filter_map(|name| name.strip_prefix("rocpd_info_process"))
}

pub(super) fn convert(database: &Database, run: &mut Run) -> Result<()> {
    run.format = "rocpd";
    for (number, suffix) in suffixes(database).enumerate() {
        let tables = Tables { database, suffix };
        tables.check_revision()?;
        let (pids, threads, devices, streams) = Default::default();
        let call_streams = Lookup::new()?;
        let mut reader = Reader { tables, run, number, pids, threads, devices, streams, call_streams };
        reader.read_definitions()?;
        reader.read_host_events()?;
        reader.read_gpu_work()?;
    }
    Ok(())
}

/// One set of tables, by the middle of their names.
#[derive(Clone, Copy)]
struct Tables<'a> {
    database: &'a Database<'a>,
    suffix: &'a str,
}

impl<'a> Tables<'a> {
    fn name(self, table: &str) -> String {
        format!("rocpd_{table}{}", self.suffix)
    }

    fn query(self, table: &str, columns: &'static str) -> Query<'a> {
        self.database.query(&self.name(table)).columns(columns)
    }

    fn follow(self, id: &str, table: &str, column: &str) -> String {
        self.database.follow(id, &self.name(table), "id", column)
    }

    fn string(self, id: &str) -> String {
        self.follow(id, "string", "string")
    }

    /// A table of events, with where they happened and their correlation id.
    /// Samples keep their place in a track, as all events do from schema 4 on.
    fn events(self, table: &str, columns: &'static str) -> Query<'a> {
        let mut query = self.query(table, columns).columns("event_id extdata");
        for name in ["pid", "tid", "agent_id", "queue_id", "stream_id"] {
            query.add(name, either(query.own(name), self.follow(&query.own("track_id"), "track", name)));
        }
        for name in ["start", "end"] {
            query.add(name, self.time(&query, if table == "sample" { "timestamp" } else { name }));
        }
        query.add("correlation", self.follow(&query.own("event_id"), "event", "stack_id"));
        query
    }

    fn time(self, query: &Query, name: &str) -> String {
        either(query.own(name), self.follow(&query.own(&format!("{name}_id")), "timestamp", "value"))
    }

    fn check_revision(self) -> Result<()> {
        let lacks_times = |table: &&str| {
            self.database.has_table(&self.name(table)) && self.time(&self.query(table, ""), "start") == ABSENT
        };
        match ["region", "kernel_dispatch", "memory_copy"].into_iter().find(lacks_times) {
            Some(table) if !self.database.is_damaged() => Err(self.database.input.refuse(format!(
                "roctape does not know this revision of rocpd: rocpd_{table} has no start; \
                 `rocpd convert --output-format csv` gives files that it reads"
            ))),
            _ => Ok(()),
        }
    }
}

fn either(first: String, second: String) -> String {
    if first == ABSENT { second } else { first }
}

struct Reader<'a> {
    tables: Tables<'a>,
    run: &'a mut Run,
    /// Which set this is. Processes of different hosts can have the same pid.
    number: usize,
    /// By the id that rows refer to them by, as are the next two.
    pids: BTreeMap<i64, Option<u64>>,
    threads: HashMap<i64, Option<u64>>,
    devices: HashMap<i64, u64>,
    /// The `stream` cell, by process and stream id.
    streams: HashMap<(Option<i64>, i64), u64>,
    /// The stream that a call was given, by its correlation id, unless that was the null stream.
    call_streams: Lookup<u64>,
}

impl Reader<'_> {
    fn pid(&self, row: &Cells) -> Option<u64> {
        row.id("pid").and_then(|id| self.pids.get(&id).copied()).unwrap_or(row.number("pid"))
    }

    fn process(&mut self, row: &Cells) -> Result<&mut Draft> {
        self.run.process_of_part(self.number, self.pid(row))
    }

    fn thread(&self, row: &Cells) -> Option<u64> {
        row.id("tid").and_then(|id| self.threads.get(&id).copied()).unwrap_or(row.number("tid"))
    }

    fn device(&self, row: &Cells, column: &str) -> Option<u64> {
        self.devices.get(&row.id(column)?).copied()
    }
}

/// 0 stands for none.
fn correlation(row: &Cells) -> Option<u64> {
    row.number("correlation").filter(|id| *id > 0)
}
