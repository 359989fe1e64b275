use super::{Stepper, json, program, recorded, roctape, rows};
use crate::rig::{Rig, Run, Trace, assert_contains, files_in, number, state_of, wait_for};

on_every_rig!(a_process_with_roctape_inside_gets_a_window, what_cannot_be_reached_is_left_untouched);

fn attach<'a>(rig: &'a Rig, pid: u32, words: &str) -> Run<'a> {
    roctape(rig, &format!("record --pid {pid} {words}")).env("TMPDIR", rig.path("home"))
}

/// Until it is told to stop, once the window has some steps. A script's background job ignores SIGINT.
fn attach_for_a_while(stepper: &Stepper, words: &str) {
    let attached = attach(stepper.rig, stepper.pid, words).spawn();
    let status = || roctape(stepper.rig, &format!("ctl {} status --format=json", stepper.pid)).run().stdout;
    wait_for(|| status().contains(r#""window_open": true"#).then_some(())).unwrap();
    stepper.wait_for_steps();
    attached.signal(libc::SIGTERM);
    assert!(attached.wait().status.success());
}

/// That it is whole and has the kernels of that window alone, and gives their names.
#[track_caller]
fn kernels_of(rig: &Rig, folder: &str, window: u64) -> Vec<String> {
    let trace = Trace::open(rig, folder);
    assert_eq!(trace.info().lines("complete whole"), ["true true"]);
    let listed = trace.report("windows").with("window", window).one();
    let kernels = trace.report("kernels");
    let calls: u64 = kernels.iter().map(|row| number(row, "calls")).sum();
    assert!(calls > 20 && calls == number(&listed, "kernels"), "{calls} kernels, and {listed}");
    kernels.lines("name")
}

const BOTH: [&str; 2] = ["reduce(float*, int)", "void scale<float>(float*)"];

fn a_process_with_roctape_inside_gets_a_window(rig: &Rig) {
    let stepper = Stepper::start(rig, recorded(rig, &["--start-paused"]));
    attach_for_a_while(&stepper, "-o first");
    attach_for_a_while(&stepper, "-o second --kernel-include-regex reduce");
    assert_eq!(kernels_of(rig, "first", 1), BOTH);
    assert_eq!(kernels_of(rig, "second", 2), BOTH[..1]);
    assert_eq!(stepper.status()["state"], "paused");
    for (words, cause) in [
        ("-o first", "already holds a trace"),
        ("-o run --force", "is being recorded"),
        ("--keep 1s", "--keep does not go with --pid"),
        ("--trace hsa-core", "was not launched with"),
    ] {
        assert_contains(&attach(rig, stepper.pid, words).exits(2).stderr, cause);
    }
    assert_eq!(stepper.status()["window"], 2);
    stepper.finish();
}

#[test]
fn a_process_that_was_recording_goes_on_recording() {
    let rig = &Rig::standin("1.0.0");
    let stepper = Stepper::start(rig, recorded(rig, &[]));
    attach(rig, stepper.running.child.id(), "--duration 200ms -o part").succeeds();
    assert_eq!(rows(&json(rig, "info part")).lines("pid complete"), [format!("{} true", stepper.pid)]);
    assert_eq!(stepper.status()["state"], "recording");
    let words = format!("record --attach {} --attach-duration-msec 100 --kernel-trace -f csv", stepper.pid);
    wait_for(|| {
        roctape(rig, &words).args(&["-d", "out", "-o", "a"]).succeeds();
        rig.path("out/a_kernel_trace.csv").exists().then_some(())
    })
    .unwrap();
    stepper.finish();
}

#[test]
fn the_sdk_attaches_again_and_again() {
    let rig = &Rig::standin("1.1.0");
    let stepper = Stepper::start(rig, rig.command(program(rig)).env("ROCP_TOOL_ATTACH", "1"));
    attach_for_a_while(&stepper, "-o first");
    let refused = roctape(rig, &format!("ctl {} start", stepper.pid)).exits(1);
    assert_contains(&refused.stderr, "attach again with `roctape record --pid`");
    attach_for_a_while(&stepper, "-o second --kernel-exclude-regex reduce");
    assert_eq!(kernels_of(rig, "first", 1), BOTH);
    assert_eq!(kernels_of(rig, "second", 2), BOTH[1..]);
    assert!(rows(&json(rig, "report ranges first")).iter().count() > 20);

    let to_the_end = attach(rig, stepper.pid, "-o last").spawn();
    wait_for(|| (stepper.status()["window"] == 3).then_some(())).unwrap();
    stepper.wait_for_steps();
    stepper.finish();
    assert!(to_the_end.wait().status.success());
    assert_eq!(rows(&json(rig, "info last")).lines("ending"), ["finished"]);
    let is_workplace = |path: &&std::path::PathBuf| path.to_string_lossy().contains("roctape-attached-");
    assert_eq!(files_in(&rig.path("home")).iter().filter(is_workplace).count(), 1);
}

fn what_cannot_be_reached_is_left_untouched(rig: &Rig) {
    let refuses = |pid: u32, cause: &str| {
        assert_contains(&attach(rig, pid, "-o out").exits(2).stderr, cause);
        let maps = std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap_or_default();
        assert!(!rig.path("out").exists() && !maps.contains("libroctape") && state_of(pid) != 't');
    };
    // Past the kernel's largest id.
    refuses(5_000_000, "there is no such process");
    let plain = rig.command("sleep").arg("1000").spawn();
    refuses(plain.child.id(), "it has not loaded ROCm");
    let has_attachment = |file: &std::path::PathBuf| file.to_string_lossy().contains("attach.so");
    let cause = match files_in(&rig.prefix.join("lib")).iter().any(has_attachment) {
        true => "not started with ROCP_TOOL_ATTACH=1".into(),
        false => format!(
            "its rocprofiler-sdk {} in {}/lib has no attachment",
            rig.sdk_version,
            rig.prefix.display()
        ),
    };
    let stepper = Stepper::start(rig, rig.command(program(rig)));
    refuses(stepper.pid, &cause);
    stepper.finish();
}
