//! `roctape demo`, which needs nothing but the command.

use std::fs;

use crate::rig::{ROCTAPE, Rig, Rows, Trace, assert_contains};

#[test]
fn the_demo_records_reports_and_draws_a_simulated_run() {
    let rig = Rig::standin("1.0.0");
    let command = rig.install(ROCTAPE, "roctape");
    let demo = || rig.command(&command).arg("demo").env("ROCM_PATH", rig.path("absent"));
    // The user's recording options do not reach it.
    let printed = demo().env("ROCTAPE_START_PAUSED", "1").succeeds().stdout;
    for part in ["simulated", " steps of ", "ncclDevKernel", "Findings in", "roctape-demo/timeline.html"] {
        assert_contains(&printed, part);
    }
    let trace = Trace::open(&rig, "roctape-demo");
    assert_eq!(trace.info().lines("simulated complete"), ["true true"]);
    // `samples/training.c` has a warm-up and 18 steps, and clips 300 tensors in each.
    assert_eq!(trace.report("ranges").named("clip gradients").lines("calls kernels"), ["19 5700"]);
    assert_contains(&fs::read_to_string(trace.folder.join("timeline.html")).unwrap(), "</html>");

    assert_contains(&demo().args(&["-o", "roctape-demo"]).exits(2).stderr, "--force");
}

#[test]
fn steps_found_without_markers_are_those_that_the_program_marks() {
    let rig = Rig::standin("1.0.0");
    let record = |folder| rig.record("training", &["5"]).output(folder);
    let marked = record("marked").trace().report("steps");
    let found = record("found").env("ROCTAPE_NO_TRACE", "markers").trace().report("steps");
    let total =
        |rows: &Rows, column| rows.lines(column).iter().map(|text| text.parse::<u64>().unwrap()).sum::<u64>();
    assert_eq!((marked.lines("name").remove(0), total(&marked, "steps")), ("step".into(), 5));
    // The program's warm-up does what a step does, under another name.
    assert_eq!((found.lines("source").remove(0), total(&found, "steps")), ("kernels".into(), 6));
    assert_eq!(total(&found, "kernels") * 5, total(&marked, "kernels") * 6);
}
