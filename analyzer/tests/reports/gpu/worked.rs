//! Small traces with known answers. A tick is 10 µs.

use roctape_analyzer::model::{Filter, Trace, Window};
use roctape_analyzer::reports::{gpu, idle, launches};
use roctape_analyzer::table::{Format, Screen};
use roctape_collector::format::tables::{Domain, Kernel};
use serde_json::{Value, json};

use super::world::*;
use crate::fixture::*;

/// The values of `keys`, with times in ticks.
fn ticks(report: &Value, keys: &str) -> Value {
    let in_ticks = |(key, value): (&str, &Value)| match value.as_u64().filter(|_| key.ends_with("_ns")) {
        Some(ns) => {
            assert_eq!(ns % TICK_NS, 0, "{key}");
            json!(ns / TICK_NS)
        }
        None => value.clone(),
    };
    let row = |row: &Value| keys.split(' ').zip(row.as_array().unwrap()).map(in_ticks).collect::<Value>();
    pick(report, keys).as_array().unwrap().iter().map(row).collect()
}

fn overlapped() -> World {
    let mut world = World { end: 100, pauses: vec![(0, 58, 65)], ..World::default() };
    for (name, start, end) in [(GEMM, 10, 30), (RELU, 20, 35), (RCCL, 25, 45), (DMA, 40, 50), (BLIT, 70, 74)]
    {
        world.run(name, start, end, None);
    }
    world
}

#[test]
fn the_parts_of_a_gpus_time_add_up_to_the_span() {
    let keys = "compute_ns communication_ns exposed_communication_ns copy_ns exposed_copy_ns idle_ns \
                startup_ns wind_down_ns paused_ns filtered_ns span_ns";
    let parts = |filter, window| ticks(&parsed(gpu(&overlapped().trace(filter), window).unwrap()), keys);
    assert_eq!(parts(Filter::default(), Window::ALL), json!([[25, 20, 10, 14, 9, 13, 10, 26, 7, 0, 100]]));
    // A window inside a gap is idle, not start-up.
    let inside = window(52 * TICK_NS, 60 * TICK_NS);
    assert_eq!(parts(Filter::default(), inside), json!([[0, 0, 0, 0, 0, 6, 0, 0, 2, 0, 8]]));
    // Compute that the filter leaves out still hides communication, and nothing becomes idle.
    let filter = Filter { name: "nccl".parse().ok(), ..Filter::default() };
    assert_eq!(parts(filter, Window::ALL), json!([[0, 20, 10, 0, 0, 0, 10, 26, 7, 47, 100]]));
}

#[test]
fn markdown_has_numeric_columns_where_a_terminal_has_cards() {
    let trace = overlapped().trace(Filter::default());
    let text = |format| render(gpu(&trace, Window::ALL).unwrap(), format, PIPE);
    let (markdown, cards) = (text(Format::Markdown), text(Format::Table));
    let heading =
        "| GPU | Compute | Comm | Exposed | Exp. copy | Idle | Start-up | Wind-down | Paused | Busy |\n";
    assert!(markdown.starts_with(heading) && markdown.contains("| 250 µs | 200 µs | 100 µs |"), "{markdown}");
    assert!(cards.contains("before its first work") && !cards.contains("Busy"), "{cards}");
}

/// Gaps at 10–40, 50–52 and 60–90.
fn stalled() -> World {
    let mut world = World { end: 100, ..World::default() };
    let first = world.call(LAUNCH, 0, 2);
    world.run(GEMM, 3, 10, Some((first, 1)));
    world.call(SYNC, 2, 12);
    world.call(MALLOC, 20, 27);
    for (call_start, start, end) in [(33, 40, 50), (42, 52, 60), (46, 90, 95)] {
        let call = world.call(LAUNCH, call_start, call_start + 4);
        world.run(RELU, start, end, Some((call, call_start + 1)));
    }
    world.range("step", 0, 50);
    world.range("load", 13, 24);
    // Another thread's wait is not to blame.
    world.calls.push(HostCall { who: (0, 8), name: MEMCPY, start: 0, end: 100, handle: None });
    world
}

