//! Ranks and collectives, on known answers and against the naive way.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_analyzer::model::{Filter, Trace, Window};
use roctape_analyzer::reports::Request;
use roctape_analyzer::reports::ranks::{Ranks, ranks};
use roctape_analyzer::reports::whatif::whatif;
use roctape_collector::format::tables::{Kernel, Mark, RangeKind, key};
use serde_json::{Value, json};

use crate::fixture::*;

const NAMES: [&str; 3] = ["gemm", "ncclDevKernel_AllReduce", "__amd_rocclr_copyBuffer"];
const GEMM: u64 = 0;
const REDUCE: u64 = 1;

/// A process for each list. Every third kernel ends a segment.
fn job(has_ranks: bool, processes: &[Vec<Kernel>]) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    for (rank, kernels) in (0..).zip(processes) {
        let mut recording = Recording::new(&folder, 100 + rank);
        if has_ranks {
            recording.property(key::RANK, &rank.to_string());
        }
        recording.push(Mark::default());
        (0..).zip(NAMES).for_each(|(id, name)| recording.symbol(id, name));
        for segment in kernels.chunks(3) {
            recording.push_all(segment.iter().copied());
            recording.end_segments();
        }
        recording.finish();
    }
    Trace::open(&[&folder]).unwrap()
}

/// Computes until it arrives at each of two collectives, which end at 100 and at 200.
fn worker(first_ns: u64, second_ns: u64) -> Vec<Kernel> {
    let until = |symbol, start_ns: u64, end_ns: u64| kernel(symbol, start_ns, (end_ns - start_ns) as i64);
    vec![
        until(GEMM, 0, first_ns),
        until(REDUCE, first_ns, 100),
        until(GEMM, 100, second_ns),
        until(REDUCE, second_ns, 200),
    ]
}

fn three_workers() -> Vec<Vec<Kernel>> {
    vec![worker(50, 150), worker(90, 180), worker(60, 170)]
}

fn report(trace: &Trace, by: &'static str, window: Window) -> Value {
    parsed(ranks(trace, &Request { by, ..Request::new(window) }).unwrap())
}

#[track_caller]
fn assert_says(report: &Value, part: &str, text: &str) {
    assert!(report[part].to_string().contains(text), "{}", report[part]);
}

