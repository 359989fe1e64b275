//! Writes the pages that `analyzer/web/test/panels.test.js` drives in headless Chromium.

use std::path::Path;
use std::process::Command;

use roctape_collector::format::tables::RangeKind::PushPop;
use roctape_collector::format::tables::{Kernel, PcSample};

use crate::page::timeline;
use crate::recording::*;

const US: u64 = 1000;
const MARKUP: &str = "</text><b id=\"bold\">&amp;\u{1}</b>";

/// Ten steps of 1 ms, in which the GPU waits for a launch at 690 µs. The fourth's first kernel is short.
fn steps(trace: &mut Recording) {
    trace.symbol(2, "_ZN2at6native29vectorized_elementwise_kernelILi4EfEEviPT0_.kd");
    trace.symbol(3, MARKUP);
    for step in 0..10 {
        let (name, at) = (format!("step {step}"), |us: u64| (1000 * step + us) * US);
        trace.range(PushPop, 10, &[&name], at(0), 1_000_000);
        trace.range(PushPop, 10, &[&name, "forward"], at(0), 50_000);
        trace.range(PushPop, 10, &[&name, MARKUP], at(680), 15_000);
        let launches: [(u64, &[&str], u64, u64, i64); 4] = [
            (2, &[&name, "forward"], 0, 0, if step == 3 { 100 } else { 400 }),
            (3, &[&name, MARKUP], 690, 700, 100),
            (3, &[&name, MARKUP], 691, 800, 100),
            (SCALE, &[], 696, 900, 100),
        ];
        for (symbol, path, launch_us, start_us, us) in launches {
            let (range, launch_ns) = (trace.path(path), Some(BOOT_NS + at(launch_us)));
            trace.push(Kernel {
                symbol,
                range,
                launch_ns,
                thread: Some(10),
                ..kernel(at(start_us), us * 1000)
            });
        }
    }
}

/// No kernel, and 20,000 ranges that last as many nanoseconds as their names say.
fn requests(trace: &mut Recording) {
    (1..=20_000)
        .for_each(|ns| trace.range(PushPop, 10, &[&format!("request {ns}")], 20 * US * ns, ns as i64));
}

/// Three samples in an inlined line, and one in the kernel's own.
fn samples(trace: &mut Recording) {
    for (offset, source, count) in [(256, "<b id=\"bold\">.h:2 -> k.hip:9", 3), (260, "k.hip:11", 1)] {
        let (instruction, source) = (trace.text("s_nop 0"), trace.text(source));
        let (symbol, offset) = (Some(SCALE), Some(offset));
        let sample =
            PcSample { time_ns: BOOT_NS, symbol, offset, instruction, source, ..PcSample::default() };
        (0..count).for_each(|_| trace.push(sample));
    }
}

#[test]
#[ignore = "needs Chromium and Node"]
fn the_panels_work_in_chromium() {
    let pages = tempfile::tempdir().unwrap();
    for (name, record) in
        [("steps", steps as fn(&mut Recording)), ("requests", requests), ("samples", samples)]
    {
        let folder = tempfile::tempdir().unwrap();
        let mut trace = Recording::new(folder.path(), 10);
        record(&mut trace);
        trace.finish();
        let output = timeline(folder.path(), &pages.path().join(format!("{name}.html")), &[]);
        assert!(output.status.success(), "{output:?}");
    }
    let mut node = Command::new("node");
    node.args(["--test", "--test-reporter=spec", "test/panels.test.js"])
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("analyzer/web"))
        .env("PAGES", pages.path());
    assert!(node.status().expect("node is on PATH").success());
}
