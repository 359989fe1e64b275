//! What-if estimates, against arithmetic and against running a simulated program again.

mod machine;
mod reruns;

use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports::Request;
use roctape_analyzer::reports::whatif::whatif;
use roctape_analyzer::table::Format;
use roctape_collector::format::tables::{Call, Kernel};
use serde_json::{Value, json};

use self::machine::Op::*;
use self::machine::{CALL_NS, LATENCY_NS, Machine, Op, function};
use crate::fixture::*;

const US: u64 = 1_000;
const MS: u64 = 1_000_000;
const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

fn run(program: &[Op]) -> Machine {
    Machine::run(program, |_, (_, duration_ns)| duration_ns)
}

fn trace_of(machines: &[Machine]) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    (1..).zip(machines).for_each(|(pid, machine)| machine.write(&folder, pid, 1));
    Trace::open(&[&folder]).unwrap()
}

fn request(speedups: &[&str]) -> Request {
    Request { speedups: speedups.iter().map(|text| text.to_string()).collect(), ..Request::new(Window::ALL) }
}

fn report(machine: Machine, speedups: &[&str]) -> Value {
    parsed(whatif(&trace_of(&[machine]), &request(speedups)).unwrap())
}

fn gain_ns(report: &Value) -> u64 {
    report["rows"][0]["gain_ns"].as_u64().unwrap()
}

#[track_caller]
fn assert_assumed(report: &Value, text: &str) {
    assert!(report["notes"].to_string().contains(text), "{}", report["notes"]);
}

/// a takes 10 ms beside b's 8 ms, and c takes 4 ms after both.
fn fork_and_join() -> Machine {
    run(&[
        Launch(1, (A, 10 * MS)),
        Record(1, 9),
        Launch(2, (B, 8 * MS)),
        WaitEvent(2, 9),
        Launch(2, (C, 4 * MS)),
        SyncStream(2),
    ])
}

#[test]
fn kernels_are_ranked_by_what_they_would_gain() {
    // b is launched two calls after a.
    let slack_ns = 2 * MS - 2 * CALL_NS;
    assert_eq!(
        pick(&report(fork_and_join(), &[]), "name kernel_ns naive_gain_ns gain_ns"),
        json!([
            ["(all kernels)", 22 * MS, 11 * MS, 7 * MS],
            ["c", 4 * MS, 2 * MS, 2 * MS],
            ["a", 10 * MS, 5 * MS, slack_ns],
            ["b", 8 * MS, 4 * MS, 0],
        ])
    );
}

#[test]
fn speedups_are_tried_apart_and_together() {
    let recorded_ns = 5 * CALL_NS + LATENCY_NS + 14 * MS;
    assert_eq!(
        pick(
            &report(fork_and_join(), &["b=0.5", "^(c|x=y)$=4x"]),
            "name factor calls recorded_ns predicted_ns"
        ),
        json!([
            ["^(c|x=y)$", 4.0, 1, recorded_ns, recorded_ns - 3 * MS],
            ["(all together)", null, 2, recorded_ns, recorded_ns + 3 * MS + 2 * CALL_NS],
            ["b", 0.5, 1, recorded_ns, recorded_ns + 6 * MS + 2 * CALL_NS],
        ])
    );
}

