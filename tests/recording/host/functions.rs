//! Instrumented functions, `--wrap` and Kokkos.

use std::path::PathBuf;

use super::{machine, record};
use crate::rig::{Loading, Rig, assert_contains};

const BLAS: [&str; 6] = ["blas_fail", "blas_large", "blas_long", "blas_many", "blas_sum", "blas_twice"];

#[test]
fn instrumented_functions_are_ranges_that_leave_the_programs_own_whole() {
    let rig = machine();
    let flags = ["-finstrument-functions", "-finstrument-functions-exclude-file-list=roctape.h"];
    let program = rig.build_with("cc", "instrumented.c", &flags);
    let trace = record(&rig, "--trace=functions", &program).trace();
    let calls = ["begin_step 4", "end_step 4", "fibonacci 60", "main 1", "step 4"];
    assert_eq!(trace.report("ranges --sort name").lines("name calls"), calls);
    assert_eq!(trace.rows("ranges").named("main/step/fibonacci/fibonacci").len(), 8);
    assert_eq!(trace.report("steps --by step").len(), 4);
    assert_eq!(record(&rig, "-q", &program).trace().report("ranges").lines("name"), ["step"]);
}

fn caller(rig: &Rig, flags: &[&str]) -> PathBuf {
    let library = rig.build_with("cc", "blas.c", &["-shared", "-fPIC"]);
    rig.build_with("cc", "blas.c", &[&["-DCALLER", library.to_str().unwrap()], flags].concat())
}

#[test]
fn wrapped_functions_get_their_arguments_however_the_caller_is_linked() {
    let rig = machine();
    for linking in [&["-Wl,-z,lazy"][..], &["-Wl,-z,now,-z,relro"], &["-fno-plt"], &["-no-pie", "-fno-pie"]] {
        let trace = record(&rig, "--wrap=blas_*", caller(&rig, linking)).trace();
        trace.rows("ranges").assert_tally("name", &BLAS.map(|name| (name, 3)));
    }
}

#[test]
fn libraries_that_are_loaded_later_are_wrapped_too() {
    let rig = machine();
    let (program, plugin) = (caller(&rig, &[]), caller(&rig, &["-shared", "-fPIC"]));
    for loading in [Loading::Record, Loading::Preload] {
        let run = rig.command(&program).arg(&plugin).env("ROCTAPE_WRAP", "blas_s*m,other").loading(loading);
        run.trace().rows("ranges").assert_tally("name", &[("blas_sum", 9), ("other", 9)]);
    }
}

#[test]
fn a_pattern_for_everything_leaves_a_program_working() {
    let rig = machine();
    let trace = record(&rig, "--wrap=*", caller(&rig, &[])).arg(caller(&rig, &["-shared", "-fPIC"])).trace();
    assert_eq!(trace.report("ranges").named("blas_many").one()["calls"], 9);
    let trace = rig.record("launches", &["steps", "2"]).option("--wrap=*").trace();
    trace.rows("kernels").assert_tally("name", &[("scale", 6), ("reduce", 2)]);
}

#[test]
fn a_pattern_that_matches_nothing_says_so() {
    let rig = machine();
    let trace = rig.record("launches", &["steps", "1"]).option("--wrap=hipblas*").trace();
    assert_contains(&trace.printed("info"), "wrapped: no function that matches was called");
    let alone = record(&rig, "--wrap=hipblas*", "true").succeeds();
    assert_contains(
        &alone.stderr,
        "nothing was recorded: no process used HIP\n  wrapped: no function that matches",
    );
}

#[test]
#[ignore = "needs a C++ compiler"]
fn an_exception_passes_through_a_wrapper_and_ends_its_range() {
    let rig = machine();
    let trace =
        record(&rig, "--wrap=std::__throw_out_of_range_fmt", rig.build_with("c++", "thrower.cpp", &[]))
            .trace();
    trace
        .rows("ranges")
        .assert_tally("name cut_end", &[("std::__throw_out_of_range_fmt(char const*, ...) false", 2)]);
}

#[test]
#[ignore = "needs Debian's libtrilinos-kokkos-dev"]
fn kokkos_regions_hold_its_kernels() {
    let rig = machine();
    let program =
        rig.build_with("c++", "regions.cpp", &["-O0", "-I/usr/include/trilinos", "-ltrilinos_kokkoscore"]);
    // This Kokkos is older than the variable that `record` sets.
    let renamed = ["-c", r#"KOKKOS_PROFILE_LIBRARY=$KOKKOS_TOOLS_LIBS exec "$0""#];
    let trace = record(&rig, "--trace=kokkos", "sh").args(&renamed).arg(program).trace();
    let ranges = trace.rows("ranges").tally("name kind");
    let expected = [
        ("step push-pop", 3),
        ("step/fill function", 3),
        ("step/sum function", 3),
        ("saving start-stop", 1),
        ("deep_copy field to spare function", 1),
    ];
    assert_eq!(
        expected.map(|(name, _)| (name, ranges.get(name).copied().unwrap_or(0))),
        expected,
        "{ranges:#?}"
    );
}

#[test]
#[ignore = "needs g++ and clang++-19"]
fn an_exception_ends_the_instrumented_functions_that_it_leaves() {
    let rig = machine();
    for (compiler, flag) in
        [("g++", "-finstrument-functions"), ("clang++-19", "-finstrument-functions-after-inlining")]
    {
        let trace =
            record(&rig, "--trace=functions", rig.build_with(compiler, "unwound.cpp", &[flag])).trace();
        let expected = [("main", 1), ("main/outer", 3), ("main/outer/inner", 3), ("main/after", 3)];
        trace.rows("ranges").assert_tally("name", &expected);
    }
}

#[test]
fn an_instrumented_library_may_wait_for_a_thread_while_it_is_loaded() {
    let rig = machine();
    let plugin = rig.build_with("cc", "eager_plugin.c", &["-shared", "-fPIC", "-finstrument-functions"]);
    let trace = record(&rig, "--trace=functions", caller(&rig, &[])).arg(plugin).trace();
    trace.rows("ranges").assert_tally("name", &[("begin", 2), ("work", 2), ("check", 2), ("end", 2)]);
}
