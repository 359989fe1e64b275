//! Past a budget, events are merged and counted, never dropped.

use roctape_collector::format::tables::{Call, RangeKind};
use tempfile::TempDir;

use crate::page::Page;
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
