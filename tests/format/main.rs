//! The trace format as a promise: old files stay readable, and no file harms a reader.

mod damage;
mod draft;
mod index;
mod mutation;
mod second_reader;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};

const FIXTURES: [&str; 8] = ["steps", "graph", "killed", "hung", "sampled", "launched", "mpi", "paging"];
const SCALE: &str = "void scale<float>(float*)";
const REDUCE: &str = "reduce(float*, int)";

fn fixture(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1").join(name);
    let mut files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.find(|file| file.extension().is_some_and(|ending| ending == "roctape")).unwrap()
}

fn roctape(words: &[&str], trace: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.args(words).arg(trace).args(["--format", "json"]).output().unwrap()
}

fn printed(words: &[&str], trace: &Path) -> Value {
    let output = roctape(words, trace);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Some columns of each row that a command prints.
fn columns(words: &[&str], trace: &Path, keys: &[&str]) -> Value {
    let cells = |row: &Value| Value::from_iter(keys.iter().map(|&key| row[key].clone()));
    printed(words, trace)["rows"].as_array().unwrap().iter().map(cells).collect()
}

fn kernels(trace: &Path) -> Value {
    columns(&["report", "kernels"], trace, &["name", "calls", "min_ns", "max_ns"])
}

fn status(trace: &Path) -> Value {
    columns(&["info"], trace, &["format_version", "sdk_version", "simulated", "complete", "ending"])
}

#[test]
fn version_1_steps_are_read() {
    let trace = fixture("steps");
    assert_eq!(status(&trace), json!([[1, "1.0.0", false, true, "finished"]]));
    assert_eq!(kernels(&trace), json!([[REDUCE, 10, 1024, 1024], [SCALE, 30, 256, 256]]));
    assert_eq!(
        columns(&["report", "copies"], &trace, &["name", "calls", "bytes"]),
        json!([["host-to-device", 10, 10 * (4 << 20)]])
    );
    assert_eq!(
        columns(&["report", "ranges", "--sort", "name"], &trace, &["name", "calls", "kernels", "kernel_ns"]),
        json!([
            ["forward", 10, 30, 30 * 256],
            ["loss", 10, 10, 10 * 1024],
            ["step", 10, 40, 30 * 256 + 10 * 1024]
        ])
    );
    let calls = columns(&["report", "calls"], &trace, &["name", "args"]);
    let is_copy = |call: &&Value| call[0] == "hipMemcpyAsync" && call[1]["sizeBytes"] == "4194304";
    assert_eq!(calls.as_array().unwrap().iter().filter(is_copy).count(), 10);
}

#[test]
fn version_1_graph_replays_are_read() {
    let trace = fixture("graph");
    assert_eq!(status(&trace), json!([[1, "0.6.0", false, true, "finished"]]));
    assert_eq!(kernels(&trace), json!([[SCALE, 200, 256, 256]]));
    let calls = columns(&["report", "api"], &trace, &["name", "calls"]);
    for expected in [json!(["hipLaunchKernel", 100]), json!(["hipGraphLaunch", 2])] {
        assert!(calls.as_array().unwrap().contains(&expected), "{calls}");
    }
}

#[test]
fn version_1_of_a_killed_process_is_read() {
    let trace = fixture("killed");
    assert_eq!(status(&trace), json!([[1, "1.0.0", false, false, "salvaged"]]));
    assert_eq!(kernels(&trace), json!([[REDUCE, 3, 1024, 1024], [SCALE, 9, 256, 256]]));
}

#[test]
fn version_1_of_a_hung_process_is_read() {
    let trace = fixture("hung");
    assert_eq!(kernels(&trace), json!([[SCALE, 4, 256, 256]]));
    assert_eq!(columns(&["info"], &trace, &["complete", "pauses"]), json!([[false, 1]]));
    let warnings = printed(&["info"], &trace)["warnings"].to_string();
    assert!(warnings.contains("1 kernel had not finished"), "{warnings}");
    let last = columns(&["report", "last"], &trace, &["section", "name"]);
    for expected in
        [["open_calls", "hipDeviceSynchronize"], ["open_ranges", "hang"], ["unfinished_kernels", REDUCE]]
    {
        assert!(last.as_array().unwrap().contains(&json!(expected)), "{last}");
    }
}

#[test]
fn version_1_stacks_have_their_names_without_the_program() {
    let sampled = fixture("sampled");
    // The program spends 0.8 s and 0.2 s in them, and the last sample is lost to its exit.
    assert_eq!(
        columns(&["report", "stacks", "--limit", "2"], &sampled, &["function", "total_samples"]),
        json!([["heavy", 79], ["light", 20]])
    );
    assert_eq!(
        columns(&["report", "telemetry"], &sampled, &["name", "unit"]),
        json!([["CPU", "percent"], ["Resident memory", "bytes"]])
    );
    assert_eq!(
        columns(
            &["report", "stacks", "--by", "launch"],
            &fixture("launched"),
            &["name", "function", "kernels"]
        ),
        json!([[REDUCE, "backward", 10], [SCALE, "forward", 20]])
    );
}

#[test]
fn version_1_messages_and_migrations_are_read() {
    // A hundred doubles, five ints and three chars.
    assert_eq!(
        columns(
            &["report", "communication", "--by", "peer"],
            &fixture("mpi"),
            &["sender", "receiver", "bytes"]
        ),
        json!([[0, 1, 800 + 20 + 3]])
    );
    let paging = fixture("paging");
    assert_eq!(
        columns(&["report", "unified-memory"], &paging, &["cause", "bytes"]),
        json!([["gpu-fault", 512 * 4096], ["cpu-fault", 16 * 4096], ["prefetch", 0]])
    );
    assert_eq!(
        columns(&["report", "unified-memory", "--by", "fault"], &paging, &["access", "total_ns"]),
        json!([["write", 101_000], ["read", 300]])
    );
}

#[test]
fn seeded_mutations_harm_no_view() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for seed in 0..80 {
        println!("seed {seed}");
        let (mut random, original) =
            (mutation::Random(seed), fixture(FIXTURES[seed as usize % FIXTURES.len()]));
        fs::copy(&original, &file).unwrap();
        for _ in 0..6 {
            if let Some(mutant) = mutation::mutate_rows(file.path(), &mut random) {
                fs::write(&file, mutant).unwrap();
            }
        }
        let mut bytes = fs::read(&file).unwrap();
        for _ in 0..random.below(20) {
            let at = draft::FILE_HEADER_BYTES + random.below(bytes.len() - draft::FILE_HEADER_BYTES);
            bytes[at] ^= 1 << random.below(8);
        }
        draft::repair_checksums(&mut bytes);
        fs::write(&file, bytes).unwrap();
        // Beside the original, half the time, so that processes are merged too.
        mutation::read_every_way(&[file.path(), &original][..=random.below(2)], &mut random);
    }
}
