//! Percentiles of kernels, and the ways to group them.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports::{KernelsBy, kernels_by};
use roctape_analyzer::table::Format;
use roctape_collector::format::tables::Kernel;
use serde_json::{Value, json};

use crate::fixture::*;

const NAMES: [&str; 4] = [
    "void rms_norm_f32<256>(float*)",
    "void rms_norm_f32<1024>(float*)",
    "void vllm::rms_norm_kernel<float>(float*)",
    "mine",
];

/// Each kernel is a symbol, a grid, a start and a duration.
fn trace_of(segments: &[Vec<(u64, u64, u64, i64)>]) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    (0..).zip(NAMES).for_each(|(id, name)| recording.symbol(id, name));
    for segment in segments {
        recording.push_all(segment.iter().map(|&(symbol, grid, start_ns, duration_ns)| Kernel {
            grid_x: Some(grid),
            grid_y: Some(2),
            workgroup_x: Some(64),
            ..kernel(symbol, start_ns, duration_ns)
        }));
        recording.end_segments();
    }
    recording.open()
}

#[test]
fn each_grouping_of_a_small_trace() {
    let kernels = [(0, 64, 10), (0, 64, 20), (0, 128, 40), (1, 64, 100), (2, 64, 7), (3, 64, 1)];
    let trace = trace_of(&[kernels.map(|(symbol, grid, ns)| (symbol, grid, 0, ns)).into()]);
    let rows = |by, keys| pick(&parsed(kernels_by(&trace, Window::ALL, by).unwrap()), keys);
    assert_eq!(
        rows(KernelsBy::Name, "name median_ns p90_ns p99_ns approximate origin operation")[1],
        json!([NAMES[0], 20.0, 36.0, 39.6, false, "ggml", "normalisation"])
    );
    let shapes = rows(KernelsBy::Shape, "name grid workgroup calls median_ns");
    assert_eq!(shapes[1], json!([NAMES[0], "128x2", "64", 1, 40.0]));
    assert_eq!(shapes[2], json!([NAMES[0], "64x2", "64", 2, 15.0]));
    assert_eq!(
        rows(KernelsBy::Base, "name variants total_ns median_ns"),
        json!([["rms_norm_f32", 2, 170, 30.0], ["vllm::rms_norm_kernel", 1, 7, 7.0], ["mine", 1, 1, 1.0]])
    );
    assert_eq!(rows(KernelsBy::Family, "name calls")[0], json!(["rms_norm", 4]));
    assert_eq!(rows(KernelsBy::Origin, "name calls"), json!([["ggml", 4], ["vllm", 1], ["unknown", 1]]));
    assert_eq!(
        rows(KernelsBy::Operation, "name variants origin"),
        json!([["normalisation", 3, null], ["unknown", 1, null]])
    );
}

#[test]
fn a_large_trace_of_many_kernels_says_which_percentiles_are_approximate() {
    // Symbol 0 takes each of 1 to 1,000,000 ns once. Ten thousand others make workers hand in their totals.
    let mut kernels: Vec<_> = (1..=1_000_000).map(|ns| (0, 64, 0, ns)).collect();
    kernels.splice(9..9, (0..30_000).map(|at| (10 + at % 10_000, 64, 0, at as i64 / 10_000 * 1001)));
    let trace = trace_of(&[kernels]);
    let report = || kernels_by(&trace, Window::ALL, KernelsBy::Name).unwrap();
    let rows = pick(&parsed(report()), "calls approximate median_ns p90_ns p99_ns");
    let (large, small) = rows.as_array().unwrap().split_first().unwrap();
    assert_eq!((&large[0], &large[1]), (&json!(1_000_000), &json!(true)));
    for (at, expected) in [(2, 500_000.5), (3, 900_000.1), (4, 990_000.01)] {
        assert!((large[at].as_f64().unwrap() / expected - 1.0).abs() <= 1.0 / 128.0, "{large}");
    }
    assert_eq!(small, vec![json!([3, false, 1001.0, 1801.8, 1981.98]); 10_000]);
    let mut top = report();
    top.arrange(None, Some(1)).unwrap();
    assert!(render(top, Format::Table, PIPE).contains("~Median"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn shapes_equal_those_of_sorted_lists(
        mut segments in prop::collection::vec(prop::collection::vec((0..4u64, 1..4u64, 0..99u64, 0..999i64), 1..30), 1..5),
        since_ns in 0..50u64,
    ) {
        // Trace time starts with the first event.
        segments[0][0].2 = 0;
        let mut lists = BTreeMap::<_, Vec<_>>::new();
        for &(symbol, grid, _, ns) in segments.iter().flatten().filter(|it| (since_ns..80).contains(&it.2)) {
            lists.entry((NAMES[symbol as usize], format!("{grid}x2"))).or_default().push(ns);
        }
        let row = |((name, grid), mut list): (_, Vec<i64>)| {
            list.sort_unstable();
            let median = (list[list.len() / 2] + list[(list.len() - 1) / 2]) as f64 / 2.0;
            json!([name, grid, list.len(), list.iter().sum::<i64>(), median])
        };
        let trace = trace_of(&segments);
        let report = parsed(kernels_by(&trace, window(since_ns, 80), KernelsBy::Shape).unwrap());
        let mut found = pick(&report, "name grid calls total_ns median_ns").as_array().unwrap().clone();
        found.sort_by_key(|row| [0, 1].map(|at| row[at].as_str().unwrap().to_owned()));
        prop_assert_eq!(found, lists.into_iter().map(row).collect::<Vec<Value>>());
    }
}
