//! What is written is read back, and damage costs only what it touches.

use std::io::Write;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_collector::format::tables::{Call, Direction, Kernel, Operation, Range, Symbol};
use roctape_collector::format::{Damage, ReadError, Row, TraceFile, TraceWriter};

fn open(bytes: &[u8]) -> Result<TraceFile, ReadError> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    TraceFile::from_file(file, Path::new("test.roctape"))
}

/// The rows of the segments that can be read.
fn rows<R: Row>(trace: &TraceFile) -> Vec<R> {
    let segments = trace.segments(R::TABLE).filter_map(|segment| trace.read(segment).ok());
    segments.flat_map(|segment| segment.rows().unwrap()).collect()
}

/// A symbol, then three segments of ten kernels each. Returns the file and where each of those ends.
fn three_segments() -> (Vec<u8>, Vec<usize>) {
    let mut writer = TraceWriter::new(Vec::new());
    let name = writer.texts.text("gemm");
    writer.push(&Symbol { id: 7, name, ..Symbol::default() }).unwrap();
    for id in 0..30 {
        writer
            .push(&Kernel {
                start_ns: 1000 * id,
                duration_ns: 10,
                id: Some(id),
                symbol: 7,
                ..Kernel::default()
            })
            .unwrap();
        if id % 10 == 9 {
            writer.flush().unwrap();
        }
    }
    let bytes = writer.finish().unwrap();
    let starts = bytes.windows(4).enumerate().filter(|(_, magic)| magic == b"\xf5SEG").map(|(at, _)| at);
    let ends = starts.skip(3).chain([bytes.len()]).collect();
    (bytes, ends)
}

fn kernel_ids(trace: &TraceFile) -> Vec<u64> {
    rows::<Kernel>(trace).iter().map(|kernel| kernel.id.unwrap()).collect()
}

fn word() -> impl Strategy<Value = u64> {
    prop_oneof![0..3_u64, 0..70_000_u64, any::<u64>(), Just(u64::MAX - 1), Just(1 << 63)]
}

fn call() -> impl Strategy<Value = Call> {
    let direction = proptest::option::of(proptest::sample::select(Direction::ALL));
    let known = || proptest::option::of(word().prop_map(|word| word.min(u64::MAX - 1)));
    (word(), word(), known(), known(), word(), any::<bool>(), direction).prop_map(
        |(start_ns, duration, id, bytes, operation, capturing, direction)| Call {
            start_ns,
            duration_ns: duration as i64,
            id,
            bytes,
            operation,
            capturing,
            direction,
            ..Call::default()
        },
    )
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_rows_come_back_unchanged(calls in proptest::collection::vec(call(), 0..60)) {
        let mut writer = TraceWriter::new(Vec::new());
        calls.iter().for_each(|call| writer.push(call).unwrap());
        prop_assert_eq!(rows::<Call>(&open(&writer.finish().unwrap()).unwrap()), calls);
    }
}

#[test]
fn a_long_table_is_split_into_segments_that_know_their_times() {
    let mut writer = TraceWriter::new(Vec::new());
    let calls: Vec<_> =
        (0..40_000).map(|row| Call { start_ns: 100 * row, duration_ns: 30, ..Call::default() }).collect();
    calls.iter().for_each(|call| writer.push(call).unwrap());
    let trace = open(&writer.finish().unwrap()).unwrap();
    assert_eq!(rows::<Call>(&trace), calls);
    let spans: Vec<_> =
        trace.segments(Call::TABLE).map(|segment| (segment.header.min_ns, segment.header.max_ns)).collect();
    assert_eq!(spans, [(0, 1_638_330), (1_638_400, 3_276_730), (3_276_800, 3_999_930)]);
}

#[test]
fn a_segment_carries_the_paths_that_it_uses_and_no_others() {
    let mut writer = TraceWriter::new(Vec::new());
    writer.texts.text("unused");
    let step = writer.texts.text("step");
    let name = writer.texts.child(step, b"caf\xc3\xa9 \xff");
    writer.push(&Range { name, ..Range::default() }).unwrap();
    let trace = open(&writer.finish().unwrap()).unwrap();
    let segment = trace.read(trace.segments(Range::TABLE).next().unwrap()).unwrap();
    let texts = segment.texts().unwrap();
    assert_eq!(texts.len(), 2);
    assert_eq!(texts.path(segment.rows::<Range>().unwrap()[0].name), ["step", "café \\xff"]);
}

#[test]
fn a_file_cut_at_any_byte_yields_its_whole_segments() {
    let (bytes, ends) = three_segments();
    for len in 0..=bytes.len() {
        let trace = open(&bytes[..len]).unwrap();
        let whole = ends.iter().filter(|&&end| end <= len).count() as u64;
        assert_eq!(kernel_ids(&trace), Vec::from_iter(0..10 * whole), "cut at {len}");
        assert!(trace.damage().iter().all(|damage| matches!(damage, Damage::CutTail { .. })), "cut at {len}");
        assert!(whole == 0 || !rows::<Symbol>(&trace).is_empty(), "cut at {len}");
    }
}

