//! Random traces, in random segments and any order, against the naive way to each answer.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_analyzer::model::{Timed, Trace, Window};
use roctape_analyzer::reports;
use roctape_collector::format::Row;
use roctape_collector::format::tables::{Kernel, Mark, RangeKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::fixture::*;

const NAMES: [&str; 3] = ["a", "b", "c"];
/// What the clock reads at trace time zero.
const BOOT_NS: u64 = 1 << 50;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Event {
    start_ns: u64,
    duration_ns: u64,
    process: usize,
    name: usize,
}

impl Timed for Event {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }
}

fn segments() -> impl Strategy<Value = Vec<Vec<Event>>> {
    let event = (0..400u64, prop_oneof![4 => 0..8u64, 1 => 0..200u64], 0..2usize, 0..NAMES.len())
        .prop_map(|(start_ns, duration_ns, process, name)| Event { start_ns, duration_ns, process, name });
    vec(vec(event, 1..8), 0..10)
}

fn windows() -> impl Strategy<Value = Window> {
    prop_oneof![Just(Window::ALL), (0..400u64, 1..300u64).prop_map(|(since, len)| window(since, since + len))]
}

fn trace_of(segments: &[Vec<Event>], write: impl Fn(&mut Recording, &Event)) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    for process in 0..2 {
        let mut recording = Recording::new(&folder, process as u64);
        recording.push(Mark { time_ns: BOOT_NS, ..Mark::default() });
        for (symbol, name) in NAMES.iter().enumerate() {
            recording.symbol(symbol as u64, name);
        }
        for segment in segments {
            segment
                .iter()
                .filter(|event| event.process == process)
                .for_each(|event| write(&mut recording, event));
            recording.end_segments();
        }
        recording.finish();
    }
    Trace::open(&[&folder]).unwrap()
}

fn as_kernel(recording: &mut Recording, event: &Event) {
    recording.push(kernel(event.name as u64, BOOT_NS + event.start_ns, event.duration_ns as i64));
}

fn moments(event: &Event) -> std::ops::Range<u64> {
    event.start_ns..event.start_ns + event.duration_ns
}

fn is_in(window: Window, ns: u64) -> bool {
    window.since_ns <= ns && ns < window.until_ns
}

fn rows(report: Value) -> Vec<Value> {
    report["rows"].as_array().unwrap().clone()
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_ordered_stream_is_the_sorted_events_at_any_budget(
        segments in segments(),
        window in windows(),
        budget_bytes in prop_oneof![Just(0), 0..1000usize, Just(usize::MAX)],
    ) {
        let trace = trace_of(&segments, as_kernel);
        let stream = trace.scan(Kernel::TABLE).all_columns().starting_in(window).ordered(|batch, events| {
            events.extend(batch.rows().map(|kernel: Kernel| Event {
                start_ns: batch.process.trace_ns(kernel.start_ns),
                duration_ns: kernel.duration_ns as u64,
                process: batch.process.index,
                name: kernel.symbol as usize,
            }));
        });
        let mut expected = segments.concat();
        expected.retain(|event| is_in(window, event.start_ns));
        expected.sort();
        prop_assert_eq!(stream.with_budget(budget_bytes).map(Result::unwrap).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn busy_time_is_the_number_of_busy_nanoseconds(segments in segments(), window in windows()) {
        let busy: BTreeSet<u64> = segments.iter().flatten().flat_map(moments).filter(|&ns| is_in(window, ns)).collect();
        let rows = rows(parsed(reports::busy(&trace_of(&segments, as_kernel), window).unwrap()));
        prop_assert_eq!(rows.first().map_or(0, |row| row["busy_ns"].as_u64().unwrap()), busy.len() as u64);
    }

    #[test]
    fn statistics_equal_those_of_two_passes(segments in segments(), window in windows()) {
        let mut by_name: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
        for event in segments.iter().flatten().filter(|event| is_in(window, event.start_ns)) {
            by_name.entry(NAMES[event.name]).or_default().push(event.duration_ns);
        }
        let rows = rows(parsed(reports::kernels(&trace_of(&segments, as_kernel), window).unwrap()));
        prop_assert_eq!(rows.len(), by_name.len());
        prop_assert!(rows.is_sorted_by_key(|row| (-row["total_ns"].as_i64().unwrap(), row["name"].as_str())));
        for row in rows {
            let all = &by_name[row["name"].as_str().unwrap()];
            let (count, total) = (all.len() as f64, all.iter().sum::<u64>());
            prop_assert_eq!(
                json!([row["calls"], row["total_ns"], row["min_ns"], row["max_ns"]]),
                json!([all.len(), total, all.iter().min(), all.iter().max()])
            );
            let mean = total as f64 / count;
            let stddev = (all.iter().map(|&ns| (ns as f64 - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
            prop_assert!((row["mean_ns"].as_f64().unwrap() - mean).abs() < 1e-9);
            prop_assert!(row["stddev_ns"].as_f64().map_or(all.len() == 1, |ours| (ours - stddev).abs() < 1e-9));
        }
    }

    /// Each event is a start/stop range, and also a kernel that is launched as that range ends.
    #[test]
    fn start_stop_ranges_own_the_launches_of_their_process(segments in segments(), window in windows()) {
        let trace = trace_of(&segments, |recording, event| {
            let (start_ns, duration_ns) = (BOOT_NS + event.start_ns, event.duration_ns as i64);
            recording.range(RangeKind::StartStop, &[NAMES[event.name]], start_ns, duration_ns);
            recording.push(Kernel { launch_ns: Some(start_ns + event.duration_ns), ..kernel(0, BOOT_NS + 999, duration_ns) });
        });
        let events = segments.concat();
        let report = rows(parsed(reports::ranges(&trace, window).unwrap()));
        for (name, text) in NAMES.iter().enumerate() {
            let is_owned = |kernel: &&Event| {
                let launch_ns = moments(kernel).end;
                let owns = |range: &Event| (range.name, range.process) == (name, kernel.process) && moments(range).contains(&launch_ns);
                is_in(window, launch_ns) && events.iter().any(owns)
            };
            let owned: Vec<u64> = events.iter().filter(is_owned).map(|kernel| kernel.duration_ns).collect();
            let host_ns = events.iter().filter(|range| range.name == name).flat_map(moments).filter(|&ns| is_in(window, ns)).count();
            let row = report.iter().find(|row| row["name"] == *text);
            let ours = row.map_or(json!([0, 0, 0]), |row| json!([row["total_ns"], row["kernels"], row["kernel_ns"]]));
            prop_assert_eq!(ours, json!([host_ns, owned.len(), owned.iter().sum::<u64>()]));
        }
    }

    #[test]
    fn labels_fit_and_tell_names_apart(
        names in vec("(void )?([ab]|::|<|>|, |\\(|\\)|界|\n|long_identifier){0,40}", 0..20),
        columns in 8..60usize,
    ) {
        use roctape_analyzer::names::{shorten_all, width};
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let labels = shorten_all(&names, columns);
        prop_assert!(labels.iter().all(|label| width(label) <= columns && !label.contains('\n')), "{labels:?}");
        prop_assert_eq!(labels.iter().collect::<BTreeSet<_>>().len(), names.iter().collect::<BTreeSet<_>>().len());
    }
}
