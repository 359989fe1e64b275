//! What the timeline's side panel is told, on traces whose numbers are known.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use roctape_analyzer::model::{Error, Trace, Window};
use roctape_analyzer::reports::{KernelsBy, kernels_by, range_tree, ranges};
use roctape_analyzer::timeline::insights::{answer, pack};
use roctape_collector::format::tables::RangeKind::{PushPop, StartStop};
use roctape_collector::format::tables::*;
use serde_json::{Value, json};

use crate::fixture::*;

const GEMM: &str = "void library::detail::gemm<float, 128>(float const*, float const*, float*, int)";

fn ask(trace: &Trace, window: Window, question: Value) -> Value {
    answer(trace, window, &serde_json::from_value(question).unwrap()).unwrap()
}

fn trace_of(write: impl FnOnce(&mut Recording)) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(folder.path(), 1);
    [(1, GEMM), (2, "add")].into_iter().for_each(|(id, name)| recording.symbol(id, name));
    write(&mut recording);
    recording.open()
}

fn launch(recording: &mut Recording, symbol: u64, path: &[&str], launch_ns: u64, duration_ns: i64) {
    let range = recording.path_of(path);
    recording.push(Kernel {
        range,
        launch_ns: Some(launch_ns),
        ..kernel(symbol, launch_ns + 5, duration_ns)
    });
}

/// Three steps in a segment each, 1000 ns apart, then a kernel in no range and one with no launch.
fn steps() -> Trace {
    trace_of(|recording| {
        for (step, gemm_ns) in [(0, 100), (1, 100), (2, 400)] {
            let (name, start_ns) = (format!("step {step}"), 1000 * step);
            recording.range(PushPop, &[&name], start_ns, 700 + 100 * step as i64);
            recording.range(PushPop, &[&name, "forward"], start_ns, 500);
            launch(recording, 1, &[&name, "forward"], start_ns, gemm_ns);
            launch(recording, 2, &[&name, "forward"], start_ns + 450, 10);
            launch(recording, 2, &[&name], start_ns + 600, 20);
            recording.end_segments();
        }
        launch(recording, 2, &[], 3000, 50);
        recording.push(Kernel { call: None, ..kernel(2, 3100, 7) });
    })
}

/// Each frame's depth, name, value and events.
fn frames(graph: &Value) -> Value {
    let frame = |frame: &Value| {
        let name = &graph["names"][frame[1].as_u64().unwrap() as usize]["name"];
        json!([frame[0], name, frame[2].as_f64().unwrap() as u64, frame[3]])
    };
    graph["frames"].as_array().unwrap().iter().map(frame).collect()
}

