//! The Perfetto export, read with Perfetto's own schema.

use std::path::Path;

use roctape_collector::format::tables::*;
use serde_json::{Value, json};

use crate::fixture::{self, Recording};
use crate::sample::{self, BLIT, HIGH_ADDRESS, HOSTILE, SCALE};
use crate::support::{self, export, pick, totals};

const GPU: &str = "GPU 0 · gfx90a";

fn read(words: &str, trace: &Path) -> Value {
    support::python("read_perfetto.py", &export(words, trace).path, &[])
}

fn slices<'a>(read: &'a Value, category: &'a str) -> impl Iterator<Item = &'a Value> {
    read["slices"].as_array().unwrap().iter().filter(move |slice| slice["category"] == category)
}

/// Each arrow as the start of its call and that of its work.
fn arrows(read: &Value) -> Value {
    let slice = |at: &Value| &read["slices"][at.as_u64().unwrap() as usize];
    let arrow = |flow: &Value| {
        assert_eq!(slice(&flow[0])["track"][0], slice(&flow[1])["track"][0], "an arrow leaves its process");
        json!([slice(&flow[0])["ts"], slice(&flow[1])["ts"]])
    };
    read["flows"].as_array().unwrap().iter().map(arrow).collect()
}

#[test]
#[ignore = "needs Python's perfetto package"]
fn every_event_is_on_its_track_with_its_times() {
    let read = read("perfetto", sample::trace(&[100]).path());
    let (thread, whole) = (["train 100", "worker 7"], ["train 100", "Start/stop ranges and pauses"]);
    let (stream, graph) = (["train 100", GPU, "Stream 0x1000"], ["train 100", GPU, "Graphs on queue 1"]);
    assert_eq!(
        pick(read["slices"].as_array().unwrap(), "name ts dur depth track"),
        json!([
            ["step", 0, 10_000, 0, thread],
            ["request", 500, 6500, 0, whole],
            [HOSTILE, 1000, 5000, 1, thread],
            ["hipLaunchKernel", 1100, 200, 2, thread],
            ["hsa_signal_store_relaxed", 1150, 50, 3, thread],
            [SCALE, 1400, 2001, 0, stream],
            ["loaded", 1500, 0, 2, thread],
            ["hipGraphLaunch", 2000, 300, 2, thread],
            ["request", 2500, 9500, 0, whole],
            [HOSTILE, 3000, 1000, 0, graph],
            [HOSTILE, 3500, 1000, 0, graph],
            ["hipMemcpyAsync", 6500, 100, 1, thread],
            ["host-to-device", 6700, 2000, 0, stream],
            ["hipMemcpyAsync", 8000, 100, 1, thread],
            ["device-to-host", 8200, 300, 0, stream],
            [BLIT, 8200, 300, 1, stream],
            ["hipMalloc", 9000, 0, 1, thread],
            ["Recording paused", 13_000, 1000, 0, whole],
        ])
    );
    assert_eq!(
        read["slices"][5]["args"],
        json!({"dispatch": 1, "queue": 1, "grid_size": "1000x2x1", "workgroup_size": "256x1x1",
            "range": HOSTILE, "queued_ns": 280})
    );
    assert_eq!(read["slices"][11]["args"]["address"], HIGH_ADDRESS);
    assert_eq!(
        read["slices"][12]["args"],
        json!({"bytes": 4096, "from": "CPU 0", "to": "GPU 0", "range": "step"})
    );
    assert_eq!(read["slices"][16]["args"]["result_name"], "hipErrorOutOfMemory");
    assert_eq!(arrows(&read), json!([[1100, 1400], [2000, 3000], [2000, 3500], [6500, 6700], [8000, 8200]]));
    let counter = |name| &read["counters"][format!("train 100 / {GPU} / {name}")];
    assert_eq!(counter("Allocated memory"), &json!([[100, 1000.0], [200, 1024.0], [5000, 24.0]]));
    assert_eq!(counter("SQ_WAVES"), &json!([[1400, 32.5], [3401, 0.0]]));
    let in_flight = [(1400, 1), (3000, 2), (3401, 1), (3500, 2), (4000, 1), (4500, 0), (8200, 1), (8500, 0)];
    assert_eq!(counter("Kernels in flight"), &json!(in_flight.map(|(ns, count)| (ns, f64::from(count)))));
    assert_eq!(read["counters"].as_object().unwrap().len(), 3);
}

