//! Past a budget, events are merged and counted, never dropped.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use roctape_collector::format::tables::{Call, RangeKind};
use tempfile::TempDir;

use crate::page::{Page, timeline};
use crate::recording::*;

const SHORT_KERNELS: u64 = 40_000;
const LONG_NS: i64 = 1_000_000;

/// A kernel of 60 ns every 100 ns, in the given order, and a long one after them.
fn busy_trace(order: impl Iterator<Item = u64>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = Recording::new(folder.path(), 10);
    trace.push(kernel(SHORT_KERNELS * 100, LONG_NS));
    order.for_each(|index| trace.push(kernel(index * 100, 60)));
    trace.finish();
    folder
}

#[test]
fn merging_keeps_every_event_and_nanosecond_and_says_so() {
    let page = Page::of(busy_trace(0..SHORT_KERNELS).path(), &["--max-shapes", "1000"]);
    let [shapes] = &page.tracks[..] else { panic!("one track") };
    // 4 ms make 977 cells of 4,096 ns; half that width would pass the budget.
    assert_eq!(shapes.len(), 977 + 1);
    assert_eq!((shapes[0].start, shapes[0].end, shapes[0].events, shapes[0].busy), (0, 4060, 41, 41 * 60));
    assert_eq!(shapes.iter().map(|shape| shape.events).sum::<u64>(), SHORT_KERNELS + 1);
    assert_eq!(shapes.iter().map(|shape| shape.busy).sum::<u64>(), SHORT_KERNELS * 60 + LONG_NS as u64);
    assert_eq!((shapes[977].start, shapes[977].end, shapes[977].events), (4_000_000, 5_000_000, 1));
    for said in [page.warnings()[0], &page.stderr] {
        assert!(said.contains("40,000 of 40,001 events are merged") && said.contains("4.10 µs"), "{said}");
    }
}

#[test]
fn a_trace_that_just_fits_is_not_merged() {
    let page = Page::of(busy_trace(0..SHORT_KERNELS).path(), &["--max-shapes", "40001"]);
    assert_eq!(page.shapes().count(), 40_001);
    assert_eq!(page.warnings(), [""; 0]);
}

#[test]
fn the_page_does_not_depend_on_the_order_of_rows() {
    let scattered = (0..SHORT_KERNELS).map(|index| index * 7919 % SHORT_KERNELS);
    let [sorted, scattered] = [busy_trace(0..SHORT_KERNELS), busy_trace(scattered)]
        .map(|folder| Page::of(folder.path(), &["--max-shapes", "5000"]).html);
    assert!(sorted == scattered);
}

#[test]
fn a_pile_of_overlapping_ranges_takes_a_bounded_number_of_rows() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = Recording::new(folder.path(), 10);
    (0..100).for_each(|index| trace.range(RangeKind::StartStop, 10, &["request"], index, 1000));
    trace.finish();
    let page = Page::of(folder.path(), &[]);
    assert_eq!(page.tracks.len(), 64);
    assert_eq!(page.tracks[63][0].events, 100 - 63);
    assert!(page.warnings()[0].contains("more than 64 events overlap"));
}

#[test]
fn long_arguments_count_against_a_budget_of_their_own() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = Recording::new(folder.path(), 10);
    let filler = "x".repeat(10_000);
    for index in 0..3_400 {
        let args_entry = trace.text(&format!("call={index}\n{filler}"));
        trace.push(Call { args_entry, ..call(10, LAUNCH, index * 100, 50) });
        // One segment would not hold all these texts.
        trace.end_segments();
    }
    trace.finish();
    let page = Page::of(folder.path(), &[]);
    assert_eq!(page.shapes().map(|shape| shape.events).sum::<u64>(), 3_400);
    assert!(page.shapes().flat_map(|shape| &shape.fields).map(String::len).sum::<usize>() < 32 << 20);
    assert!(page.warnings()[0].contains("merged"));
}

/// Text that does not compress to less than half.
fn noise(seed: u64, bytes: u64) -> String {
    let hash = |index| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, index));
    (0..bytes / 16).map(|index| format!("{:016x}", hash(index))).collect()
}

/// Calls of 10 to 59 ns with 4,000 bytes of arguments each.
fn wordy_trace(calls: u64) -> TempDir {
    recorded(|trace| {
        for index in 0..calls {
            let args_entry = trace.text(&noise(index, 4_000));
            trace.push(Call { args_entry, ..call(10, LAUNCH, index * 100, 10 + index as i64 % 50) });
            trace.end_segments();
        }
    })
}

#[test]
fn a_page_never_passes_its_size_and_keeps_every_event_and_nanosecond() {
    let folder = wordy_trace(1_500);
    let small = Page::of(folder.path(), &["--max-size", "1MiB"]);
    assert!(small.html.len() <= 1 << 20);
    for said in [small.warnings()[0], &small.stderr] {
        assert!(said.contains("of 1,500 events are merged") && said.contains("raise --max-size"), "{said}");
    }
    let whole = Page::of(folder.path(), &[]);
    assert_eq!((whole.shapes().count(), whole.warnings().len()), (1_500, 0));
    assert!(whole.html.contains(r#"<script class="more-trace""#), "it takes a second block");
    for page in [small, whole] {
        assert_eq!(page.shapes().map(|shape| shape.events).sum::<u64>(), 1_500);
        assert_eq!(page.shapes().map(|shape| shape.busy).sum::<u64>(), 30 * (10..60).sum::<u64>());
    }
}

#[test]
fn a_merged_counter_keeps_its_peak_and_its_last_value() {
    let folder = recorded(|trace| {
        (0..4_000).for_each(|index| trace.push(kernel(index * 100, 60)));
        trace.push(kernel(200_001, 1));
    });
    let page = Page::of(folder.path(), &["--max-shapes", "1000"]);
    let [samples] = &page.counters[..] else { panic!("one counter") };
    // 400 µs make 1,563 cells of 256 ns; half that width would pass 2,000 samples.
    assert_eq!(samples.len(), 1_563);
    assert_eq!(
        Vec::from_iter(samples.iter().filter(|(_, [_, max, _])| *max > 1.0)),
        [&(199_960, [0.0, 2.0, 0.0])]
    );
    assert!(
        page.warnings()[0].contains("a counter's changes within 256 ns are merged"),
        "{:?}",
        page.warnings()
    );
}

#[test]
fn a_size_that_cannot_be_met_is_refused_and_leaves_no_file() {
    let folder = recorded(|trace| {
        for thread in 0..500 {
            trace.range(RangeKind::PushPop, thread, &[&noise(thread, 4_000)], 0, 10);
            trace.end_segments();
        }
    });
    let path = folder.path().join("page.html");
    for (size, cause) in [("1MiB", "do not fit in 1.00 MiB"), ("513MiB", "1MiB to 512MiB"), ("big", "a unit")]
    {
        let output = timeline(folder.path(), &path, &["--max-size", size]);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && stderr.contains(cause) && !path.exists(), "{stderr}");
    }
}