#[test]
fn any_damaged_byte_costs_only_its_segment() {
    let (bytes, ends) = three_segments();
    let first_kernels = open(&bytes).unwrap().segments(Kernel::TABLE).next().unwrap().offset as usize;
    for at in 16..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x41;
        let trace = open(&damaged).unwrap();
        let hit = (at >= first_kernels).then(|| ends.iter().filter(|&&end| end <= at).count() as u64);
        assert_eq!(
            kernel_ids(&trace),
            Vec::from_iter((0..30).filter(|id| Some(id / 10) != hit)),
            "byte {at}"
        );
        assert!(!rows::<Symbol>(&trace).is_empty(), "byte {at} cost the kernels their name");
    }
}

#[test]
fn calls_are_flagged_as_linked_unless_one_may_be_a_launch_without_a_kernel() {
    let (launch, query, undefined) = (1, 2, 3);
    let cases: [(&[_], bool); 6] = [
        (&[(launch, Some(1)), (query, Some(0))], true),
        (&[(launch, None), (undefined, Some(2))], true),
        (&[(launch, Some(0)), (launch, Some(0))], false),
        (&[(launch, Some(1)), (launch, Some(0))], false),
        (&[(query, Some(0)), (launch, Some(0))], false),
        (&[(undefined, Some(0))], false),
    ];
    let mut writer = TraceWriter::new(Vec::new());
    for (id, name) in [(launch, "hipModuleLaunchKernel"), (query, "hipGetDevice")] {
        let name = writer.texts.text(name);
        writer.push(&Operation { id, domain: None, name }).unwrap();
    }
    for (calls, _) in cases {
        for &(operation, kernels) in calls {
            writer.push(&Call { operation, kernels, ..Call::default() }).unwrap();
        }
        writer.flush().unwrap();
    }
    let trace = open(&writer.finish().unwrap()).unwrap();
    let flags = Vec::from_iter(trace.segments(Call::TABLE).map(|at| at.header.linked));
    assert_eq!(flags, cases.map(|(_, linked)| linked));
}

#[test]
fn other_files_and_newer_versions_are_refused_by_name() {
    assert_eq!(open(b"Kind,Agent_Id\n").unwrap_err().to_string(), "test.roctape is not a roctape trace");
    let (mut bytes, _) = three_segments();
    bytes[8] = 99;
    let message = open(&bytes).unwrap_err().to_string();
    assert!(
        message.contains("has format version 99") && message.contains("use a newer roctape"),
        "{message}"
    );
}

#[test]
fn rows_that_compress_past_the_limits_are_padded_and_come_back() {
    let mut writer = TraceWriter::new(Vec::new());
    let long = "x".repeat(5000);
    let (name, short) = (writer.texts.text(&long), writer.texts.text("y"));
    for id in 0..1000 {
        writer.push(&Symbol { id, name: if id == 0 { short } else { name }, ..Symbol::default() }).unwrap();
        writer.push(&Range { name, ..Range::default() }).unwrap();
        writer.push(&Call::default()).unwrap();
    }
    let trace = open(&writer.finish().unwrap()).unwrap();
    assert_eq!(rows::<Call>(&trace), vec![Call::default(); 1000]);
    assert_eq!(trace.all_segments().len(), 4);
    for at in trace.segments(Symbol::TABLE).chain(trace.segments(Range::TABLE)) {
        let texts = trace.read(at).unwrap().texts().unwrap();
        assert_eq!(texts.get(texts.ids().next_back()), Some(&*long));
    }
}

#[test]
fn a_large_file_without_an_index_gives_each_segment_once() {
    let (small, ends) = three_segments();
    let segment = &small[ends[0]..ends[1]];
    let count = (17 << 20) / segment.len();
    let mut bytes = [&small[..16], &segment.repeat(count)].concat();
    let offsets =
        |trace: &TraceFile| Vec::from_iter(trace.segments(Kernel::TABLE).map(|at| at.offset as usize));
    let mut expected = Vec::from_iter((0..count).map(|index| 16 + index * segment.len()));
    assert!(offsets(&open(&bytes).unwrap()) == expected);

    let lost: Vec<_> = expected.drain(count / 2 - 2..count / 2 + 2).collect();
    lost.iter().for_each(|&offset| bytes[offset] = 0);
    let trace = open(&bytes).unwrap();
    assert!(offsets(&trace) == expected);
    assert_eq!(
        trace.damage(),
        [Damage::Unreadable { offset: lost[0] as u64, len_bytes: 4 * segment.len() as u64 }]
    );
}
