//! JSON traces: each format on a small file with known answers, and then all as people save them.

mod kineto;
mod rocprof;
mod rocprofv3;
mod saved;

use std::path::PathBuf;

use roctape_analyzer::model::Trace;
use roctape_collector::format::Row;
use serde_json::Value;

use crate::support::{self, Printed};

/// A file in a folder of its own.
struct Sample {
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Sample {
    fn new(content: impl AsRef<[u8]>) -> Self {
        let folder = support::folder(&[("trace.json", content.as_ref())]);
        Self { path: folder.path().join("trace.json"), _folder: folder }
    }

    fn json(&self, words: &str) -> Printed {
        support::json(words, &self.path)
    }

    /// A sorted line for each row, with the fields named in `columns`.
    fn lines(&self, words: &str, columns: &str) -> Vec<String> {
        let cell = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
        let line = |row: &Value| columns.split(' ').map(|key| cell(&row[key])).collect::<Vec<_>>().join(" ");
        let mut lines: Vec<_> = self.json(words).rows.iter().map(line).collect();
        lines.sort();
        lines
    }

    fn trace(&self) -> Trace {
        Trace::open(&[&self.path]).unwrap()
    }

    /// A table's rows, for the columns that no report prints.
    fn rows<R: Row, K: Ord>(&self, key: impl Fn(&R) -> K) -> Vec<R> {
        let mut rows = Vec::new();
        self.trace().scan(R::TABLE).all_columns().for_each(|batch| rows.extend(batch.rows::<R>())).unwrap();
        rows.sort_by_key(key);
        rows
    }
}
