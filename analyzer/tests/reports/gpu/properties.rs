//! Played-out programs in shuffled segments, under windows and filters, against the naive answers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_analyzer::model::{Filter, Trace, Window};
use roctape_analyzer::reports::{self, Cause, Charge, GpuTime, GraphReplays, Idle, KernelLaunches};
use serde_json::json;

use super::naive::{Account, Gap, Naive};
use super::world::*;
use crate::fixture::{parsed, pick, window};

fn charges(gaps: &[&Gap], account: fn(&(Account, Option<String>)) -> Account) -> Vec<Charge> {
    let mut parts = BTreeMap::<Account, Vec<(u64, Reverse<u64>)>>::new();
    for gap in gaps {
        let mut of_gap = BTreeMap::<Account, u64>::new();
        gap.causes.iter().for_each(|tick| *of_gap.entry(account(tick)).or_default() += TICK_NS);
        for (account, ns) in of_gap {
            parts.entry(account).or_default().push((ns, Reverse(gap.ticks.start * TICK_NS)));
        }
    }
    let charge = |((cause, name), parts): (Account, Vec<(u64, _)>)| {
        let (idle_ns, &(max_ns, Reverse(max_at_ns))) =
            (parts.iter().map(|part| part.0).sum(), parts.iter().max().unwrap());
        Charge { cause, name, idle_ns, gaps: parts.len() as u64, max_ns, max_at_ns }
    };
    let mut charges: Vec<_> = parts.into_iter().map(charge).collect();
    charges.sort_by_key(|charge| Reverse(charge.idle_ns));
    charges
}

fn check_idle(naive: &Naive, gpus: &[usize], idle: &Idle) {
    let by_gpu: Vec<_> = gpus.iter().map(|&gpu| naive.gaps(gpu)).collect();
    let mut gaps: Vec<_> = by_gpu.iter().flatten().filter(|gap| (naive.is_kept)(gap.next)).collect();
    assert_eq!(idle.gaps, gaps.len() as u64);
    assert_eq!(idle.by_cause, charges(&gaps, |(account, _)| account.clone()));
    let by_range = |(account, range): &(Account, Option<String>)| match account.0.is_host() {
        true => (Cause::Host, range.clone()),
        false => account.clone(),
    };
    assert_eq!(idle.by_range, charges(&gaps, by_range));
    gaps.sort_by_key(|gap| (Reverse(gap.causes.len()), gap.ticks.start));
    let longest =
        gaps.iter().take(100).map(|gap| (gap.ticks.start * TICK_NS, gap.causes.len() as u64 * TICK_NS));
    assert!(idle.longest.iter().map(|gap| (gap.start_ns, gap.duration_ns)).eq(longest));

    let mut stretches: Vec<_> =
        gpus.iter().zip(&by_gpu).flat_map(|(&gpu, gaps)| naive.stretches(gpu, gaps)).collect();
    stretches.sort_by_key(|stretch| (Reverse(stretch.lost_ns), stretch.start_ns));
    assert_eq!(idle.stretches.count, stretches.len() as u64);
    assert_eq!(idle.stretches.kernels, stretches.iter().map(|stretch| stretch.kernels).sum::<u64>());
    assert_eq!(idle.stretches.worst, stretches[..stretches.len().min(1000)]);
}

/// Returns the stretches that were found.
fn check(naive: &Naive, trace: &Trace, gpus: &[usize], window: Window) -> u64 {
    let (times, idle) = (GpuTime::all(trace, window).unwrap(), Idle::of(trace, window).unwrap());
    assert_eq!(times, gpus.iter().map(|&gpu| naive.time(gpu)).collect::<Vec<_>>());
    assert_eq!(idle.idle_ns, times.iter().map(|time| time.idle_ns).sum::<u64>());
    check_idle(naive, gpus, &idle);
    let sums = |row: KernelLaunches| (row.name, [row.kernels.into(), row.call_ns, row.queue_ns, row.run_ns]);
    let launches = KernelLaunches::all(trace, window).unwrap().into_iter().map(sums);
    assert_eq!(launches.collect::<BTreeMap<_, _>>(), naive.launches());
    assert_eq!(GraphReplays::all(trace, window).unwrap(), naive.graphs());
    idle.stretches.count
}

proptest! {
    #![proptest_config(Config {
        cases: 100, rng_seed: RngSeed::Fixed(6), failure_persistence: None, max_shrink_iters: 0, ..Config::default()
    })]

    #[test]
    fn every_analysis_matches_its_naive_twin(
        seed: u64,
        threads in 1..=3usize,
        segment_rows in 3..40usize,
        ticks in prop::option::of((0..500u64, 1..600u64)),
        filter in 0..6,
    ) {
        let mut world = World { segment_rows, ..World::played(seed, &[(0, 7), (1, 7), (0, 8)][..threads], 100) };
        world.range("forward", 0, 0);
        let ticks = ticks.map_or(0..u64::MAX / TICK_NS, |(since, length)| since..since + length);
        let (is_kept, filter): (fn(&Work) -> bool, _) = match filter {
            0 => (|work| work.gpu == 1, Filter { gpus: "1".parse().ok(), ..Filter::default() }),
            1 => (|work| work.range == Some("forward"), Filter { range: Some("forward".into()), ..Filter::default() }),
            2 => (|work| [GEMM, RCCL].contains(&work.name), Filter { name: "gemm|nccl".parse().ok(), ..Filter::default() }),
            _ => (|_| true, Filter::default()),
        };
        let inside = window(ticks.start * TICK_NS, ticks.end * TICK_NS);
        let naive = Naive { world: &world, ticks, is_kept: &is_kept };
        let mut gpus = naive.gpus();
        gpus.retain(|&gpu| filter.gpus.is_none() || gpu == 1);
        check(&naive, &world.trace(filter), &gpus, inside);
    }
}

#[test]
fn a_trace_that_is_read_in_slices_gives_the_same() {
    let world = World { segment_rows: 5000, ..World::played(1, &[(0, 7)], 100_000) };
    let trace = world.trace(Filter::default());
    let naive = Naive { world: &world, ticks: 0..u64::MAX, is_kept: &|_| true };
    assert!(check(&naive, &trace, &naive.gpus(), Window::ALL) > 500);
    let busy = parsed(reports::busy(&trace, Window::ALL).unwrap());
    assert_eq!(pick(&busy, "busy_ns"), json!([[naive.time(naive.gpus()[0]).busy_ns()]]));
}
