//! Which files are one run: none counts twice, and none is dropped without a word.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::csv::{api_trace, fields, kernel_trace, texts, totals};
use crate::support::{corpus, gzip, json, run};

const HOUR: u64 = 3_600_000_000_000;

/// Kernels of 7 ns, 10 ns apart.
fn kernels(name: &str, count: u64, start_ns: u64) -> String {
    let kernel = |index| (name, index + 1, start_ns + 10 * index, start_ns + 10 * index + 7);
    kernel_trace(&Vec::from_iter((0..count).map(kernel)))
}

fn export(trace: &Path, words: &str, output: &Path) {
    assert!(run(&format!("export --to {words} -o {}", output.display()), trace).status.success());
}

/// Writes a database that nothing marks as our export.
fn database(kernels: &str, path: &Path) {
    export(texts(&[("kernel_trace.csv", kernels)]).path(), "rocpd", path);
    rusqlite::Connection::open(path).unwrap().pragma_update(None, "application_id", 0).unwrap();
}

/// The number of kernels, and the warnings, for paths that are relative to a folder.
fn counted(folder: &Path, paths: &[&str]) -> (u64, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    let output = command
        .current_dir(folder)
        .args(["report", "kernels", "--format", "json"])
        .args(paths)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let calls = report["rows"].as_array().unwrap().iter().map(|row| row["calls"].as_u64().unwrap());
    let warnings = report["warnings"].as_array().unwrap().iter().map(|warning| warning.as_str().unwrap());
    (calls.sum(), Vec::from_iter(warnings).join("\n"))
}

fn assert_counted(folder: &Path, paths: &[&str], kernels: u64, warning: &str) {
    let found = counted(folder, paths);
    assert!(found.0 == kernels && found.1.contains(warning), "{paths:?}: {found:?}");
}

/// A folder with a recording, under the name that the drop-in gives it.
fn recorded() -> tempfile::TempDir {
    let (folder, fixture) = (texts(&[]), "tests/fixtures/v1/steps/fixture-27586.roctape");
    fs::copy(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(fixture),
        folder.path().join("27586_results.roctape"),
    )
    .unwrap();
    folder
}

#[test]
fn our_own_exports_beside_a_trace_change_nothing() {
    for folder in [recorded(), texts(&[("a_kernel_trace.csv", &kernels("k", 3, HOUR))])] {
        let (folder, before) = (folder.path(), counted(folder.path(), &["."]));
        for (words, name) in [("csv", "tables"), ("rocpd --since 1ns", "part.db"), ("chrome", "t.json.gz")] {
            export(folder, words, &folder.join(name));
            assert_eq!(counted(folder, &["."]), before, "{words}");
        }
        // Its times count from another origin.
        assert_counted(folder, &[".", "t.json.gz"], before.0, "left out t.json.gz: it repeats the run in");
    }
}

#[test]
fn a_glob_over_the_drop_ins_files_counts_once() {
    let folder = recorded();
    let (folder, before) = (folder.path(), counted(folder.path(), &["."]));
    export(folder, "csv --force", folder);
    fs::remove_file(folder.join(".roctape-export")).unwrap();
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = names.collect();
    assert_eq!(counted(folder, &Vec::from_iter(names.iter().map(String::as_str))), before);
    assert_eq!(counted(folder, &["."]), before);
}

#[test]
fn a_run_counts_once_under_any_name() {
    let text = kernels("k", 3, 100);
    let folder = texts(&[("a_kernel_trace.csv", &text), ("a_kernel_trace (1).csv", &text)]);
    let folder = folder.path();
    database(&text, &folder.join("a_results.db"));
    database(&text, &folder.join("renamed.db"));
    assert_eq!(counted(folder, &["./a_kernel_trace.csv", "a_results.db"]), (3, String::new()));
    assert_counted(folder, &["."], 3, "left out ./a_kernel_trace (1).csv: it repeats the run in");
    assert_counted(folder, &["a_kernel_trace.csv", "renamed.db"], 3, "it repeats the run in");
}

#[test]
fn ranks_that_do_exactly_the_same_are_not_merged() {
    let text = kernels("k", 3, 100);
    for other in [kernels("k", 3, 101), text.replace(",70,", ",71,")] {
        let job = texts(&[("a_kernel_trace.csv", &text), ("b_kernel_trace.csv", &other)]);
        assert_eq!(counted(job.path(), &["."]), (6, String::new()));
    }
}

