use roctape_collector::format::tables::{Anchor, Call, Direction, Kernel, Mark, Range, RangeKind};

use super::Sample;

pub const TRACE: &str = include_str!("kineto.json");

#[test]
fn kernels_belong_to_the_operators_that_launched_them() {
    let sample = Sample::new(TRACE);
    assert_eq!(sample.lines("report kernels", "name calls total_ns"), ["gemm 1 4350", "relu 3 3012"]);
    assert_eq!(
        sample.lines("report ranges", "name total_ns kernels kernel_ns"),
        ["aten::addmm 20000 1 4350", "aten::linear 20000 1 4350", "step é 100000 3 5362"]
    );
    assert_eq!(sample.lines("report copies", "name total_ns bytes"), ["host-to-device 2500 4096"]);
    assert_eq!(sample.json("report api").named("hipExtModuleLaunchKernel")["total_ns"], 1001);
}

#[test]
fn grids_count_work_items_whichever_call_launched_them() {
    let kernels = Sample::new(TRACE).rows(|kernel: &Kernel| kernel.start_ns);
    let found: Vec<_> = kernels.iter().map(|kernel| (kernel.grid_x, kernel.graph, kernel.thread)).collect();
    let graph = (None, true, Some(41));
    assert_eq!(found, [(Some(1024), false, Some(41)), graph, graph, (Some(256), false, Some(42))]);
    assert_eq!(kernels[0].start_ns, 2_241_346_127_400_001);
}

#[test]
fn the_process_has_its_rank_names_device_and_clock() {
    let sample = Sample::new(TRACE);
    let folder = sample.path.parent().unwrap();
    assert_eq!(crate::support::json("info", folder).warnings, ["the trace lacks 1 of the job's 2 ranks: 0"]);
    let trace = sample.trace();
    let [process] = trace.processes() else { panic!("not one process") };
    assert_eq!(process.title(), "python3 (pid 40, rank 1)");
    assert_eq!(process.thread_name(42), Some("pt_autograd_0"));
    assert_eq!(process.devices[&2].name.as_deref(), Some("AMD Instinct MI300X"));
    assert_eq!(sample.rows(|anchor: &Anchor| anchor.time_ns)[0].unix_ns, 1_751_410_836_000_000_000);
    let copy = sample.rows(|call: &Call| call.start_ns)[2];
    assert_eq!(
        (copy.bytes, copy.address, copy.direction),
        (Some(4096), Some(32), Some(Direction::HostToDevice))
    );
}

#[test]
fn early_spellings_are_read_and_memsets_are_accounted_for() {
    let sample = Sample::new(
        r#"{"schemaVersion": 1, "traceEvents": [
        {"ph": "X", "cat": "Operator", "name": "aten::add", "pid": 9, "tid": "9", "ts": 1621401187223005, "dur": 30, "args": {"External id": 1}},
        {"ph": "X", "cat": "Runtime", "name": "hipLaunchKernel", "pid": 9, "tid": "9", "ts": 1621401187223010, "dur": 5, "args": {"correlation": 3}},
        {"ph": "X", "cat": "Kernel", "name": "add", "pid": 0, "tid": "stream 7", "ts": 1621401187223020, "dur": 8, "args": {"correlation": 3, "grid": [], "blocks per SM": inf}},
        {"ph": "X", "cat": "Memcpy", "name": "Memcpy DtoH (Device -> Pageable)", "pid": 0, "tid": "stream 7", "ts": 1621401187223030, "dur": 0, "args": {"bytes": 4, "memory bandwidth (GB/s)": -nan}},
        {"ph": "X", "cat": "Memset", "name": "Memset (Device)", "pid": 0, "tid": "stream 7", "ts": 1621401187223040, "dur": 2},
        ]}"#,
    );
    assert_eq!(sample.lines("report ranges", "name kernel_ns"), ["aten::add 8000"]);
    assert_eq!(sample.lines("report copies", "name bytes"), ["device-to-host 4"]);
    assert!(sample.json("report kernels").warns("leaves out 1 memset of 2.00 µs"));
}

#[test]
fn an_export_has_several_processes_marks_and_cut_ranges() {
    let sample = Sample::new(
        r#"{"roctape": {"processes": [{"pid": 5, "rank": 0}, {"pid": 6, "rank": 1, "complete": false}]}, "traceEvents": [
        {"ph": "X", "cat": "user_annotation", "name": "load", "pid": 5, "tid": 5, "ts": 0, "dur": 9, "args": {"kind": "start-stop", "cut_end": true}},
        {"ph": "i", "cat": "user_annotation", "name": "here", "pid": 5, "tid": 5, "ts": 0.001},
        {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 0, "ts": 1, "dur": 1, "args": {"device": 0, "stream": 0, "process": 6}}]}"#,
    );
    assert_eq!(sample.lines("info", "pid events complete"), ["5 2 true", "6 1 false"]);
    let range = sample.rows(|range: &Range| range.start_ns)[0];
    assert_eq!((range.kind, range.cut_start, range.cut_end), (Some(RangeKind::StartStop), false, true));
    assert_eq!(sample.rows(|mark: &Mark| mark.time_ns)[0].time_ns, 1);
}

#[test]
fn events_of_an_unknown_category_are_not_lost_unnoticed() {
    assert_eq!(Sample::new(TRACE).json("report kernels").warnings, [""; 0]);
    let printed = Sample::new(TRACE.replace("cuda_runtime", "xpu_runtime")).json("report kernels");
    assert!(printed.warns("left out 4 events of an unknown category, such as `xpu_runtime`"));
}
