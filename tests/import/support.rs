//! Runs the command on files that a test wrote, or on the corpus.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub struct Printed {
    pub rows: Vec<Value>,
    pub warnings: Vec<String>,
}

impl Printed {
    /// The row with this `name`.
    pub fn named(&self, name: &str) -> &Value {
        self.rows
            .iter()
            .find(|row| row["name"] == name)
            .unwrap_or_else(|| panic!("no {name} in {:?}", self.rows))
    }

    pub fn warns(&self, part: &str) -> bool {
        self.warnings.iter().any(|warning| warning.contains(part))
    }
}

/// `words` are separated by spaces, such as `report kernels`.
pub fn run(words: &str, trace: &Path) -> Output {
    Command::new(env!("CARGO_BIN_EXE_roctape")).args(words.split(' ')).arg(trace).output().unwrap()
}

pub fn json(words: &str, trace: &Path) -> Printed {
    let output = run(&format!("{words} --format json"), trace);
    assert!(output.status.success(), "{}: {}", trace.display(), String::from_utf8_lossy(&output.stderr));
    let mut printed: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut take = |key: &str| printed[key].take();
    Printed {
        rows: serde_json::from_value(take("rows")).unwrap(),
        warnings: serde_json::from_value(take("warnings")).unwrap(),
    }
}

/// Some columns of each row of a report, both separated by spaces.
pub fn figures(report: &str, trace: &Path, columns: &str) -> Vec<String> {
    let shown = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), String::from);
    let line = |row: &Value| Vec::from_iter(columns.split(' ').map(|name| shown(&row[name]))).join(" ");
    json(&format!("report {report}"), trace).rows.iter().map(line).collect()
}

/// The message with which the command refuses its input.
pub fn refusal(words: &str, trace: &Path) -> String {
    let output = run(words, trace);
    assert_eq!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(&output.stdout));
    String::from_utf8(output.stderr).unwrap()
}

/// A folder with these files, by name and content.
pub fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, content).unwrap();
    encoder.finish().unwrap()
}

pub fn corpus(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("ROCTAPE_CORPUS").expect("ROCTAPE_CORPUS names the corpus")).join(path)
}