#[test]
fn other_runs_under_one_name_are_read_and_said_to_be_separate() {
    // The larger is told apart by its first part.
    for count in [3, 12_000] {
        let folder = texts(&[("run_kernel_trace.csv", &kernels("new", count, HOUR))]);
        database(&kernels("old", 2, 100), &folder.path().join("run_results.db"));
        assert_counted(folder.path(), &["."], count + 2, "2 separate runs");
        let zipped = folder.path().join("run_kernel_trace.csv.gz");
        fs::write(zipped, gzip(kernels("newer", 5, 2 * HOUR).as_bytes())).unwrap();
        assert_counted(folder.path(), &["."], count + 7, "3 separate runs");
    }
}

#[test]
fn the_warning_of_separate_runs_names_all_files_of_each() {
    let calls = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n\
                 HIP_RUNTIME_API,hipLaunchKernel,70,70,1,90,95\n";
    let folder = texts(&[
        ("a_hip_api_trace.csv", calls),
        ("a_kernel_trace.csv", &kernels("old", 3, 100)),
        ("b_kernel_trace.csv", &kernels("new", 2, HOUR)),
    ]);
    let files = "`./a_{hip_api_trace.csv,kernel_trace.csv}`, `./b_kernel_trace.csv`";
    assert_counted(folder.path(), &["."], 5, files);
}

#[test]
fn a_large_table_of_the_same_run_is_not_read_to_its_end() {
    let text = kernels("k", 12_000, 100);
    let folder = texts(&[("run_kernel_trace.csv", &format!("{text}this,would\nbe,refused\n{text}"))]);
    database(&text, &folder.path().join("run_results.db"));
    assert_eq!(counted(folder.path(), &["."]), (12_000, String::new()));
}

#[test]
fn what_our_own_files_hide_is_named_and_can_be_read() {
    let folder = recorded();
    let (folder, own) = (folder.path(), counted(folder.path(), &["."]).0);
    fs::create_dir(folder.join("other")).unwrap();
    fs::write(folder.join("other/kernel_trace.csv"), kernels("k", 3, 100)).unwrap();
    assert_counted(folder, &["."], own, "name these to read them: ./other/kernel_trace.csv");
    assert_eq!(counted(folder, &[".", "other/kernel_trace.csv"]).0, own + 3);
}

#[test]
fn whole_tables_win_over_a_cut_file() {
    let folder = texts(&[("run_kernel_trace.csv", &kernels("k", 200, 100))]);
    let (folder, cut) = (folder.path(), folder.path().join("run_results.db"));
    database(&kernels("k", 200, 100), &cut);
    let bytes = fs::read(&cut).unwrap();
    for tenths in [3, 6, 9] {
        fs::write(&cut, &bytes[..bytes.len() / 10 * tenths]).unwrap();
        assert_counted(folder, &["."], 200, "run_results.db");
        assert_eq!(fields("info", folder, "complete imported_from"), json!([[true, "rocprofv3 CSV"]]));
    }
}

const V1: &str = "Index,KernelName,gpu-id,pid,grd,Waves,BeginNs,EndNs,DurationNs\n\
                  0,a.kd,0,7,64,4,1000,1400,400\n1,a.kd,0,7,64,6,2000,2500,500\n";

#[test]
fn rocprofs_table_wins_over_its_json_without_kernels() {
    let events = r#"{"traceEvents":[{"args":{"name":"CPU HIP API"},"ph":"M","pid":2,"name":"process_name","sort_index":0},
        {"ph":"X","name":"hipMalloc","pid":2,"tid":7,"ts":"1","dur":"1","args":{"BeginNs":"900","EndNs":"1100",
        "pid":"7","tid":"7","Name":"hipMalloc"}}]}"#;
    let folder = texts(&[("results.csv", V1), ("results.json", events)]);
    assert_eq!(totals("api", &folder.path().join("results.json")), json!([["hipMalloc", 1, 200]]));
    assert_counted(folder.path(), &["."], 2, "left out ./results.json: it lacks the run's kernels");
}

#[test]
fn a_cut_in_rocprofs_last_duration_is_noticed() {
    for (cut, is_whole) in [(1, true), (2, false)] {
        let folder = texts(&[("results.csv", &V1[..V1.len() - cut])]);
        assert_eq!(totals("kernels", folder.path()), json!([["a", 2, 900]]));
        assert_eq!(json("info", folder.path()).warns("cut short"), !is_whole);
    }
}