#[test]
#[ignore = "needs Python's perfetto package"]
fn a_window_cuts_ranges_and_leaves_no_arrow_with_one_end() {
    let read = read("perfetto --since 1200ns --until 3200ns", sample::trace(&[100]).path());
    let (both, end) = (json!({"cut_start": true, "cut_end": true}), json!(true));
    let ranges: Vec<_> = slices(&read, "range").collect();
    assert_eq!(
        pick(ranges.iter().copied(), "name ts dur"),
        json!([["step", 1200, 2000], ["request", 1200, 2000], [HOSTILE, 1200, 2000], ["request", 2500, 700]])
    );
    assert_eq!((&ranges[0]["args"], &ranges[2]["depth"]), (&both, &json!(1)));
    assert_eq!((&ranges[3]["args"]["cut_start"], &ranges[3]["args"]["cut_end"]), (&Value::Null, &end));
    assert_eq!(pick(slices(&read, "kernel"), "ts dur"), json!([[1400, 2001], [3000, 1000]]));
    assert_eq!(arrows(&read), json!([[2000, 3000]]));
    assert_eq!(read["counters"][format!("train 100 / {GPU} / Allocated memory")], json!([[1200, 1024.0]]));
}

#[test]
#[ignore = "needs Python's perfetto package"]
fn processes_with_one_pid_stay_apart() {
    let folder = sample::trace(&[100]);
    let mut other = sample::process(folder.path(), 200);
    other.property(key::PID, "100");
    other.property(key::HOST, "node2");
    other.finish();
    let read = read("perfetto", folder.path());
    let owners: Vec<_> = slices(&read, "pause").map(|slice| &slice["track"][0]).collect();
    assert_eq!(owners, ["train 100", "train (pid 100) 4194305"]);
    assert_eq!(arrows(&read).as_array().unwrap().len(), 10);
}

#[test]
#[ignore = "needs Python's perfetto package"]
fn deep_ranges_ever_new_names_and_bad_times_keep_their_durations() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = Recording::new(&folder, 100);
    let name = |index: u64| format!("{index:030000}");
    for depth in 0..400 {
        file.range(RangeKind::PushPop, &[&name(depth)], depth, 1000 - 2 * depth as i64);
    }
    file.push_all([Call { id: Some(1), ..fixture::call(1, 50, 20) }, fixture::call(1, 60, 20)]);
    file.push_all([fixture::kernel(1, 40, 5), fixture::kernel(1, 90, -5)]);
    let read = read("perfetto", &file.finish());
    let expected: Value = (0..400).map(|depth| json!([name(depth), 1000 - 2 * depth])).collect();
    assert!(pick(slices(&read, "range"), "name dur") == expected);
    assert_eq!(read["clears"], 2, "12 MB of names are forgotten once");
    assert_eq!(pick(slices(&read, "call"), "ts dur"), json!([[50, 20], [60, 20]]));
    assert_eq!(
        pick(slices(&read, "kernel"), "ts dur args"),
        json!([[40, 5, {}], [90, 0, {"inverted": true}]])
    );
    assert_eq!(arrows(&read), json!([[50, 90]]));
}

#[test]
#[ignore = "needs Python's perfetto package"]
fn a_hung_process_shows_what_was_open_and_why() {
    let read = read("perfetto", &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1/hung"));
    assert!(slices(&read, "unfinished").any(|slice| slice["name"].as_str().unwrap().contains("Synchronize")));
    assert!(slices(&read, "warning").any(|slice| slice["name"].as_str().unwrap().contains("unfinished")));
}

fn assert_agrees_with_reports(trace: &Path, kinds: &[(&str, &str)]) -> Value {
    let read = read("perfetto", trace);
    for (category, report) in kinds {
        let durations = slices(&read, category).map(|slice| (&slice["name"], slice["dur"].as_u64().unwrap()));
        assert_eq!(totals(durations), support::reported(report, trace), "{report} of {}", trace.display());
    }
    read
}

#[test]
#[ignore = "needs Python's perfetto package"]
fn the_demo_adds_up_to_its_reports() {
    let kinds = [("kernel", "kernels"), ("call", "api"), ("copy", "copies"), ("range", "ranges")];
    let read = assert_agrees_with_reports(support::demo().path(), &kinds);
    let dma_copies = slices(&read, "copy").filter(|copy| copy["args"]["blit_dispatch"].is_null());
    assert_eq!(arrows(&read).as_array().unwrap().len(), slices(&read, "kernel").count() + dma_copies.count());
    assert!(slices(&read, "warning").any(|slice| slice["name"].as_str().unwrap().contains("simulated")));
}

#[test]
#[ignore = "needs the corpus of other tools' traces, and Python's perfetto package"]
fn imported_kernels_of_the_corpus_add_up() {
    for trace in support::timed_corpus() {
        assert_agrees_with_reports(&trace, &[("kernel", "kernels")]);
    }
}