fn idle_rows(world: &World, by: &str, keys: &str) -> Value {
    ticks(&parsed(idle(&world.trace(Filter::default()), Window::ALL, by).unwrap()), keys)
}

#[test]
fn a_gap_is_charged_to_what_the_launching_thread_did_in_it() {
    let causes = json!([
        ["dependency", null, 30, 60],
        ["allocation", MALLOC, 7, 10],
        ["own-code", "load", 7, 10],
        ["own-code", "step", 7, 10],
        ["launch-call", LAUNCH, 4, 10],
        ["launch-latency", null, 3, 10],
        ["synchronisation", SYNC, 2, 10],
        ["dispatch", null, 2, 50],
    ]);
    assert_eq!(idle_rows(&stalled(), "cause", "cause name idle_ns max_at_ns"), causes);
    let ranges = json!([[null, 30], ["step", 16], ["load", 11], [null, 3], [null, 2]]);
    assert_eq!(idle_rows(&stalled(), "range", "name idle_ns"), ranges);
    let gaps = json!([[10, 30, GEMM, RELU, "step"], [60, 30, RELU, RELU, null], [50, 2, RELU, RELU, null]]);
    assert_eq!(idle_rows(&stalled(), "gap", "start_ns duration_ns previous next name"), gaps);
}

#[test]
fn ranges_that_differ_only_in_numbers_share_a_row() {
    let rows = |names: [&'static str; 2]| {
        let mut world = stalled();
        world.ranges.iter_mut().zip(names).for_each(|(range, name)| range.name = name);
        idle_rows(&world, "range", "name idle_ns")
    };
    assert_eq!(rows(["step#9", "step#10"]), json!([[null, 30], ["step#N", 27], [null, 3], [null, 2]]));
    assert_eq!(rows(["resnet50", "load"])[1], json!(["resnet50", 16]));
}

#[test]
fn without_calls_or_links_the_report_says_what_it_cannot_know() {
    let world = World { hides_calls: true, ..stalled() };
    let rows =
        json!([["dependency", null, 36], ["host", "step", 13], ["host", "load", 11], ["dispatch", null, 2]]);
    assert_eq!(idle_rows(&world, "cause", "cause name idle_ns"), rows);
    let trace = world.trace(Filter::default());
    assert!(
        idle(&trace, Window::ALL, "cause")
            .unwrap()
            .warnings()
            .concat()
            .contains("HIP calls were not recorded")
    );
    let report = parsed(launches(&trace, Window::ALL, "kernel").unwrap());
    assert_eq!(ticks(&report, "call_ns queue_ns run_ns"), json!([[null, null, 23], [null, null, 7]]));
    let text = render(launches(&trace, Window::ALL, "stretch").unwrap(), Format::Table, PIPE);
    assert!(text.starts_with("Without HIP calls, no launch-bound stretch can be found."), "{text}");

    assert_eq!(idle_rows(&overlapped(), "cause", "cause idle_ns gaps"), json!([["unlinked", 13, 2]]));
    let warnings = idle(&overlapped().trace(Filter::default()), Window::ALL, "gap").unwrap().warnings();
    assert!(warnings.concat().contains("of the idle time has no known cause"), "{warnings:?}");
}

/// Every 5 ticks a call of 2 launches a kernel of `length`, and some are followed by a synchronisation.
fn launch_loop(length: u64, sync_every: u64) -> Value {
    let (mut world, mut free) = (World { end: 400, ..World::default() }, 0);
    for number in 0..30 {
        let (call, start) = (world.call(LAUNCH, 5 * number, 5 * number + 2), free.max(5 * number + 3));
        world.run(RELU, start, start + length, Some((call, 5 * number + 1)));
        free = start + length + u64::from(length > 5);
        if (number + 1) % sync_every == 0 {
            world.call(SYNC, 5 * number + 2, 5 * number + 5);
        }
    }
    let report = parsed(launches(&world.trace(Filter::default()), Window::ALL, "stretch").unwrap());
    ticks(&report, "start_ns duration_ns kernels gaps lost_ns")
}