#[test]
fn columns_that_pandas_and_its_user_added_change_nothing() {
    let with = |text: &str, heading: &str| -> String {
        let cells =
            |row| if row == 0 { (heading, "duration_us,Time (ms),speedup") } else { ("5", "1.5,2,3") };
        text.lines()
            .enumerate()
            .map(|(row, line)| format!("{},{line},{}\n", cells(row).0, cells(row).1))
            .collect()
    };
    let long = crate::csv::counter_collection(&[
        (1, "a", "Waves", "4.000000", 10, 20),
        (2, "a", "Waves", "6.000000", 30, 40),
    ]);
    for heading in ["index", "", "Unnamed: 0"] {
        for text in [V1, &long] {
            let folder = texts(&[("saved.csv", &with(text, heading))]);
            assert_eq!(fields("report kernels", folder.path(), "calls"), json!([[2]]));
            let counters = fields("report counters", folder.path(), "counter dispatches total");
            assert_eq!(counters, json!([["Waves", 2, 10.0]]), "{heading}");
        }
    }
}

#[test]
fn the_table_may_be_named_anywhere_and_info_describes_the_real_files() {
    let files = [
        ("agent_info_rank0.csv", "Node_Id,Logical_Node_Id,Agent_Type,Name\n2,2,GPU,gfx90a\n"),
        ("kernel_trace_rank0.csv", &kernels("k", 1, 100)),
        ("marker_api_trace_rank0.csv", &api_trace(&[("MARKER_CORE_RANGE_API", "step", 70, 1, 50, 90)])),
    ];
    let folder = texts(&files);
    assert_eq!(fields("report ranges", folder.path(), "name kernel_ns"), json!([["step", 7]]));
    let bytes: usize = files.iter().map(|(_, text)| text.len()).sum();
    let info = fields("info", folder.path(), "file file_bytes format_version imported_from");
    assert_eq!(info, json!([[folder.path().join(files[1].0), bytes, null, "rocprofv3 CSV"]]));
    assert!(json("info", &folder.path().join(files[1].0)).rows[0]["gpus"].to_string().contains("gfx90a"));
}

#[test]
fn an_export_without_events_is_an_empty_trace() {
    let out = texts(&[]);
    export(recorded().path(), "csv --since 1000s", out.path());
    assert!(json("report kernels", out.path()).warns("the trace holds no events"));
}

#[test]
fn a_csv_export_without_calls_keeps_each_kernel_in_its_own_range() {
    let step = |id, start_ns| ("MARKER_CORE_RANGE_API", "step", 70, id, start_ns, start_ns + 50);
    let trace = texts(&[
        (
            "kernel_trace.csv",
            &kernel_trace(&[("a", 8, 110, 117), ("b", 9, 210, 213), ("outside", 0, 400, 401)]),
        ),
        ("marker_api_trace.csv", &api_trace(&[step(8, 100), step(9, 200)])),
    ]);
    let out = texts(&[]);
    export(trace.path(), "csv", out.path());
    assert_eq!(fields("report ranges", out.path(), "name kernels kernel_ns"), json!([["step", 2, 10]]));
    let ids = |name: &str, column: usize| -> Vec<String> {
        let text = fs::read_to_string(out.path().join(name)).unwrap();
        text.lines().skip(1).map(|line| line.split(',').nth(column).unwrap().into()).collect()
    };
    assert_eq!(ids("70_kernel_trace.csv", 8)[..2], ids("70_marker_api_trace.csv", 4));
}

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn real_folders_of_the_corpus() {
    assert!(json("report kernels", &corpus("v3csv-llama-decode")).warns("3 separate runs"));
    for name in ["v1-hipcourse-systrace", "v1-llama", "v3csv-hipcourse-systrace"] {
        assert!(!json("report kernels", &corpus(name)).warns("left out"), "{name}");
    }
    let folder = texts(&[]);
    for (from, to) in [("pmc_perf.csv", "mine.csv"), ("timestamps.csv", "timestamps.csv")] {
        fs::copy(corpus("compute-mi200").join(from), folder.path().join(to)).unwrap();
    }
    assert_counted(folder.path(), &["."], 3, "left out ./timestamps.csv");
}
