//! Finds the range in which GPU work was launched. Where its call is not in the files, work has the
//! correlation id of that range, as in rocprofv3. The index is a temporary table, which spills to disk.

use std::hash::{DefaultHasher, Hash, Hasher};

use roctape_collector::format::tables::{Kernel, Range, RangeKind};
use roctape_collector::format::{Row, TextId};
use rusqlite::{Connection, OptionalExtension, Result};

use crate::model::Batch;

/// Stands for a path of range names, which each segment numbers anew.
pub(super) fn path_key(batch: &Batch, path: Option<TextId>) -> Option<i64> {
    path.map(|_| {
        let mut hasher = DefaultHasher::new();
        batch.texts.path(path).hash(&mut hasher);
        hasher.finish().cast_signed()
    })
}

/// The leading columns that all GPU work shares.
pub(super) fn shared<R: Row>(row: &R) -> Kernel {
    const SHARED: usize = Kernel::TABLE.position("symbol");
    let words = row.to_words();
    Kernel::from_words(|position| if position < SHARED { words.as_ref()[position] } else { 0 })
}

fn key(thread: Option<u64>, path: i64, time_ns: u64) -> [i64; 3] {
    [thread.unwrap_or(0).cast_signed(), path, time_ns.try_into().unwrap_or(i64::MAX)]
}

/// Begins an empty index.
pub(super) fn create(connection: &Connection) -> Result<()> {
    connection.execute_batch(
        "DROP TABLE IF EXISTS temp.ranges;
         CREATE TEMP TABLE ranges (thread, path, start, id, PRIMARY KEY (thread, path, start)) WITHOUT ROWID",
    )
}

pub(super) fn add(connection: &Connection, range: &Range, path: Option<i64>, id: i64) -> Result<()> {
    let Some(path) = path.filter(|_| range.kind != Some(RangeKind::StartStop)) else { return Ok(()) };
    let [thread, path, start] = key(range.thread, path, range.start_ns);
    connection
        .prepare_cached("REPLACE INTO temp.ranges VALUES (?, ?, ?, ?)")?
        .execute([thread, path, start, id])
        .map(drop)
}

/// The id of the last range with this path to begin on the work's thread before its launch.
pub(super) fn find(connection: &Connection, work: &Kernel, path: Option<i64>) -> Result<Option<i64>> {
    let Some(path) = path else { return Ok(None) };
    let sql = "SELECT id FROM temp.ranges WHERE thread = ? AND path = ? AND start <= ? ORDER BY start DESC";
    let key = key(work.thread, path, work.launch_ns.unwrap_or(work.start_ns));
    connection.prepare_cached(sql)?.query_row(key, |row| row.get(0)).optional()
}
