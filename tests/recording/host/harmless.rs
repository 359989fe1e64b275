//! The host's sources must not change what a program does.

use super::{machine, record};
use crate::rig::{Finished, Rig};

pub fn demand<'a>(rig: &'a Rig, options: &str, case: &str) -> Finished<'a> {
    record(rig, options, rig.build_with("cc", "demanding.c", &[])).arg(case).succeeds()
}

#[test]
fn a_sampled_program_keeps_its_descriptors_its_children_and_its_namespaces() {
    let rig = machine();
    for case in ["descriptors", "forks", "alone", "cloned"] {
        demand(&rig, "--sample-cpu=1000 --trace=telemetry --telemetry-interval=10ms", case);
    }
}

#[test]
fn a_wrapped_function_keeps_its_address() {
    let rig = machine();
    for linking in [&[][..], &["-fno-plt"], &["-no-pie", "-fno-pie"]] {
        let program = rig.build_with("cc", "demanding.c", linking);
        let trace = record(&rig, "--wrap=free,getppid", program).arg("pointers").trace();
        trace.rows("ranges").assert_tally("name", &[("getppid", 1)]);
    }
}

#[test]
fn the_first_wrapped_call_may_come_in_a_cancelled_thread_or_a_child_of_vfork() {
    let rig = machine();
    for (case, calls) in [("cancel", 1), ("spawn", 100_000)] {
        let trace = demand(&rig, "--wrap=getppid", case).trace();
        assert_eq!(trace.report("ranges").one()["calls"], calls);
        assert_eq!(trace.info().lines("ending"), ["finished"]);
    }
}