#[test]
fn more_speedups_than_one_pass_carries_are_all_tried() {
    let speedups: Vec<_> = (1..=20).map(|factor| format!("c={factor}")).collect();
    let report = report(fork_and_join(), &speedups.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(report["rows"].as_array().unwrap().len(), 21);
    assert_eq!(gain_ns(&report), 4 * MS - 4 * MS / 20);
}

#[test]
fn bad_speedups_are_refused() {
    let trace = trace_of(&[fork_and_join()]);
    let factors = ["a=0", "a=-2", "a=", "a=fast", "a=nan", "a=inf"].map(|text| (text, "the factor must be"));
    let others =
        [("a", "expected REGEX=FACTOR"), ("(a=2", "unclosed group"), ("z=2", "no kernel's name matches `z`")];
    for (speedup, cause) in factors.into_iter().chain(others) {
        let error = whatif(&trace, &request(&["a=2", speedup])).err().expect(speedup).to_string();
        assert!(error.contains(cause), "{speedup}: {error}");
    }
}

#[test]
fn a_host_bound_program_gains_only_its_last_kernel() {
    let step = [Think(MS), Launch(1, (A, 100 * US))];
    let program: Vec<_> = step.iter().cycle().take(20).cloned().chain([SyncDevice]).collect();
    assert_eq!(pick(&report(run(&program), &[]), "naive_gain_ns gain_ns"), json!([[500 * US, 50 * US]]));
}

#[test]
fn without_arguments_waits_are_inferred_from_timing() {
    let mut machine = fork_and_join();
    machine.calls.iter_mut().for_each(|call| (call.stream, call.event) = (None, None));
    let report = report(machine, &["a=2"]);
    assert_eq!(gain_ns(&report), 2 * MS - 2 * CALL_NS);
    assert_assumed(&report, "1 kernel or copy that started late");
    assert_assumed(&report, "1 blocking call whose stream or event is unknown");
}

#[test]
fn without_calls_gaps_are_kept() {
    let mut machine = run(&[Launch(1, (A, 4 * MS)), SyncDevice, Think(MS), Launch(2, (A, 2 * MS))]);
    machine.calls.clear();
    let report = report(machine, &["a=2"]);
    assert_eq!(gain_ns(&report), 3 * MS);
    assert_assumed(&report, "2 kernels and copies that have no recorded call");
}

#[test]
fn a_loop_of_polls_is_a_wait() {
    let mut machine = run(&[Launch(1, (A, 10 * MS)), Record(1, 9)]);
    let launch_ns = machine.kernels[0].launch_ns.unwrap();
    machine.calls.extend((1..=11).map(|poll| Call {
        event: Some(9),
        result: Some(if poll == 11 { 0 } else { 600 }),
        ..call(function("hipEventQuery"), launch_ns + poll * MS, 100)
    }));
    assert_eq!(gain_ns(&report(machine, &["a=2"])), 5 * MS);
}

#[test]
fn a_thread_that_joins_another_ends_sooner_too() {
    let mut machine = run(&[Launch(1, (A, 10 * MS)), SyncStream(1), Think(MS), Free]);
    let last = machine.calls.len() - 1;
    [0, last].into_iter().for_each(|at| machine.calls[at].thread = Some(8));
    assert_eq!(gain_ns(&report(machine, &["a=2"])), 5 * MS);
}

#[test]
fn a_thread_that_only_looks_on_does_not_hold_up_the_run() {
    let mut machine = run(&[Launch(1, (A, 10 * MS)), SyncStream(1)]);
    let at_ns = machine.kernels[0].start_ns + 9 * MS;
    machine.calls.push(Call { thread: Some(8), ..call(function("hipGetDevice"), at_ns, 100) });
    assert_eq!(gain_ns(&report(machine, &["a=2"])), 5 * MS);
}

#[test]
fn a_launch_that_waits_for_room_is_not_the_hosts_own_time() {
    // The queue holds 40 kernels of 1 ms, so each later launch returns when one of them ends.
    let mut machine = run(&vec![Launch(1, (A, MS)); 400]);
    let first_call = machine.calls.len() - 400;
    for at in 40..400 {
        let before = machine.calls[first_call + at - 1];
        let (start_ns, room_ns) =
            (before.start_ns + before.duration_ns as u64, machine.kernels[at - 40].start_ns + MS);
        let call = &mut machine.calls[first_call + at];
        (call.start_ns, call.duration_ns) = (start_ns, (room_ns + CALL_NS - start_ns) as i64);
        machine.kernels[at].launch_ns = Some(start_ns);
    }
    let report = report(machine, &["a=2"]);
    assert_eq!(gain_ns(&report), 200 * MS);
    assert_assumed(&report, "360 slow calls waited for room");
}

#[test]
fn processes_add_up_only_if_one_follows_the_other() {
    let later = |delay_ns| {
        let mut machine = run(&[Launch(1, (A, 8 * MS)), SyncDevice]);
        machine.calls.iter_mut().for_each(|call| call.start_ns += delay_ns);
        let Kernel { start_ns, launch_ns, .. } = &mut machine.kernels[0];
        (*start_ns, *launch_ns) = (*start_ns + delay_ns, launch_ns.map(|at_ns| at_ns + delay_ns));
        machine
    };
    for (delay_ns, expected_ns) in [(MS, 4 * MS), (20 * MS, 8 * MS)] {
        let report = parsed(whatif(&trace_of(&[later(0), later(delay_ns)]), &request(&[])).unwrap());
        assert_eq!(pick(&report, "gain_ns naive_gain_ns"), json!([[expected_ns, expected_ns]]));
    }
}

#[test]
fn times_at_the_limits_do_not_overflow() {
    let mut machine = fork_and_join();
    machine.kernels[0].duration_ns = i64::MAX;
    machine.kernels[1].start_ns = u64::MAX;
    machine.kernels[2].duration_ns = -5;
    machine.calls[5].duration_ns = i64::MAX;
    let report = report(machine, &[".=1", ".=0.001", ".=1e9"]);
    let unchanged = report["rows"].as_array().unwrap().iter().find(|row| row["factor"] == 1.0).unwrap();
    assert_eq!(unchanged["gain_ns"], 0);
}

#[test]
fn people_read_the_assumptions_within_100_columns() {
    let trace = trace_of(&[fork_and_join()]);
    let text = render(whatif(&trace, &request(&[])).unwrap(), Format::Table, PIPE);
    assert!(
        text.contains("\nThe run took 14.0 ms.") && text.contains("\nAssumed: the host's own time"),
        "{text}"
    );
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
}
