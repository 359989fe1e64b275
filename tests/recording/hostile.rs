//! Hostile surroundings: the program finishes with its own result, and gets one useful warning.

use std::path::PathBuf;

use roctape_collector::options::handoff;
use roctape_collector::surroundings::library;

use crate::rig::{Finished, Loading, Rig, Run, assert_contains, number};

on_every_rig!(
    a_full_disk_keeps_what_was_written,
    a_second_client_works_in_either_order,
    both_copies_of_hip_are_recorded,
    a_panic_ends_only_the_recording
);
on_rocm!(
    a_client_that_announces_itself_as_pytorch_does_works,
    a_kernel_without_a_host_function_is_no_trouble,
    a_runtime_that_never_registers_is_named
);
on_standin!(longer_records_give_the_same_trace, shorter_records_are_counted_as_lost);

const PROGRAMS: &str = "tests/recording/programs";

fn steps(rig: &Rig) -> Run<'_> {
    rig.record("launches", &["steps", "10"]).loading(Loading::Preload)
}

fn awkward_host<'a>(rig: &'a Rig, mode: &str) -> Run<'a> {
    let program = rig.build(&["-x", "c"], &format!("{PROGRAMS}/awkward_host.c"), &[]);
    rig.command(program).arg(mode).arg(rig.library(library::HIP))
}

fn shared_library(rig: &Rig, source: &str, flags: &[&str]) -> PathBuf {
    rig.build(&["-x", "c", "-shared", "-fPIC"], &format!("{PROGRAMS}/{source}"), flags)
}

fn on_bad_disk<'a>(rig: &Rig, run: Run<'a>, fault: &str, after_bytes: u64) -> Run<'a> {
    let disk = shared_library(rig, "bad_disk.c", &[]);
    run.env("LD_PRELOAD", disk).env("BAD_DISK", fault).env("BAD_DISK_AFTER", after_bytes.to_string())
}

#[track_caller]
fn assert_one_warning(run: &Finished, part: &str) {
    let warnings: Vec<_> = run.stderr.lines().filter(|line| line.starts_with("roctape: ")).collect();
    assert_eq!(warnings.len(), 1, "{warnings:#?}");
    assert_contains(warnings[0], part);
    assert!(run.stdout.starts_with("ns_per_iteration") || run.stdout == "done\n", "{}", run.stdout);
}

fn a_full_disk_keeps_what_was_written(rig: &Rig) {
    let launches = rig.record("launches", &["api", "400000"]).loading(Loading::Preload);
    let run = on_bad_disk(rig, launches, "full", 150_000).succeeds();
    assert_one_warning(&run, "No space left on device");
    let info = run.trace().info().one();
    assert_eq!((&info["ending"], &info["file_bytes"]), (&"unfinished".into(), &150_000.into()));
    assert!((1..400_000).contains(&number(&info, "calls")), "{info}");
}

#[test]
fn a_disk_that_gets_room_again_loses_nothing() {
    let rig = Rig::standin("1.0.0");
    // It lives a second longer, in which the write is tried again.
    let launches = rig.record("launches", &["steps", "10", "1", "_exit"]).loading(Loading::Preload);
    let run = on_bad_disk(&rig, launches, "hiccup", 1000).succeeds();
    assert_one_warning(&run, "No space left on device");
    assert_eq!(run.trace().info().lines("kernels dropped damaged_segments"), ["40 0 0"]);
}

#[test]
fn a_limit_on_file_size_raises_no_signal() {
    let rig = Rig::standin("1.0.0");
    let script = rig.script("job", "#!/bin/sh\nulimit -f 8\nexec \"$@\"\n");
    let run = rig.command(script).arg(rig.sample("launches")).args(&["api", "100000"]);
    assert_one_warning(&run.loading(Loading::Preload).succeeds(), "File too large");
}

