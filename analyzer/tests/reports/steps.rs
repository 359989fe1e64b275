//! `report steps`, with steps that ranges mark.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_analyzer::model::{Filter, Trace, Window};
use roctape_analyzer::reports::Request;
use roctape_analyzer::reports::steps::{self, Source};
use roctape_collector::format::tables::RangeKind::{PushPop, StartStop};
use roctape_collector::format::tables::{Direction, Domain, Kernel, Mark, Range, Transfer};
use serde_json::{Value, json};

use crate::fixture::*;

fn recorded(write: impl FnOnce(&mut Recording)) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    recording.push(Mark::default());
    write(&mut recording);
    recording.open()
}

fn launched(launch_ns: u64, kernel: Kernel) -> Kernel {
    Kernel { launch_ns: Some(launch_ns), ..kernel }
}

fn report(trace: &Trace, by: &'static str, step: Option<&str>) -> Value {
    let request = Request { by, step: step.map(Into::into), ..Request::new(Window::ALL) };
    parsed(steps::report(trace, &request).unwrap())
}

/// Steps of these durations, each with a kernel of 50 ns.
fn paced(durations_ns: &[i64]) -> Trace {
    recorded(|recording| {
        for (number, &duration_ns) in (0..).zip(durations_ns) {
            recording.range(PushPop, &[&format!("step {number}")], number * 10_000, duration_ns);
            recording.push(launched(number * 10_000, kernel(0, number * 10_000 + 10, 50)));
        }
    })
}

#[test]
fn the_slow_first_steps_are_warm_up_and_later_ones_are_slow() {
    let summary =
        report(&paced(&[900, 300, 100, 104, 98, 200, 102, 96, 100, 100, 100, 100]), "summary", None);
    assert_eq!(
        pick(
            &summary,
            "name phase steps slow_steps median_ns p90_ns p99_ns min_ns max_ns total_ns kernel_ns busy_ns"
        ),
        json!([
            ["step N", "warm-up", 2, 0, 300, 900, 900, 300, 900, 1200, 100, 100],
            ["step N", "steady", 10, 1, 100, 104, 200, 96, 200, 1100, 500, 500],
        ])
    );
    assert_eq!(
        pick(&report(&paced(&[109, 100, 100, 100]), "summary", None), "phase steps"),
        json!([["steady", 4]])
    );
    assert_eq!(pick(&report(&paced(&[900]), "summary", None), "phase steps"), json!([["steady", 1]]));
}

#[test]
fn a_host_that_runs_ahead_does_not_shorten_its_steps() {
    let trace = recorded(|recording| {
        for step in 0..3 {
            recording.range(StartStop, &["iteration"], step * 10, 10);
            recording.push(launched(step * 10 + 1, kernel(0, 5 + step * 100, 100)));
        }
    });
    assert_eq!(
        pick(&report(&trace, "step", None), "start_ns duration_ns host_ns kernel_ns busy_ns"),
        json!([[0, 105, 10, 100, 100], [105, 100, 10, 100, 100], [205, 100, 10, 100, 100]])
    );
}

#[test]
fn threads_with_steps_of_their_own_keep_their_kernels() {
    let trace = recorded(|recording| {
        let (name, kind) = (recording.text("step"), Some(PushPop));
        for (thread, start_ns) in [(1, 0), (2, 5)] {
            recording.push(Range {
                start_ns,
                duration_ns: 100,
                name,
                kind,
                thread: Some(thread),
                ..Range::default()
            });
        }
        recording.push(Range {
            start_ns: 200,
            duration_ns: 9,
            name,
            kind,
            cut_end: true,
            ..Range::default()
        });
        for (thread, duration_ns) in [(1, 1), (2, 2), (3, 4)] {
            recording.push(Kernel { thread: Some(thread), ..launched(10, kernel(0, 20, duration_ns)) });
        }
    });
    let steps = report(&trace, "step", None);
    assert_eq!(pick(&steps, "duration_ns kernel_ns"), json!([[100, 1], [100, 6]]));
    assert!(steps["notes"].to_string().contains("Left out: 1 step"));
}

