//! Windows that `record`'s options ask for: at ranges, and by the clock.

use super::{Server, record, rows_of, words};
use crate::intercept::on_both_paths;
use crate::rig::{Loading, Rig, Trace, assert_contains, number};

on_every_rig!(
    a_range_switches_at_its_push_and_pop,
    a_schedule_keeps_its_times,
    a_forked_child_counts_its_own_ranges
);
on_standin!(
    a_range_is_named_with_or_without_its_number,
    analyses_take_a_window,
    iterations_count_on_across_windows,
    a_window_that_never_opens_is_said
);

fn grids(trace: &Trace) -> String {
    let mut kernels = trace.rows("kernels").named("scale").to_vec();
    kernels.sort_by_key(|kernel| number(kernel, "launch_ns"));
    kernels.iter().map(|kernel| kernel["grid_x"].to_string()).collect::<Vec<_>>().join(" ")
}

/// The program's pause in step 7 holds, and its resume after step 12 does not.
fn a_range_switches_at_its_push_and_pop(rig: &Rig) {
    let trace = on_both_paths(|| record(rig, "--range=step --occurrences=6-8,12", "steps 14"));
    assert_eq!(grids(&trace), "6 1006 7 1007 8 12");
    assert_eq!(trace.report("windows").lines("window opened_by kernels"), ["1 range 5", "2 range 1"]);
    let steps = trace.rows("ranges").filter(|range| !range["name"].as_str().unwrap().ends_with(['d', 'n']));
    assert_eq!(
        steps.lines("name cut_start cut_end"),
        ["step 6 false false", "step 7 false false", "step 8 false false", "step 12 false false"]
    );
    assert_eq!(trace.info().lines("whole"), ["true"]);
}

fn a_range_is_named_with_or_without_its_number(rig: &Rig) {
    for (name, options, expected, windows) in [
        ("step 3", "", "3", 1),
        ("step N", "--occurrences=2,3", "2 3", 2),
        ("forward", "", "1 2 3 4", 4),
        ("between", "--occurrences=3-9", "1003 4 1004", 1),
    ] {
        let trace = record(rig, options, "steps 4").option(format!("--range={name}")).trace();
        assert_eq!((grids(&trace).as_str(), trace.rows("windows").len()), (expected, windows), "{name}");
    }
}

fn iterations_count_on_across_windows(rig: &Rig) {
    let trace = record(rig, "--range=step --kernel-iteration-range=2-3", "steps 5").trace();
    assert_eq!(grids(&trace), "2 3");
    assert_eq!(trace.report("windows").lines("kernels"), ["0", "1", "1", "0", "0"]);
}

fn a_forked_child_counts_its_own_ranges(rig: &Rig) {
    record(rig, "--range=step --occurrences=2-3", "family").output("run").succeeds();
    let query = "select group_concat(name, ', ') as names from (select * from ranges order by start_ns) \
                 group by process order by names";
    let ranges = rows_of(&rig.roctape(&["sql", "run", query, "--format=json"]).succeeds());
    // The step that a child is born in is its first.
    assert_eq!(ranges.lines("names"), ["step 101, step 102", "step 102, step 103", "step 2, step 3"]);
    let marks = rig.roctape(&["sql", "run", "select name from marks", "--format=json"]).succeeds();
    assert_eq!(rows_of(&marks).lines("name"), ["inherited"]);
}

