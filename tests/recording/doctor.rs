//! `roctape doctor` on ROCm installations, whole and broken. The machine's checks are tested in `src/doctor`.

use std::fs;

use roctape_collector::surroundings::{library, library_in};
use serde_json::Value;

use crate::rig::{Device, Rig, Run, assert_contains};

on_every_rig!(each_gpu_says_what_it_offers);
on_rocm!(a_working_machine_passes, the_profiler_interface_is_asked_for_only_on_request);

fn a_working_machine_passes(rig: &Rig) {
    let text = rig.roctape(&["doctor"]).succeeds().stdout;
    assert_contains(&text, &format!("version {}", rig.sdk_version));
    assert_contains(&text, "Ready to record.");
    if rig.device == Device::NullGpu {
        assert_contains(&text, "aldebaran, gfx90a, 104 CUs");
    }
    let hidden = rig.roctape(&["doctor"]).env("ROCR_VISIBLE_DEVICES", "-1").exits(1);
    assert_contains(&hidden.stdout, "hides every GPU");
}

fn each_gpu_says_what_it_offers(rig: &Rig) {
    if !rig.is_emulated() {
        return;
    }
    let found = findings(doctor(rig).env("NULL_GPU_COUNT", "2"));
    assert_contains(&found, "ok pc-sampling nodes 1, 2: host-trap every 1 to 4,294,967,295 µs\n");
    let listed = rig.roctape(&["counters", "--format=json"]).succeeds().stdout;
    let listed = serde_json::from_str::<Value>(&listed).unwrap()["rows"].as_array().unwrap().clone();
    let of_sq = listed.iter().filter(|row| row["block"] == "SQ").count();
    assert_contains(&found, &format!("ok counters nodes 1, 2: {} (", listed.len()));
    assert_contains(&found, &format!("SQ {of_sq},"));

    let found = findings(doctor(rig).env("NULL_GPU_UNSUPPORTED", "1"));
    let sdk = format!("node 1: none: rocprofiler-sdk {}", rig.sdk_version);
    assert_contains(&found, &format!("ok pc-sampling {sdk} and the driver do not sample gfx90c"));
    assert_contains(&found, &format!("ok counters {sdk} defines no counters for gfx90c"));
    assert_contains(&findings(doctor(rig).env("NULL_GPU_KFD_MINOR", "15")), "none: the driver is too old");
}

fn the_profiler_interface_is_asked_for_only_on_request(rig: &Rig) {
    if rig.device != Device::NullGpu {
        return;
    }
    let offering = || doctor(rig).env("NULL_GPU_PROFILER", "1.2").env("NULL_GPU_DEBUG", "1");
    for (run, answer, is_asked) in [
        (offering(), None, false),
        (offering().arg("--profiler-interface"), Some("node 1: version 1.2"), true),
        (
            offering().arg("--profiler-interface").env("NULL_GPU_PROFILER", ""),
            Some("node 1: unsupported"),
            true,
        ),
        (
            offering().arg("--profiler-interface").env("NULL_GPU_DRM_DRIVER", "xe"),
            Some("belongs to xe"),
            false,
        ),
    ] {
        let finished = run.succeeds();
        assert_eq!(finished.stderr.contains("render node ioctl 0x60"), is_asked);
        assert_eq!(finished.stdout.contains("profiler-interface"), answer.is_some());
        assert_contains(&finished.stdout, answer.unwrap_or("with KFD 1.16"));
    }
}

fn doctor(rig: &Rig) -> Run<'_> {
    rig.roctape(&["doctor", "--format", "json"])
}