/// Which range is chosen where each of four rounds has these ranges, each with a kernel as long as itself.
fn chosen(ranges: &[(&[&str], u64, i64)]) -> Option<String> {
    let trace = recorded(|recording| {
        recording.range(PushPop, &["main"], 0, 4000);
        for round in 0..4 {
            for &(path, start_ns, duration_ns) in ranges {
                let (path, start_ns) = ([&["main"], path].concat(), round * 1000 + start_ns);
                recording.range(PushPop, &path, start_ns, duration_ns);
                let range = recording.path_of(&path);
                let duration_ns = if path.contains(&"load") { 0 } else { duration_ns };
                recording.push(Kernel { range, ..launched(start_ns, kernel(0, start_ns, duration_ns)) });
            }
        }
    });
    let source = steps::find(&trace, Window::ALL, None).unwrap().remove(0).source;
    if let Source::Range(name) = source { Some(name) } else { None }
}

#[test]
fn the_range_that_is_a_step_is_chosen() {
    let name = |name: &str| Some(name.to_owned());
    assert_eq!(
        chosen(&[(&["epoch"], 0, 900), (&["epoch", "Step"], 0, 400), (&["epoch", "Step"], 450, 400)]),
        name("Step")
    );
    assert_eq!(chosen(&[(&["batch"], 0, 900), (&["batch", "step"], 800, 50)]), name("batch"));
    assert_eq!(chosen(&[(&["load"], 0, 990), (&["solve"], 10, 300)]), name("solve"));
    assert_eq!(chosen(&[(&["forward"], 0, 300), (&["backward"], 300, 600)]), None);
}

#[test]
fn a_step_is_asked_for_by_name_stem_or_regex() {
    let trace = paced(&[100; 12]);
    for (name, count) in [("step", 12), ("step N", 12), (r"step \d", 10), ("step 3", 1)] {
        assert_eq!(pick(&report(&trace, "summary", Some(name)), "steps"), json!([[count]]), "{name}");
    }
    let error = steps::find(&trace, Window::ALL, Some(&"stp".into())).unwrap_err();
    assert!(error.to_string().starts_with("no range is named `stp`"), "{error}");
}

#[test]
fn without_kernels_the_gpu_is_unknown() {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::tracing(&folder, 1, &[Domain::Markers]);
    recording.range(PushPop, &["step"], 0, 10);
    let summary = report(&recording.open(), "summary", None);
    assert_eq!(pick(&summary, "median_ns kernel_ns busy_percent"), json!([[10, null, null]]));
}

/// Of ten steps of 100 ns, one loads for 200 ns more, of which 150 in a call, and has 100 ns more on the GPU.
fn with_one_slow_step() -> Trace {
    recorded(|recording| {
        ["gemm", "rescale"].iter().zip(0..).for_each(|(name, id)| recording.symbol(id, name));
        recording.operation(0, Domain::Hip, "hipMalloc");
        for step in 0..10 {
            let (at_ns, slow) = (step * 1000, i64::from(step == 6));
            recording.range(PushPop, &["step"], at_ns, 100 + 300 * slow);
            recording.range(PushPop, &["step", "load"], at_ns, 20 + 200 * slow);
            recording.push(launched(at_ns + 20, kernel(0, at_ns + 20 + 200 * slow as u64, 80 + 50 * slow)));
        }
        recording.push(call(0, 6010, 150));
        recording.push(launched(6300, kernel(1, 6350, 30)));
        recording.push(Transfer { launch_ns: Some(6301), ..copy(Direction::DeviceToHost, 6380, 20, None) });
    })
}

#[test]
fn the_causes_are_what_takes_longer_in_slow_steps() {
    assert_eq!(
        pick(&report(&with_one_slow_step(), "cause", None), "kind name extra_ns typical_ns typical_calls"),
        json!([
            ["range", "load", 200.0, 20.0, 1.0],
            ["idle", "GPU idle", 200.0, 20.0, null],
            ["call", "hipMalloc", 150.0, 0.0, 0.0],
            ["range", "step", 100.0, 80.0, 1.0],
            ["kernel", "gemm", 50.0, 80.0, 1.0],
            ["kernel", "rescale", 30.0, 0.0, 0.0],
            ["copy", "device-to-host", 20.0, 0.0, 0.0],
        ])
    );
}

