//! The index makes reading quick, and nothing that happens to it changes what is read.

use roctape_analyzer::model::{Trace, Window};
use roctape_collector::format::tables::{Call, Ending, Kernel, OpenState, Outcome, Symbol};
use roctape_collector::format::{INDEX, Row, SegmentRef, TraceFile, TraceWriter};
use serde_json::json;

use crate::damage::saved;
use crate::draft::{Draft, HEADER_BYTES};
use crate::{columns, mutation, printed};

/// Enough for a branch of 16 leaves, two more leaves, and a tail.
const BATCHES: u64 = 1600;
const BATCH_NS: u64 = 1000;

/// Each batch has a kernel that lasts its number, and an open state with an open call.
pub fn indexed(batches: u64) -> Vec<u8> {
    let mut writer = TraceWriter::new(Vec::new());
    let name = writer.texts.text("gemm");
    writer.push(&Symbol { id: 7, name, ..Symbol::default() }).unwrap();
    for batch in 0..batches {
        let start_ns = batch * BATCH_NS;
        writer.push(&Kernel { start_ns, duration_ns: batch as i64, symbol: 7, ..Kernel::default() }).unwrap();
        writer.flush().unwrap();
        writer.push(&Call { start_ns, ..Call::default() }).unwrap();
        writer.flush_open().unwrap();
        writer.push(&OpenState { time_ns: start_ns, ..OpenState::default() }).unwrap();
        writer.flush().unwrap();
    }
    writer.push(&Ending { time_ns: batches * BATCH_NS, outcome: Some(Outcome::Finished) }).unwrap();
    writer.finish().unwrap()
}

fn open(bytes: &[u8]) -> TraceFile {
    TraceFile::open(saved(bytes).path()).unwrap()
}

fn place(at: &SegmentRef) -> std::ops::Range<usize> {
    at.offset as usize..at.offset as usize + HEADER_BYTES + at.header.payload_bytes as usize
}

fn index_segments(bytes: &[u8]) -> Vec<SegmentRef> {
    open(bytes).all_segments().iter().filter(|at| at.header.table == INDEX.id).copied().collect()
}

#[track_caller]
fn assert_lists_what_a_walk_finds(bytes: &[u8]) {
    let file = open(bytes);
    let walked = || file.all_segments().iter().filter(|at| at.header.table != INDEX.id);
    assert!(file.listed_segments().eq(walked()));
    let kernels = walked().filter(|at| at.header.table == Kernel::TABLE.id).count();
    assert_eq!(file.extent(Kernel::TABLE).map_or(0, |extent| extent.rows), kernels as u64);
}

#[test]
fn a_window_reads_only_its_own_stretch_of_the_file() {
    let mut bytes = indexed(BATCHES);
    let index = index_segments(&bytes);
    assert_eq!(index.len(), 19);
    // All but the first leaf's stretch, with the definitions, and the tenth's, with batches 768 to 852.
    bytes[place(&index[0]).end..place(&index[8]).end].fill(0);
    bytes[place(&index[9]).end..place(&index[15]).end].fill(0);
    let file = saved(&bytes);
    let window = ["report", "kernels", "--since", "800000ns", "--until", "810000ns"];
    let figures = columns(&window, file.path(), &["name", "calls", "total_ns"]);
    assert_eq!(figures, json!([["gemm", 10, (800..810).sum::<u64>()]]));
    assert_eq!(printed(&window, file.path())["warnings"], json!([]));
    let warnings = printed(&["report", "kernels"], file.path())["warnings"].to_string();
    assert!(warnings.contains("damaged"), "{warnings}");
}

#[test]
fn every_window_has_its_kernels() {
    let file = saved(&indexed(BATCHES));
    let trace = Trace::open(&[file.path()]).unwrap();
    assert_eq!(trace.span_ns(), (BATCHES - 1) * (BATCH_NS + 1));
    for first in 0..BATCHES {
        let window = Window { since_ns: first * BATCH_NS, until_ns: (first + 2) * BATCH_NS };
        let mut durations: Vec<i64> = Vec::new();
        let scan = trace.scan(Kernel::TABLE).columns(&["duration_ns"]).starting_in(window);
        scan.for_each(|batch| durations.extend(batch.column::<i64>("duration_ns"))).unwrap();
        assert_eq!(durations, Vec::from_iter(first as i64..BATCHES.min(first + 2) as i64));
    }
}

