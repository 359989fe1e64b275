//! Which of two adjacent windows has an event at their boundary, and what the filters keep.

use roctape_collector::format::tables::RangeKind::PushPop;
use roctape_collector::format::tables::{Kernel, Loss, LossCause, Transfer};

use crate::page::{Page, page_of};
use crate::recording::*;

/// Every kind of event in every position at 100 ns, in one segment or in a segment each.
fn around_the_edge(trace: &mut Recording, has_own_segments: bool) {
    trace.mark(10, "first", 0);
    for (start, duration_ns) in [(90, 10), (100, 0), (100, 10), (95, 10)] {
        trace.range(PushPop, 10, &["range"], start, duration_ns);
        trace.push(call(10, LAUNCH, start, duration_ns));
        trace.push(kernel(start, duration_ns));
        trace.push(copy(CPU, GPU_1, None, start, duration_ns));
        if has_own_segments {
            trace.end_segments();
        }
    }
    trace.mark(10, "on the edge", 100);
    trace.push(Loss { time_ns: BOOT_NS + 100, cause: Some(LossCause::RingFull), count: 3 });
}

fn times_of(page: &Page, name: &str) -> Vec<(u64, u64)> {
    let mut times = Vec::from_iter(page.shapes().filter(|it| it.name == name).map(|it| (it.start, it.end)));
    times.sort_unstable();
    times
}

#[test]
fn an_event_on_a_boundary_is_in_one_window_and_one_across_it_counts_in_the_first() {
    for has_own_segments in [false, true] {
        let [before, after] = ["--until", "--since"]
            .map(|flag| page_of(&[flag, "100ns"], |trace| around_the_edge(trace, has_own_segments)));
        for name in ["range", "hipLaunchKernel", "scale", "Host to device"] {
            assert_eq!(times_of(&before, name), [(90, 100), (95, 105)], "{name}");
            assert_eq!(times_of(&after, name), [(95, 105), (100, 100), (100, 110)], "{name}");
        }
        assert_eq!([&before, &after].map(|page| times_of(page, "on the edge").len()), [0, 1]);
        let losses = |page: &Page| page.outline["groups"][0]["losses"].as_array().unwrap().len();
        assert_eq!([&before, &after].map(losses), [0, 1]);
        // Of 18 in all.
        assert!(before.stderr.contains("Wrote 9 events to"), "{}", before.stderr);
        assert!(
            after.stderr.contains("Wrote 9 events, and 4 that began before --since, to"),
            "{}",
            after.stderr
        );
        // Each counts the kernels that it draws.
        assert_eq!(before.counters, [[(90, [1.0; 3]), (95, [2.0; 3])]]);
        assert_eq!(after.counters, [[(100, [2.0; 3]), (105, [1.0; 3]), (110, [0.0; 3])]]);
    }
}

#[test]
fn filters_choose_the_events_and_the_page_says_so() {
    let record = |trace: &mut Recording| {
        trace.symbol(2, "blit_scale.kd");
        trace.push(call(10, LAUNCH, 0, 5));
        trace.push(kernel(10, 10));
        trace.push(Kernel { device: Some(GPU_1), ..kernel(20, 10) });
        trace.push(Kernel { id: Some(7), symbol: 2, ..kernel(40, 10) });
        trace.push(Transfer { kernel: Some(7), ..copy(GPU_0, GPU_0, Some(0), 40, 10) });
    };
    let starts = |page: &Page| Vec::from_iter(page.shapes().map(|shape| shape.start));
    let one_gpu = page_of(&["--gpu", "1"], record);
    assert_eq!(starts(&one_gpu), [0, 20]);
    assert_eq!(one_gpu.warnings(), ["this is only the part of the trace chosen with --gpu"]);
    assert_eq!(starts(&page_of(&["--name", "scale"], record)), [10, 20]);
}
