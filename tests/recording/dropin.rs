//! `roctape record` with rocprofv3's flags, as in a job script whose command was renamed.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use roctape_collector::surroundings::host;
use serde_json::Value;

use crate::rig::{Rig, Rows, Run, Trace, assert_contains, files_in};

mod peer;

const SCALE: &str = "void scale<float>(float*)";

fn standin() -> Rig {
    Rig::standin("1.0.0")
}

/// `program` is a sample and its arguments.
fn with_program<'a>(run: Run<'a>, rig: &Rig, flags: &str, program: &str) -> Run<'a> {
    let (flags, program): (Vec<_>, Vec<_>) =
        (flags.split_whitespace().collect(), program.split(' ').collect());
    run.args(&flags).arg("--").arg(rig.sample(program[0])).args(&program[1..])
}

fn record<'a>(rig: &'a Rig, flags: &str, program: &str) -> Run<'a> {
    with_program(rig.roctape(&["record"]), rig, flags, program)
}

/// The files in and under a folder, and its empty folders.
fn listing(folder: &Path) -> Vec<String> {
    let under = |path: std::path::PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        let inner = if path.is_dir() { listing(&path) } else { Vec::new() };
        if inner.is_empty() {
            vec![name]
        } else {
            inner.iter().map(|inner| format!("{name}/{inner}")).collect()
        }
    };
    files_in(folder).into_iter().flat_map(under).collect()
}

fn read(rig: &Rig, file: &str) -> Rows {
    let mut reader = csv::Reader::from_path(rig.path(file)).unwrap_or_else(|error| panic!("{file}: {error}"));
    let header = reader.headers().unwrap().clone();
    reader.records().map(|row| header.iter().zip(&row.unwrap()).collect::<Value>()).collect()
}

#[test]
fn the_files_have_rocprofv3s_names_and_a_second_run_replaces_them() {
    let rig = standin();
    for steps in [3, 2] {
        let flags = "--kernel-trace --marker-trace --stats --output-format CSV -d out -o run";
        let finished = record(&rig, flags, &format!("launches steps {steps}")).succeeds();
        assert_contains(&finished.stderr, "roctape report out/run_results.roctape");
        let files = "agent_info.csv domain_stats.csv kernel_stats.csv kernel_trace.csv marker_api_stats.csv \
                     marker_api_trace.csv results.roctape";
        assert_eq!(
            listing(&rig.path("out")),
            files.split(' ').map(|name| format!("run_{name}")).collect::<Vec<_>>()
        );
        assert_eq!(read(&rig, "out/run_kernel_trace.csv").with("Kernel_Name", SCALE).len(), 3 * steps);
        // The trace holds more than was converted.
        let trace = Trace::open(&rig, rig.path("out"));
        assert_eq!(trace.report("api").named("hipLaunchKernel").one()["calls"], 4 * steps);
    }
}

#[test]
fn without_calls_a_kernel_has_the_id_of_its_range() {
    let rig = standin();
    record(&rig, "--kernel-trace --marker-trace -f csv -d out -o run", "launches steps 3").succeeds();
    let kernels_in_ranges = |files: &[&str]| {
        let printed = rig.roctape(&["report", "ranges", "--format", "json"]).args(files).succeeds().stdout;
        let report: Value = serde_json::from_str(&printed).unwrap();
        Vec::from_iter(report["rows"].as_array().unwrap().iter().map(|row| row["kernels"].as_u64()))
    };
    let recorded = kernels_in_ranges(&["out"]);
    assert!(recorded.contains(&Some(12)), "{recorded:?}");
    assert_eq!(kernels_in_ranges(&["out/run_kernel_trace.csv", "out/run_marker_api_trace.csv"]), recorded);
}

#[test]
fn short_flags_can_be_bundled() {
    let rig = standin();
    let finished = record(&rig, "-rSf csv -d out -o run", "launches steps 2").succeeds();
    assert_contains(&finished.stderr, "SUMMARY");
    assert_eq!(read(&rig, "out/run_hip_api_trace.csv").with("Function", "hipLaunchKernel").len(), 8);
    assert_eq!(rig.roctape(&["record", "-rS", "--", "echo", "-rS"]).succeeds().stdout, "-rS\n");
}

