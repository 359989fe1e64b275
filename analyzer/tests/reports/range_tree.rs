//! `report ranges --by tree`.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_analyzer::model::{Filter, Trace, Window};
use roctape_analyzer::names::unnumbered;
use roctape_analyzer::reports::range_tree;
use roctape_analyzer::table::Format;
use roctape_collector::format::tables::RangeKind::{PushPop, StartStop};
use roctape_collector::format::tables::{Kernel, Mark};
use serde_json::{Value, json};

use crate::fixture::*;

fn launch(recording: &mut Recording, path: &[&str], launch_ns: u64, duration_ns: i64) {
    let range = recording.path_of(path);
    recording.push(Kernel { range, launch_ns: Some(launch_ns), ..kernel(0, 5000 + launch_ns, duration_ns) });
}

fn training() -> Trace {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    for (step, at_ns) in [("step 9", 0), ("step 10", 100)] {
        recording.range(PushPop, &[step], at_ns, 100);
        recording.range(PushPop, &[step, "forward"], at_ns, 30);
        recording.range(PushPop, &[step, "forward", "fc1"], at_ns + 5, 20);
        recording.range(PushPop, &[step, "backward"], at_ns + 30, 60);
        launch(&mut recording, &[step, "forward", "fc1"], at_ns + 10, 8);
        launch(&mut recording, &[step, "backward"], at_ns + 40, 2);
        launch(&mut recording, &[step], at_ns + 95, 1);
    }
    recording.range(PushPop, &["save"], 200, 50);
    recording.range(StartStop, &["request 1"], 0, 20);
    recording.range(StartStop, &["request 2"], 5, 40);
    recording.open()
}

fn arranged(trace: &Trace, sort: Option<&str>, limit: Option<usize>) -> Value {
    let mut report = range_tree(trace, Window::ALL).unwrap();
    report.arrange(sort.map(|sort| sort.parse().unwrap()).as_ref(), limit).unwrap();
    pick(&parsed(report), "name").as_array().unwrap().iter().map(|row| row[0].clone()).collect()
}

#[test]
fn each_path_has_its_total_and_its_own_time() {
    let tree = parsed(range_tree(&training(), Window::ALL).unwrap());
    assert_eq!(
        pick(&tree, "path depth calls total_ns self_ns kernels kernel_ns self_kernels self_kernel_ns"),
        json!([
            ["step N", 0, 2, 200, 20, 6, 22, 2, 2],
            ["step N > backward", 1, 2, 120, 120, 2, 4, 2, 4],
            ["step N > forward", 1, 2, 60, 20, 2, 16, 0, 0],
            ["step N > forward > fc1", 2, 2, 40, 40, 2, 16, 2, 16],
            ["request N", 0, 2, 60, 60, 2, 10, 2, 10],
            ["save", 0, 1, 50, 50, 0, 0, 0, 0],
        ])
    );
    assert!(
        render(range_tree(&training(), Window::ALL).unwrap(), Format::Table, PIPE).contains("\n· · fc1 ")
    );
}

#[test]
fn sorting_orders_siblings_and_a_limit_keeps_the_best_rows_with_their_parents() {
    let trace = training();
    let by_gpu = json!(["step N", "forward", "fc1", "backward", "request N", "save"]);
    assert_eq!(arranged(&trace, Some("kernel_ns"), None), by_gpu);
    assert_eq!(
        arranged(&trace, Some("kernel_ns"), Some(4)),
        json!(["step N", "forward", "fc1", "request N"])
    );
    assert_eq!(arranged(&trace, Some("name"), Some(4)), json!(["request N", "save", "step N", "backward"]));
    assert_eq!(arranged(&trace, None, Some(2)), json!(["step N", "backward"]));
}

#[test]
fn filters_keep_the_way_to_what_they_match() {
    let tree = |filter| parsed(range_tree(&training().filtered(filter).unwrap(), Window::ALL).unwrap());
    let named = tree(Filter { name: Some("^fc".parse().unwrap()), ..Filter::default() });
    assert_eq!(pick(&named, "name self_ns"), json!([["step N", 20], ["forward", 20], ["fc1", 40]]));
    let inside = tree(Filter { range: Some("forward".into()), ..Filter::default() });
    assert_eq!(
        pick(&inside, "name total_ns kernel_ns"),
        json!([["step N", null, null], ["forward", 60, 16], ["fc1", 40, 16]])
    );
}

#[test]
fn numbers_fold_and_digits_in_words_stay() {
    let folded = ["ProfilerStep#3", "layers.12.mlp", "conv2d", "étape 7 of 10", "7", "plain"].map(unnumbered);
    assert_eq!(folded, ["ProfilerStep#N", "layers.N.mlp", "conv2d", "étape N of N", "N", "plain"]);
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    /// Each nest is a chain of ranges, each 1 ns within its parent, with a kernel launched in the innermost.
    #[test]
    fn the_tree_is_the_sum_over_each_path(
        nests in vec((0..300u64, 10..60u64, vec(0..3usize, 1..4), any::<bool>()), 1..12),
        (since_ns, len_ns) in (0..200u64, 1..400u64),
    ) {
        let (folder, window) = (tempfile::tempdir().unwrap(), window(since_ns, since_ns + len_ns));
        let mut recordings = [1, 2].map(|pid| Recording::new(&folder, pid));
        recordings[0].push(Mark::default());
        // Calls, total, self, kernel time and own kernel time.
        let mut expected = BTreeMap::<String, [i64; 5]>::new();
        for (start_ns, len_ns, names, is_second) in nests {
            let recording = &mut recordings[usize::from(is_second)];
            let names: Vec<_> = names.iter().map(|&name| ["a", "b", "c"][name]).collect();
            let kernel_ns = if window.contains(start_ns + 4) { len_ns as i64 } else { 0 };
            for depth in 0..names.len() {
                let moments = start_ns + depth as u64..start_ns + len_ns - depth as u64;
                recording.range(PushPop, &names[..=depth], moments.start, (moments.end - moments.start) as i64);
                let inside_ns = moments.filter(|&ns| window.contains(ns)).count() as i64;
                if inside_ns > 0 {
                    let own_ns = if depth + 1 == names.len() { kernel_ns } else { 0 };
                    let sums = expected.entry(names[..=depth].join(" > ")).or_default();
                    sums.iter_mut().zip([1, inside_ns, inside_ns, kernel_ns, own_ns]).for_each(|(sum, add)| *sum += add);
                    expected.entry(names[..depth].join(" > ")).and_modify(|parent| parent[2] -= inside_ns);
                }
            }
            launch(recording, &names, start_ns + 4, len_ns as i64);
            recording.end_segments();
        }
        let trace = Trace::open(&recordings.map(Recording::finish)).unwrap();
        let rows = pick(&parsed(range_tree(&trace, window).unwrap()), "path calls total_ns self_ns kernel_ns self_kernel_ns");
        let mut rows = rows.as_array().unwrap().clone();
        rows.sort_by_key(|row| row[0].as_str().unwrap().to_owned());
        let expected: Vec<_> = expected.iter().map(|(path, [a, b, c, d, e])| json!([path, a, b, c, d, e])).collect();
        prop_assert_eq!(rows, expected);
    }
}