#[test]
fn a_folder_that_cannot_be_written_is_refused_by_the_command_and_survived_by_the_library() {
    let rig = Rig::standin("1.0.0");
    assert_one_warning(&steps(&rig).output("/proc/roctape").succeeds(), "cannot write /proc/roctape/");
    let refused = steps(&rig).loading(Loading::Record).output("/proc/roctape").exits(2);
    assert_contains(&refused.stderr, "cannot write a trace to /proc/roctape");
    assert_eq!(refused.stdout, "", "the program must not have started");
}

#[test]
fn a_stalled_writer_holds_nothing_up_and_every_event_is_kept_or_counted() {
    let rig = Rig::standin("1.0.0");
    let run = on_bad_disk(&rig, awkward_host(&rig, "noisy"), "stalled", 1000);
    let run = run.loading(Loading::Record).option("--quiet").exits(7);
    assert_one_warning(&run, "the disk is too slow");
    let printed = rig.roctape(&["info", "--format=json"]).arg(&run.output).succeeds().stdout;
    let info = &serde_json::from_str::<serde_json::Value>(&printed).unwrap()["rows"][0];
    assert!(number(info, "dropped") > 0 && info["complete"] == false, "{info}");
    assert_eq!(number(info, "ranges") + number(info, "dropped"), 400_000);
}

#[test]
fn a_program_that_closes_our_descriptor_keeps_its_files_and_its_trace() {
    let rig = Rig::standin("1.0.0");
    let trace = awkward_host(&rig, "daemon").arg("own").loading(Loading::Record).exits(7).trace();
    trace.assert_whole();
    trace.report("api").assert_tally("name calls", &[("hipGetDeviceCount 2", 1)]);
    assert_eq!(std::fs::read(rig.path("own")).unwrap(), b"");
}

#[test]
fn a_kernel_that_never_ends_does_not_hold_up_the_exit() {
    let rig = Rig::standin("1.0.0");
    let run =
        awkward_host(&rig, "stuck").env("STANDIN_FAULTS", "hung-kernel").loading(Loading::Preload).exits(7);
    assert_one_warning(&run, "exit handlers older than the SDK's do not run");
    assert_eq!((run.trace().rows("kernels").len(), run.trace().process().open_rows("kernels").len()), (9, 1));
}

fn assert_both_clients_saw_the_steps(run: &Finished) {
    assert_contains(&run.stdout, "the second client saw 40 kernels");
    run.trace().assert_whole();
    run.trace()
        .rows("kernels")
        .assert_tally("name range", &[("scale step/forward", 30), ("reduce step/loss", 10)]);
}

fn a_second_client_works_in_either_order(rig: &Rig) {
    let client = shared_library(rig, "second_client.c", &[]);
    assert_both_clients_saw_the_steps(&steps(rig).env("LD_PRELOAD", &client).succeeds());
    // The SDK takes the listed tools before the preloaded ones.
    assert_both_clients_saw_the_steps(
        &steps(rig).loading(Loading::ToolLibraries).env("LD_PRELOAD", &client).succeeds(),
    );
}

fn a_client_that_announces_itself_as_pytorch_does_works(rig: &Rig) {
    let client = shared_library(rig, "second_client.c", &["-DFORCE_CONFIGURE", "-lrocprofiler-sdk"]);
    assert_both_clients_saw_the_steps(&steps(rig).env("LD_PRELOAD", client).succeeds());
}

fn both_copies_of_hip_are_recorded(rig: &Rig) {
    let other = rig.install(rig.library(library::HIP), "wheel/libamdhip64.so.6");
    let run = awkward_host(rig, "two-copies").arg(&other).loading(Loading::Preload).exits(7);
    assert_one_warning(&run, "two copies of ROCm");
    assert_contains(&run.stderr, other.to_str().unwrap());
    run.trace().report("api").assert_tally("name calls", &[("hipGetDeviceCount 7", 1)]);
}

