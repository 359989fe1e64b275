//! Hosts whose wall clocks are wrong by a planted amount.

use std::ops::Range;

use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports;
use roctape_collector::format::tables::{Anchor, Communication, Pattern, Pause, key};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::fixture::{Recording, kernel, parsed, pick};

const NOON: u64 = 1_800_000_000_000_000_000;
const COLLECTIVES: usize = 600;
/// A collective lasts this long once the last rank has come, and ranks leave it at most `JITTER_NS` apart.
const LATENCY_NS: u64 = 40_000;
const JITTER_NS: u64 = 4_000;

#[derive(Clone)]
struct Host {
    rank: u64,
    wall_ahead_ns: i64,
    runs_fast_ppm: u64,
    recorded: Range<usize>,
    /// Its collectives are MPI calls on this communicator, not kernels.
    communicators: &'static [u64],
    /// Hosts with different seeds take part in different collectives.
    seed: u64,
}

fn host(rank: u64, wall_ahead_ns: i64) -> Host {
    Host { rank, wall_ahead_ns, runs_fast_ppm: 0, recorded: 0..COLLECTIVES, communicators: &[], seed: 1 }
}

/// In true time.
fn last_arrivals(seed: u64) -> Vec<u64> {
    let (mut dice, mut now_ns) = (fastrand::Rng::with_seed(seed), 0);
    let next = |_| {
        now_ns += 10_000_000 + dice.u64(..500_000);
        now_ns
    };
    (0..COLLECTIVES).map(next).collect()
}

fn trace_of(hosts: &[Host]) -> Trace {
    let folder = tempdir().unwrap();
    for (pid, host) in (1..).zip(hosts) {
        let mut recording = Recording::new(&folder, pid);
        recording.property(key::HOST, &format!("node{pid}"));
        recording.property(key::RANK, &host.rank.to_string());
        recording.symbol(1, "ncclDevKernel_Generic(ncclDevComm*)");
        let clock = |true_ns: u64| pid * 777_000_000_000 + true_ns + true_ns * host.runs_fast_ppm / 1_000_000;
        recording.push(Anchor { time_ns: clock(0), unix_ns: NOON.strict_add_signed(host.wall_ahead_ns) });
        if host.recorded.len() < COLLECTIVES {
            recording.push(Pause { start_ns: clock(0), duration_ns: 1, thread: None });
        }
        let (mut dice, arrivals) = (fastrand::Rng::with_seed(100 + pid), last_arrivals(host.seed));
        for number in host.recorded.clone() {
            let early_ns = if number % hosts.len() == pid as usize - 1 { 0 } else { dice.u64(..2_000_000) };
            let start_ns = clock(arrivals[number] - early_ns);
            let duration_ns =
                (clock(arrivals[number] + LATENCY_NS + dice.u64(..JITTER_NS)) - start_ns) as i64;
            if host.communicators.is_empty() {
                recording.push(kernel(1, start_ns, duration_ns));
            }
            recording.push_all(host.communicators.iter().map(|&communicator| Communication {
                start_ns,
                duration_ns,
                pattern: Some(Pattern::Barrier),
                communicator: Some(communicator),
                sequence: Some(number as u64 + 1),
                blocking: true,
                ..Communication::default()
            }));
            if number % 50 == 49 {
                recording.end_segments();
            }
        }
        recording.finish();
    }
    Trace::open(&[&folder]).unwrap()
}

fn second_clock(hosts: &[Host]) -> Value {
    parsed(reports::clocks(&trace_of(hosts)))["rows"][1].clone()
}

#[track_caller]
fn assert_recovers(row: &Value, wall_ahead_ns: i64, hops: u64) {
    assert_eq!(row["aligned_by"], "collectives");
    let missed_ns = row["correction_ns"].as_i64().unwrap().abs_diff(-wall_ahead_ns);
    let error_ns = row["error_ns"].as_u64().unwrap();
    assert!(missed_ns <= JITTER_NS && missed_ns <= error_ns, "{row}");
    assert!(error_ns <= hops * (LATENCY_NS + 2 * JITTER_NS), "{row}");
}

#[test]
fn a_planted_offset_is_recovered_from_kernels_or_calls() {
    for communicators in [&[][..], &[9]] {
        for ahead_ns in [0, 1_234_567, -25_000_000, 3_600_000_000_000] {
            let hosts = [host(0, 0), host(1, ahead_ns)].map(|host| Host { communicators, ..host });
            assert_recovers(&second_clock(&hosts), ahead_ns, 1);
        }
    }
}

#[test]
fn every_report_is_on_the_corrected_clock() {
    let trace = trace_of(&[host(0, 0), host(1, 70_000_000)]);
    let ranks = reports::ranks::Ranks::of(&trace, Window::ALL).unwrap();
    assert_eq!((ranks.collectives, ranks.doubtful), (COLLECTIVES as u64, 0));
    assert!(
        trace
            .clock_note()
            .unwrap()
            .starts_with("the clocks of 2 hosts are aligned by collectives, to within 4")
    );
}

#[test]
fn recordings_that_begin_and_end_apart_are_matched_by_their_rhythm() {
    let late = Host { recorded: 7..COLLECTIVES - 3, ..host(1, 5_000_000) };
    assert_recovers(&second_clock(&[host(0, 0), late]), 5_000_000, 1);
}

#[test]
fn drift_is_measured_and_counts_as_error() {
    let row = second_clock(&[host(0, 0), Host { runs_fast_ppm: 30, ..host(1, 0) }]);
    // 30 ppm of the 4.8 s between the middles of the first and the last 128 collectives.
    assert!(row["drift_ns"].as_i64().unwrap().abs_diff(-145_000) < 5_000, "{row}");
    let at_the_end_ns = -((last_arrivals(1)[COLLECTIVES - 1] * 30 / 1_000_000) as i64);
    for true_ns in [0, at_the_end_ns] {
        assert!(
            row["correction_ns"].as_i64().unwrap().abs_diff(true_ns) <= row["error_ns"].as_u64().unwrap(),
            "{row}"
        );
    }
}

#[test]
fn a_host_is_placed_through_another_that_it_shares_a_communicator_with() {
    let hosts = [(0, 0, &[1][..]), (1, 3_000_000, &[1, 2]), (2, -8_000_000, &[2])]
        .map(|(rank, ahead_ns, communicators)| Host { communicators, ..host(rank, ahead_ns) });
    assert_recovers(&parsed(reports::clocks(&trace_of(&hosts)))["rows"][2], -8_000_000, 2);
}

#[test]
fn other_collectives_and_other_runs_move_no_clock() {
    let strangers = [
        Host { seed: 2, ..host(1, 5_000_000) },
        Host { recorded: 200..400, ..host(1, 5_000_000) },
        host(0, 5_000_000),
    ];
    for stranger in strangers {
        let trace = trace_of(&[host(0, 0), stranger]);
        let rows = pick(&parsed(reports::clocks(&trace)), "aligned_by correction_ns error_ns");
        assert_eq!(rows, json!([["reference", null, null], ["wall clock", null, null]]));
        assert!(trace.clock_note().unwrap().contains("by the wall clock alone"));
    }
}
