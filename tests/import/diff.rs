//! `roctape diff` on other tools' files: its arguments and exit codes.

use std::process::Command;

use serde_json::{Value, json};

use crate::csv::{kernel_trace, texts};

/// Forty launches of one kernel, as rocprofv3's CSV has them.
fn csv(name: &str, duration_ns: u64) -> String {
    kernel_trace(&Vec::from_iter((1..=40).map(|id| (name, id, id * 50_000, id * 50_000 + duration_ns))))
}

/// The same, as PyTorch's profiler has them.
fn kineto(duration_us: u64) -> String {
    let kernel = |id: u64| {
        json!({"ph": "X", "cat": "kernel", "name": "void scale<float>(float*)", "pid": 0, "tid": 0,
               "ts": id * 50, "dur": duration_us, "args": {"device": 0, "stream": 0, "correlation": id}})
    };
    json!({"schemaVersion": 1, "traceEvents": Vec::from_iter((1..=40).map(kernel))}).to_string()
}

#[test]
fn the_gate_exits_by_its_verdict_across_formats_and_sets_of_runs() {
    const SCALE: &str = "_Z5scaleIfEvPT_";
    let folder = texts(&[
        ("a/kernel_trace.csv", &csv(SCALE, 10_000)),
        ("b/kernel_trace.csv", &csv(SCALE, 10_100)),
        ("other/kernel_trace.csv", &csv("other", 10_000)),
        ("same.json", &kineto(10)),
        ("slow.json", &kineto(12)),
    ]);
    let diff = |words: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
        command.current_dir(&folder).arg("diff").args(words.split(' ')).output().unwrap()
    };
    for (words, code, said) in [
        ("a same.json --fail-over 5%", 0, "No clear change"),
        ("a slow.json", 0, "Slower"),
        ("a slow.json --fail-over 5%", 1, "Fails the 5% limit"),
        ("a slow.json --fail-over 25%", 0, "Passes the 25% limit"),
        ("slow.json a --fail-over 5%", 0, "Faster"),
        ("--before a b same.json --after slow.json --fail-over 5%", 1, "3 runs before"),
        ("a other --fail-over 5%", 2, "in common"),
        ("a b --since 1s --fail-over 5%", 2, "no timed kernels"),
        ("a b slow.json", 2, "--before"),
        ("--before a a --after b", 2, "named twice"),
        ("a b --fail-over 0.05", 2, "such as 5%"),
    ] {
        let output = diff(words);
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(code) && text.contains(said), "{words}: {text}");
    }
    let printed: Value =
        serde_json::from_slice(&diff("a slow.json --by kernel --format json").stdout).unwrap();
    let kernel = &printed["rows"][1];
    assert_eq!([&kernel["before_mean_ns"], &kernel["after_mean_ns"]], [10_000.0, 12_000.0]);
}
