//! A trace that is still being recorded.

use std::time::{Duration, Instant};

use roctape_analyzer::model::Window;
use roctape_collector::format::tables::Snapshot;
use serde_json::{Value, json};

use super::probe::Probe;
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
        trace.push(Snapshot { time_ns: BOOT_NS + now, ..Snapshot::default() });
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
