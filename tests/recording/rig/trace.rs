//! A recorded folder, read both ways: through the command's reports, and row by row.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roctape_collector::format::{
    Cell, Column, FILE_EXTENSION, INDEX, Meaning, SegmentRef, Storage, Table, TextList, TraceFile, tables,
};
use serde_json::{Value, json};

use super::{Rig, Rows, files_in};

/// The samples' kernels, and what tests call them.
const SHORT_NAMES: [(&str, &str); 2] = [("_Z5scaleIfEvPT_", "scale"), ("_Z6reducePfi", "reduce")];

pub struct Trace<'a> {
    rig: &'a Rig,
    pub folder: PathBuf,
    pub processes: Vec<Process>,
}

impl<'a> Trace<'a> {
    pub fn open(rig: &'a Rig, folder: impl AsRef<Path>) -> Self {
        let folder = rig.path(folder);
        let mut files = files_in(&folder);
        files.retain(|file| file.extension().is_some_and(|ending| ending == FILE_EXTENSION));
        Self { rig, folder, processes: files.iter().map(|file| Process::read(file)).collect() }
    }

    #[track_caller]
    pub fn assert_whole(&self) {
        assert!(!self.processes.is_empty(), "there is no trace in {}", self.folder.display());
        for process in &self.processes {
            assert_eq!(process.file.damage(), []);
            assert_eq!(process.rows("endings").lines("outcome"), ["finished"]);
            process.rows("losses").assert_tally("cause count", &[]);
        }
    }

    /// The only one.
    #[track_caller]
    pub fn process(&self) -> &Process {
        assert_eq!(self.processes.len(), 1, "processes in {}", self.folder.display());
        &self.processes[0]
    }

    /// Of the only process.
    #[track_caller]
    pub fn rows(&self, table: &str) -> &Rows {
        self.process().rows(table)
    }

    /// The kind may have options after it.
    pub fn report(&self, kind: &str) -> Rows {
        self.json(&[&["report"], &*Vec::from_iter(kind.split(' '))].concat())
    }

    /// What a command prints for people, with its warnings.
    pub fn printed(&self, command: &str) -> String {
        let words: Vec<_> = command.split(' ').collect();
        let finished = self.rig.roctape(&words).arg(&self.folder).succeeds();
        (finished.stdout + &finished.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn info(&self) -> Rows {
        self.json(&["info"])
    }

    fn json(&self, command: &[&str]) -> Rows {
        let printed = self.rig.roctape(command).arg(&self.folder).arg("--format=json").succeeds().stdout;
        serde_json::from_str::<Value>(&printed).unwrap()["rows"].as_array().unwrap().iter().cloned().collect()
    }
}

pub struct Process {
    pub file: TraceFile,
    tables: BTreeMap<&'static str, Rows>,
}

impl Process {
    fn read(path: &Path) -> Self {
        let file = TraceFile::open(path).unwrap();
        // The walk meets any damage, and shows whether the index tells the truth.
        let walked = file.all_segments().iter().filter(|at| at.header.table != INDEX.id);
        assert!(file.listed_segments().eq(walked), "the index of {}", path.display());
        let mut tables = BTreeMap::new();
        // Definitions come first in this list.
        for table in tables::ALL {
            let mut rows = read_table(&file, table, file.segments(table));
            if table.shape.has_time() {
                add_names(&mut rows, table, &tables);
            }
            tables.insert(table.name, rows.into_iter().collect());
        }
        Self { file, tables }
    }

    /// A table's finished rows in time order, or its latest definitions.
    ///
    /// A range path is joined by `/`, and `operation` is the function's name. Calls and kernels also
    /// get a `name`; the samples' kernels are `scale` and `reduce`.
    #[track_caller]
    pub fn rows(&self, table: &str) -> &Rows {
        &self.tables[table]
    }

    /// Like [`Self::rows`], for what had begun and not ended at the last snapshot.
    pub fn open_rows(&self, table: &str) -> Rows {
        let table = tables::ALL.iter().find(|known| known.name == table).unwrap();
        let open = self.file.last_open_state().map_or(&[][..], |(_, open)| open);
        let mut rows =
            read_table(&self.file, table, open.iter().filter(|segment| segment.header.table == table.id));
        add_names(&mut rows, table, &self.tables);
        rows.into_iter().collect()
    }

    pub fn property(&self, key: &str) -> Option<String> {
        self.rows("properties").with("key", key).lines("value").pop()
    }

    pub fn pid(&self) -> u64 {
        self.property(tables::key::PID).unwrap().parse().unwrap()
    }

    /// The call that launched a kernel, copy or allocation.
    #[track_caller]
    pub fn call_of(&self, launched: &Value) -> Value {
        self.rows("calls").with("id", launched["call"].clone()).one()
    }
}

fn read_table<'a>(
    file: &TraceFile,
    table: &Table,
    segments: impl Iterator<Item = &'a SegmentRef>,
) -> Vec<Value> {
    let (mut rows, mut words) = (Vec::new(), Vec::new());
    for segment in segments {
        let segment = file.read(segment).unwrap();
        let (texts, first) = (segment.texts().unwrap(), rows.len());
        rows.resize(first + segment.header().rows as usize, json!({}));
        for (position, column) in table.columns.iter().enumerate() {
            segment.column(position, &mut words).unwrap();
            for (row, &word) in rows[first..].iter_mut().zip(&words) {
                row[column.name] = decode(column, word, &texts);
            }
        }
    }
    if table.shape.has_time() {
        rows.sort_by_key(|row| row[table.columns[0].name].as_u64());
        return rows;
    }
    let key = |row: &Value| (row["id"].as_u64(), row[table.columns[0].name].to_string());
    rows.into_iter().map(|row| (key(&row), row)).collect::<BTreeMap<_, _>>().into_values().collect()
}

fn decode(column: &Column, word: u64, texts: &TextList) -> Value {
    match column.storage {
        Storage::Unsigned => word.into(),
        Storage::Signed => i64::from_word(word).into(),
        Storage::Optional => Option::<u64>::from_word(word).into(),
        Storage::Flag => bool::from_word(word).into(),
        Storage::Real => f64::from_word(word).into(),
        Storage::Text => (word != 0).then(|| texts.path(Cell::from_word(word)).join("/")).into(),
        Storage::Choice(names) => word.checked_sub(1).map(|index| names[index as usize]).into(),
    }
}

fn add_names(rows: &mut [Value], table: &Table, definitions: &BTreeMap<&str, Rows>) {
    let name_in = |defining: &str, id: &Value| {
        let defined = &definitions[defining];
        let position = defined.binary_search_by_key(&id.as_u64(), |row| row["id"].as_u64()).ok()?;
        defined[position]["name"].as_str()
    };
    for row in rows {
        for column in table.columns {
            if column.meaning == Meaning::Operation {
                row[column.name] = name_in("operations", &row[column.name]).into();
            } else if column.meaning == Meaning::Symbol {
                row["name"] = name_in("symbols", &row[column.name]).map(short_name).into();
            }
        }
        if table.name == "calls" {
            row["name"] = row["operation"].clone();
        }
    }
}

fn short_name(symbol: &str) -> &str {
    let name = symbol.trim_end_matches(".kd");
    SHORT_NAMES.iter().find(|(mangled, _)| *mangled == name).map_or(name, |(_, short)| short)
}
