//! The official Python SDK, as a client that shares no code with us.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::command;

/// Returns the count and the total time of the kernels, which every tool and the command line agree on.
fn page_through(trace: &Path) -> (u64, u64) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mcp/page_through.py");
    let output =
        Command::new("python3").arg(script).arg(env!("CARGO_BIN_EXE_roctape")).arg(trace).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = command::json("report kernels", trace).rows;
    let totals: serde_json::Map<_, _> = printed
        .iter()
        .map(|row| (row["name"].as_str().unwrap().into(), json!([row["calls"], row["total_ns"]])))
        .collect();
    let paged: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(paged, json!({"report": totals, "events": totals, "sql": totals}));
    let sum = |key: &str| printed.iter().map(|row| row[key].as_u64().unwrap()).sum();
    (sum("calls"), sum("total_ns"))
}

#[test]
#[ignore = "needs Python's mcp package"]
fn the_python_sdk_pages_through_a_recording() {
    let folder = tempfile::tempdir().unwrap();
    assert!(command::run("demo -o", folder.path()).status.success());
    assert!(page_through(folder.path()).0 > 2000);
}

#[test]
#[ignore = "needs Python's mcp package, and the corpus"]
fn the_python_sdk_pages_through_a_corpus_file() {
    // rocprofv3's own statistics of this llama.cpp run.
    assert_eq!(page_through(&command::corpus("rocpd-llama-r9700/32432_results.db")), (5687, 82_887_453));
}
