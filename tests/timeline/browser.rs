//! Writes the pages that `analyzer/web/test/page.test.js` drives in headless Chromium.

use std::path::Path;
use std::process::Command;

use roctape_collector::format::tables::RangeKind::PushPop;
use roctape_collector::format::tables::{Kernel, Subject, key};

use crate::page::timeline;
use crate::recording::*;

const MS: u64 = 1_000_000;
const MARKUP: &str = "</script><b id=\"bold\">a &amp; b</b>";

/// 100 ms with one of everything.
fn steps(trace: &mut Recording) {
    trace.property(key::SIMULATED, "true");
    trace.range(PushPop, 10, &["step"], 0, 100 * MS as i64);
    trace.range(PushPop, 10, &["step", "forward"], 10 * MS, 30 * MS as i64);
    trace.mark(10, "saved", 60 * MS);
    trace.pause(None, 80 * MS, 10 * MS as i64);
    trace.symbol(2, "_ZN2at6native29vectorized_elementwise_kernelILi4EfEEviPT0_.kd");
    let range = trace.path(&["step", "forward"]);
    let [grid_x, grid_y, grid_z] = [1024, 2, 1].map(Some);
    let (call, operation) = (Some(1), Some(LAUNCH));
    trace.push(Kernel {
        symbol: 2,
        range,
        grid_x,
        grid_y,
        grid_z,
        call,
        operation,
        ..kernel(20 * MS + 1, 30_000_007)
    });
    trace.push(copy(GPU_0, CPU, Some(0), 60 * MS, 15 * MS as i64));
}

fn markup(trace: &mut Recording) {
    trace.property(key::COMMAND, MARKUP);
    trace.property(key::PROGRAM, "<b id=\"bold\">");
    trace.property("warning.example", MARKUP);
    trace.label(Subject::Thread, 10, MARKUP);
    trace.range(PushPop, 10, &[MARKUP], 0, 1000);
    trace.range(PushPop, 10, &[MARKUP, "inner"], 0, 1000);
}

/// Three kernels of a few nanoseconds, a day into the trace.
fn day(trace: &mut Recording) {
    const DAY_NS: u64 = 86_400_000 * MS;
    trace.range(PushPop, 10, &["run"], 0, 2 * DAY_NS as i64);
    [(1, 7), (9, 3), (13, 8)].into_iter().for_each(|(at, ns)| trace.push(kernel(DAY_NS + at, ns)));
}

fn threads(trace: &mut Recording) {
    (1000..3000).for_each(|thread| trace.range(PushPop, thread, &[&format!("work {thread}")], 0, 1000));
}

/// More kernels than the default budget.
fn crowded(trace: &mut Recording) {
    (0..600_000).for_each(|index| trace.push(kernel(index * 100, 60)));
}

#[test]
#[ignore = "needs Chromium and Node"]
fn the_page_works_in_chromium() {
    let pages = tempfile::tempdir().unwrap();
    let write = |name: &str, record: fn(&mut Recording)| {
        let folder = tempfile::tempdir().unwrap();
        let mut trace = Recording::new(folder.path(), 10);
        record(&mut trace);
        trace.finish();
        let output = timeline(folder.path(), &pages.path().join(format!("{name}.html")), &[]);
        assert!(output.status.success(), "{output:?}");
    };
    write("steps", steps);
    write("markup", markup);
    write("day", day);
    write("threads", threads);
    write("crowded", crowded);
    write("empty", |_| {});

    let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("analyzer/web");
    assert!(web.join("node_modules").exists(), "run `npm ci` in {}", web.display());
    let mut node = Command::new("node");
    node.args(["--test", "--test-reporter=spec", "test/page.test.js"])
        .current_dir(web)
        .env("PAGES", pages.path());
    assert!(node.status().expect("node is on PATH").success());
}