#[test]
fn the_default_is_a_database_named_by_host_and_process() {
    let rig = standin();
    record(&rig, "--kernel-trace", "launches steps 2").succeeds();
    let pid = Trace::open(&rig, rig.path(host())).process().pid();
    assert_eq!(listing(&rig.path(host())), [format!("{pid}_results.db"), format!("{pid}_results.roctape")]);
    let database = rusqlite::Connection::open(rig.path(format!("{}/{pid}_results.db", host()))).unwrap();
    let count = |view| database.query_row(&format!("select count(*) from {view}"), [], |row| row.get(0));
    assert_eq!((count("kernels"), count("regions")), (Ok(8), Ok(0)));
}

#[test]
fn several_formats_are_written_with_the_same_names_for_kernels() {
    let rig = standin();
    record(&rig, "--kernel-trace -T -f pftrace rocpd pftrace -d out -o x", "launches steps 1").succeeds();
    assert_eq!(listing(&rig.path("out")), ["x_results.db", "x_results.pftrace", "x_results.roctape"]);
    for file in ["out/x_results.db", "out/x_results.pftrace"] {
        let text = String::from_utf8_lossy(&fs::read(rig.path(file)).unwrap()).into_owned();
        assert!(text.contains("scale") && !text.contains("scale<") && !text.contains("_Z5scale"), "{file}");
    }
}

#[test]
fn switches_take_booleans_and_the_narrower_one_wins() {
    let rig = standin();
    for (number, (flags, expected)) in [
        ("", "hip_api kernel marker_api memory_allocation memory_copy"),
        ("-r --marker-trace false --memory-allocation-trace=0 --rccl-trace no", "hip_api kernel memory_copy"),
        ("-s --hip-trace off --kernel-trace N", "hsa_api marker_api memory_allocation memory_copy"),
        ("-r false --kernel-trace 0 --kernel-trace True --disable-signal-handlers", "kernel"),
    ]
    .into_iter()
    .enumerate()
    {
        record(&rig, &format!("{flags} -f csv -d {number} -o x"), "scenarios copies").succeeds();
        let files = listing(&rig.path(number.to_string()));
        let kinds = files.iter().filter_map(|name| name.strip_prefix("x_")?.strip_suffix("_trace.csv"));
        assert_eq!(kinds.collect::<Vec<_>>().join(" "), expected, "{flags}");
    }
    // The fifth copy is a blit kernel's, which rocprofv3 lists only as a kernel.
    assert_eq!(read(&rig, "0/x_memory_copy_trace.csv").len(), 4);
}

#[test]
fn flags_name_kernels_and_devices() {
    let rig = standin();
    let kernels = |flags, program| {
        record(&rig, &format!("--kernel-trace -f csv -o x {flags}"), program).succeeds();
        read(&rig, "x_kernel_trace.csv")
    };
    let truncated = kernels("-T -M -A type-relative", "launches steps 1");
    truncated.assert_tally("Kernel_Name Agent_Id", &[("scale GPU 0", 3), ("reduce GPU 0", 1)]);
    let mangled = kernels("-M", "launches steps 1");
    assert_eq!(mangled.with("Kernel_Name", "_Z5scaleIfEvPT_.kd").with("Agent_Id", "Agent 1").len(), 3);
    kernels("--kernel-rename", "launches steps 2")
        .assert_tally("Kernel_Name", &[("forward", 6), ("loss", 2)]);
    kernels("--selected-regions", "scenarios start-paused").assert_tally("Kernel_Name", &[(SCALE, 3)]);
    let filters =
        "--kernel-include-regex ^x --kernel-exclude-regex scale --kernel-iteration-range [1-3, 8] 64";
    assert_eq!(kernels(filters, "launches steps 2").len(), 8);
}

