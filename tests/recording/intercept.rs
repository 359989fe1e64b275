//! The two ways of timing calls: wrappers in the dispatch table, and the SDK's callbacks.

use std::collections::BTreeMap;

use crate::rig::{Loading, Process, Rig, Run, Trace};

on_rocm!(exceptions_and_backtraces_pass_through_the_trampoline);

/// What two runs of a program agree on: all but times, ids and addresses.
const STABLE_COLUMNS: [(&str, &str); 6] = [
    ("calls", "name result depth range kernels capturing bytes direction"),
    ("ranges", "name kind cut_start cut_end"),
    ("marks", "name range"),
    ("kernels", "name operation range graph device grid_x grid_y grid_z workgroup_x lds_bytes scratch_bytes"),
    ("copies", "operation range graph direction bytes source_device device"),
    ("sources", "domain state"),
];

/// Records a run on each path, checks that the traces are the same, and returns that of the table path.
#[track_caller]
pub fn on_both_paths<'a>(run: impl Fn() -> Run<'a>) -> Trace<'a> {
    let (table, callback) = (run().trace(), run().option("--intercept=callback").trace());
    assert_eq!(table.process().property("intercept").unwrap(), "table");
    assert_eq!(callback.process().property("intercept").unwrap(), "callback");
    assert_same(table.process(), callback.process());
    table
}

/// One of `samples/scenarios/`, on both paths.
#[track_caller]
pub fn scenario<'a>(rig: &'a Rig, name: &str) -> Trace<'a> {
    on_both_paths(|| rig.scenario(name))
}

#[track_caller]
fn assert_same(one: &Process, other: &Process) {
    for (table, columns) in STABLE_COLUMNS {
        assert_eq!(one.rows(table).tally(columns), other.rows(table).tally(columns), "{table} differ");
    }
    // Handles differ between runs, but not which calls share one.
    for column in ["thread", "stream", "event"] {
        assert_eq!(calls_by(one, column), calls_by(other, column), "calls by {column} differ");
    }
    assert_eq!(one.rows("pauses").len(), other.rows("pauses").len());
}

fn calls_by(process: &Process, column: &str) -> Vec<BTreeMap<String, usize>> {
    let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
    for call in process.rows("calls").iter() {
        *groups.entry(call[column].as_u64()).or_default().entry(call["name"].to_string()).or_default() += 1;
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort();
    groups
}

#[test]
fn sdk_0_4_takes_the_callback_path() {
    let (old, new) = (Rig::standin("0.4.0"), Rig::standin("1.0.0"));
    let [old, new] = [&old, &new].map(|rig| rig.record("launches", &["steps", "10"]).trace());
    assert_eq!(old.info().lines("sdk_version intercept"), ["0.4.0 callback"]);
    old.rows("kernels").assert_tally("name range", &[("scale step/forward", 30), ("reduce step/loss", 10)]);
    for (table, columns) in &STABLE_COLUMNS[..4] {
        assert_eq!(old.rows(table).tally(columns), new.rows(table).tally(columns), "{table} differ");
    }
}

fn exceptions_and_backtraces_pass_through_the_trampoline(rig: &Rig) {
    let flags = ["-shared", "-fPIC", "-D__HIP_PLATFORM_AMD__", "-lrocprofiler-sdk"];
    let client = rig.build(&[], "tests/recording/programs/throwing_client.cpp", &flags);
    let program = rig.build_hip("tests/recording/programs/catcher.cpp", &["-rdynamic"]);
    let run = rig.command(program).env("ROCP_TOOL_LIBRARIES", client).loading(Loading::Record).succeeds();

    let line_of = |part| {
        let found = run.stdout.lines().position(|line| line.contains(part));
        found.unwrap_or_else(|| panic!("{part} is not in:\n{}", run.stdout))
    };
    let in_order =
        ["throwing_client(", "libroctape.so(", "(call_and_catch+", "(main+", "caught: from the table"];
    assert!(in_order.map(line_of).is_sorted(), "{}", run.stdout);

    let trace = run.trace();
    trace.assert_whole();
    assert_eq!(
        trace.rows("calls").lines("name result depth"),
        ["hipGetDevice 0 0", "hipDriverGetVersion - 0", "hipGetDevice 0 0"]
    );
}
