//! The three ways into a program, and which copy of the library takes them.

use std::fs;

use crate::rig::{Loading, MIB, ROCTAPE, Rig, Trace, assert_contains};

on_every_rig!(every_way_of_loading_gives_the_right_steps);

fn every_way_of_loading_gives_the_right_steps(rig: &Rig) {
    for loading in Loading::ALL {
        let run = rig.record("launches", &["steps", "10"]).loading(loading).succeeds();
        assert!(
            run.stdout.starts_with("ns_per_iteration") && run.stdout.lines().count() == 1,
            "{}",
            run.stdout
        );
        assert_eq!(run.stderr.contains("roctape"), loading == Loading::Record, "only the command speaks");
        let trace = run.trace();
        let facts = format!("launches true 0 {} {} table", rig.is_standin(), rig.sdk_version);
        assert_eq!(trace.info().lines("program complete dropped simulated sdk_version intercept"), [facts]);
        assert_ten_steps(rig, &trace);
    }
}

fn assert_ten_steps(rig: &Rig, trace: &Trace) {
    let [kernels, ranges] = ["kernels", "ranges"].map(|kind| trace.report(kind));
    kernels.assert_tally("name calls", &[("void scale<float>(float*) 30", 1), ("reduce(float*, int) 10", 1)]);
    ranges.assert_tally("name calls kernels", &[("step 10 40", 1), ("forward 10 30", 1), ("loss 10 10", 1)]);
    assert_eq!(trace.report("copies").lines("name calls bytes"), [format!("host-to-device 10 {}", 40 * MIB)]);
    trace.rows("copies").assert_tally("operation range bytes", &[("hipMemcpyAsync step 4194304", 10)]);
    if rig.is_emulated() {
        assert_eq!(kernels.lines("calls min_ns max_ns"), ["10 1024 1024", "30 256 256"]);
        ranges.assert_tally("name kernel_ns", &[("step 17920", 1), ("forward 7680", 1), ("loss 10240", 1)]);
    }
    let calls = [
        ("hipMalloc 1", 1),
        ("hipStreamCreate 1", 1),
        ("hipMemcpyAsync 10", 1),
        ("hipLaunchKernel 40", 1),
        ("hipStreamSynchronize 11", 1),
        ("hipFree 1", 1),
    ];
    trace.report("api").assert_tally("name calls", &calls);
}

#[test]
fn a_lone_command_unpacks_its_library_under_home() {
    let rig = Rig::standin("1.0.0");
    let command = rig.install(ROCTAPE, "bin/roctape");
    let printed = rig.command(command).arg("library").succeeds().stdout;
    assert!(printed.starts_with(rig.path("home/.cache/roctape").to_str().unwrap()), "{printed}");
    assert!(fs::read(printed.trim_end()).unwrap().starts_with(b"\x7fELF"));
}

#[test]
fn a_library_installed_with_the_command_is_preferred() {
    let rig = Rig::standin("1.0.0");
    let command = rig.install(ROCTAPE, "bin/roctape");
    // The second outranks the first.
    for place in ["lib/libroctape.so", "bin/libroctape.so"] {
        let library = rig.install(rig.libroctape(), place).display().to_string();
        assert_eq!(rig.command(&command).arg("library").succeeds().stdout.trim_end(), library);
        let maps = rig.command(&command).args(&["record", "--", "cat", "/proc/self/maps"]).succeeds().stdout;
        assert_contains(&maps, &library);
        assert!(
            maps.lines().all(|line| !line.ends_with("/libroctape.so") || line.ends_with(&library)),
            "{maps}"
        );
    }
}