#[test]
fn collection_periods_count_from_the_programs_start() {
    let rig = standin();
    record(
        &rig,
        "--kernel-trace -f csv -o first -d out -P 0:1:1 --collection-period-unit hour",
        "launches steps 1",
    )
    .succeeds();
    assert_eq!(read(&rig, "out/first_kernel_trace.csv").len(), 4);
    record(&rig, "--kernel-trace -f csv -o late -d late -P 3600:1:0", "launches steps 1").succeeds();
    assert_eq!(listing(&rig.path("late")), ["late_results.roctape"]);
}

#[test]
fn summaries_go_where_they_are_asked_for() {
    let rig = standin();
    let run = |flags| record(&rig, &format!("-r -T -f csv -o x {flags}"), "launches steps 2").succeeds();
    let titles = |text: &str| -> Vec<String> {
        text.lines().filter_map(|line| Some(line.split_once("ROCPROFV3 ")?.1.into())).collect()
    };
    let finished = run("-S --log-level error");
    assert_eq!(titles(&finished.stderr), ["SUMMARY:"]);
    assert!(!finished.stderr.contains("roctape:"));
    let finished = run("--summary-groups KERNEL.*|HIP_API MARKER -u usec --summary-output-file stdout");
    assert_eq!(titles(&finished.stdout), ["HIP_API + KERNEL_DISPATCH SUMMARY:"]);
    assert_contains(&finished.stdout, &format!("| {:40} | KERNEL_DISPATCH | {:15} |", "scale", 6));
    assert_contains(&finished.stdout, "DURATION (usec)");
    run("-D --summary-output-file sum%rank%");
    assert_eq!(
        titles(&fs::read_to_string(rig.path("x_sum0.txt")).unwrap())[..2],
        ["HIP_API SUMMARY:", "MARKER_API SUMMARY:"]
    );
}

#[test]
fn placeholders_are_rocprofv3s() {
    let rig = standin();
    let flags = "--kernel-trace -f csv -d %cwd%/%env{CASE}%/$ENV{UNSET}%q{CASE}/{hostname}.%job%/%pid% \
                 -o %r-of-%size%_%arg1%_%arg9%_%args%_%launch_date%_100%";
    let run = record(&rig, flags, "launches steps 1").env("CASE", "/a b").env("SLURM_JOB_ID", "77");
    run.env("OMPI_COMM_WORLD_RANK", "3")
        .env("OMPI_COMM_WORLD_SIZE", "4")
        .env("ROCPROF_DATE_FORMAT", "d%%")
        .succeeds();
    let pid = Trace::open(
        &rig,
        rig.path(format!("a_b/a_b/{}.77", host())).read_dir().unwrap().next().unwrap().unwrap().path(),
    )
    .process()
    .pid();
    let prefix = format!("a_b/{}.77/{pid}/3-of-4_steps_steps_1_d%_100%", host());
    let files =
        ["agent_info.csv", "kernel_trace.csv", "rank3.roctape"].map(|name| format!("{prefix}_{name}"));
    assert_eq!(listing(&rig.path("a_b")), files);
}

#[test]
fn each_rank_converts_its_own_process() {
    let rig = standin();
    let rank = |rank: usize| {
        let run =
            record(&rig, "--kernel-trace -f csv -d out -o %rank%", &format!("launches steps {}", rank + 1));
        run.env("SLURM_PROCID", rank.to_string()).spawn()
    };
    [0, 1, 2].map(rank).into_iter().for_each(|running| assert!(running.wait().status.success()));
    assert_eq!([0, 1, 2].map(|rank| read(&rig, &format!("out/{rank}_kernel_trace.csv")).len()), [4, 8, 12]);
    assert_eq!(listing(&rig.path("out")).len(), 9);
}

#[test]
fn processes_that_share_a_prefix_overwrite_nothing() {
    let rig = standin();
    record(&rig, "--kernel-trace -f csv -d out -o x", "scenarios fork").succeeds();
    let files = listing(&rig.path("out"));
    let kernels = files.iter().filter(|name| name.ends_with("_kernel_trace.csv"));
    let mut counts: Vec<_> = kernels.map(|name| read(&rig, &format!("out/{name}")).len()).collect();
    counts.sort_unstable();
    assert_eq!((counts, files.len()), (vec![3, 5, 5], 9));
    assert!(files.contains(&"x_kernel_trace.csv".into()));
}

