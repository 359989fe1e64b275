//! The explorer against brute force, with runs of one event, of a few and of many.

use std::collections::BTreeMap;

use roctape_analyzer::model::{Error, Progress, Window};
use roctape_analyzer::timeline::explorer::DEFAULT_MAX_RUNS;
use roctape_collector::format::tables::RangeKind::{PushPop, StartStop};
use roctape_collector::format::tables::{Call, Kernel};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::probe::{Probe, Shape, list, number, unpack};
use super::world::{Dice, Event, World};
use crate::page::Page;
use crate::recording::*;

fn world(seed: u64) -> (TempDir, World) {
    let mut made = None;
    let folder = recorded(|trace| {
        let world = made.insert(World::new(seed, trace));
        (0..100).for_each(|_| world.step(trace));
    });
    (folder, made.unwrap())
}

/// `check` gets every event with its shape, by track and time.
fn on_each_world(check: impl Fn(&Probe, &mut World, &[(Event, Shape)])) {
    for (seed, max_runs) in [(1, DEFAULT_MAX_RUNS), (2, 1500), (3, 200), (4, 50)] {
        let (folder, mut world) = world(seed);
        let probe = Probe::open(folder.path(), Window::ALL, max_runs);
        let all = probe.assert_shows(&world.events);
        check(&probe, &mut world, &all);
    }
}

fn pick<'a, T>(dice: &mut Dice, items: &'a [T]) -> &'a T {
    &items[dice.below(items.len() as u64) as usize]
}

#[test]
fn every_event_is_accounted_for_at_every_zoom_and_keeps_its_row() {
    on_each_world(|probe, world, all| {
        for row in all.chunk_by(|one, next| one.1.track == next.1.track) {
            assert!(row.is_sorted_by(|one, next| one.0.end <= next.0.start));
            for pixel in [2, 7, 30, 150, 1000, 100_000] {
                let start = pick(&mut world.dice, row).0.start.saturating_sub(world.dice.below(50 * pixel));
                let end = start + 100 * pixel;
                let shapes = probe.shapes(row[0].1.track, start, end, pixel);
                assert!(shapes.len() <= 204);
                // Each shape stands for the next events of the row.
                let first = row.iter().position(|(event, _)| event.start == shapes[0].start).unwrap();
                let (before, mut rest) = row.split_at(first);
                for shape in &shapes {
                    let own = Vec::from_iter(
                        rest.split_off(..shape.events as usize).unwrap().iter().map(|(event, _)| event),
                    );
                    let lengths = own.iter().map(|event| event.end - event.start);
                    assert_eq!((shape.start, shape.end), (own[0].start, own[own.len() - 1].end));
                    assert_eq!(shape.busy, lengths.clone().sum::<u64>());
                    assert!(own.len() == 1 || lengths.max() < Some(pixel), "{shape:?} hides a wide event");
                    assert!(
                        own.iter().any(|event| (&event.name, &event.style) == (&shape.name, &shape.style))
                    );
                }
                assert!(before.iter().all(|(event, _)| event.end < start));
                assert!(rest.iter().all(|(event, _)| event.start > end));
            }
        }
    });
}

#[test]
fn links_lead_from_work_to_its_launch_and_back() {
    on_each_world(|probe, world, all| {
        let shape_of =
            |index: usize| all.iter().find(|(event, _)| *event == world.events[index]).unwrap().1.clone();
        let has_copy = |work: &[usize]| work.iter().any(|&index| world.events[index].style == "copy");
        let chosen =
            world.launches.iter().enumerate().filter(|(at, (_, work))| at % 97 == 0 || has_copy(work));
        for (_, (launch, work)) in chosen {
            let (launch, work) = (shape_of(*launch), Vec::from_iter(work.iter().copied().map(shape_of)));
            assert_eq!(unpack(&probe.details(&launch)["work"]), work);
            for shape in &work {
                assert_eq!(unpack(&probe.details(shape)["launch"]), std::slice::from_ref(&launch));
            }
        }
    });
}

