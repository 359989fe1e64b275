//! `roctape report last` on dead and hung programs, and how `report` takes its arguments.

use std::fs;

use serde_json::Value;

use crate::rig::{Rig, Rows, Running, Trace, assert_contains, number, wait_for};

on_every_rig!(a_hang_shows_its_call_range_and_kernel, a_dead_process_shows_its_last_call);
on_standin!(the_hung_kernel_is_listed_first);

/// The report of a running program, once it has been in a call of this name for a while.
fn stuck_in(rig: &Rig, running: &Running, call: &str) -> Rows {
    let look = || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        let printed = rig.roctape(&["report", "last", "--format=json"]).arg(&running.output).run().stdout;
        let rows: Rows =
            serde_json::from_str::<Value>(&printed).ok()?["rows"].as_array()?.iter().cloned().collect();
        let open = rows.with("section", "open_calls").named(call);
        let is_stuck = open.iter().any(|call| number(call, "duration_ns") > 400_000_000);
        is_stuck.then_some(rows)
    };
    wait_for(look).expect("the call never showed")
}

fn a_hang_shows_its_call_range_and_kernel(rig: &Rig) {
    // A physical GPU would be busy for hours.
    if !rig.is_emulated() {
        return;
    }
    let running = rig.record("launches", &["kernels", "4", "1", "hang"]).spawn();
    let rows = stuck_in(rig, &running, "hipDeviceSynchronize");
    let process = rows.with("section", "process").one();
    assert_eq!(process["state"], "running");
    assert!(number(&process, "age_ns") > 0);
    assert_eq!(rows.with("section", "open_ranges").lines("name"), ["hang"]);
    let kernels = rows.with("section", "unfinished_kernels");
    assert_eq!(kernels.lines("call stream range"), ["hipLaunchKernel null hang"]);
    assert_contains(&kernels.lines("name")[0], "reduce");
    let main_thread = rows.with("section", "last_calls").with("thread", process["pid"].clone());
    assert_eq!(main_thread.lines("name result_name"), ["hipLaunchKernel hipSuccess"]);

    for format in ["table", "markdown", "csv"] {
        let text =
            rig.roctape(&["report", "last", "--format", format]).arg(&running.output).succeeds().stdout;
        println!("{text}");
        for part in ["running", "hipDeviceSynchronize", "reduce", "hang"] {
            assert_contains(&text, part);
        }
    }
    // The page has the finished events, and the call, the range and the kernel that are open.
    let info = Trace::open(rig, &running.output).info().one();
    let finished = number(&info, "calls") + number(&info, "kernels");
    let page = rig.roctape(&["timeline", "-o", "page.html"]).arg(&running.output).succeeds();
    assert_contains(&page.stderr, &format!("Wrote {} events", finished + 3));
}

fn the_hung_kernel_is_listed_first(rig: &Rig) {
    let running = rig.record("launches", &["steps", "5"]).env("STANDIN_FAULTS", "hung-kernel").spawn();
    let rows = stuck_in(rig, &running, "hipStreamSynchronize");
    // A step has four kernels, so the tenth is the second of the third step.
    let ranges = rows.with("section", "unfinished_kernels").lines("range");
    assert_eq!(ranges, ["step › forward", "step › forward", "step › loss"]);
    assert_contains(&rows.with("section", "open_calls").lines("call")[0], "hipStreamSynchronize(stream=0x");
}

fn a_dead_process_shows_its_last_call(rig: &Rig) {
    let runs =
        ["kill", "segv"].map(|end| rig.record("launches", &["kernels", "4", "1", end]).output(end).spawn());
    for running in runs {
        let rows = running.wait().trace().report("last");
        assert_eq!(rows.with("section", "process").lines("state age_ns"), ["salvaged -"]);
        rows.assert_tally("section", &[("process", 1), ("last_calls", 2)]);
        assert_eq!(rows.with("section", "last_calls").lines("name")[0], "hipStreamSynchronize");
    }
}

#[test]
fn report_tells_kinds_from_paths_and_explains_mistakes() {
    let rig = Rig::standin("1.0.0");
    rig.record("launches", &["kernels", "2"]).output("run").trace();
    for (arguments, error) in [
        (&["last"][..], "name the trace to report on: roctape report last TRACE"),
        (&["lats", "run"], "`lats` is neither a trace nor a kind of report: the kinds are kernels, "),
        (&["lats", "run"], ", calls, last"),
        (&["last", "absent"], "absent does not exist"),
        (&["last", "run", "--since=1s"], "no --since or --until"),
        (&["last", "run", "--sort=name"], "no --sort"),
        (&["kernels", "run", "--sort=colour"], "there is no column `colour`"),
        (&["run", "--since=2s", "--until=1s"], "the window is empty"),
        (&["run", "--format=xml"], "xml"),
        (&[], "TRACE"),
    ] {
        let refused = rig.roctape(&["report"]).args(arguments).exits(2);
        assert_contains(&refused.stderr, error);
        assert_eq!(refused.stdout, "");
    }
    fs::rename(rig.path("run"), rig.path("last")).unwrap();
    assert_contains(&rig.roctape(&["report", "last"]).succeeds().stdout, " events in ");
    assert_contains(&rig.roctape(&["report", "last", "last"]).succeeds().stdout, "exited");
}
