//! Writes the page whose source `analyzer/web/test/embedded.test.js` asks.

use std::path::Path;
use std::process::Command;

use roctape_collector::format::tables::{Call, Kernel};

use crate::page::timeline;
use crate::recording::*;

/// A graph launch of 300 kernels of 60 ns, one every 100 ns, and then two long ones of a second launch.
fn graph(trace: &mut Recording) {
    trace.symbol(2, "_ZN2at6native29vectorized_elementwise_kernelILi4EfEEviPT0_.kd");
    trace.push(Call { id: Some(1), ..call(10, LAUNCH, 0, 500) });
    trace.push(Call { id: Some(2), ..call(10, LAUNCH, 500, 500) });
    (0..300).for_each(|index| trace.push(Kernel { call: Some(1), ..kernel(1_000 + index * 100, 60) }));
    for (stream, duration_ns) in [(0, 20_000), (0x100, 10_000)] {
        trace.push(Kernel { call: Some(2), symbol: 2, stream: Some(stream), ..kernel(40_000, duration_ns) });
    }
}

/// More than its budget.
fn merged(trace: &mut Recording) {
    trace.symbol(2, "_ZN2at6native29vectorized_elementwise_kernelILi4EfEEviPT0_.kd");
    (0..4_000).for_each(|index| trace.push(Kernel { symbol: 2, ..kernel(index * 100, 60) }));
    trace.push(kernel(400_000, 5_000));
}

#[test]
#[ignore = "needs Node"]
fn the_embedded_source_answers_in_node() {
    let pages = tempfile::tempdir().unwrap();
    for (name, trace) in [("graph.html", recorded(graph)), ("merged.html", recorded(merged))] {
        let output = timeline(trace.path(), &pages.path().join(name), &["--max-shapes", "1000"]);
        assert!(output.status.success(), "{output:?}");
    }
    let mut node = Command::new("node");
    node.args(["--test", "--test-reporter=spec", "test/embedded.test.js"])
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("analyzer/web"))
        .env("PAGES", pages.path());
    assert!(node.status().expect("node is on PATH").success());
}
