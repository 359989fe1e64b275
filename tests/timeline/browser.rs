//! The traces that `analyzer/web/test/page-scenarios.js` drives in headless Chromium.

use std::path::Path;
use std::process::Command;

use roctape_collector::format::tables::RangeKind::PushPop;
use roctape_collector::format::tables::{
    Allocation, Call, Kernel, Loss, LossCause, MemoryAction, Subject, key,
};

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

/// A call of `duration` at `start`, whose kernel starts a millisecond after it returns.
fn launch(trace: &mut Recording, id: u64, symbol: u64, start: u64, duration: u64) {
    trace.push(Call { id: Some(id), kernels: Some(1), ..call(10, LAUNCH, start, 2 * MS as i64) });
    trace.push(Kernel {
        symbol,
        call: Some(id),
        operation: Some(LAUNCH),
        thread: Some(10),
        launch_ns: Some(BOOT_NS + start),
        ..kernel(start + 3 * MS, duration as i64)
    });
}

/// 100 ms with a launch every 10: `scale` for 2 ms and `gemm` for 3 to 6 in turn. Memory grows from 1 to 4 MiB.
fn launches(trace: &mut Recording) {
    trace.range(PushPop, 10, &["run"], 0, 100 * MS as i64);
    trace.symbol(2, "_Z4gemmPfi.kd");
    for index in 0..8 {
        let (symbol, ms) = if index % 2 == 0 { (SCALE, 2) } else { (2, 3 + index / 2) };
        launch(trace, index + 1, symbol, index * 10 * MS, ms * MS);
    }
    for (ms, mib) in [(20, 1), (60, 3)] {
        trace.push(Allocation {
            start_ns: BOOT_NS + ms * MS,
            action: Some(MemoryAction::Allocate),
            device: Some(GPU_0),
            address: Some(ms << 30),
            bytes: Some(mib << 20),
            ..Allocation::default()
        });
    }
    trace.push(Loss { time_ns: BOOT_NS + 90 * MS, cause: Some(LossCause::RingFull), count: 42 });
}

fn markup(trace: &mut Recording) {
    trace.property(key::COMMAND, MARKUP);
    trace.property(key::PROGRAM, "<b id=\"bold\">");
    trace.property("warning.example", MARKUP);
    trace.label(Subject::Thread, 10, MARKUP);
    trace.range(PushPop, 10, &[MARKUP], 0, 10 * MS as i64);
    trace.range(PushPop, 10, &[MARKUP, "inner"], 0, 10 * MS as i64);
    trace.symbol(2, "<b id=\"bold\">kernel");
    launch(trace, 1, 2, 0, 5 * MS);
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

type Record = fn(&mut Recording);

/// By the names that the scenarios know them by.
const TRACES: [(&str, Record); 7] = [
    ("steps", steps),
    ("launches", launches),
    ("markup", markup),
    ("day", day),
    ("threads", threads),
    ("crowded", crowded),
    ("empty", |_| {}),
];

/// Records each trace, has `publish` turn its folder into a URL, and runs a file of `analyzer/web/test` on those.
pub fn drive(script: &str, mut publish: impl FnMut(&Path) -> String) {
    let root = tempfile::tempdir().unwrap();
    let mut urls = serde_json::Map::new();
    for (name, record) in TRACES {
        let folder = root.path().join(name);
        std::fs::create_dir(&folder).unwrap();
        let mut trace = Recording::new(&folder, 10);
        record(&mut trace);
        trace.finish();
        urls.insert(name.into(), publish(&folder).into());
    }

    let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("analyzer/web");
    assert!(web.join("node_modules").exists(), "run `npm ci` in {}", web.display());
    let mut node = Command::new("node");
    node.args(["--test", "--test-reporter=spec"]).arg(Path::new("test").join(script));
    node.current_dir(web).env("PAGES", serde_json::Value::from(urls).to_string());
    assert!(node.status().expect("node is on PATH").success());
}

#[test]
#[ignore = "needs Chromium and Node"]
fn the_page_works_in_chromium() {
    drive("page.test.js", |folder| {
        let page = folder.with_extension("html");
        let output = timeline(folder, &page, &[]);
        assert!(output.status.success(), "{output:?}");
        format!("file://{}", page.display())
    });
}