fn analyses_take_a_window(rig: &Rig) {
    record(rig, "--range=step --occurrences=2-4,9-10", "steps 10").output("run").succeeds();
    let json = |command: &str| rows_of(&rig.roctape(&words(command)).arg("--format=json").succeeds());
    // A kernel lasts a nanosecond for each work-item.
    assert_eq!(json("report kernels run --window 1").lines("calls total_ns"), ["5 2014"]);
    assert_eq!(json("report kernels run --window 2").lines("calls total_ns"), ["3 1028"]);
    assert_eq!(json("report api run --window 2").lines("name calls"), ["hipLaunchKernel 3"]);
    assert_eq!(json("info run --window 2").lines("kernels calls ranges"), ["3 3 5"]);
    let query =
        rig.roctape(&["sql", "run", "select sum(grid_x) as sum from kernels", "--window=2", "--format=json"]);
    assert_eq!(rows_of(&query.succeeds()).lines("sum"), ["1028"]);
    let compared =
        rig.roctape(&words("diff run run --window 1,2 --by kernel --format json")).succeeds().stdout;
    assert!(compared.contains("2014") && compared.contains("1028"), "{compared}");
    let missing = rig.roctape(&words("report run --window 3")).exits(2);
    assert_contains(&missing.stderr, "no window 3: its first is 1 and its last 2");
}

fn a_window_that_never_opens_is_said(rig: &Rig) {
    let finished = record(rig, "--range=step --occurrences=100-110", "steps 5").succeeds();
    assert_contains(&finished.stderr, "it had 5 of the range \"step\"");
    assert_eq!(grids(&finished.trace()), "");
    let finished = record(rig, "", "steps 5").loading(Loading::Preload).env("ROCTAPE_DELAY", "1h").succeeds();
    assert_contains(&finished.stderr, "no window opened");
    assert_eq!(grids(&finished.trace()), "");
}

fn a_schedule_keeps_its_times(rig: &Rig) {
    let whole = record(rig, "--duration=1h", "steps 2").trace();
    assert_eq!(grids(&whole), "1 1001 2 1002");
    assert_eq!(whole.rows("windows").lines("id opened_by end_ns"), ["1 schedule -"]);

    const CYCLE_NS: u64 = 50_000_000;
    let before_ns = roctape_collector::live::now_ns();
    let server = Server::start(rig, record(rig, "--delay=30ms --duration=20ms --repeat=0", "busy 1000"));
    let ready_ns = roctape_collector::live::now_ns();
    let first = number(&server.status_when(|row| !row["window"].is_null())[0], "window");
    server.status_when(|row| number(row, "window") > first + 3);
    let trace = server.finish().trace();
    let closed = trace.rows("windows").filter(|window| !window["end_ns"].is_null());
    assert!(!closed.is_empty());
    // A loaded machine can make an edge late, or a window miss its turn, but never early.
    for window in closed.iter() {
        let due_ns = number(window, "id") * CYCLE_NS;
        assert!(number(window, "start_ns") >= before_ns + due_ns - 20_000_000, "{window}");
        assert!(number(window, "end_ns") >= before_ns + due_ns, "{window}");
    }
    assert!(
        closed.iter().any(|window| number(window, "start_ns") < ready_ns + number(window, "id") * CYCLE_NS)
    );
}

#[test]
fn malformed_options_are_refused_before_the_program_starts() {
    let rig = Rig::standin("1.0.0");
    for (options, cause) in [
        ("--delay=5", "--delay: \"5\": write a number and a unit"),
        ("--duration=0", "at least 1ms"),
        ("--duration=1s --repeat=-1", "write a count"),
        ("--repeat=3", "need a --duration"),
        ("--delay=1s,2s --duration=1s,2s,3s", "differ in length"),
        ("--range=", "the name is empty"),
        ("--occurrences=1-3", "needs a --range"),
        ("--range=step --occurrences=5-2", "counted from 1"),
        ("--range=step --occurrences=0", "counted from 1"),
        ("--range=step --delay=1s", "does not go with"),
        ("--range=step --no-trace=markers", "needs the markers domain"),
        ("--snapshot-when=step>1us --no-trace=markers", "can never fire without the markers domain"),
        ("--snapshot-when=kernel:a>1us --no-trace=kernels", "can never fire without the kernels domain"),
        ("--snapshot-when=call:hipFree>1us --no-trace=hip", "can never fire without the hip domain"),
        ("--snapshot-when=error --no-trace=hip", "can never fire without the hip domain"),
    ] {
        let refused = record(&rig, options, "steps 1").exits(2);
        assert_contains(&refused.stderr, cause);
        assert_eq!(refused.stdout, "");
    }
}
