//! The Chrome JSON export, as Kineto's readers see it.

use std::path::Path;

use roctape_collector::format::tables::*;
use serde_json::{Value, json};

use crate::fixture::{self, Recording};
use crate::sample::{self, BLIT, HOSTILE, SCALE};
use crate::support::{export, pick};

fn text(words: &str, trace: &Path) -> String {
    std::fs::read_to_string(export(words, trace).path).unwrap()
}

fn read(words: &str, trace: &Path) -> Value {
    serde_json::from_str(&text(words, trace)).unwrap()
}

fn events<'a>(read: &'a Value, key: &'a str, value: &'a str) -> impl Iterator<Item = &'a Value> {
    read["traceEvents"].as_array().unwrap().iter().filter(move |event| event[key] == value)
}

#[test]
fn events_are_in_kinetos_dialect() {
    let read = read("chrome", sample::trace(&[100]).path());
    assert_eq!(read["deviceProperties"], json!([{"id": 0, "name": "gfx90a"}, {"id": 1, "name": "gfx90a"}]));
    assert_eq!(
        pick(events(&read, "cat", "kernel"), "name pid ts dur"),
        json!([[SCALE, 0, 1.4, 2.001], [HOSTILE, 0, 3.0, 1.0], [HOSTILE, 0, 3.5, 1.0], [BLIT, 0, 8.2, 0.3]])
    );
    let scale = events(&read, "name", SCALE).next().unwrap();
    assert_eq!(
        pick([&scale["args"]], "correlation device stream process grid block"),
        json!([[1, 0, scale["tid"], 100, [4, 2, 1], [256, 1, 1]]])
    );
    assert_eq!(
        pick(events(&read, "cat", "gpu_memcpy"), "name ts"),
        json!([["Memcpy HtoD (Host -> Device)", 6.7], ["Memcpy DtoH (Device -> Host)", 8.2]])
    );
    assert_eq!(
        pick(events(&read, "cat", "user_annotation"), "ph name ts"),
        json!([
            ["X", "step", 0.0],
            ["X", "request", 0.5],
            ["X", HOSTILE, 1.0],
            ["i", "loaded", 1.5],
            ["X", "request", 2.5]
        ])
    );
    assert_eq!(pick(events(&read, "cat", "cuda_runtime"), "pid tid"), json!(vec![[100, 7]; 5]));
    assert_eq!(
        pick(events(&read, "cat", "ac2g"), "ph id ts"),
        json!([
            ["s", 1, 1.1],
            ["f", 1, 1.4],
            ["s", 2, 2.0],
            ["f", 2, 3.0],
            ["f", 2, 3.5],
            ["s", 3, 6.5],
            ["f", 3, 6.7],
            ["s", 4, 8.0],
            ["f", 4, 8.2]
        ])
    );
    assert_eq!(
        pick(events(&read, "name", "Allocated memory"), "ph pid ts args"),
        json!([["C", 0, 0.1, {"bytes": 1000}], ["C", 0, 0.2, {"bytes": 1024}], ["C", 0, 5.0, {"bytes": 24}]])
    );
}

#[test]
fn overlapping_work_has_its_own_tid_and_keeps_its_stream() {
    let read = read("chrome", sample::trace(&[100]).path());
    for pair in [events(&read, "cat", "gpu_memcpy"), events(&read, "name", "request")] {
        let [first, second] = pair.collect::<Vec<_>>()[..] else { panic!("not two") };
        assert_ne!(first["tid"], second["tid"]);
        assert_eq!(first["args"]["stream"], second["args"]["stream"]);
    }
}

#[test]
fn processes_share_no_pid_and_no_correlation() {
    // In a container, a pid can be as small as a GPU's number.
    let read = read("chrome", sample::trace(&[0, 1]).path());
    let distinct = |values: Value| {
        values
            .as_array()
            .unwrap()
            .iter()
            .map(Value::to_string)
            .collect::<std::collections::HashSet<_>>()
            .len()
    };
    assert_eq!(distinct(pick(events(&read, "name", "process_name"), "pid")), 4);
    assert_eq!(distinct(pick(events(&read, "ph", "s"), "id")), 8);
    for (kernel, call) in events(&read, "name", SCALE).zip(events(&read, "name", "hipLaunchKernel")) {
        assert_eq!(
            pick([&kernel["args"]], "process correlation"),
            json!([[call["pid"], call["args"]["correlation"]]])
        );
    }
}

#[test]
fn times_keep_every_nanosecond() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = Recording::new(&folder, 100);
    file.push_all([fixture::kernel(1, 0, 7), fixture::kernel(1, 90_071_992_547_409_931, 1_000_050)]);
    let text = text("chrome", &file.finish());
    assert!(text.starts_with("{\"roctape\":"));
    assert!(
        text.contains(r#""ts":0.000,"dur":0.007"#)
            && text.contains(r#""ts":90071992547409.931,"dur":1000.050"#)
    );
}

#[test]
fn what_has_no_time_is_left_out_with_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = Recording::new(&folder, 100);
    file.push_all([UntimedKernel::default(); 2]);
    file.push(Counter::default());
    let stderr = export("chrome", &file.finish()).stderr;
    assert!(
        stderr.contains("left out 2 kernels without times") && stderr.contains("1 counter value"),
        "{stderr}"
    );
}
