//! The verdict and the post-mortem, on traces whose faults are planted.

use std::time::{Duration, SystemTime};

use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports::{self, PostMortem};
use roctape_analyzer::table::Format;
use roctape_collector::format::tables::*;
use serde_json::json;
use tempfile::tempdir;

use crate::fixture::*;

#[test]
fn only_a_launch_that_owed_a_kernel_is_counted() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    for (id, name) in [(1, "hipLaunchKernel"), (2, "hipGraphLaunch_spt"), (3, "hipLaunchHostFunc")] {
        recording.operation(id, Domain::Hip, name);
    }
    let empty = |operation, start_ns| Call { kernels: Some(0), ..call(operation, start_ns, 10) };
    recording.push(Pause { start_ns: 105, duration_ns: 20, thread: None });
    recording.push(Pause { start_ns: 205, duration_ns: 20, thread: Some(8) });
    recording.push_all([empty(1, 0), empty(2, 20), empty(1, 200)]);
    recording.push_all([
        empty(3, 40),
        empty(1, 100),
        Call { capturing: true, ..empty(1, 300) },
        Call { result: Some(1), ..empty(1, 320) },
        Call { depth: 1, ..empty(1, 340) },
        Call { kernels: Some(1), ..empty(1, 360) },
        Call { kernels: None, ..empty(1, 380) },
    ]);
    let info = parsed(reports::info(&recording.open(), Window::ALL).unwrap());
    assert_eq!(pick(&info, "whole complete launches_without_kernels"), json!([[false, true, 3]]));
}

#[test]
fn a_report_judges_its_window_and_info_the_whole() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    recording.push(Kernel { launch_ns: Some(10_000), ..kernel(1, 0, 5) });
    recording.end_segments();
    recording.push(Kernel { launch_ns: Some(11_001), ..kernel(1, 1000, 5) });
    recording.push_all([Some(1 << 40), None, None].map(|call| Kernel { call, ..kernel(1, 1100, 5) }));
    recording.push(copy(Direction::HostToDevice, 1200, -5, None));
    let path = recording.finish();
    let open = || Trace::open(&[&path]).unwrap();
    let warnings = |window| reports::api(&open(), window).unwrap().warnings();
    assert_eq!((warnings(window(0, 500)).len(), warnings(window(500, 2000)).len()), (0, 3));
    let info = parsed(reports::info(&open(), window(0, 500)).unwrap());
    assert_eq!(pick(&info, "early_kernels unlinked_kernels inverted_copies"), json!([[1, 2, 1]]));
    assert!(!reports::summary(&open()).unwrap().contains("complete"));
}

#[test]
fn the_post_mortem_has_last_calls_failures_and_age() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    recording.operation(1, Domain::Hip, "hipMalloc");
    recording.operation(2, Domain::Hip, "hipStreamQuery");
    recording.push(Anchor { time_ns: 0, unix_ns: 1_000_000 });
    let range = recording.path_of(&["step", "\x1b[2Jload"]);
    recording.push(Call { result: Some(2), bytes: Some(64), range, ..call(1, 50, 10) });
    recording.push(Call { result: Some(600), ..call(2, 90, 10) });
    recording.end_segments();
    recording
        .push_all([Call { result: Some(1), ..call(1, 0, 10) }, Call { thread: Some(8), ..call(1, 20, 10) }]);
    let trace = Trace::open(&[recording.abandon()]).unwrap();
    let now = SystemTime::UNIX_EPOCH + Duration::from_nanos(1_005_100);
    let post_mortem = || PostMortem::new(&trace, now, None).unwrap();

    let expected = json!([
        ["process", null, 100, null, 5000],
        ["last_calls", 7, 90, "hipStreamQuery = hipErrorNotReady", null],
        ["last_calls", 8, 20, "hipMalloc = hipSuccess", null],
        ["failed_calls", 7, 50, "hipMalloc(bytes=64) = hipErrorOutOfMemory", null],
        ["failed_calls", 7, 0, "hipMalloc = hipErrorInvalidValue", null],
    ]);
    assert_eq!(pick(&parsed(post_mortem().into_report()), "section thread start_ns call age_ns"), expected);
    for format in [Format::Table, Format::Markdown] {
        let mut out = Vec::new();
        post_mortem().write(format, PIPE, &mut out).unwrap();
        let text = String::from_utf8(out).unwrap();
        assert!(text.contains("5.00 µs ago") && text.contains("250 ms") && !text.contains('\x1b'), "{text}");
    }
}
