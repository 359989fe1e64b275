//! Judges a rocpd export by views: its own, or those of a database that AMD's tools wrote.

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::Connection;
use serde_json::Value;

const DATA_VIEWS: &str = "FROM sqlite_master WHERE type = 'view' AND name NOT LIKE 'rocpd%'";

/// The first column of a query, which is text, in order.
pub fn lines(database: &Connection, sql: &str) -> Vec<String> {
    let mut query = database.prepare(sql).unwrap();
    let mut lines: Vec<String> = query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    lines.sort();
    lines
}

/// Every row of the views. AMD's `threads` is left out: it mixes up processes that share a pid.
fn contents(database: &Connection) -> BTreeMap<&'static str, Vec<String>> {
    let views = "kernels regions_and_samples region_args stream_args memory_copies memory_allocations \
                 scratch_memory counters_collection pmc_events pmc_info processes code_objects \
                 events_args top_kernels top busy";
    let rows_of = |view| {
        let names = lines(database, &format!("SELECT lower(name) FROM pragma_table_info('{view}')"));
        // Real numbers may be rounded in another order.
        let shown = |name| format!("iif(typeof([{name}]) = 'real', printf('%.6g', [{name}]), [{name}])");
        let columns = Vec::from_iter(names.iter().map(shown)).join(", ");
        // AMD's repeats its rows where processes share a thread id.
        let distinct = if view == "memory_allocations" { "DISTINCT" } else { "" };
        (view, lines(database, &format!("SELECT {distinct} json_array({columns}) FROM {view}")))
    };
    views.split_whitespace().map(rows_of).collect()
}

/// Replaces the export's views, but for those that unite its tables. They must show the same.
pub fn put_views_of(theirs: &Path, ours: &Path) {
    let (theirs, ours) = (Connection::open(theirs).unwrap(), Connection::open(ours).unwrap());
    let before = contents(&ours);
    let drops = lines(&ours, &format!("SELECT 'DROP VIEW ' || name {DATA_VIEWS}"));
    let creations = lines(&theirs, &format!("SELECT sql {DATA_VIEWS}"));
    ours.execute_batch(&format!("BEGIN; {}; COMMIT", [drops, creations].concat().join(";"))).unwrap();
    for (view, rows) in contents(&ours) {
        assert_eq!(rows.len(), before[view].len(), "{view}");
        rows.iter().zip(&before[view]).for_each(|(theirs, ours)| assert_eq!(ours, theirs, "{view}"));
    }
}

/// Of every view, and so of every table, which has one.
pub fn assert_same_columns(ours: &Path, theirs: &Path) {
    let sql = "SELECT view.name || ': ' || lower(group_concat(column.name, ' ' ORDER BY cid))
               FROM sqlite_master view, pragma_table_info(view.name) column WHERE view.type = 'view' GROUP BY view.name";
    let [ours, theirs] = [ours, theirs].map(|path| lines(&Connection::open(path).unwrap(), sql));
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_eq!(*ours, theirs));
}

/// `report` gives the rows of a command such as `report kernels`.
pub fn assert_views_agree(database: &Path, report: impl Fn(&str) -> Vec<Value>) {
    let database = Connection::open(database).unwrap();
    let totals = |kind: &str| {
        let line =
            |row: &Value| format!("{} {} {}", row["name"].as_str().unwrap(), row["calls"], row["total_ns"]);
        let mut totals = Vec::from_iter(report(&format!("report {kind}")).iter().map(line));
        totals.sort();
        totals
    };
    let summed = |name: &str, rows: &str| {
        lines(
            &database,
            &format!("SELECT {name} || ' ' || count(*) || ' ' || sum(duration) FROM {rows} GROUP BY {name}"),
        )
    };
    let ranked = |view: &str| {
        lines(
            &database,
            &format!("SELECT name || printf(' %d %.0f', total_calls, total_duration * 1000) FROM {view}"),
        )
    };
    assert_eq!(summed("name", "kernels"), totals("kernels"));
    assert_eq!(ranked("top_kernels"), totals("kernels"));
    assert_eq!(summed("name", "regions WHERE category NOT LIKE 'MARKER%'"), totals("api"));
    assert_eq!(summed("(extdata ->> 'message')", "regions WHERE category LIKE 'MARKER%'"), totals("ranges"));
    let direction = "replace(replace(lower(substr(name, 13)), '_', '-'), 'none', 'unknown')";
    assert_eq!(summed(direction, "memory_copies"), totals("copies"));
    let top = ranked("top");
    assert!(totals("kernels").iter().chain(&totals("api")).all(|line| top.contains(line)), "{top:?}");

    let sum = |kind: &str, key: &str| report(kind).iter().filter_map(|row| row[key].as_u64()).sum::<u64>();
    let gpu_ns = sum("report kernels", "total_ns") + sum("report copies", "total_ns");
    assert_eq!(lines(&database, "SELECT '' || sum(GpuTime) FROM busy"), [gpu_ns.to_string()]);
    let bytes = sum("report copies", "bytes").to_string();
    assert_eq!(lines(&database, "SELECT printf('%d', sum(size)) FROM memory_copies"), [bytes]);
}