fn unpacked(entry: &Value) -> Value {
    let (gzip, mut text) = (STANDARD.decode(entry["packed"].as_str().unwrap()).unwrap(), String::new());
    flate2::read::GzDecoder::new(&gzip[..]).read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

#[test]
fn the_tables_have_the_reports_numbers_in_any_window() {
    let trace = steps();
    for window in [Window::ALL, window(900, 2300)] {
        let kernels = kernels_by(&trace, window, KernelsBy::Name).unwrap();
        for (about, report) in [("kernels", kernels), ("ranges", ranges(&trace, window).unwrap())] {
            // Through text like the report, since parsing may change a fraction's last digit.
            let table: Value = ask(&trace, window, json!({"about": about})).to_string().parse().unwrap();
            let keys = table["columns"].as_array().unwrap().iter().map(|it| it["key"].as_str().unwrap());
            let keys = keys.collect::<Vec<_>>().join(" ");
            let of_rows = |key| table["rows"].as_array().unwrap().iter().map(move |row| row[key].clone());
            let report = parsed(report);
            assert_eq!(of_rows("cells").collect::<Value>(), pick(&report, &keys));
            assert_eq!(of_rows("name").map(|name| json!([name])).collect::<Value>(), pick(&report, "name"));
        }
    }
}

#[test]
fn a_kernel_has_a_short_name_and_a_histogram() {
    let table = ask(&steps(), Window::ALL, json!({"about": "kernels"}));
    let gemm = &table["rows"][0];
    assert_eq!(json!([gemm["label"], gemm["cells"][0]]), json!(["library::detail::gemm<float, 128>", 600]));
    // 16 bins from 100 to 401 each grow by 4.01^(1/16) = 1.0907. The p90 lies 0.8 of the way from 100 to 400.
    let bins = [[100, 109, 2], [368, 401, 1]];
    let expected = json!({"bins": bins, "percentilesNs": [100.0, 340.0, 394.0], "approximate": false});
    assert_eq!(gemm["histogram"], expected);
}

#[test]
fn a_numbered_range_is_shown_among_its_like() {
    let table = ask(&steps(), Window::ALL, json!({"about": "ranges"}));
    let kin = |row: &Value| json!([row["name"], row["family"], row["histogram"]["bins"]]);
    let found: Value = table["rows"].as_array().unwrap().iter().map(kin).collect();
    let forward = json!(["forward", null, [[500, 501, 3]]]);
    assert_eq!(found, json!([forward, ["step 2", 0, null], ["step 1", 0, null], ["step 0", 0, null]]));
    let family = &table["families"][0];
    assert_eq!(family["name"], "step N");
    assert_eq!(family["histogram"]["percentilesNs"], json!([800.0, 880.0, 898.0]));
}

#[test]
fn the_flame_graph_nests_ranges_and_ends_in_kernels() {
    let (trace, question) = (steps(), json!({"about": "flame", "id": "gpu"}));
    let expected = json!([
        [0, "step N", 690, 9],
        [1, "forward", 630, 6],
        [2, GEMM, 600, 3],
        [2, "add", 30, 3],
        [1, "add", 60, 3],
        [0, "outside any range", 50, 1],
        [1, "add", 50, 1],
        [0, "launch unknown", 7, 1],
        [1, "add", 7, 1],
    ]);
    assert_eq!(frames(&ask(&trace, Window::ALL, question.clone())), expected);

    // A kernel belongs to the window of its launch, as in the report.
    let second = window(1000, 1602);
    let found = frames(&ask(&trace, second, question));
    assert_eq!(json!([found[0], found[1]]), json!([[0, "step 1", 130, 3], [1, "forward", 110, 2]]));
    let report = pick(&parsed(range_tree(&trace, second).unwrap()), "depth name kernel_ns kernels");
    assert_eq!(report, json!([found[0], found[1]]));
}

#[test]
fn start_stop_ranges_are_not_frames_and_the_graph_says_so() {
    let trace = trace_of(|recording| {
        recording.range(StartStop, &["request"], 0, 100);
        launch(recording, 2, &[], 10, 30);
    });
    let graph = ask(&trace, Window::ALL, json!({"about": "flame", "id": "gpu"}));
    assert_eq!(frames(&graph), json!([[0, "outside any range", 30, 1], [1, "add", 30, 1]]));
    assert!(graph["remarks"]["notes"][0].as_str().unwrap().starts_with("Start/stop ranges do not nest"));
}

#[test]
fn a_finding_has_the_stretch_of_its_costliest_example() {
    const US: u64 = 1000;
    let trace = trace_of(|recording| {
        for step in 0..10 {
            let at = |us: u64| (1000 * step + us) * US;
            recording.range(PushPop, &["step"], at(0), 1_000_000);
            for (launch_us, start_us, us) in [(0, 0, if step == 3 { 100 } else { 400 }), (690, 700, 300)] {
                let (launch_ns, range) = (Some(at(launch_us)), recording.path_of(&["step"]));
                recording.push(Kernel {
                    launch_ns,
                    range,
                    thread: Some(7),
                    ..kernel(1, at(start_us), us * 1000)
                });
            }
        }
    });
    let finding = &ask(&trace, Window::ALL, json!({"about": "findings"}))["findings"][0];
    // The GPU waits for the launch at 690 µs: nine times from 400, and once from 100.
    assert_eq!(json!([finding["id"], finding["stakeNs"]]), json!(["host-bound", (9 * 290 + 590) * US]));
    assert_eq!(finding["example"], json!({"startNs": 3100 * US, "endNs": 3690 * US}));
}

#[test]
fn packed_answers_keep_the_largest_within_their_size_and_lose_no_time() {
    const NAMES: u64 = 1500;
    let trace = trace_of(|recording| {
        for symbol in 1..=NAMES {
            recording
                .symbol(10 + symbol, &format!("kernel_{:x}", symbol.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
            launch(recording, 10 + symbol, &["all"], 10_000 * symbol, symbol as i64);
        }
    });
    let text = pack(&trace, Window::ALL, 20_000).unwrap();
    assert!((12_000..=20_000).contains(&text.len()), "{}", text.len());
    let packed: Value = text.parse().unwrap();

    let table = unpacked(&packed["kernels"]);
    let rows = table["rows"].as_array().unwrap();
    assert!((20..NAMES as usize).contains(&rows.len()) && table["rowCount"] == NAMES);
    assert!(rows.iter().zip((1..=NAMES).rev()).all(|(row, total_ns)| row["cells"][0] == total_ns));

    let graph = unpacked(&packed["flame gpu"]);
    let frames = frames(&graph);
    let (drawn, rest) = (frames.as_array().unwrap(), frames.as_array().unwrap().last().unwrap());
    let merged = NAMES - (drawn.len() as u64 - 2);
    assert_eq!(drawn[0], json!([0, "all", NAMES * (NAMES + 1) / 2, NAMES]));
    let name = format!("{} more", roctape_analyzer::units::count(merged));
    assert_eq!(*rest, json!([1, name, merged * (merged + 1) / 2, merged]));
    assert!(
        graph["remarks"]["notes"][0]
            .as_str()
            .unwrap()
            .ends_with("of 1,501 frames are drawn; the others are merged.")
    );
}

#[test]
fn no_data_and_no_room_are_answers_too() {
    let trace = trace_of(|_| {});
    let packed: Value = pack(&trace, Window::ALL, 20_000).unwrap().parse().unwrap();
    let if_empty = |key| unpacked(&packed[key])["remarks"]["ifEmpty"].clone();
    assert_eq!(if_empty("ranges"), "No ranges in this trace.");
    assert_eq!(if_empty("flame gpu"), "No kernels in this trace.");
    assert_eq!(if_empty("findings"), "No findings: there are no timed kernels to judge.");

    let cramped: Value = pack(&steps(), Window::ALL, 1000).unwrap().parse().unwrap();
    assert!(cramped["kernels"]["error"].as_str().unwrap().contains("does not fit"));
    let unknown =
        answer(&trace, Window::ALL, &serde_json::from_value(json!({"about": "flame", "id": "x"})).unwrap());
    assert_eq!(unknown.unwrap_err().to_string(), "this trace has no flame graph `x`");
    trace.progress().cancel();
    let cancelled = steps().with_progress(trace.progress().clone());
    assert!(matches!(pack(&cancelled, Window::ALL, 20_000), Err(Error::Cancelled)));
}
