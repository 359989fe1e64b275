use std::io::Write;

use roctape_analyzer::reports::KINDS;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Stepper, json, recorded, roctape, rows};
use crate::rig::{Rig, assert_contains, files_in, number, state_of, wait_for};

on_every_rig!(every_command_reads_a_trace_that_grows);

const RUNNING: &str = "the process is still running, and";

fn every_command_reads_a_trace_that_grows(rig: &Rig) {
    let keep: &[&str] = if rig.sdk_version.starts_with('0') { &["--keep=1s"] } else { &[] };
    let stepper = Stepper::start(rig, recorded(rig, keep));
    stepper.wait_for_steps();
    let reports =
        KINDS.iter().map(|kind| kind.name).chain(["", "last"]).map(|kind| format!("report {kind} run"));
    let exports =
        ["perfetto", "chrome", "csv", "rocpd"].map(|to| format!("export run --to {to} -o out-{to}"));
    let others = ["info run", "timeline run -o out.html", "timeline run -o out.svg"].map(String::from);
    for words in reports.chain(exports).chain(others) {
        let finished = roctape(rig, &words).env("COLUMNS", "500").succeeds();
        let said = finished.stdout + &finished.stderr;
        for untrue in ["killed", "cut short", "damaged segment", "had not finished", "leaked"] {
            assert!(!said.contains(untrue), "{words} says {untrue:?}:\n{said}");
        }
        // Between two pieces, the last that has anything in it has ended.
        assert!(said.contains(RUNNING) || said.contains("ran on after it"), "{words}:\n{said}");
    }
    let counted = rig.roctape(&["sql", "run", "SELECT count(*) > 0 AS found FROM kernels", "--format=csv"]);
    assert_eq!(counted.succeeds().stdout.lines().last(), Some("1"));
    stepper.finish();
    assert_eq!(rows(&json(rig, "info run")).lines("ending complete"), ["finished true"]);
}

#[test]
fn half_a_segment_is_damage_only_where_nobody_is_writing() {
    let rig = &Rig::standin("1.0.0");
    let stepper = Stepper::start(rig, recorded(rig, &[]));
    stepper.wait_for_steps();
    kill_process(Pid::from_raw(stepper.pid as i32).unwrap(), Signal::STOP).unwrap();
    let threads = || files_in(format!("/proc/{}/task", stepper.pid).as_ref());
    let is_stopped = |task: &std::path::PathBuf| state_of(task.file_name().unwrap().display()) == 'T';
    wait_for(|| threads().iter().all(is_stopped).then_some(())).unwrap();
    let file = &files_in(&rig.path("run"))[0];
    std::fs::OpenOptions::new().append(true).open(file).unwrap().write_all(b"half").unwrap();
    std::fs::copy(file, rig.path("copy.roctape")).unwrap();

    assert_eq!(rows(&json(rig, "info run")).lines("ending damaged_segments"), ["running 0"]);
    let copy = json(rig, "info copy.roctape");
    assert_eq!(rows(&copy).lines("ending damaged_segments"), ["unfinished 1"]);
    assert_contains(&copy["warnings"].to_string(), "was killed");
}

#[test]
fn a_kernel_in_flight_is_neither_lost_nor_idle_time() {
    let rig = &Rig::standin("1.0.0");
    let stepper = Stepper::start(rig, recorded(rig, &[]).arg("backlog"));
    stepper.wait_for_steps();
    let report = json(rig, "report gpu run");
    assert_eq!(number(&rows(&report).one(), "idle_ns"), 0);
    let warnings = report["warnings"].to_string();
    assert!(warnings.contains("in flight") && !warnings.contains("had not finished"), "{warnings}");
    let top = format!("top {} --count 1 --interval 100ms", stepper.pid);
    let busy = || rows(&json(rig, &top)["gpus"]).iter().any(|gpu| gpu["busy_percent"] == json!(100.0));
    wait_for(|| busy().then_some(())).unwrap();
}