#[test]
fn a_large_launch_gives_its_count_its_first_kernels_and_its_last() {
    let folder = recorded(|trace| {
        trace.push(Call { id: Some(1), kernels: Some(421), ..call(10, LAUNCH, 0, 500) });
        for index in 0..421 {
            trace.push(Kernel { call: Some(1), ..kernel(1_000 + index * 100, 60) });
            if index % 20 == 0 {
                trace.end_segments();
            }
        }
    });
    let probe = Probe::open(folder.path(), Window::ALL, DEFAULT_MAX_RUNS);
    let details = probe.details(&probe.everything()[0].1);
    assert_eq!(details["workCount"], 421);
    let starts = Vec::from_iter(unpack(&details["work"]).iter().map(|shape| shape.start));
    assert_eq!(starts, Vec::from_iter((0..255).chain([420]).map(|index| 1_000 + index * 100)));
}

#[test]
fn search_steps_through_the_matches_in_order_and_wraps_around() {
    on_each_world(|probe, world, all| {
        for text in ["rEDUCE", "step 1", "e", "nothing"] {
            let shapes = all.iter().map(|(_, shape)| shape);
            let mut matches = Vec::from_iter(
                shapes.filter(|shape| shape.name.to_lowercase().contains(&text.to_lowercase())),
            );
            matches.sort_by_key(|shape| (shape.start, shape.track));
            let mut places = vec![(0, 0), (1 << 40, 0)];
            places.extend(
                (0..6).map(|_| &pick(&mut world.dice, all).1).map(|shape| (shape.start, shape.track)),
            );
            for (from, backward) in places.into_iter().flat_map(|from| [(from, false), (from, true)]) {
                let index = match backward {
                    false => matches.iter().position(|shape| (shape.start, shape.track) > from).unwrap_or(0),
                    true => (matches.iter().rposition(|shape| (shape.start, shape.track) < from))
                        .unwrap_or(matches.len().saturating_sub(1)),
                };
                let found = probe.ask(json!({"ask": "search", "text": text, "startNs": from.0, "track": from.1, "backward": backward}));
                assert_eq!(
                    unpack(&found["shape"]).first(),
                    matches.get(index).copied(),
                    "{text} {from:?} {backward}"
                );
                assert_eq!(found["matches"], matches.len());
                assert_eq!(found["position"], (index + 1).min(matches.len()));
            }
        }
    });
}

#[test]
fn statistics_are_exact() {
    on_each_world(|probe, world, all| {
        for _ in 0..5 {
            let tracks = Vec::from_iter((0..6).map(|_| pick(&mut world.dice, all).1.track));
            let start = pick(&mut world.dice, all).0.end;
            let end = start + 1 + world.dice.below(20_000);
            let mut lengths = BTreeMap::<_, Vec<u64>>::new();
            for (event, _) in all.iter().filter(|(_, shape)| tracks.contains(&shape.track)) {
                if event.start < end && (event.end > start || event.start == start) {
                    lengths.entry((&event.name, &event.style)).or_default().push(event.end - event.start);
                }
            }
            let found =
                probe.ask(json!({"ask": "statistics", "tracks": tracks, "startNs": start, "endNs": end}));
            assert!(
                list(&found).is_sorted_by(|one, next| number(&one["totalNs"]) >= number(&next["totalNs"]))
            );
            assert_eq!(list(&found).len(), lengths.len());
            for ((name, style), lengths) in lengths {
                let (total, least, most) =
                    (lengths.iter().sum::<u64>(), lengths.iter().min(), lengths.iter().max());
                let row = json!({
                    "name": name, "style": style, "events": lengths.len(), "totalNs": total, "minNs": least, "maxNs": most,
                });
                assert!(list(&found).contains(&row), "{row} is not in {found}");
            }
        }
    });
}

#[test]
fn a_window_holds_the_events_that_overlap_it() {
    let (folder, mut world) = world(5);
    let (since_ns, until_ns) = (world.events[1000].end, world.events[3000].start);
    world.events.retain(|event| event.end > since_ns && event.start < until_ns);
    Probe::open(folder.path(), Window { since_ns, until_ns }, 100).assert_shows(&world.events);
}

