//! Every view says whether a trace is whole, and a whole trace gets no warning.

use serde_json::Value;

use crate::rig::{Rig, Trace, assert_contains};

on_every_rig!(graph_capture_raises_no_doubt, indirect_dispatch_is_named_once);
on_standin!(faults_are_counted, an_unregistered_runtime_is_no_idle_gpu, a_pause_raises_no_doubt);

const COUNTS: &str = "whole complete launches_without_kernels unlinked_kernels inverted_kernels early_kernels \
                      unfinished_kernels missing_sources";

/// Without the one that says that a trace is simulated.
fn warnings(rig: &Rig, trace: &Trace, command: &[&str]) -> Vec<String> {
    let printed = rig.roctape(command).arg(&trace.folder).arg("--format=json").succeeds().stdout;
    let report: Value = serde_json::from_str(&printed).unwrap();
    let all = report["warnings"].as_array().unwrap().iter().map(|text| text.as_str().unwrap().to_owned());
    all.filter(|text| !text.contains("simulated")).collect()
}

fn graph_capture_raises_no_doubt(rig: &Rig) {
    let run = rig.record("launches", &["graph", "2"]).succeeds();
    assert_contains(&run.stderr, "complete");
    assert_eq!(run.trace().info().lines(COUNTS), ["true true 0 0 0 0 0 0"]);
    assert_eq!(warnings(rig, &run.trace(), &["report"]), [""; 0]);
}

fn a_pause_raises_no_doubt(rig: &Rig) {
    let trace = rig.record("launches", &["pause", "5"]).trace();
    assert_eq!(trace.info().lines(COUNTS), ["true true 0 0 0 0 0 0"]);
}

fn indirect_dispatch_is_named_once(rig: &Rig) {
    let trace = rig.record("launches", &["kernels", "6"]).env("AMD_DIRECT_DISPATCH", "0").trace();
    assert_eq!(trace.info().lines(COUNTS), ["false true - 6 0 0 0 0"]);
    let warnings = warnings(rig, &trace, &["report", "kernels"]);
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_contains(&warnings[0], "AMD_DIRECT_DISPATCH=0");
}

fn faults_are_counted(rig: &Rig) {
    for (fault, mode, counts, warning) in [
        ("silent-graphs", "graph", "false true 20 0 0 0 0 0", "20 launches succeeded with no kernel"),
        ("inverted-times", "kernels", "false true 0 0 2 0 0 0", "2 of the kernels ended before starting"),
        ("lost-completions", "kernels", "false true 0 0 0 0 2 0", "2 kernels had not finished"),
    ] {
        let run = rig.record("launches", &[mode, "20"]).env("STANDIN_FAULTS", fault).succeeds();
        assert_contains(&run.stderr, warning);
        assert!(!run.stderr.contains("complete"), "{}", run.stderr);
        let trace = run.trace();
        assert_eq!(trace.info().lines(COUNTS), [counts], "{fault}");
        let kinds = ["kernels", "api", "copies", "ranges", "calls", "last"].map(|kind| vec!["report", kind]);
        for command in kinds.into_iter().chain([vec!["report"], vec!["info"]]) {
            let said = warnings(rig, &trace, &command);
            assert_eq!(said.iter().filter(|text| text.contains(warning)).count(), 1, "{command:?}: {said:?}");
        }
        let page = rig.roctape(&["timeline", "--force", "-o", "page.html"]).arg(&trace.folder).succeeds();
        assert_contains(&page.stderr, warning);
    }
}

fn an_unregistered_runtime_is_no_idle_gpu(rig: &Rig) {
    let record =
        |fault| rig.record("launches", &["kernels", "4"]).env("STANDIN_FAULTS", fault).succeeds().trace();
    let counts = "whole kernels launches_without_kernels unlinked_kernels";
    for (fault, expected, what) in
        [("unregistered=hsa", "false - - -", "kernels"), ("unregistered=hip", "false 4 - -", "HIP calls")]
    {
        let trace = record(fault);
        assert_eq!(trace.info().lines(counts), [expected]);
        for kind in ["api", "kernels"] {
            let mut said = warnings(rig, &trace, &["report", kind]);
            said.retain(|text| text.contains("were not recorded"));
            assert!(said.len() == 1 && said[0].contains(what), "{said:?}");
        }
    }
}
