//! Tiny traces whose answers can be checked on paper.

use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports;
use roctape_analyzer::table::Error;
use roctape_collector::format::tables::Direction::{DeviceToHost, HostToDevice};
use roctape_collector::format::tables::RangeKind::{PushPop, StartStop};
use roctape_collector::format::tables::*;
use serde_json::json;
use tempfile::tempdir;

use crate::fixture::*;

#[test]
fn kernels_group_by_name_across_symbols_and_processes() {
    let folder = tempdir().unwrap();
    let mut first = Recording::new(&folder, 1);
    first.symbol(1, "_Z5scalePf.kd");
    first.symbol(u64::MAX, "_Z5scalePf.kd");
    first.symbol(2, "reduce.kd");
    first.push_all([kernel(1, 100, 10), kernel(u64::MAX, 200, 20), kernel(2, 300, 60)]);
    first.finish();
    let mut second = Recording::new(&folder, 2);
    second.symbol(2, "_Z5scalePf.kd");
    second.push_all([kernel(2, 150, 30), kernel(9, 400, -5)]);
    second.finish();

    let trace = Trace::open(&[&folder]).unwrap();
    let report = parsed(reports::kernels(&trace, Window::ALL).unwrap());
    let expected = json!([
        ["reduce", 1, 60, 60.0, 60, 60, null, 50.0],
        ["scale(float*)", 3, 60, 20.0, 10, 30, 10.0, 50.0],
        ["unknown kernel 9", 1, 0, 0.0, 0, 0, null, 0.0],
    ]);
    assert_eq!(pick(&report, "name calls total_ns mean_ns min_ns max_ns stddev_ns percent"), expected);
    assert_eq!(
        report["warnings"],
        json!(["train (pid 2): 1 of the kernels ended before starting, counted as 0 ns"])
    );
}

#[test]
fn api_counts_failures_and_shares_of_the_outermost_time() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    recording.operation(1, Domain::Hip, "hipMemcpy");
    recording.operation(2, Domain::HsaCore, "hsa_signal_wait_scacquire");
    recording.operation(3, Domain::Hip, "hipEventQuery");
    recording.push(call(1, 0, 70));
    recording.push(Call { depth: 1, result: None, ..call(2, 10, 50) });
    recording.push(Call { result: Some(1), ..call(1, 100, 10) });
    recording.push(Call { result: Some(600), ..call(3, 200, 20) });
    let report = parsed(reports::api(&recording.open(), Window::ALL).unwrap());
    let expected = json!([
        ["hipMemcpy", "hip", 2, 80, 80.0, 1],
        ["hsa_signal_wait_scacquire", "hsa-core", 1, 50, 50.0, null],
        ["hipEventQuery", "hip", 1, 20, 20.0, 0],
    ]);
    assert_eq!(pick(&report, "name domain calls total_ns percent errors"), expected);
}

#[test]
fn copies_of_unknown_size_are_not_copies_of_nothing() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    recording.push(copy(HostToDevice, 0, 100, Some(1000)));
    recording.push(copy(HostToDevice, 100, 300, Some(3000)));
    recording.push(copy(HostToDevice, 400, 50, None));
    recording.push(copy(DeviceToHost, 500, 10, None));
    let report = parsed(reports::copies(&recording.open(), Window::ALL).unwrap());
    let expected = json!([["host-to-device", 3, 450, 4000, 1e10], ["device-to-host", 1, 10, null, null]]);
    assert_eq!(pick(&report, "name calls total_ns bytes bytes_per_second"), expected);
    assert_eq!(report["warnings"], json!(["sizes and bandwidths leave out 2 copies of unknown size"]));
}

#[test]
fn ranges_own_what_they_launched_once() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    recording.range(PushPop, &["step"], 0, 100);
    recording.range(PushPop, &["step", "forward"], 10, 40);
    recording.range(PushPop, &["step", "forward", "forward"], 20, 10);
    recording.range(StartStop, &["request"], 25, 100);
    recording.range(StartStop, &["forward"], 0, 26);
    for (names, launch_ns, duration_ns) in
        [(&["step"][..], 5, 1), (&["step", "forward", "forward"], 25, 2), (&["step"], 60, 4), (&[], 125, 8)]
    {
        let range = recording.path_of(names);
        // Every kernel runs after every range has closed.
        recording.push(Kernel { range, launch_ns: Some(launch_ns), ..kernel(1, 1000, duration_ns) });
    }
    let trace = recording.open();
    let keys = "name calls total_ns kernels kernel_ns cut";
    let whole = parsed(reports::ranges(&trace, Window::ALL).unwrap());
    let expected =
        json!([["request", 1, 100, 2, 6, 0], ["step", 1, 100, 3, 7, 0], ["forward", 3, 76, 2, 3, 0]]);
    assert_eq!(pick(&whole, keys), expected);
    let part = parsed(reports::ranges(&trace, window(40, 70)).unwrap());
    let expected =
        json!([["request", 1, 30, 1, 4, 1], ["step", 1, 30, 1, 4, 1], ["forward", 1, 10, 0, 0, 1]]);
    assert_eq!(pick(&part, keys), expected);
}

