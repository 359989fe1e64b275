//! Skipping and indexing must not change an answer. The reference is SQLite on ordinary tables.

use std::os::unix::fs::FileExt;

use roctape_collector::format::tables::*;
use roctape_collector::format::{Row, TraceFile};
use rusqlite::{Connection, params};

use crate::fixture::{self, Recording};
use crate::{json, lines};

const QUERIES: &[&str] = &[
    "kernels k, calls c WHERE k.process = c.process AND k.call = c.id",
    "kernels k LEFT JOIN calls c ON k.call IS c.id AND c.duration_ns > 9",
    "kernels k FULL JOIN calls c ON k.process = c.process AND k.call = c.id",
    "calls c CROSS JOIN kernels k ON k.start_ns BETWEEN c.start_ns AND c.end_ns",
    "calls c CROSS JOIN kernels k ON k.start_ns < c.end_ns AND k.end_ns > c.start_ns",
    "calls c CROSS JOIN kernels k ON k.end_ns <= c.start_ns + 0.5 AND k.end_ns >= c.start_ns - 20.5",
    "calls c CROSS JOIN kernels k ON k.call = c.id OR k.start_ns = c.start_ns OR k.duration_ns = c.id",
    "calls c CROSS JOIN kernels k ON k.name = c.name AND k.process = c.process",
    "calls c CROSS JOIN kernels k ON k.name = upper(c.name) COLLATE NOCASE",
    "calls c CROSS JOIN kernels k ON k.name = c.id",
    "calls c CROSS JOIN kernels k ON k.call = c.name",
    "kernels k, calls c WHERE k.start_ns >= 400 AND k.start_ns < 900 AND c.end_ns <= 300 AND c.process = 1",
    "kernels k, calls c WHERE (k.start_ns < 200 OR k.end_ns > 1900 OR k.start_ns = 7) AND c.id IN (1, 5, 9)",
    "kernels k, calls c WHERE k.start_ns > -5 AND k.start_ns < 'x' AND c.start_ns < '90' AND c.end_ns < 1e30",
    "kernels k, calls c WHERE c.id = 3 AND EXISTS (SELECT 1 FROM calls WHERE id = k.call AND duration_ns < 9)",
];

/// Rows in no order, in small segments, and the same rows in a database.
fn seeded(folder: &std::path::Path, mut seed: u64, since_ns: u64) -> Connection {
    let mut below = move |limit: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % limit
    };
    let reference = Connection::open_in_memory().unwrap();
    for (table, id) in [("kernels", "call"), ("calls", "id")] {
        let columns = "process INT, start_ns INT, duration_ns INT, end_ns INT, name TEXT";
        reference.execute_batch(&format!("CREATE TABLE {table}({columns}, {id} INT)")).unwrap();
    }
    let names = ["a", "b", "7", "07", "c"];
    for process in 0..2 {
        let mut file = Recording::new(folder, 10 + process);
        file.range(RangeKind::PushPop, &["from time 0"], 0, 1);
        for (id, name) in (0..).zip(names) {
            file.symbol(id, name);
            file.operation(id, Domain::Hip, name);
        }
        for row in 0..160 {
            let (name, start_ns, duration_ns) = (below(5), row / 20 * 250 + below(300), below(40) as i64 - 3);
            let (id, is_kernel) = (Some(below(40)).filter(|&id| id > 0), below(2) == 0);
            match is_kernel {
                true => file.push(Kernel { call: id, ..fixture::kernel(name, start_ns, duration_ns) }),
                false => file.push(Call { id, ..fixture::call(name, start_ns, duration_ns) }),
            }
            if below(10) == 0 {
                file.end_segments();
            }
            if start_ns >= since_ns {
                let table = if is_kernel { "kernels" } else { "calls" };
                let insert = format!("INSERT INTO {table} VALUES (?1, ?2, ?3, ?2 + max(?3, 0), ?4, ?5)");
                let id = id.map(|id| id as i64);
                let row = params![process as i64, start_ns as i64, duration_ns, names[name as usize], id];
                reference.execute(&insert, row).unwrap();
            }
        }
        file.finish();
    }
    reference
}

#[test]
fn answers_are_those_of_ordinary_tables() {
    for (seed, since_ns) in [(1, 0), (2, 0), (3, 30)] {
        let folder = tempfile::tempdir().unwrap();
        let reference = seeded(folder.path(), seed, since_ns);
        for from in QUERIES {
            let query = format!(
                "SELECT concat_ws(' ', count(*), sum(k.start_ns * c.duration_ns), total(k.name < c.name)) FROM {from}"
            );
            let expected: String = reference.query_row(&query, [], |row| row.get(0)).unwrap();
            assert!(!expected.starts_with("0 "), "{from} matches nothing");
            assert_eq!(
                lines(&folder, &query, &format!("--since {since_ns}ns")),
                [expected],
                "{seed}: {from}"
            );
        }
    }
}

/// Comparing every pair would take hours.
#[test]
fn large_tables_join() {
    const ROWS: u64 = 60_000;
    let folder = tempfile::tempdir().unwrap();
    let mut file = Recording::new(&folder, 1);
    file.push_all((0..ROWS).map(|at| Call { id: Some(at), ..fixture::call(1, at * 10, 4) }));
    file.push_all((0..ROWS).map(|at| Kernel { call: Some(at), ..fixture::kernel(1, at * 10 + 2, 5) }));
    file.finish();
    for condition in ["c.id = k.call", "c.start_ns < k.end_ns AND c.end_ns > k.start_ns"] {
        let from = "kernels k, calls c, processes p WHERE c.process = k.process AND p.process = k.process";
        let query = format!("SELECT sum(k.start_ns - c.start_ns) FROM {from} AND {condition}");
        assert_eq!(lines(&folder, &query, ""), [(2 * ROWS).to_string()]);
    }
}

#[test]
fn a_bound_on_time_leaves_other_segments_unread() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = Recording::new(&folder, 1);
    for start_ns in [0, 1000, 2000] {
        file.push_all((0..100).map(|at| fixture::kernel(1, start_ns + at, 1)));
        file.end_segments();
    }
    let path = file.finish();
    let last = TraceFile::open(&path).unwrap().segments(Kernel::TABLE).last().unwrap().offset;
    std::fs::File::options().write(true).open(&path).unwrap().write_all_at(b"damage", last + 100).unwrap();
    let damage = |condition: &str| {
        let printed = json(&path, &format!("SELECT count(*) AS n FROM kernels WHERE {condition}"), "");
        assert_eq!(printed["rows"][0]["n"], 150);
        printed["warnings"].to_string().contains("damaged")
    };
    assert!(!damage("start_ns < 1050"));
    assert!(damage("start_ns + 0 < 1050"));
}
