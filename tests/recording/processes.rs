//! Child processes: each that uses the GPU gets a file of its own.

use crate::rig::{Loading, Process, Rig, Trace};

on_every_rig!(
    forked_workers_record_their_own_files,
    workers_that_skip_exit_handlers_are_saved,
    children_are_followed
);

/// The process whose children all others are, and those.
fn family<'a>(trace: &'a Trace) -> (&'a Process, Vec<&'a Process>) {
    let pids: Vec<_> = trace.processes.iter().map(|process| Some(process.pid().to_string())).collect();
    let (children, parents): (Vec<_>, Vec<_>) =
        trace.processes.iter().partition(|process| pids.contains(&process.property("parent_pid")));
    assert_eq!(parents.len(), 1);
    (parents[0], children)
}

fn assert_parent_and_two_workers(trace: &Trace) {
    let (parent, workers) = family(trace);
    parent.rows("kernels").assert_tally("name range", &[("scale parent", 3)]);
    assert_eq!(parent.rows("marks").lines("name"), ["forking"]);
    assert_eq!(workers.len(), 2);
    for worker in workers {
        worker
            .rows("kernels")
            .assert_tally("name range thread", &[(&format!("reduce worker {}", worker.pid()), 5)]);
        assert_eq!(worker.rows("ranges").lines("name"), ["worker"]);
        assert!(worker.rows("marks").is_empty());
    }
}

fn forked_workers_record_their_own_files(rig: &Rig) {
    for loading in [Loading::Record, Loading::Preload] {
        assert_parent_and_two_workers(&rig.scenario("fork").loading(loading).trace());
    }
}

fn workers_that_skip_exit_handlers_are_saved(rig: &Rig) {
    for loading in [Loading::Record, Loading::Preload] {
        let trace = rig.scenario("fork").arg("_exit").loading(loading).succeeds().trace();
        assert_parent_and_two_workers(&trace);
        trace.info().assert_tally("ending complete", &[("finished true", 1), ("abrupt false", 2)]);
    }
}

fn children_are_followed(rig: &Rig) {
    let trace = rig.scenario("spawn").arg(rig.sample("launches")).args(&["steps", "10"]).trace();
    let (parent, children) = family(&trace);
    parent.rows("kernels").assert_tally("name", &[("scale", 3)]);
    assert_eq!(children.len(), 1);
    children[0].rows("kernels").assert_tally("name", &[("scale", 30), ("reduce", 10)]);
    assert_eq!(trace.report("kernels").named("void scale<float>(float*)").lines("calls"), ["33"]);
}

#[test]
fn a_script_that_changes_directory_records_into_one_folder_and_keeps_its_status() {
    let rig = Rig::standin("1.0.0");
    let script = rig.script("job", "#!/bin/sh\n\"$1\" steps 1 && cd home && \"$1\" steps 2\nexit 7\n");
    rig.roctape(&["record", "-o", "out", "--"]).arg(script).arg(rig.sample("launches")).exits(7);
    Trace::open(&rig, "out").info().assert_tally("kernels complete", &[("4 true", 1), ("8 true", 1)]);
}

/// A conda environment or a wheel must get its own libstdc++ and ROCm, not ones that we brought.
#[test]
fn a_child_that_does_not_use_hip_loads_no_library_of_the_gpus() {
    let rig = Rig::standin("1.0.0");
    let maps = rig.command("cat").arg("/proc/self/maps").loading(Loading::Record).succeeds().stdout;
    assert!(
        maps.contains("libroctape.so") && !maps.contains("librocprofiler") && !maps.contains("libstdc++"),
        "{maps}"
    );
}

#[test]
fn a_program_that_cannot_start_does_not_cost_the_earlier_trace() {
    let rig = Rig::standin("1.0.0");
    rig.record("launches", &["steps", "1"]).output("out").succeeds();
    let script = rig.script("job", "#!/no/such/interpreter\n");
    rig.command(script)
        .loading(Loading::Record)
        .output("out")
        .option("--force")
        .exits(127)
        .trace()
        .assert_whole();
}
