//! `roctape mcp`, over raw JSON-RPC and through the official Python client.

mod annotate;
mod cancelling;
mod client;
#[path = "../import/support.rs"]
#[allow(dead_code)]
mod command;
#[path = "../../analyzer/tests/reports/fixture.rs"]
#[allow(dead_code)]
mod fixture;
mod guards;
mod paging;
mod programs;
mod protocol;
mod python;

use std::path::Path;

use fixture::{Recording, kernel};
use tempfile::TempDir;

/// Writes the trace `run`. Kernel `i` starts at `i` µs, is named `k{i % names}`, and lasts `1 + i % 7` ns.
fn write_trace(home: &Path, kernels: u64, names: u64) {
    std::fs::create_dir_all(home.join("run")).unwrap();
    let mut recording = Recording::new(home.join("run"), 1);
    (0..names).for_each(|id| recording.symbol(id, &format!("k{id}")));
    recording.push_all((0..kernels).map(|i| kernel(i % names, i * 1000, 1 + i as i64 % 7)));
    recording.finish();
}

/// A working folder for the server, with that trace.
fn home(kernels: u64, names: u64) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    write_trace(home.path(), kernels, names);
    home
}

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let name = |entry: std::io::Result<std::fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
    let mut names: Vec<_> = std::fs::read_dir(folder).unwrap().map(name).collect();
    names.sort();
    names
}
