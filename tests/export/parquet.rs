//! The Parquet export, read by DuckDB and pyarrow.

use std::path::Path;

use roctape_collector::format::tables::*;
use serde_json::{Value, json};

use crate::fixture::{self, Recording};
use crate::sample::{self, HIGH_ADDRESS, HOSTILE, SCALE};
use crate::support::{self, export};

/// Each query gives its rows.
fn assert_answers(words: &str, trace: &Path, expected: &[(&str, Value)]) {
    let queries: Vec<_> = expected.iter().map(|(query, _)| *query).collect();
    let answers = support::python("read_parquet.py", &export(words, trace).path, &queries);
    for (index, (query, rows)) in expected.iter().enumerate() {
        assert_eq!(&answers[index], rows, "{query}");
    }
}

#[test]
#[ignore = "needs Python's duckdb and pyarrow"]
fn ids_have_names_and_unknown_is_null() {
    let path = format!("step > {HOSTILE}");
    let expected = [
        (
            "select process, pid, program, complete, rank, warnings from processes order by 1",
            json!([[0, 100, "train", true, null, null], [1, 200, "train", true, null, null]]),
        ),
        (
            "select pid, start_ns, end_ns, launch_ns, name, operation_name, device_name, thread_name, stream_name,
                range, range_path, graph, grid_x, lds_bytes from kernels where id = 1 and process = 1",
            json!([[200, 1400, 3401, 1120, SCALE, "hipLaunchKernel", "GPU 0", "worker", "0x1000", HOSTILE, path, false, 1000, null]]),
        ),
        (
            "select name, path, depth, kind from ranges where pid = 100 and start_ns < 2000 order by start_ns",
            json!([["step", "step", 0, "push-pop"], ["request", "request", 0, "start-stop"], [HOSTILE, path, 1, "push-pop"]]),
        ),
        (
            "select c.name, c.address, k.direction, k.bytes, source_device_name from copies k
                join calls c on (c.process, c.id) = (k.process, k.call) where k.pid = 100 order by 4",
            json!([["hipMemcpyAsync", null, "device-to-host", 64, "GPU 0"], ["hipMemcpyAsync", HIGH_ADDRESS, "host-to-device", 4096, "CPU 0"]]),
        ),
        (
            "select distinct kernel_name, name, value, kernel_start_ns from counters",
            json!([[SCALE, "SQ_WAVES", 32.5, 1400]]),
        ),
        ("select count(*), count(result), min(result) from calls", json!([[12, 10, 0]])),
        ("select count(*), max(instruction) from pc_samples", json!([[0, null]])),
    ];
    assert_answers("parquet", sample::trace(&[100, 200]).path(), &expected);
}

#[test]
#[ignore = "needs Python's duckdb and pyarrow"]
fn a_window_takes_work_whole_and_cuts_ranges() {
    let expected = [
        ("select start_ns, duration_ns from kernels", json!([[3000, 1000]])),
        (
            "select start_ns, end_ns, cut_start, cut_end from ranges where name = 'request' order by 1",
            json!([[2000, 3200, true, true], [2500, 3200, false, true]]),
        ),
        ("select count(*) from counters", json!([[0]])),
        ("select count(*) from devices", json!([[3]])),
    ];
    assert_answers("parquet --since 2us --until 3200ns", sample::trace(&[100]).path(), &expected);
}

#[test]
#[ignore = "needs Python's duckdb and pyarrow"]
fn many_rows_go_in_several_groups_and_a_later_definition_stands() {
    const COUNT: u64 = 200_000;
    let folder = tempfile::tempdir().unwrap();
    let mut file = Recording::new(&folder, 100);
    file.symbol(1, "old");
    file.symbol(1, "new");
    let kernel =
        |index| Kernel { launch_ns: Some(990), ..fixture::kernel(1, 1000 + 10 * index, index as i64) };
    file.push_all((0..COUNT).map(kernel));
    let exported = export("parquet", &file.finish());
    let groups = format!(
        "select count(distinct row_group_id) > 1, max(row_group_num_rows) <= 131072
            from parquet_metadata('{}/kernels/process=0/data.parquet')",
        exported.path.display()
    );
    let sums =
        "select name, count(*), sum(duration_ns), max(start_ns), min(launch_ns) from kernels group by 1";
    assert_eq!(
        support::python("read_parquet.py", &exported.path, &[sums, &groups, "select id, name from symbols"]),
        json!([
            [["new", COUNT, COUNT * (COUNT - 1) / 2, 10 * (COUNT - 1), -10]],
            [[true, true]],
            [[1, "new"]]
        ])
    );
}

fn assert_agrees_with_reports(trace: &Path, kinds: &[(&str, &str, &str)]) {
    let query = |table, name| {
        format!("select {name}, count(*), sum(greatest(duration_ns, 0)) from {table} group by 1 order by 1")
    };
    let queries: Vec<_> = kinds.iter().map(|(table, name, _)| query(table, name)).collect();
    let reports = kinds.iter().map(|(.., report)| support::reported(report, trace));
    assert_answers("parquet", trace, &queries.iter().map(String::as_str).zip(reports).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs Python's duckdb and pyarrow"]
fn the_demo_adds_up_to_its_reports() {
    let kinds = [
        ("kernels", "name", "kernels"),
        ("calls", "name", "api"),
        ("copies", "direction", "copies"),
        ("ranges", "name", "ranges"),
    ];
    assert_agrees_with_reports(support::demo().path(), &kinds);
}

#[test]
#[ignore = "needs the corpus of other tools' traces, and Python's duckdb and pyarrow"]
fn imported_kernels_of_the_corpus_add_up() {
    for trace in support::timed_corpus() {
        assert_agrees_with_reports(&trace, &[("kernels", "name", "kernels")]);
    }
}