fn a_runtime_that_never_registers_is_named(rig: &Rig) {
    let late = awkward_host(rig, "late").arg(rig.libroctape());
    for run in [late.exits(7), steps(rig).env("ROCPROFILER_REGISTER_ENABLED", "0").succeeds()] {
        assert_one_warning(&run, "the program used the GPU, but nothing was recorded");
    }
}

#[test]
fn an_unknown_sdk_version_is_left_alone() {
    for version in ["0.3.0", "2.0.0"] {
        let rig = Rig::standin(version);
        let run = steps(&rig).succeeds();
        assert_one_warning(&run, &format!("0.4 to 1.x, and the program has {version}"));
        assert!(!run.output.exists());
    }
}

#[test]
fn a_newer_minor_version_is_recorded() {
    let rig = Rig::standin("1.9.0");
    assert_eq!(steps(&rig).trace().info().lines("sdk_version kernels"), ["1.9.0 40"]);
}

#[test]
fn what_the_sdk_refuses_or_lacks_costs_only_itself() {
    let rig = Rig::standin("1.0.0");
    let refused = steps(&rig).env("STANDIN_FAULTS", "refuse=KERNEL_DISPATCH").succeeds();
    assert_one_warning(&refused, "the trace will lack kernels");
    assert_eq!(refused.trace().info().lines("kernels copies ranges"), ["- 10 30"]);

    let no_tables = steps(&rig).env("STANDIN_FAULTS", "missing=rocprofiler_at_intercept_table_registration");
    assert_eq!(no_tables.trace().info().lines("intercept kernels ranges"), ["callback 40 30"]);

    let no_contexts = steps(&rig).env("STANDIN_FAULTS", "missing=rocprofiler_create_context").succeeds();
    assert_one_warning(&no_contexts, "the SDK has no rocprofiler_create_context");
}

fn longer_records_give_the_same_trace(rig: &Rig) {
    let trace = steps(rig).env("STANDIN_FAULTS", "long-records").env("ROCTAPE_INTERCEPT", "callback").trace();
    trace
        .rows("kernels")
        .assert_tally("name grid_x duration_ns", &[("scale 256 256", 30), ("reduce 1024 1024", 10)]);
    trace.rows("copies").assert_tally("bytes", &[("4194304", 10)]);
    trace.rows("calls").assert_tally("result", &[("0", 64)]);
}

fn shorter_records_are_counted_as_lost(rig: &Rig) {
    let run = steps(rig).env("STANDIN_FAULTS", "short-records").succeeds();
    assert_one_warning(&run, "records are shorter");
    let info = run.trace().info().one();
    assert_eq!((number(&info, "calls"), number(&info, "ranges"), &info["complete"]), (64, 30, &false.into()));
    assert!(number(&info, "dropped") >= 50, "40 kernels and 10 copies: {info}");
}

fn a_panic_ends_only_the_recording(rig: &Rig) {
    for (place, ending) in [("launch", "failed"), ("collector", "unfinished")] {
        let run = steps(rig).env(handoff::PANIC, place).succeeds();
        assert_one_warning(&run, "recording stops after a bug in roctape");
        assert_eq!(run.trace().info().lines("complete ending"), [format!("false {ending}")]);
    }
}

fn a_kernel_without_a_host_function_is_no_trouble(rig: &Rig) {
    let program = rig.build_hip(&format!("{PROGRAMS}/unused_kernel.c"), &[]);
    rig.command(program)
        .loading(Loading::Record)
        .trace()
        .rows("kernels")
        .assert_tally("name", &[("reduce", 1)]);
}

#[test]
fn a_file_that_the_program_deletes_is_put_back() {
    let rig = Rig::standin("1.0.0");
    let run = awkward_host(&rig, "tidy").arg("rm -r out").output("out").loading(Loading::Preload).exits(7);
    assert_one_warning(&run, "was deleted while it was being recorded");
    run.trace().assert_whole();
    run.trace().report("api").assert_tally("name calls", &[("hipGetDeviceCount 2", 1)]);
}
