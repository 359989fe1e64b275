//! Runs `roctape export`, and the Python that reads its output.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// An export in a temporary folder.
pub struct Exported {
    pub path: PathBuf,
    pub stderr: String,
    _folder: TempDir,
}

/// `words` are the format and any further flags, such as `chrome --since 1us`.
pub fn export_to(words: &str, trace: &Path, output: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.args(["export", "--to"]).args(words.split(' ')).arg(trace).arg("-o").arg(output).output().unwrap()
}

pub fn export(words: &str, trace: &Path) -> Exported {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("exported");
    let output = export_to(words, trace, &path);
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    Exported { path, stderr, _folder: folder }
}

/// The trace of `roctape demo`: the real recorder on the stand-in runtime.
pub fn demo() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let output = crate::command::run("demo -o", folder.path());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
}

/// The JSON that a script of this folder prints.
pub fn python(script: &str, path: &Path, args: &[&str]) -> Value {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/export").join(script);
    let output = Command::new("python3").arg(script).arg(path).args(args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// An array for each object, of the fields that `keys` lists with spaces between them.
pub fn pick<'a>(objects: impl IntoIterator<Item = &'a Value>, keys: &str) -> Value {
    objects
        .into_iter()
        .map(|object| keys.split(' ').map(|key| object[key].clone()).collect::<Value>())
        .collect()
}

/// A report's names, counts and totals, by name.
pub fn reported(report: &str, trace: &Path) -> Value {
    let mut rows = crate::command::json(&format!("report {report}"), trace).rows;
    rows.sort_by(|one, other| one["name"].as_str().cmp(&other["name"].as_str()));
    pick(&rows, "name calls total_ns")
}

/// What [`reported`] gives for events with these names and durations.
pub fn totals<'a>(events: impl Iterator<Item = (&'a Value, u64)>) -> Value {
    let mut by_name = std::collections::BTreeMap::<_, (u64, u64)>::new();
    for (name, duration_ns) in events {
        let (calls, total_ns) = by_name.entry(name.as_str().unwrap()).or_default();
        (*calls, *total_ns) = (*calls + 1, *total_ns + duration_ns);
    }
    by_name.into_iter().map(|(name, (calls, total_ns))| serde_json::json!([name, calls, total_ns])).collect()
}

/// Real traces with timed kernels, in several formats.
pub fn timed_corpus() -> [PathBuf; 6] {
    [
        "v3csv-markers",
        "v3csv-hipcourse-systrace",
        "rocpd-flydsl",
        "rpd-matmul",
        "v1-hipcourse-systrace",
        "kineto-vllm-graph",
    ]
    .map(crate::command::corpus)
}
