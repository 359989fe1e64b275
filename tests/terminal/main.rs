//! The command as a person at a terminal meets it: progress, Ctrl-C and completion.

mod completions;
#[path = "../../analyzer/tests/reports/fixture.rs"]
#[allow(dead_code)]
mod fixture;
mod progress;
mod pty;
mod stopping;

use std::path::{Path, PathBuf};
use std::process::Command;

const ENDLESS: &str = "WITH t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT count(*) FROM t";

/// Runs in `folder`, which is also its temporary one.
fn roctape(folder: impl AsRef<Path>, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.args(words.split(' ')).current_dir(&folder).env("TMPDIR", folder.as_ref());
    command
}

/// A folder that holds `1.roctape`.
fn trace(kernels: u64) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut file = fixture::Recording::new(&folder, 1);
    file.push_all((0..kernels).map(|at| fixture::kernel(1, at * 10, 5)));
    file.finish();
    folder
}

/// A named pipe, `pipe`, in which a writer sticks until the test reads.
fn pipe_in(folder: impl AsRef<Path>) -> PathBuf {
    let path = folder.as_ref().join("pipe");
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
    path
}
