//! Capture filters: what they keep, and that reports do not take the rest for idle time.

use serde_json::Value;

use crate::rig::{Rig, Trace, assert_contains, number};

on_every_rig!(kernels_are_chosen_by_name_and_launch, calls_are_chosen_by_name_and_still_link_their_work);
on_standin!(filtered_work_is_not_idle_time);

/// Each step has a copy, three of scale, one of reduce and a synchronisation.
fn steps<'a>(rig: &'a Rig, options: &[&str]) -> Trace<'a> {
    let run = rig.record("launches", &["steps", "10"]).option("--force");
    options.iter().fold(run, |run, option| run.option(option)).trace()
}

fn kernels_are_chosen_by_name_and_launch(rig: &Rig) {
    // Only the demangled names have these spellings.
    let trace = steps(
        rig,
        &["--kernel-include-regex=scale<float>|reduce\\(", "--kernel-iteration-range=1-3,8,30,31"],
    );
    let names = trace.rows("kernels").lines("name");
    assert_eq!(names, ["scale", "scale", "scale", "reduce", "reduce", "scale", "reduce", "reduce", "scale"]);
    let launches = trace.rows("calls").named("hipLaunchKernel");
    let kept = (0..).zip(launches.iter()).filter(|(_, call)| call["kernels"] == 1).map(|(index, _)| index);
    assert_eq!(kept.collect::<Vec<_>>(), [0, 1, 2, 3, 7, 9, 11, 31, 38]);
    assert_eq!(trace.report("copies").iter().map(|row| number(row, "calls")).sum::<u64>(), 10);

    let trace = steps(rig, &["--kernel-include-regex=scale|reduce", "--kernel-exclude-regex=scale"]);
    trace.rows("kernels").assert_tally("name range", &[("reduce step/loss", 10)]);
    let info = trace.info().one();
    assert_eq!(
        info["capture_filters"],
        serde_json::json!(["--kernel-include-regex 'scale|reduce' --kernel-exclude-regex 'scale'"])
    );
    assert_eq!(info["complete"], true);
}

fn calls_are_chosen_by_name_and_still_link_their_work(rig: &Rig) {
    for path in ["--intercept=table", "--intercept=callback"] {
        let trace = steps(
            rig,
            &[path, "--api-include-regex=^hip(Stream|Launch)", "--api-exclude-regex=Launch|Create|Destroy"],
        );
        assert_eq!(
            trace.rows("calls").tally("name").into_keys().collect::<Vec<_>>(),
            ["hipStreamSynchronize"]
        );
        let stream = &trace.rows("calls")[0]["stream"];
        let kernels =
            trace.rows("kernels").with("operation", "hipLaunchKernel").with("stream", stream.clone());
        assert_eq!(kernels.with("call", Value::Null).len(), 40);
        assert_eq!(trace.rows("copies").with("stream", stream.clone()).len(), 10);
        let printed =
            rig.roctape(&["report", "kernels"]).arg(&trace.folder).arg("--format=json").succeeds().stdout;
        assert_contains(&printed, "calls are left out");
        assert!(!printed.contains("not linked"), "{printed}");
    }
}

fn filtered_work_is_not_idle_time(rig: &Rig) {
    let trace = steps(rig, &["--kernel-include-regex=reduce"]);
    let gpu = trace.report("gpu").one();
    assert_eq!((&gpu["idle_ns"], &gpu["percent"]), (&Value::Null, &Value::Null));
    let parts = ["compute_ns", "exposed_copy_ns", "filtered_ns"].map(|part| number(&gpu, part));
    assert_eq!(parts.iter().sum::<u64>(), number(&gpu, "span_ns"));
    assert_eq!((trace.report("idle").len(), trace.report("findings").len()), (0, 0));
    assert!(trace.report("steps").iter().all(|phase| phase["busy_percent"].is_null()));

    let overview = rig.roctape(&["report"]).arg(&trace.folder).succeeds();
    let printed = overview.stdout + &overview.stderr;
    assert_contains(&printed, "--kernel-include-regex 'reduce'");
    assert!(!printed.contains("no kernel reported"), "{printed}");
    assert_contains(&rig.roctape(&["report", "whatif"]).arg(&trace.folder).exits(2).stderr, "capture filter");
}

#[test]
fn bad_filters_are_refused_before_the_program_starts() {
    let rig = Rig::standin("1.0.0");
    let lists = ["-", ",", "1-3,,", "5-2"]
        .map(|list| (format!("--kernel-iteration-range={list}"), "such as 64 or 1-3,8"));
    let patterns = ["kernel-include", "kernel-exclude", "api-include", "api-exclude"]
        .map(|flag| (format!("--{flag}-regex=gemm("), "is not a regex"));
    for (flag, cause) in lists.iter().chain(&patterns) {
        let refusal = rig.roctape(&["record", flag, "--", "touch", "started"]).exits(2).stderr;
        assert_contains(&refusal, flag.split('=').next().unwrap());
        assert_contains(&refusal, cause);
    }
    assert!(!rig.path("started").exists());
}
