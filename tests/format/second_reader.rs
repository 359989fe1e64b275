//! `reader.py` knows only the specification, and must find the same rows as roctape's own reader.

use std::fs;
use std::path::Path;
use std::process::Command;

use roctape_collector::format::{Cell, Column, Meaning, Storage, TextList, TraceFile};
use serde_json::{Value, json};

use crate::damage::saved;
use crate::draft::table_of;
use crate::index::indexed;
use crate::{FIXTURES, fixture};

fn cell(column: &Column, word: u64, texts: &TextList) -> Value {
    match column.storage {
        Storage::Unsigned => json!(word),
        Storage::Signed => json!(i64::from_word(word)),
        Storage::Optional => json!(Option::<u64>::from_word(word)),
        Storage::Flag => json!(bool::from_word(word)),
        Storage::Real => json!(f64::from_word(word)),
        Storage::Choice(names) => json!(names.get((word as usize).wrapping_sub(1))),
        Storage::Text if column.meaning == Meaning::Path => json!(texts.path(Cell::from_word(word))),
        Storage::Text => json!(texts.get(Cell::from_word(word))),
    }
}

fn own_rows(path: &Path) -> Vec<Value> {
    let file = TraceFile::open(path).unwrap();
    let (mut rows, mut words) = (Vec::new(), Vec::new());
    for segment in file.all_segments().iter().filter_map(|at| file.read(at).ok()) {
        let (header, texts) = (segment.header(), segment.texts().unwrap());
        let (table, first) = (table_of(header.table).unwrap(), rows.len());
        rows.resize(first + header.rows as usize, json!({"table": table.name, "open": header.open}));
        for (position, column) in table.columns.iter().enumerate() {
            segment.column(position, &mut words).unwrap();
            for (row, &word) in rows[first..].iter_mut().zip(&words) {
                row["cells"][column.name] = cell(column, word, &texts);
            }
        }
    }
    rows
}

#[test]
#[ignore = "needs Python"]
fn a_reader_written_from_the_specification_finds_the_same_rows() {
    let mut bytes = fs::read(fixture("steps")).unwrap();
    bytes.truncate(bytes.len() - 700);
    bytes[20] ^= 1;
    bytes[5000] ^= 1;
    let (damaged, indexed) = (saved(&bytes), saved(&indexed(1600)));

    for path in FIXTURES.map(fixture).into_iter().chain([damaged.path().into(), indexed.path().into()]) {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format/reader.py");
        let output = Command::new("python3").arg(script).arg(&path).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let theirs: Vec<Value> =
            serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
        // Through text too, since the parser may be off in a real number's last digit.
        let own: Vec<Value> = serde_json::from_str(&json!(own_rows(&path)).to_string()).unwrap();
        assert!(own.len() > 100);
        assert_eq!(theirs.len(), own.len(), "{}", path.display());
        theirs.iter().zip(&own).for_each(|(theirs, own)| assert_eq!(theirs, own));
    }
}