#[test]
fn a_stretch_is_launch_bound_only_if_the_host_is_late_and_does_not_wait() {
    assert_eq!(launch_loop(1, 100), json!([[4, 144, 29, 29, 116]]));
    assert_eq!(launch_loop(1, 20), json!([[4, 94, 19, 19, 76]]));
    assert_eq!(launch_loop(1, 5), json!([]));
    assert_eq!(launch_loop(9, 100), json!([]));
}

fn replayed() -> World {
    let mut world = World { end: 200, ..World::default() };
    for at in [0, 100] {
        let call = world.call(REPLAY, at, at + 6);
        world.calls[call].handle = Some(0xab0);
        for (name, start, end) in [(GEMM, 4, 20), (RELU, 10, 15), (DMA, 22, 25), (RELU, 26, 30)] {
            world.run(name, at + start, at + end, Some((call, at + 1)));
        }
    }
    world
}

#[test]
fn a_graphs_call_counts_once_and_its_gaps_are_those_of_all_its_streams() {
    let trace = replayed().trace(Filter::default());
    let rows = |by, window, keys| ticks(&parsed(launches(&trace, window, by).unwrap()), keys);
    let kernels = json!([[RELU, 4, 8, 4, 48, 18], [GEMM, 2, 4, 0, 0, 32]]);
    assert_eq!(rows("kernel", Window::ALL, "name calls call_ns queued queue_ns run_ns"), kernels);
    let keys = "name replays kernels call_ns span_ns gap_ns";
    assert_eq!(rows("graph", Window::ALL, keys), json!([["0xab0", 2, 3, 12, 52, 6]]));
    // A replay counts whole where it was launched.
    assert_eq!(rows("graph", window(TICK_NS, 101 * TICK_NS), keys), json!([["0xab0", 1, 3, 6, 26, 3]]));
}

fn every_table(trace: &Trace) -> Vec<String> {
    let mut reports = vec![gpu(trace, Window::ALL)];
    reports.extend(["cause", "range", "gap"].map(|by| idle(trace, Window::ALL, by)));
    reports.extend(["kernel", "stretch", "graph"].map(|by| launches(trace, Window::ALL, by)));
    reports
        .into_iter()
        .map(|report| render(report.unwrap(), Format::Table, Screen { width: 100, ..PIPE }))
        .collect()
}

#[test]
fn tables_fit_100_columns_whatever_the_names() {
    let mut world = World::played(3, &[(0, 7), (1, 7), (0, 8)], 200);
    world.ranges.iter_mut().for_each(|range| range.name = range.name.repeat(30).leak());
    for table in every_table(&world.trace(Filter::default())) {
        let mut lines = table.lines().filter(|line| !line.starts_with("warning:"));
        assert!(lines.all(|line| line.chars().count() <= 100), "{table}");
    }
}

#[test]
fn absurd_times_overflow_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    recording.operation(1, Domain::Hip, LAUNCH);
    for device in [GPU_0, GPU_1] {
        for (start_ns, duration_ns) in [(0, 1), (5, -3), (u64::MAX - 9, i64::MAX)] {
            let launch_ns = Some(u64::MAX - 1 - start_ns);
            recording.push(Kernel { device, launch_ns, thread: Some(7), ..kernel(1, start_ns, duration_ns) });
        }
    }
    recording.push(call(1, 2, i64::MAX));
    let trace = recording.open();
    assert_eq!(every_table(&trace).len(), 7);
    let rows = pick(&parsed(gpu(&trace, Window::ALL).unwrap()), "compute_ns idle_ns");
    assert_eq!(rows, json!([[10, u64::MAX - 10], [10, u64::MAX - 10]]));
}
