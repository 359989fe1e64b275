//! `roctape demo`, which needs nothing but the command.

use std::fs;

use crate::rig::{ROCTAPE, Rig, Trace, assert_contains};

#[test]
fn the_demo_records_reports_and_draws_a_simulated_run() {
    let rig = Rig::standin("1.0.0");
    let command = rig.install(ROCTAPE, "roctape");
    let demo = || rig.command(&command).arg("demo").env("ROCM_PATH", rig.path("absent"));
    // The user's recording options do not reach it.
    let printed = demo().env("ROCTAPE_START_PAUSED", "1").succeeds().stdout;
    for part in ["simulated", "backward", "hipLaunchKernel", "roctape-demo/timeline.html"] {
        assert_contains(&printed, part);
    }
    let trace = Trace::open(&rig, "roctape-demo");
    assert_eq!(trace.info().lines("simulated complete"), ["true true"]);
    // `samples/training.c` has a warm-up and 18 steps, and clips 300 tensors in each.
    assert_eq!(trace.report("ranges").named("clip gradients").lines("calls kernels"), ["19 5700"]);
    assert_contains(&fs::read_to_string(trace.folder.join("timeline.html")).unwrap(), "</html>");

    assert_contains(&demo().args(&["-o", "roctape-demo"]).exits(2).stderr, "--force");
}
