//! Random steps, in any order on disk, against a count of their moments one by one.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// A step has this many ticks, so that each is more than the smallest finding.
const TICKS: u64 = 40;
const TICK_US: u64 = 300;

/// Its symbol, launch, start and end.
type Run = (usize, u64, u64, u64);

/// Starts differ, so that it is clear which kernel ends a gap. Steps begin and end busy.
fn runs() -> impl Strategy<Value = Vec<Run>> {
    let runs = proptest::collection::btree_map(1..TICKS - 1, (0..2usize, 0..6u64, 1..9u64), 0..8);
    let run = |(start, (symbol, lead, length)): (u64, (usize, u64, u64))| {
        (symbol, start.saturating_sub(lead), start, (start + length).min(TICKS))
    };
    let edges = [(2, 0, 0, 1), (2, 0, TICKS - 1, TICKS)];
    runs.prop_flat_map(move |runs| {
        Just(runs.into_iter().map(run).chain(edges).collect::<Vec<_>>()).prop_shuffle()
    })
}

/// For each tick: nothing, or a call that lasts it.
fn calls() -> impl Strategy<Value = Vec<Option<&'static str>>> {
    let names = prop::sample::select(vec!["hipStreamSynchronize", "hipMemcpy", "hipMalloc"]);
    vec(prop::option::weighted(0.3, names), TICKS as usize)
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_lost_moment_is_charged_once_to_its_cause(runs in runs(), calls in calls(), first_step in 0..5u64) {
        let trace = trace_of(|program| program.repeat(TICKS * TICK_US, |step| {
            for &(symbol, launch, start, end) in &runs {
                step.run(KERNELS[symbol], launch * TICK_US, start * TICK_US, end * TICK_US);
                if end % 3 == 0 {
                    step.recording.end_segments();
                }
            }
            for (tick, name) in (0..).zip(&calls) {
                name.iter().for_each(|name| step.wait(name, tick * TICK_US, (tick + 1) * TICK_US));
            }
        }));
        let mut expected = std::collections::BTreeMap::new();
        for tick in 0..TICKS {
            let running: Vec<_> = runs.iter().filter(|run| (run.2..run.3).contains(&tick)).collect();
            let next = runs.iter().filter(|run| run.2 > tick).min_by_key(|run| run.2);
            let id = match (&running[..], calls[tick as usize]) {
                ([(1, ..)], _) => "exposed-communication",
                ([_, ..], _) => continue,
                _ if next.unwrap().1 <= tick => continue,
                (_, Some("hipMemcpy")) => "blocking-copy",
                (_, Some("hipMalloc")) => "allocation-in-loop",
                (_, Some(_)) => "needless-sync",
                (_, None) => "host-bound",
            };
            *expected.entry(id).or_insert(0) += (STEPS - first_step) * TICK_US * US;
        }
        let found = report(&trace, window(first_step * TICKS * TICK_US * US, u64::MAX));
        let stake = |row: &'_ Value| row["stake_ns"].as_u64().unwrap();
        let found: std::collections::BTreeMap<_, _> =
            found["rows"].as_array().unwrap().iter().map(|row| (row["id"].as_str().unwrap(), stake(row))).collect();
        prop_assert_eq!(found, expected);
    }
}