#[test]
fn a_killed_program_is_converted_and_keeps_its_status() {
    let rig = standin();
    let finished = record(&rig, "--kernel-trace -f csv -o x", "launches kernels 50 1 kill").run();
    assert_eq!(finished.status.signal(), Some(libc::SIGKILL));
    assert_eq!(read(&rig, "x_kernel_trace.csv").len(), 50);
}

#[test]
fn a_failed_conversion_costs_neither_the_trace_nor_the_status_nor_the_other_formats() {
    let rig = standin();
    rig.write("out/x_results.db/in-the-way", "");
    let finished = record(&rig, "--kernel-trace -f rocpd csv -d out -o x", "launches steps 1").succeeds();
    assert_contains(&finished.stderr, "cannot write out/x_results.db");
    assert_contains(&finished.stderr, "roctape export out/x_results.roctape");
    assert_eq!(read(&rig, "out/x_kernel_trace.csv").len(), 4);
    assert_eq!(Trace::open(&rig, rig.path("out")).rows("kernels").len(), 4);
}

#[test]
fn preloads_come_first_and_a_program_without_a_gpu_leaves_nothing() {
    let rig = standin();
    let run = rig.roctape(&["record", "-d", "out", "--preload", "libm.so.6", "libc.so.6", "--", "sh", "-c"]);
    let finished = run.arg("echo $LD_PRELOAD; exit 7").env("LD_PRELOAD", "libdl.so.2").exits(7);
    assert!(finished.stdout.starts_with("libm.so.6:libc.so.6:libdl.so.2:"), "{}", finished.stdout);
    assert_eq!(listing(&rig.path("out")), [""; 0]);
}

#[test]
fn what_we_lack_is_refused_by_name_before_the_program_starts() {
    let rig = standin();
    rig.write("file", "");
    let ranges =
        ["-", ",", "1-3,,", "5-2", "0", "x"].map(|range| format!("--kernel-iteration-range {range}"));
    let cases = [
        ("-E mine.yaml --att", "--extra-counters (-E) is not supported: roctape collects"),
        ("--pmc SQ_WAVES GRBM_COUNT --att", "--att is not supported"),
        ("-i in.yaml", "--input (-i) is not supported"),
        ("-r --rocshmem-trace", "--rocshmem-trace is not supported"),
        ("--attach-children", "--attach-children is not supported"),
        ("--kfd-queue-trace=1", "--kfd-queue-trace is not supported"),
        ("-f csv json", "format json is not supported"),
        ("-f otf2", "format otf2 is not supported"),
        ("-f xml", "\"xml\" is not one of csv"),
        ("--stats maybe", "--stats: \"maybe\" is neither true nor false"),
        ("-A first", "--agent-index: \"first\" is not one of relative"),
        ("-P 1:2", "--collection-period: \"1:2\" is not DELAY:LENGTH:REPEAT"),
        ("-P nan:2:1", "is not DELAY:LENGTH:REPEAT"),
        ("--kernel-include-regex (", "--kernel-include-regex: "),
        ("--summary-groups (", "--summary-groups: \"(\" is not a regular expression"),
        ("-r -o %psize%", "%psize% is not supported"),
        ("-d stdout", "-d stdout is not supported"),
        ("-d file/out", "cannot make the folder file/out"),
    ];
    for (flags, message) in
        cases.into_iter().chain(ranges.iter().map(|flags| (&**flags, "such as 64 or 1-3,8")))
    {
        let run = rig.roctape(&["record"]).args(&flags.split(' ').collect::<Vec<_>>());
        assert_contains(&run.args(&["--", "touch", "started"]).exits(2).stderr, message);
    }
    assert_contains(&rig.roctape(&["record", "-v"]).exits(2).stderr, "--version (-v) is not supported");
    assert_eq!(listing(&rig.path("")), ["file", "home"]);
}

#[test]
fn help_points_to_the_flags_without_listing_them() {
    let help = standin().roctape(&["record", "--help"]).succeeds().stdout;
    assert!(
        help.contains("rocprofv3") && !help.contains("--kernel-trace") && !help.contains("--list-avail"),
        "{help}"
    );
}
