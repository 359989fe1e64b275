//! What the command makes of files that are cut, damaged, from the future, or built to be costly.

use std::fs;
use std::ops::Range;

use roctape_collector::format::tables::{Call, Kernel, Operation, Symbol};
use roctape_collector::format::{Row, TraceFile};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::draft::{Draft, FILE_HEADER_BYTES, HEADER_BYTES};
use crate::{columns, fixture, kernels, printed, roctape};

pub fn saved(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::with_suffix(".roctape").unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

/// The `steps` fixture, and the place and content of each of its segments.
fn steps() -> (Vec<u8>, Vec<(Range<usize>, Draft)>) {
    let file = TraceFile::open(&fixture("steps")).unwrap();
    let segments = file.all_segments().iter().map(|at| {
        let start = at.offset as usize;
        let end = start + HEADER_BYTES + at.header.payload_bytes as usize;
        (start..end, Draft::of(&file.read(at).unwrap()).unwrap())
    });
    (fs::read(file.path()).unwrap(), segments.collect())
}

fn kernel_rows(draft: &Draft) -> u32 {
    if draft.table == Kernel::TABLE.id && draft.flags == 0 { draft.rows } else { 0 }
}

#[test]
fn a_cut_file_yields_its_whole_segments_and_says_that_it_is_unfinished() {
    let (bytes, segments) = steps();
    let of_kernels = segments.iter().filter(|(_, draft)| kernel_rows(draft) > 0);
    let edges = of_kernels.flat_map(|(place, _)| [place.start + 1, place.end - 1, place.end]);
    for len in (0..=17).chain((0..bytes.len()).step_by(499)).chain(edges).chain([bytes.len() - 1]) {
        let whole = segments.iter().filter(|(place, _)| place.end <= len);
        let expected: u32 = whole.map(|(_, draft)| kernel_rows(draft)).sum();
        let found = columns(&["info"], saved(&bytes[..len]).path(), &["kernels", "complete"]);
        assert_eq!(
            (found[0][0].as_u64().unwrap_or(0), &found[0][1]),
            (expected.into(), &json!(false)),
            "{len}"
        );
    }
}

#[test]
fn a_damaged_segment_costs_only_itself() {
    let (bytes, segments) = steps();
    for (place, draft) in
        segments.iter().filter(|(_, draft)| [Kernel::TABLE.id, Symbol::TABLE.id].contains(&draft.table))
    {
        for at in [place.start + 5, place.end - 1] {
            let mut damaged = bytes.clone();
            damaged[at] ^= 0x10;
            let file = saved(&damaged);
            assert_eq!(
                columns(
                    &["info"],
                    file.path(),
                    &["kernels", "copies", "ranges", "damaged_segments", "complete"]
                ),
                json!([[40 - kernel_rows(draft), 10, 30, 1, false]]),
                "byte {at}"
            );
            assert!(!kernels(file.path()).to_string().contains("unknown"), "byte {at} cost a name");
        }
    }
}

#[test]
fn a_newer_version_is_refused_by_name() {
    let (mut bytes, _) = steps();
    bytes[8] = 2;
    let file = saved(&bytes);
    let output = roctape(&["report"], file.path());
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && output.stdout.is_empty());
    assert!(message.contains(&format!("{} has format version 2", file.path().display())), "{message}");
}

#[test]
fn unknown_tables_columns_and_flags_are_skipped() {
    let (bytes, segments) = steps();
    let mut future = bytes[..FILE_HEADER_BYTES].to_vec();
    for (_, mut draft) in segments {
        future.extend(Draft { table: 900, min_ns: 0, max_ns: u64::MAX, ..draft.clone() }.to_bytes());
        draft
            .columns
            .resize(draft.columns.len() + 40, (0..draft.rows).map(|row| 1000 * u64::from(row) + 7).collect());
        draft.flags |= 0x8000;
        future.extend(draft.to_bytes());
    }
    let file = saved(&future);
    for words in [&["report"][..], &["report", "calls"]] {
        assert_eq!(printed(words, file.path()), printed(words, &fixture("steps")));
    }
}

#[test]
fn a_small_segment_cannot_stand_for_gigabytes() {
    let constant_rows = Draft { table: Kernel::TABLE.id, rows: 1 << 16, ..Draft::default() };
    let shared_name = Draft {
        table: Symbol::TABLE.id,
        rows: 4000,
        columns: vec![(1000..5000).collect(), vec![], vec![1]],
        texts: vec![(0, vec![b'x'; 1 << 20])],
        ..Draft::default()
    };
    let mut deep_paths =
        Draft { table: Call::TABLE.id, rows: 1, columns: vec![vec![]; 8], ..Draft::default() };
    deep_paths.texts = (0..1024).map(|parent| (parent, vec![b'x'; 1000])).collect();
    for costly in [constant_rows, shared_name, deep_paths] {
        let (mut bytes, _) = steps();
        bytes.splice(FILE_HEADER_BYTES..FILE_HEADER_BYTES, costly.to_bytes());
        let file = saved(&bytes);
        let calls = printed(&["report", "calls"], file.path());
        assert!(calls["warnings"].to_string().contains("damaged"), "{}", calls["warnings"]);
        assert_eq!(kernels(file.path()), kernels(&fixture("steps")));
    }
}

#[test]
fn a_huge_function_name_is_not_repeated_for_each_call() {
    let (mut bytes, _) = steps();
    let (columns_of_name, texts) = (vec![vec![9999], vec![], vec![1]], vec![(0, vec![b'x'; 200_000])]);
    bytes.extend(
        Draft { table: Operation::TABLE.id, rows: 1, columns: columns_of_name, texts, ..Draft::default() }
            .to_bytes(),
    );
    let of_call = vec![vec![], vec![], vec![], vec![], vec![9999]];
    bytes.extend(Draft { table: Call::TABLE.id, rows: 1, columns: of_call, ..Draft::default() }.to_bytes());
    let first = columns(&["report", "calls", "--limit", "1"], saved(&bytes).path(), &["name"]);
    assert_eq!(first, json!([["x".repeat(1024)]]));
}