#[test]
fn a_cut_or_damaged_index_loses_nothing() {
    let bytes = indexed(BATCHES);
    for at in index_segments(&bytes).iter().skip(13) {
        let place = place(at);
        for edge in [place.start, place.start + 9, place.start + HEADER_BYTES, place.end - 1, place.end] {
            assert_lists_what_a_walk_finds(&bytes[..edge]);
        }
        for byte in [place.start + 9, place.end - 1] {
            let mut damaged = bytes.clone();
            damaged[byte] ^= 0x10;
            assert_lists_what_a_walk_finds(&damaged);
            let found = columns(&["info"], saved(&damaged).path(), &["kernels", "damaged_segments"]);
            assert_eq!(found, json!([[BATCHES, 1]]), "byte {byte}");
        }
    }
}

#[test]
fn an_index_is_not_believed_once_bytes_have_moved() {
    let mut bytes = indexed(BATCHES);
    bytes.drain(place(open(&bytes).segments(Kernel::TABLE).nth(500).unwrap()));
    assert_lists_what_a_walk_finds(&bytes);
    assert_eq!(open(&bytes).damage().len(), 1, "the missing segment goes unreported");
}

#[test]
fn an_open_state_is_found_wherever_an_index_segment_falls() {
    for batches in [85, 86, 170, 171, 172, 256, 257] {
        let file = open(&indexed(batches));
        let (state, open) = file.last_open_state().unwrap();
        let found = (state.header.max_ns, open.len(), open[0].header.table);
        assert_eq!(found, ((batches - 1) * BATCH_NS, 1, Call::TABLE.id));
    }
}

#[test]
fn damage_to_a_listed_segment_is_reported_once() {
    let bytes = indexed(BATCHES);
    let place = place(open(&bytes).segments(Kernel::TABLE).nth(500).unwrap());
    for byte in [place.start + 5, place.end - 1] {
        let mut damaged = bytes.clone();
        damaged[byte] ^= 0x10;
        let file = saved(&damaged);
        let report = printed(&["report", "kernels"], file.path());
        assert_eq!(report["rows"][0]["calls"], BATCHES - 1);
        assert!(report["warnings"].to_string().contains("skipped 1 damaged segment"), "{report}");
        assert_eq!(
            columns(&["info"], file.path(), &["kernels", "damaged_segments"]),
            json!([[BATCHES - 1, 1]])
        );
    }
}

#[test]
fn a_copied_file_gets_an_index_of_its_own() {
    let original = open(&indexed(BATCHES));
    let mut writer = TraceWriter::new(Vec::new());
    for at in &original.all_segments()[100..] {
        writer.copy(&original.read(at).unwrap()).unwrap();
    }
    let bytes = writer.finish().unwrap();
    assert_eq!(index_segments(&bytes).len(), 19);
    assert_lists_what_a_walk_finds(&bytes);
}

/// The file up to one of its index segments, which is changed and keeps right checksums.
fn ending_with_forged(bytes: &[u8], at: &SegmentRef, forge: impl FnOnce(&mut Draft)) -> Vec<u8> {
    let mut draft = Draft::of(&open(bytes).read(at).unwrap()).unwrap();
    forge(&mut draft);
    [&bytes[..at.offset as usize], &draft.to_bytes()].concat()
}

#[test]
fn info_exposes_an_index_that_hides_segments() {
    let bytes = indexed(100);
    let forged = ending_with_forged(&bytes, &index_segments(&bytes)[0], |draft| {
        draft.columns[INDEX.position("table")][2] = 900;
    });
    assert_eq!(columns(&["info"], saved(&forged).path(), &["kernels", "damaged_segments"]), json!([[84, 1]]));
}

#[test]
fn a_forged_index_harms_no_view() {
    let bytes = indexed(BATCHES);
    let index = index_segments(&bytes);
    let mut random = mutation::Random(1);
    // Every column of a leaf, and of the branch.
    for (at, position) in
        [0, 16].into_iter().flat_map(|nth| (0..INDEX.columns.len()).map(move |at| (nth, at)))
    {
        for word in [0, 1, 1 << 40, u64::MAX] {
            let forged = ending_with_forged(&bytes, &index[at], |draft| {
                let row = random.below(2) * random.below(draft.rows as usize);
                draft.columns[position][row] = word;
            });
            mutation::read_every_way(&[saved(&forged).path()], &mut random);
        }
    }
}
