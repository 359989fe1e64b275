//! A trace that is still being recorded.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use roctape_analyzer::model::Window;
use roctape_collector::format::tables::{OpenState, key};
use serde_json::{Value, json};

use super::probe::{Probe, list};
use super::world::{Event, World};
use crate::recording::*;

/// Asks until the outline has changed.
fn next_head(probe: &Probe, head: &Value) -> Value {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        match probe.ask(json!({"ask": "outline", "known": head["revision"]})) {
            Value::Null => assert!(Instant::now() < deadline, "the growth was not noticed"),
            changed => return changed,
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn growth_adds_events_keeps_rows_and_replaces_what_was_unfinished() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = Recording::new(folder.path(), 10);
    let mut world = World::new(8, &mut trace);
    let mut record = |trace: &mut Recording, steps| {
        (0..steps).for_each(|_| world.step(trace));
        trace.end_segments();
        let now = world.events.iter().map(|event| event.end).max().unwrap();
        trace.push(call(99, SYNCHRONIZE, 5, now as i64 - 5));
        trace.end_open_segments();
        trace.push(OpenState { time_ns: BOOT_NS + now, ..OpenState::default() });
        trace.end_segments();
        let [lane, name, style] =
            ["Thread 99", "hipDeviceSynchronize (unfinished)", "wait"].map(String::from);
        [&world.events[..], &[Event { lane, start: 5, end: now, name, style }]].concat()
    };
    let mut expected = record(&mut trace, 40);
    let probe = Probe::open(folder.path(), Window::ALL, 300);
    let (first, mut before) = (probe.head(), probe.assert_shows(&expected));
    let mut head = first.clone();
    assert_eq!(probe.ask(json!({"ask": "outline", "known": head["revision"]})), Value::Null);
    for _ in 0..2 {
        expected = record(&mut trace, 8);
        head = next_head(&probe, &head);
        assert_eq!(head["generation"], first["generation"]);
        let after = probe.assert_shows(&expected);
        let finished = before.iter().filter(|(event, _)| event.lane != "Thread 99");
        assert!(finished.step_by(20).all(|pair| after.contains(pair)));
        before = after;
    }

    let mut second = Recording::new(folder.path(), 11);
    second.mark(11, "joined", 7);
    second.finish();
    let [lane, name, style] = ["Thread 11", "joined", "mark"].map(String::from);
    expected.push(Event { lane, start: 7, end: 7, name, style });
    assert_eq!(next_head(&probe, &head)["outline"]["groups"].as_array().unwrap().len(), 2);
    probe.assert_shows(&expected);
    let outdated = json!({"ask": "statistics", "generation": first["generation"], "tracks": [0], "startNs": 0, "endNs": 9});
    assert_eq!(probe.ask(outdated), "stale");
}

/// Each event's track and start.
fn places(probe: &Probe) -> Vec<(u64, u64)> {
    probe.everything().iter().map(|(_, shape)| (shape.track, shape.start)).collect()
}

#[test]
fn events_keep_their_times_when_earlier_pieces_are_let_go() {
    let (folder, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let path = |number: u64| folder.path().join(format!("piece-{number}.roctape"));
    for number in 0..3 {
        let mut piece = Recording::new(scratch.path(), 10);
        piece.property(key::RECORDING, "one");
        piece.property(key::PIECE, &number.to_string());
        piece.property(
            key::PIECE_START_NS,
            &if number == 0 { 0 } else { BOOT_NS + number * 1000 }.to_string(),
        );
        piece.push(kernel(number * 1000 + 100, 500));
        piece.abandon();
        fs::copy(scratch.path().join("10.roctape"), path(number)).unwrap();
    }
    let probe = Probe::open(folder.path(), Window::ALL, 300);
    let (mut head, all) = (probe.head(), [(0, 0), (0, 1000), (0, 2000)]);
    assert_eq!(places(&probe), all);
    for gone in 1..3 {
        fs::remove_file(path(gone - 1)).unwrap();
        head = next_head(&probe, &head);
        assert_eq!([&head["outline"]["startNs"], &head["outline"]["endNs"]], [gone * 1000, 2500]);
        assert_eq!(places(&probe), all[gone as usize..]);
    }
}

#[test]
fn pending_work_adds_no_rows_while_its_process_runs_and_moves_no_finished_work_once_it_is_killed() {
    // A process counts as running while it holds its file.
    let folder = tempfile::tempdir().unwrap();
    let held = folder.path().join("held.roctape");
    let file = fs::File::create(&held).unwrap();
    let mut holder = Command::new("cat").stdin(Stdio::piped()).stdout(file).spawn().unwrap();
    fs::rename(held, folder.path().join(format!("{}.roctape", holder.id()))).unwrap();
    let mut trace = Recording::new(folder.path(), holder.id().into());
    [0, 100, 200].into_iter().for_each(|start| trace.push(kernel(start, 90)));
    trace.end_segments();
    [95, 96].into_iter().for_each(|launch| trace.push(kernel(launch, 300 - launch as i64)));
    trace.end_open_segments();
    trace.push(OpenState { time_ns: BOOT_NS + 300, ..OpenState::default() });
    trace.end_segments();

    let probe = Probe::open(folder.path(), Window::ALL, 300);
    let (head, finished) = (probe.head(), [(0, 0), (0, 100), (0, 200)]);
    assert!(head["outline"]["running"][0].as_str().unwrap().contains("still running"), "{head}");
    assert_eq!(head["outline"]["warnings"], json!([]));
    assert_eq!(places(&probe), finished);

    holder.kill().unwrap();
    holder.wait().unwrap();
    let head = next_head(&probe, &head);
    assert_eq!(head["outline"]["running"], json!([]));
    assert!(!list(&head["outline"]["warnings"]).is_empty());
    for probe in [probe, Probe::open(folder.path(), Window::ALL, 300)] {
        assert_eq!(places(&probe), [&finished[..], &[(1, 95), (2, 96)]].concat());
    }
}