#[test]
fn the_straggler_is_charged_with_the_others_waits() {
    let report = report(&job(true, &three_workers()), "rank", Window::ALL);
    assert_eq!(
        pick(&report, "name compute_ns communication_ns span_ns wait_ns times_last caused_wait_ns"),
        json!([
            ["rank 0", 100, 100, 200, 70, 0, 0],
            ["rank 1", 170, 30, 200, 0, 2, 110],
            ["rank 2", 130, 70, 200, 40, 0, 0]
        ])
    );
    assert_eq!(pick(&report, "imbalance_percent"), json!([[-25.0], [27.5], [-2.5]]));
    assert_says(
        &report,
        "notes",
        "rank 1 arrived last in 2 of 2 collectives, which cost the average other rank 55 ns in total",
    );
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn a_collective_is_whole_in_the_window_of_its_first_start() {
    let trace = job(true, &three_workers());
    let rows = |window| {
        pick(&report(&trace, "collective", window), "number start_ns latency_ns skew_ns wait_ns last")
    };
    assert_eq!(rows(window(0, 55)), json!([[1, 50, 10, 40, 70, "rank 1"]]));
    assert_eq!(rows(window(55, 200)), json!([[2, 150, 20, 30, 40, "rank 1"]]));
}

#[test]
fn waits_need_no_common_clock() {
    let mut workers = three_workers();
    workers[0].iter_mut().for_each(|kernel| kernel.start_ns += 5_000);
    let report = report(&job(true, &workers), "rank", Window::ALL);
    assert_eq!(pick(&report, "caused_wait_ns"), json!([[0], [110], [0]]));
    assert_says(
        &report,
        "warnings",
        "in 2 of 2 collectives the ranks' kernels differ in name or do not overlap",
    );
}

#[test]
fn uneven_numbers_of_collectives_are_told() {
    let mut workers = three_workers();
    workers[2].pop();
    workers.push(vec![kernel(GEMM, 0, 10)]);
    let report = report(&job(true, &workers), "rank", Window::ALL);
    assert_eq!(pick(&report, "collectives wait_ns"), json!([[1, 40], [1, 0], [1, 30], [null, null]]));
    assert_says(&report, "warnings", "different numbers of collectives (rank 3: 0, rank 0: 2)");
}

#[test]
fn one_rank_has_unknown_waits() {
    let trace = job(true, &three_workers());
    let trace = trace.filtered(Filter { ranks: Some("1".parse().unwrap()), ..Filter::default() }).unwrap();
    let report = report(&trace, "rank", Window::ALL);
    assert_eq!(
        pick(&report, "rank communication_ns wait_ns imbalance_percent"),
        json!([[1, 30, null, null]])
    );
    assert_says(&report, "warnings", "only one rank");
}

#[test]
fn processes_or_gpus_stand_for_ranks() {
    let by_process = report(&job(false, &three_workers()), "rank", Window::ALL);
    assert_eq!(pick(&by_process, "name rank times_last")[1], json!(["train (pid 101)", null, 2]));
    assert_says(&by_process, "warnings", "each process stands for one");

    let second = worker(90, 180).into_iter().map(|kernel| Kernel { device: GPU_1, ..kernel });
    let by_gpu =
        report(&job(false, &[worker(50, 150).into_iter().chain(second).collect()]), "rank", Window::ALL);
    assert_eq!(pick(&by_gpu, "name caused_wait_ns"), json!([["GPU 0", 0], ["GPU 1", 70]]));
    assert_says(&by_gpu, "warnings", "each of its GPUs stands for a rank");
}

#[test]
fn a_name_or_range_chooses_collectives_and_leaves_compute_whole() {
    let filtered = |filter| {
        let folder = tempfile::tempdir().unwrap();
        let mut recording = Recording::new(&folder, 1);
        (0..).zip(NAMES).for_each(|(id, name)| recording.symbol(id, name));
        recording.range(RangeKind::PushPop, &["reduce"], 0, 1);
        recording.push_all([kernel(GEMM, 0, 50), kernel(REDUCE, 80, 10)]);
        recording.push(Kernel { device: GPU_1, ..kernel(GEMM, 0, 70) });
        let range = recording.path_of(&["reduce"]);
        recording.push(Kernel { range, ..kernel(REDUCE, 40, 30) });
        let report = report(&recording.open().filtered(filter).unwrap(), "rank", Window::ALL);
        pick(&report, "compute_ns communication_ns exposed_communication_ns span_ns")
    };
    let by_name = Filter { name: "nccl".parse().ok(), ..Filter::default() };
    assert_eq!(filtered(by_name), json!([[50, 40, 30, 90], [70, 0, 0, 70]]));
    let by_range = Filter { range: Some("reduce".into()), ..Filter::default() };
    assert_eq!(filtered(by_range.clone()), json!([[50, 30, 20, 90], [70, 0, 0, 70]]));
    assert_eq!(filtered(Filter { gpus: "0".parse().ok(), ..by_range }), json!([[50, 30, 20, 90]]));
}

#[test]
fn whatif_warns_that_it_keeps_the_waits_for_a_straggler() {
    let warnings = |filter| {
        let trace = job(true, &three_workers()).filtered(filter).unwrap();
        whatif(&trace, &Request::new(Window::ALL)).unwrap().warnings().concat()
    };
    for name in [None, "gemm".parse().ok()] {
        let text = warnings(Filter { name, ..Filter::default() });
        assert!(text.contains("includes waiting") && text.contains("`--rank 1`"), "{text}");
    }
    assert_eq!(warnings(Filter { ranks: "1".parse().ok(), ..Filter::default() }), "");
}

#[test]
fn a_missing_rank_or_gpu_is_answered_with_those_there_are() {
    let refusal = |filter| job(true, &three_workers()).filtered(filter).err().unwrap().to_string();
    assert!(
        refusal(Filter { ranks: "5".parse().ok(), ..Filter::default() }).ends_with("it has rank 0, 1, 2")
    );
    assert!(refusal(Filter { gpus: "5".parse().ok(), ..Filter::default() }).ends_with("it has GPU 0, 1"));
}

fn jobs() -> impl Strategy<Value = Vec<Vec<Kernel>>> {
    let any = (0..3u64, 0..300u64, 1..60i64).prop_map(|(symbol, start_ns, ns)| kernel(symbol, start_ns, ns));
    let with_collective =
        |kernels: Vec<Kernel>| kernels.into_iter().chain([kernel(REDUCE, 150, 30)]).collect();
    vec(vec(any, 0..14).prop_map(with_collective), 2..5)
}

/// Each rank's wait, times last and wait caused.
fn naive_waits(job: &[Vec<Kernel>], window: Window) -> Vec<(u128, u64, u128)> {
    let of_rank = |kernels: &Vec<Kernel>| {
        let own = kernels.iter().filter(|kernel| kernel.symbol == REDUCE);
        let mut own: Vec<_> = own.map(|kernel| (kernel.start_ns, kernel.duration_ns as u128)).collect();
        own.sort();
        own
    };
    let (lists, mut waits): (Vec<_>, _) = (job.iter().map(of_rank).collect(), vec![(0, 0, 0); job.len()]);
    for number in 0..lists.iter().map(Vec::len).min().unwrap() {
        let (starts, durations): (Vec<_>, Vec<_>) = lists.iter().map(|list| list[number]).unzip();
        let last = (0..job.len()).min_by_key(|&rank| (durations[rank], !starts[rank])).unwrap();
        let total_ns = durations.iter().map(|ns| ns - durations[last]).sum::<u128>();
        if window.contains(*starts.iter().min().unwrap()) && total_ns > 0 {
            (0..job.len()).for_each(|rank| waits[rank].0 += durations[rank] - durations[last]);
            waits[last].1 += 1;
            waits[last].2 += total_ns;
        }
    }
    waits
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn ranks_match_the_naive_way(kernels in jobs(), since_ns in 0..200u64, len in 1..400u64, is_named: bool) {
        let window = window(since_ns, since_ns + len);
        let filter = Filter { name: is_named.then(|| "nccl".parse().unwrap()), ..Filter::default() };
        let all = Ranks::of(&job(true, &kernels).filtered(filter).unwrap(), window).unwrap();
        prop_assert_eq!(all.ranks.len(), kernels.len());
        for ((rank, own), expected) in all.ranks.iter().zip(&kernels).zip(naive_waits(&kernels, window)) {
            let [compute, communication] = [GEMM, REDUCE].map(|symbol| {
                let kept = own.iter().filter(|kernel| kernel.symbol == symbol);
                let moments = kept.flat_map(|kernel| kernel.start_ns..kernel.start_ns + kernel.duration_ns as u64);
                moments.filter(|&ns| window.contains(ns)).collect::<BTreeSet<_>>()
            });
            prop_assert_eq!(
                [rank.compute_ns, rank.communication_ns, rank.exposed_ns].map(|ns| ns as usize),
                [compute.len(), communication.len(), communication.difference(&compute).count()]
            );
            prop_assert_eq!(rank.waits.map(|own| (own.wait_ns, own.times_last, own.caused_ns)), Some(expected));
        }
    }
}
