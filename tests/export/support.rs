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
