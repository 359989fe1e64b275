//! Random programs: the estimate has to be what the machine takes when it runs them with the faster kernels.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_analyzer::model::{Filter, Trace, Window};
use roctape_analyzer::reports::whatif::WhatIf;

use super::machine::{KERNELS, Machine, Op, Run};
use super::{US, run};
use crate::fixture::*;

fn programs() -> impl Strategy<Value = Vec<Op>> {
    // Every factor divides these, so nothing is rounded.
    let ns = || prop_oneof![1..4u64, 1..200u64].prop_map(|units| units * 4 * US);
    let (stream, event, kernel) = (|| 0..5usize, || 1..4u64, || (0..KERNELS.len(), ns()));
    let op = prop_oneof![
        2 => ns().prop_map(Op::Think),
        10 => (stream(), kernel()).prop_map(|(stream, run)| Op::Launch(stream, run)),
        1 => (stream(), vec(kernel(), 1..4)).prop_map(|(stream, runs)| Op::Graph(stream, runs)),
        1 => (stream(), ns()).prop_map(|(stream, ns)| Op::CopyAsync(stream, ns)),
        1 => (stream(), ns()).prop_map(|(stream, ns)| Op::Copy(stream, ns)),
        3 => (stream(), event()).prop_map(|(stream, event)| Op::Record(stream, event)),
        3 => (stream(), event()).prop_map(|(stream, event)| Op::WaitEvent(stream, event)),
        1 => event().prop_map(Op::SyncEvent),
        2 => stream().prop_map(Op::SyncStream),
        1 => prop_oneof![Just(Op::SyncDevice), Just(Op::Free)],
    ];
    // An event that was never recorded is one that the trace does not know, and is guessed at.
    let start = [Op::Launch(1, (0, 4 * US)), Op::Record(1, 1), Op::Record(1, 2), Op::Record(1, 3)];
    vec(op, 0..60).prop_map(move |rest| start.iter().cloned().chain(rest).collect())
}

fn open(machine: &Machine, segments: usize, filter: Filter) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    machine.write(&folder, 1, segments);
    Trace::open(&[&folder]).unwrap().filtered(filter).unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_kernel_gains_what_a_rerun_gains(program in programs(), segments in 1..6usize) {
        let recorded = run(&program);
        let all = WhatIf::of(&open(&recorded, segments, Filter::default()), Window::ALL, &[]).unwrap();
        prop_assert_eq!(all.recorded_ns, recorded.span_ns());
        for outcome in &all.outcomes {
            let is_faster = |kernel: usize| [KERNELS[kernel], "(all kernels)"].contains(&outcome.scenario.name());
            let rerun = Machine::run(&program, |_, (kernel, ns)| if is_faster(kernel) { ns / 2 } else { ns });
            prop_assert_eq!(all.predicted_ns(outcome), rerun.span_ns(), "{}", outcome.scenario.name());
        }
    }

    #[test]
    fn windows_and_filters_choose_the_kernels_that_change(
        program in programs(),
        segments in 1..6usize,
        since_ns in 0..13 * US,
        until_ns in 14 * US..8000 * US,
        factor in prop_oneof![Just(0.5), Just(1.0), Just(4.0)],
    ) {
        let (recorded, window) = (run(&program), window(since_ns, until_ns));
        let trace = open(&recorded, segments, Filter { name: Some("a|b".parse().unwrap()), ..Filter::default() });
        let all = WhatIf::of(&trace, window, &[format!(".={factor}").parse().unwrap()]).unwrap();
        let duration = |number: usize, (kernel, ns): Run| {
            let start_ns = recorded.kernels[number].start_ns - recorded.calls[0].start_ns;
            if kernel < 2 && window.contains(start_ns) { (ns as f64 / factor) as u64 } else { ns }
        };
        let gain_ns = recorded.span_ns() as i64 - Machine::run(&program, duration).span_ns() as i64;
        prop_assert_eq!(all.outcomes[0].gain_ns, gain_ns.min(all.recorded_ns as i64));
    }
}