#[test]
fn a_small_trace_has_the_lanes_rows_and_details_of_the_offline_page() {
    let (folder, _) = world(6);
    let (probe, page) =
        (Probe::open(folder.path(), Window::ALL, DEFAULT_MAX_RUNS), Page::of(folder.path(), &[]));
    let (mut outline, mut offline) = (probe.head()["outline"].take(), page.outline.clone());
    let [served, embedded] = [&mut outline, &mut offline].map(|outline| outline["activity"].take());
    assert!(
        list(&served)
            .iter()
            .zip(list(&embedded))
            .all(|(a, b)| (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 0.002)
    );
    assert_eq!(outline, offline);
    let all = probe.everything();
    assert_eq!(all.len(), page.shapes().count());
    for (index, ((_, shape), expected)) in all.iter().zip(page.shapes()).enumerate() {
        assert_eq!((shape.start, shape.end, &shape.name), (expected.start, expected.end, &expected.name));
        if index % 41 == 0 {
            let details = probe.details(shape);
            let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
            let fields = list(&details["fields"])
                .iter()
                .map(|field| format!("{}: {}", plain(&field["label"]), plain(&field["value"])));
            assert_eq!(
                (plain(&details["kind"]), &fields.collect()),
                (expected.kind.clone(), &expected.fields)
            );
        }
    }
}

#[test]
fn kernels_in_flight_are_exact_when_zoomed_in() {
    let folder = recorded(|trace| {
        for index in 0..240_000 {
            trace.push(kernel(10 * index, 10 - (index % 2) as i64 * 4));
        }
    });
    let probe = Probe::open(folder.path(), Window::ALL, 1000);
    let samples = |start: u64, end: u64, pixel: u64| {
        probe
            .ask(json!({"ask": "samples", "counters": [0], "startNs": start, "endNs": end, "pixelNs": pixel}))
            [0][1]
            .take()
    };
    let steps = Vec::from_iter(
        list(&samples(1_310_716, 1_310_745, 1))
            .iter()
            .map(|sample| (number(&sample[0]), sample[3].as_f64().unwrap())),
    );
    assert_eq!(steps[steps.len() - 3..], [(1_310_720, 1.0), (1_310_736, 0.0), (1_310_740, 1.0)]);
    assert_eq!(samples(0, 2_400_000, 2_400_001), json!([[0, 0.0, 1.0, 0.0]]));
}

#[test]
fn a_pile_of_overlapping_ranges_takes_a_bounded_number_of_rows_and_says_so() {
    let folder =
        recorded(|trace| (0..500).for_each(|index| trace.range(StartStop, 10, &["request"], index, 1000)));
    for max_runs in [10, DEFAULT_MAX_RUNS] {
        let probe = Probe::open(folder.path(), Window::ALL, max_runs);
        let outline = probe.head()["outline"].take();
        assert_eq!(list(&outline["groups"][0]["lanes"][0]["tracks"]).len(), 64);
        assert!(
            outline["warnings"][0].as_str().unwrap().contains("more than 64 events overlap"),
            "{outline}"
        );
        let shapes = Vec::from_iter((0..64).flat_map(|track| probe.shapes(track, 0, 2000, 1)));
        assert_eq!(shapes.iter().map(|shape| shape.events).sum::<u64>(), 500);
        assert_eq!(probe.details(shapes.last().unwrap())["separable"], false);
    }
}

#[test]
fn names_that_find_no_room_in_memory_are_read_again() {
    let name = |index: u64| format!("{index} {}", "x".repeat(15_000));
    let folder = recorded(|trace| {
        for index in 0..2400 {
            trace.range(PushPop, 10, &[&name(index)], 10 * index, 5);
            if index % 100 == 0 {
                trace.end_segments();
            }
        }
    });
    let shapes = Probe::open(folder.path(), Window::ALL, DEFAULT_MAX_RUNS).shapes(0, 0, 24_000, 1);
    assert_eq!(shapes.len(), 2400);
    for (index, shape) in (0..).zip(shapes) {
        assert_eq!(shape.name, format!("{}…", &name(index)[..1024]));
    }
}

#[test]
fn a_cancelled_question_fails_and_leaves_the_explorer_whole() {
    let (folder, world) = world(7);
    let (probe, progress) = (Probe::open(folder.path(), Window::ALL, 200), Progress::default());
    progress.cancel();
    for question in [
        json!({"ask": "search", "text": "gemm", "backward": false}),
        json!({"ask": "statistics", "tracks": [0], "startNs": 0, "endNs": 1e9}),
        json!({"ask": "insight", "question": {"about": "kernels"}}),
    ] {
        let reply = progress.run(|| probe.0.answer(serde_json::from_value(question).unwrap()));
        assert!(matches!(reply, Err(Error::Cancelled)));
    }
    probe.assert_shows(&world.events);
}
