//! Pausing and resuming, and roctape.h. The samples launch reduce only where it must not be recorded.

use std::os::unix::process::ExitStatusExt;

use crate::intercept::{on_both_paths, scenario};
use crate::rig::{Loading, Rig, Trace, end_ns, number};

on_every_rig!(
    a_pause_hides_what_is_launched_in_it,
    a_thread_pauses_itself,
    a_thread_pauses_another,
    pauses_do_not_nest,
    ranges_stay_right_across_pauses,
    start_paused_waits_for_the_first_resume,
    hip_profiler_calls_pause_and_resume,
    the_header_stops_starts_and_shuts_down,
    a_flush_saves_everything_so_far,
);
on_rocm!(the_header_is_strict_cpp);

fn a_pause_hides_what_is_launched_in_it(rig: &Rig) {
    let trace = on_both_paths(|| rig.record("launches", &["pause", "100"]));
    trace.rows("kernels").assert_tally("name", &[("scale", 200)]);
    let (pause, launches) = (trace.rows("pauses").one(), trace.rows("calls").named("hipLaunchKernel"));
    assert_eq!(launches.len(), 200);
    assert!(pause["thread"].is_null());
    assert!(end_ns(&launches[99]) <= number(&pause, "start_ns"));
    assert!(end_ns(&pause) <= number(&launches[100], "start_ns"));
}

/// The paused thread has 3 scale, and the other 4. Returns the paused one.
fn paused_thread(trace: &Trace) -> u64 {
    let thread = number(&trace.rows("pauses").one(), "thread");
    trace.rows("kernels").assert_tally("name", &[("scale", 7)]);
    assert_eq!(trace.rows("kernels").with("thread", thread).len(), 3);
    assert_eq!(trace.rows("calls").named("hipLaunchKernel").len(), 7);
    thread
}

fn a_thread_pauses_itself(rig: &Rig) {
    let trace = scenario(rig, "pause-own-thread");
    assert_eq!(paused_thread(&trace), trace.process().pid());
}

fn a_thread_pauses_another(rig: &Rig) {
    let trace = scenario(rig, "pause-other-thread");
    assert_ne!(paused_thread(&trace), trace.process().pid());
}

fn pauses_do_not_nest(rig: &Rig) {
    let trace = scenario(rig, "pause-unbalanced");
    trace.rows("kernels").assert_tally("name", &[("scale", 7)]);
    trace
        .rows("calls")
        .assert_tally("name", &[("hipMalloc", 1), ("hipStreamCreate", 1), ("hipLaunchKernel", 7)]);
    assert_eq!(trace.rows("pauses").len(), 2);
}

fn ranges_stay_right_across_pauses(rig: &Rig) {
    let trace = scenario(rig, "pause-ranges");
    trace
        .rows("kernels")
        .assert_tally("name range", &[("scale outer", 3), ("scale late", 4), ("scale early", 8)]);
    assert_eq!(
        trace.rows("ranges").lines("name cut_start cut_end"),
        ["outer false false", "late true false", "early false true"]
    );
}

fn start_paused_waits_for_the_first_resume(rig: &Rig) {
    let trace = on_both_paths(|| rig.scenario("start-paused").option("--start-paused"));
    trace.rows("kernels").assert_tally("name", &[("scale", 3)]);
    trace.rows("calls").assert_tally("name", &[("hipLaunchKernel", 3), ("hipDeviceSynchronize", 1)]);
    rig.scenario("start-paused").trace().rows("kernels").assert_tally("name", &[("reduce", 5), ("scale", 3)]);

    let never_resumed = rig.record("launches", &["steps", "1"]).option("--start-paused").trace();
    assert_eq!(never_resumed.info().lines("events pauses complete"), ["0 1 true"]);
}

fn hip_profiler_calls_pause_and_resume(rig: &Rig) {
    let trace = scenario(rig, "hip-profiler");
    trace.rows("kernels").assert_tally("name", &[("scale", 3)]);
    assert_eq!(trace.rows("pauses").len(), 1);
}

/// The sample is C on the stand-in, and C++ on real ROCm.
fn the_header_stops_starts_and_shuts_down(rig: &Rig) {
    for loading in Loading::ALL {
        let run = rig.scenario("control").loading(loading).succeeds();
        assert_eq!(run.stdout, "stop 0 start 0 flush 0 shutdown 0\n");
        let trace = run.trace();
        trace.assert_whole();
        trace.rows("kernels").assert_tally("name", &[("scale", 3)]);
    }
}

/// Preloaded, so that no `roctape record` salvages what the flush left behind.
fn a_flush_saves_everything_so_far(rig: &Rig) {
    let run = rig.scenario("control").arg("kill").loading(Loading::Preload).run();
    assert_eq!(run.status.signal(), Some(libc::SIGKILL));
    run.trace().rows("kernels").assert_tally("name", &[("scale", 3)]);
}

fn header_works_alone(rig: &Rig, language: &[&str]) {
    let strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];
    let run = rig.command(rig.build(language, "tests/recording/programs/header.c", &strict)).arg("shut down");
    assert_eq!(run.succeeds().stdout, format!("{}\n", 4 * 6 + 7));
}

#[test]
fn the_header_records_ranges_and_counters_without_rocm() {
    let rig = Rig::standin("1.0.0");
    let program = rig.build(&[], "tests/recording/programs/header.c", &[]);
    for loading in [Loading::Record, Loading::Preload] {
        let run = rig.command(&program).env("ROCM_PATH", rig.path("none")).loading(loading).succeeds();
        assert_eq!(run.stdout, "0\n");
        let trace = run.trace();
        trace.assert_whole();
        trace.report("ranges").assert_tally("name calls", &[("whole 1", 1), ("step 3", 1), ("load 3", 1)]);
        trace.rows("marks").assert_tally("name", &[("loaded", 3)]);
        assert_eq!(trace.rows("readings").lines("name value"), ["queue 0.0", "queue 1.5", "queue 4.5"]);
    }
}

#[test]
fn the_header_is_strict_c() {
    header_works_alone(&Rig::standin("1.0.0"), &["-std=c99"]);
}

fn the_header_is_strict_cpp(rig: &Rig) {
    header_works_alone(rig, &["-x", "c++", "-std=c++11"]);
}

#[test]
fn the_command_carries_the_header() {
    let rig = Rig::standin("1.0.0");
    let printed = rig.roctape(&["library", "--header"]).succeeds().stdout;
    assert_eq!(std::fs::read(printed.trim_end()).unwrap(), include_bytes!("../../tool/include/roctape.h"));
}
