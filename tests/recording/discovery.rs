//! Finding the SDK: in pip wheels, by name, or not at all.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use roctape_collector::surroundings::library;

use crate::rig::{Loading, Rig, Run, assert_contains};

on_every_rig!(
    a_wheel_brings_its_own_sdk,
    without_an_sdk_the_program_runs_and_is_told_why,
    an_sdk_elsewhere_can_be_named,
);

/// As with Python, nothing that `record` starts links ROCm, and the old roctx makes the ranges.
fn a_wheel_brings_its_own_sdk(rig: &Rig) {
    for (environment, wheel) in [("amd", "_rocm_sdk_core"), ("pytorch", "torch")] {
        let lib = rig.copy_libraries(&format!("{environment}/lib/python3.12/site-packages/{wheel}/lib"), &[]);
        let python = rig.path(environment).join("bin/python3");
        let text = format!("#!{}\nLD_LIBRARY_PATH='{}' \"$1\"\n", python.display(), lib.display());
        let script = rig.script(&format!("{environment}/bin/train"), &text);
        symlink("/bin/sh", python).unwrap();

        // ROCM_PATH has a whole ROCm too, which is not the program's.
        let trace = rig.command(script).arg(rig.sample("old_roctx")).loading(Loading::Record).trace();
        trace.rows("kernels").assert_tally("name range", &[("scale step/forward", 10), ("reduce step", 5)]);
        for name in [library::SDK, library::ROCTX, library::HIP, library::REGISTER] {
            let loaded = PathBuf::from(trace.process().property(&format!("library.{name}")).unwrap());
            assert_eq!(loaded.parent(), Some(&*lib));
        }
    }
}

/// Returns a ROCm prefix.
fn without_sdk(rig: &Rig) -> PathBuf {
    let lib = rig.copy_libraries("bare/lib", &[library::SDK]);
    // A folder of that name ends the loader's search, before it reaches an SDK of the system's.
    for ending in ["so", "so.0", "so.1"] {
        fs::create_dir(lib.join(format!("{}.{ending}", library::SDK))).unwrap();
    }
    rig.path("bare")
}

fn on_prefix<'a>(run: Run<'a>, prefix: &std::path::Path) -> Run<'a> {
    run.env("ROCM_PATH", prefix).env("LD_LIBRARY_PATH", prefix.join("lib"))
}

fn without_an_sdk_the_program_runs_and_is_told_why(rig: &Rig) {
    let prefix = without_sdk(rig);
    let lib = prefix.join("lib").display().to_string();
    for loading in [Loading::Record, Loading::Preload] {
        let run = on_prefix(rig.record("launches", &["steps", "1"]), &prefix).loading(loading).succeeds();
        assert_contains(&run.stdout, "ns_per_iteration");
        assert_contains(&run.stderr, &format!("librocprofiler-sdk.so is not in {lib}"));
        assert_eq!(run.stderr.matches("The program runs unrecorded").count(), 1);
        if loading == Loading::Record {
            assert_contains(
                &run.stderr,
                &format!("nothing was recorded: there is no librocprofiler-sdk.so in {lib}"),
            );
        }
        assert!(!run.output.exists());
        // The sample's own status for bad usage.
        on_prefix(rig.record("launches", &[]), &prefix).loading(loading).exits(2);
    }
}

fn an_sdk_elsewhere_can_be_named(rig: &Rig) {
    let (prefix, sdk) = (without_sdk(rig), rig.library(library::SDK));
    let steps = || on_prefix(rig.record("launches", &["steps", "1"]), &prefix);
    for run in
        [steps().option("--sdk").option(&sdk), steps().loading(Loading::Preload).env("ROCTAPE_SDK", &sdk)]
    {
        run.trace().rows("kernels").assert_tally("name", &[("scale", 3), ("reduce", 1)]);
    }
}

#[test]
fn a_program_without_hip_keeps_its_result_and_leaves_nothing() {
    let rig = Rig::standin("1.0.0");
    let run = rig.command("sh").args(&["-c", "echo hello; exit 3"]).loading(Loading::Record).exits(3);
    assert_eq!(run.stdout, "hello\n");
    assert_contains(&run.stderr, "nothing was recorded: no process used HIP");
    assert!(!run.output.exists());
}