#[test]
fn a_source_that_was_not_traced_is_unknown_and_not_zero() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::tracing(&folder, 1, &[Domain::Markers]);
    recording.push(Source { domain: Some(Domain::Kernels), state: Some(SourceState::Waiting), reason: None });
    recording.range(PushPop, &["step"], 0, 100);
    let trace = recording.open();
    let ranges = parsed(reports::ranges(&trace, Window::ALL).unwrap());
    assert_eq!(pick(&ranges, "kernels kernel_ns"), json!([[null, null]]));
    let info = parsed(reports::info(&trace, Window::ALL).unwrap());
    assert_eq!(pick(&info, "kernels ranges marks"), json!([[null, 1, 0]]));
    let warning = "kernels were not recorded: its runtime never registered with the profiling SDK";
    assert_eq!(
        parsed(reports::kernels(&trace, Window::ALL).unwrap()),
        json!({"rows": [], "warnings": [warning]})
    );
}

#[test]
fn busy_time_counts_overlaps_and_blits_once() {
    let folder = tempdir().unwrap();
    let mut first = Recording::new(&folder, 1);
    first.push_all([kernel(1, 0, 30), kernel(1, 10, 5), kernel(2, 90, 10)]);
    first.push(Transfer { kernel: Some(3), ..copy(HostToDevice, 90, 10, None) });
    first.push(copy(DeviceToHost, 35, 15, None));
    first.finish();
    let mut second = Recording::new(&folder, 2);
    second.push_all([kernel(1, 20, 20), Kernel { device: GPU_1, ..kernel(1, 0, 25) }]);
    second.finish();
    let trace = Trace::open(&[&folder]).unwrap();
    let busy = |window| {
        pick(&parsed(reports::busy(&trace, window).unwrap()), "name kernel_ns copy_ns busy_ns percent")
    };
    assert_eq!(
        busy(Window::ALL),
        json!([["GPU 0: gfx90a", 50, 15, 60, 60.0], ["GPU 1: gfx90a", 25, 0, 25, 25.0]])
    );
    assert_eq!(busy(window(45, 95)), json!([["GPU 0: gfx90a", 5, 5, 10, 20.0]]));
}

#[test]
fn hosts_align_by_the_wall_clock_and_a_host_by_its_own() {
    const NOON: u64 = 1_800_000_000_000_000_000;
    let folder = tempdir().unwrap();
    // The second's anchor is 3 ns off, as two readings of two clocks always are.
    for (pid, host, noon_ns, start_ns) in [(1, "a", 1000, 1100), (2, "a", 1003, 1150), (3, "b", 9000, 9120)] {
        let mut recording = Recording::new(&folder, pid);
        recording.property(key::HOST, host);
        recording.push(Anchor { time_ns: noon_ns, unix_ns: NOON });
        recording.push(call(1, start_ns, 10));
        recording.finish();
    }
    let trace = Trace::open(&[&folder]).unwrap();
    let log = parsed(reports::calls(&trace, Window::ALL));
    assert_eq!(pick(&log, "pid start_ns"), json!([[1, 0], [3, 20], [2, 50]]));
    assert_eq!(trace.span_ns(), 60);
}

#[test]
fn sorting_keeps_ties_in_order_and_unknowns_last() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    for (symbol, name, durations) in [(1, "a", &[50][..]), (2, "b", &[1, 9]), (3, "c", &[10, 12])] {
        recording.symbol(symbol, name);
        durations.iter().for_each(|&duration| recording.push(kernel(symbol, 0, duration)));
    }
    let trace = recording.open();
    let order = |sort: &str, limit| {
        let mut report = reports::kernels(&trace, Window::ALL).unwrap();
        report.arrange(Some(&sort.parse().unwrap()), limit).map(|()| pick(&parsed(report), "name"))
    };
    assert_eq!(order("calls", None).unwrap(), json!([["c"], ["b"], ["a"]]));
    assert_eq!(order("stddev", None).unwrap(), json!([["b"], ["c"], ["a"]]));
    assert_eq!(order("stddev_ns:asc", None).unwrap(), json!([["c"], ["b"], ["a"]]));
    assert_eq!(order("Name", Some(2)).unwrap(), json!([["a"], ["b"]]));
    assert!(matches!(order("speed", None), Err(Error::UnknownColumn { .. })));
}

#[test]
fn the_slowest_calls_of_a_long_log_are_found() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    // 7 and 5,000 are coprime, so each duration below 5,000 occurs once.
    (0..5000).for_each(|index| recording.push(call(1, index, (index * 7 % 5000) as i64)));
    let trace = recording.open();
    let mut log = reports::calls(&trace, Window::ALL);
    log.arrange(Some(&"duration".parse().unwrap()), Some(3)).unwrap();
    assert_eq!(pick(&parsed(log), "duration_ns"), json!([[4999], [4998], [4997]]));
}
