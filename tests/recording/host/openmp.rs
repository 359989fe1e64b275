//! OpenMP programs under LLVM's runtime, and under GCC's.

use super::{machine, record};
use crate::rig::{assert_contains, end_ns, number};

#[test]
#[ignore = "needs clang and LLVM's OpenMP runtime"]
fn each_threads_part_in_regions_loops_tasks_and_waits_is_a_range() {
    let rig = machine();
    let program = rig.build_with("clang-19", "openmp.c", &["-fopenmp"]);
    let trace = record(&rig, "--trace=openmp", program).env("OMP_WAIT_POLICY", "passive").trace();
    // Three threads meet at the barrier, and only the first waits at a region's end.
    let expected = [
        "omp barrier 8",
        "omp critical wait in solve 6",
        "omp for in solve 6",
        "omp parallel in solve 6",
        "omp task in solve 8",
    ];
    assert_eq!(trace.report("ranges --sort name").lines("name calls"), expected);
    let regions = trace.rows("ranges").named("omp parallel in solve");
    assert_eq!(regions.tally("thread").into_values().collect::<Vec<_>>(), [2, 2, 2]);
    let first_ended_ns = regions[..3].iter().map(end_ns).max().unwrap();
    assert!(
        number(&regions[3], "start_ns") - first_ended_ns >= 200_000_000,
        "the rest between them is in neither"
    );
}

#[test]
#[ignore = "needs GCC's OpenMP runtime"]
fn a_runtime_without_the_interface_is_named() {
    let rig = machine();
    let trace =
        record(&rig, "--trace=openmp,telemetry-process", rig.build_with("gcc", "openmp.c", &["-fopenmp"]))
            .trace();
    assert_contains(&trace.printed("info"), "GCC's has no tool interface");
}