#[test]
fn a_range_chooses_the_work_and_leaves_the_steps_alone() {
    let trace = recorded(|recording| {
        for at_ns in [0, 1000, 2000] {
            recording.range(PushPop, &["step"], at_ns, 100);
            recording.range(PushPop, &["step", "optimizer"], at_ns + 10, 20);
            let range = recording.path_of(&["step", "optimizer"]);
            recording.push(launched(at_ns + 15, Kernel { range, ..kernel(0, at_ns + 20, 30) }));
            recording.push(launched(at_ns + 50, kernel(1, at_ns + 60, 240)));
        }
    });
    let trace = trace.filtered(Filter { range: Some("optimizer".into()), ..Filter::default() }).unwrap();
    for step in [None, Some("step")] {
        assert_eq!(
            pick(&report(&trace, "summary", step), "name steps median_ns kernels kernel_ns busy_ns"),
            json!([["step", 3, 300, 3, 90, 90]])
        );
    }
}

#[test]
fn kernels_queued_before_the_first_known_launch_are_no_steps_work() {
    for (launch_ns, expected) in [(Some(5), json!([[2, 50, 50]])), (None, json!([[3, 60, 60]]))] {
        let trace = recorded(|recording| {
            recording.range(PushPop, &["step"], 0, 200);
            for (launch_ns, start_ns, duration_ns) in [(None, 10, 10), (launch_ns, 50, 20), (None, 100, 30)] {
                recording.push(Kernel { launch_ns, ..kernel(0, start_ns, duration_ns) });
            }
        });
        assert_eq!(pick(&report(&trace, "step", None), "kernels kernel_ns busy_ns"), expected);
    }
}

#[test]
fn work_that_a_filter_leaves_out_is_not_idle_time() {
    let filter = Filter { gpus: Some("1".parse().unwrap()), ..Filter::default() };
    let causes = report(&with_one_slow_step().filtered(filter).unwrap(), "cause", None);
    assert_eq!(pick(&causes, "kind"), json!([["range"], ["call"], ["range"]]));
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_step_has_what_was_launched_in_it(
        lengths_ns in vec(1..=40u64, 1..8),
        segments in vec(vec((0..320u64, 0..60u64, 1..30u64, 0..2u64), 1..6), 1..6),
        since_ns in 0..100u64,
        is_filtered in any::<bool>(),
    ) {
        let hosts: Vec<_> = (0..).zip(lengths_ns).map(|(at, len_ns)| at * 40..at * 40 + len_ns).collect();
        let trace = recorded(|recording| {
            for host in hosts.iter().rev() {
                recording.range(PushPop, &["work"], host.start, (host.end - host.start) as i64);
            }
            for segment in &segments {
                for &(launch_ns, wait_ns, run_ns, gpu) in segment {
                    let kernel = launched(launch_ns, kernel(0, launch_ns + wait_ns, run_ns as i64));
                    recording.push(Kernel { device: Some(gpu + 1), ..kernel });
                }
                recording.end_segments();
            }
        });
        let trace = trace.filtered(Filter { gpus: is_filtered.then(|| "0".parse().unwrap()), ..Filter::default() }).unwrap();
        let (mut expected, mut done_ns) = (Vec::new(), 0);
        for host in hosts.iter().filter(|host| host.start >= since_ns) {
            let own = segments.iter().flatten().filter(|kernel| host.contains(&kernel.0) && !(is_filtered && kernel.3 == 1));
            let runs: Vec<_> = own.map(|(launch_ns, wait_ns, run_ns, _)| launch_ns + wait_ns..launch_ns + wait_ns + run_ns).collect();
            let end_ns = runs.iter().map(|run| run.end).fold(host.end, u64::max);
            let start_ns = if (host.start..end_ns).contains(&done_ns) { done_ns } else { host.start };
            let moments = || runs.iter().cloned().flatten();
            let busy: BTreeSet<_> = moments().filter(|&ns| ns >= start_ns).collect();
            expected.push(json!([start_ns, end_ns - start_ns, runs.len(), moments().count(), busy.len()]));
            done_ns = end_ns;
        }
        let request = Request { by: "step", step: Some("work".into()), ..Request::new(window(since_ns, u64::MAX)) };
        let steps = parsed(steps::report(&trace, &request).unwrap());
        prop_assert_eq!(pick(&steps, "start_ns duration_ns kernels kernel_ns busy_ns"), json!(expected));
    }
}