/// A line of `status check detail` per finding.
fn findings(run: Run) -> String {
    let finished = run.run();
    let report: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    let rows = report["rows"].as_array().unwrap();
    assert_eq!(report["warnings"], serde_json::json!([]));
    assert!(rows.iter().all(|row| (row["status"] == "ok") == row["remedy"].is_null()), "{report}");
    assert_eq!(finished.status.code(), Some(rows.iter().any(|row| row["status"] == "failed").into()));
    let line = |row: &Value| ["status", "check", "detail"].map(|key| row[key].as_str().unwrap()).join(" ");
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_programs_own_libraries_are_found() {
    let rig = Rig::standin("1.0.0");
    let own = rig.copy_libraries("own", &[]);
    let found = findings(doctor(&rig).arg("--").arg(rig.sample("old_roctx")).env("LD_LIBRARY_PATH", &own));
    let own = own.display();
    assert_contains(&found, &format!("ok hip {own}/libamdhip64.so.6"));
    assert_contains(&found, &format!("ok sdk {own}/librocprofiler-sdk.so.1, version 1.x"));
    assert_contains(&found, &format!("ok roctx calls to the old {own}/libroctx64.so.4"));
    for part in ["ok library", "ok copies", "ok variables"] {
        assert_contains(&found, part);
    }
}

#[test]
fn a_script_is_not_run_and_its_wheel_is_found() {
    let rig = Rig::standin("1.0.0");
    rig.copy_libraries("venv/lib/python3.12/site-packages/torch/lib", &[library::SDK]);
    let python = rig.script("venv/bin/python", "#!/bin/sh\ntouch ran\n");
    let found = findings(doctor(&rig).arg("--").arg(python).arg("--format=csv"));
    assert_contains(&found, "torch/lib/libamdhip64.so.6 (from a wheel)");
    assert_contains(&found, "warning copies ROCm's libraries come from several folders");
    assert!(!rig.path("ran").exists());
}

#[test]
fn broken_installations_fail() {
    let rig = Rig::standin("1.0.0");
    let in_prefix = |prefix| findings(doctor(&rig).env("ROCM_PATH", rig.path(prefix)));
    assert_contains(&in_prefix("none"), "failed hip no libamdhip64.so");

    let lib = rig.copy_libraries("bare/lib", &[library::SDK]);
    assert_contains(&in_prefix("bare"), "failed sdk there is no librocprofiler-sdk.so");
    fs::copy(rig.library(library::SDK), lib.join("librocprofiler-sdk.so.2.0.0")).unwrap();
    assert_contains(&in_prefix("bare"), "version 2.0.0, which this roctape does not support");

    // The old roctx is a library that never registers.
    fs::copy(rig.library(library::OLD_ROCTX), library_in(&lib, library::HIP).unwrap()).unwrap();
    assert_contains(&in_prefix("bare"), "was built without rocprofiler-register");

    let lone = rig.install(rig.prefix.join("bin/training"), "lone/bin/training");
    assert_contains(&findings(doctor(&rig).arg(lone)), "cannot start without libamdhip64.so.6");
}

#[test]
fn a_second_copy_fails() {
    let rig = Rig::standin("1.0.0");
    let second = rig.install(rig.library(library::OLD_ROCTX), "other/libamdhip64.so.7");
    let run = doctor(&rig).arg(rig.prefix.join("bin/training")).env("LD_PRELOAD", second);
    assert_contains(&findings(run), "failed copies two copies would load");
}

#[test]
fn interfering_variables_are_named() {
    let rig = Rig::standin("1.0.0");
    for (name, value, status) in [
        ("ROCP_TOOL_LIBRARIES", "/no/such/tool.so", "failed"),
        ("ROCP_TOOL_LIBRARIES", "libother.so", "warning"),
        ("ROCPROFILER_REGISTER_ENABLED", "Off", "failed"),
        ("HSA_TOOLS_LIB", "libroctracer64.so", "warning"),
        ("AMD_DIRECT_DISPATCH", "0", "warning"),
        ("ROCTAPE_TRACE", "everything", "failed"),
        ("ROCTAPE_OUPTUT", "out", "warning"),
    ] {
        assert_contains(&findings(doctor(&rig).env(name, value)), &format!("{status} variables {name}"));
    }
}

#[test]
fn formats_and_bad_usage() {
    let rig = Rig::standin("1.0.0");
    let printed =
        |format| rig.roctape(&["doctor", "--format", format]).env("HSA_TOOLS_LIB", "\x1b[2J").run().stdout;
    assert!(printed("csv").starts_with("status,check,detail,remedy\n"));
    assert!(printed("markdown").starts_with("| Status | Check | Detail | Remedy |\n"));
    let table = printed("table");
    assert!(table.contains("→ unset HSA_TOOLS_LIB") && !table.contains('\x1b'), "{table}");
    rig.roctape(&["doctor", "--format", "xml"]).exits(2);
    assert_contains(&rig.roctape(&["doctor", "--", "./absent"]).exits(2).stderr, "./absent");
}
