//! Where events are drawn, and what the page says about them.

use std::fs;

use roctape_collector::format::tables::RangeKind::{PushPop, StartStop};
use roctape_collector::format::tables::{Call, Domain, Kernel, Source, SourceState, Subject, Transfer, key};

use crate::page::{Page, page_of, timeline};
use crate::recording::*;

#[test]
fn a_thread_has_ranges_then_marks_then_calls_by_depth() {
    let page = page_of(&[], |trace| {
        trace.label(Subject::OsThread, 11, "python");
        trace.label(Subject::Thread, 11, "loader");
        trace.push(call(11, LAUNCH, 5, 5));
        trace.push(Call { depth: 1, ..call(10, SYNCHRONIZE, 21, 2) });
        trace.push(call(10, LAUNCH, 20, 10));
        trace.mark(10, "saved", 50);
        trace.range(PushPop, 10, &["step", "backward"], 40, 60);
        trace.range(PushPop, 10, &["step", "forward"], 0, 40);
        trace.range(PushPop, 10, &["step"], 0, 100);
    });
    let expected = [
        "train",
        "  Main thread | Thread 10",
        "    step 0..100",
        "    forward 0..40, backward 40..100",
        "    saved 50..50",
        "    hipLaunchKernel 20..30",
        "    hipDeviceSynchronize 21..23",
        "  loader | Thread 11",
        "    hipLaunchKernel 5..10",
    ];
    assert_eq!(page.drawing(), expected);
    assert_eq!(page.outline["events"], 7);
    assert_eq!(page.warnings(), [""; 0]);
}

#[test]
fn start_stop_ranges_and_pauses_belong_to_the_process_and_overlaps_get_rows() {
    let page = page_of(&[], |trace| {
        trace.range(StartStop, 11, &["c"], 50, 50);
        trace.range(StartStop, 10, &["b"], 20, 60);
        trace.range(StartStop, 10, &["a"], 0, 50);
        trace.pause(None, 30, 10);
        trace.pause(Some(11), 60, 5);
    });
    let expected = [
        "train",
        "  shaded: Recording paused 30..40",
        "  Start/stop ranges | Whole process",
        "    a 0..50, c 50..100",
        "    b 20..80",
        "  Thread | Thread 11",
        "    shaded: Recording paused for this thread 60..65",
    ];
    assert_eq!(page.drawing(), expected);
}

#[test]
fn gpu_work_has_a_lane_per_device_and_stream_or_else_per_queue() {
    let page = page_of(&[], |trace| {
        trace.label(Subject::Stream, 0x100, "compute");
        trace.push(kernel(0, 10));
        trace.push(Kernel { device: Some(GPU_1), ..kernel(1, 10) });
        trace.push(Kernel { device: Some(GPU_1), stream: Some(0x100), ..kernel(2, 10) });
        trace.push(Kernel { graph: true, queue: Some(1), ..kernel(3, 10) });
        trace.push(Kernel { graph: true, queue: Some(2), ..kernel(4, 10) });
        trace.push(Kernel { stream: None, queue: Some(1), symbol: 99, ..kernel(5, 10) });
        trace.push(copy(CPU, GPU_0, Some(0), 20, 10));
        trace.push(copy(GPU_1, CPU, Some(0), 21, 10));
        trace.push(copy(GPU_0, GPU_1, Some(0x100), 22, 10));
        trace.push(copy(CPU, GPU_1, None, 23, 10));
    });
    let expected = [
        "train",
        "  Null stream | GPU 0",
        "    scale 0..10, Host to device 20..30",
        "  Graphs on queue 1 | GPU 0",
        "    scale 3..13",
        "  Graphs on queue 2 | GPU 0",
        "    scale 4..14",
        "  Queue 1 | GPU 0",
        "    unknown kernel 99 5..15",
        "  Null stream | GPU 1",
        "    scale 1..11, Device to host 21..31",
        "  Stream compute | GPU 1",
        "    scale 2..12, Device to device 22..32",
        "  Copies | GPU 1",
        "    Host to device 23..33",
    ];
    assert_eq!(page.drawing(), expected);
}

#[test]
fn a_blit_copy_is_drawn_once() {
    let page = page_of(&[], |trace| {
        trace.push(Kernel { id: Some(7), ..kernel(0, 10) });
        trace.push(Kernel { id: Some(7 + 64), ..kernel(10, 10) });
        trace.push(Transfer { kernel: Some(7), bytes: Some(4096), ..copy(GPU_0, GPU_0, Some(0), 0, 10) });
    });
    assert_eq!(page.drawing()[2..], ["    Device to device 0..10, scale 10..20"]);
    assert_eq!(
        page.tracks[0][0].fields[..4],
        ["Size: 4096", "From: GPU 0", "To: GPU 0", "Done by: a blit kernel"]
    );
}

#[test]
fn a_kernel_carries_its_full_name_grid_launch_and_range() {
    let page = page_of(&[], |trace| {
        trace.symbol(2, "_ZN2at6native29vectorized_elementwise_kernelILi4EfEEviPT0_.kd");
        let range = trace.path(&["step", "forward"]);
        let [grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z] =
            [1024, 2, 3, 256, 1, 1].map(Some);
        let sized =
            Kernel { grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z, ..kernel(700, 256) };
        let (thread, call, operation, launch_ns) = (Some(10), Some(1), Some(LAUNCH), Some(BOOT_NS + 200));
        trace.push(Kernel { symbol: 2, range, thread, call, operation, launch_ns, ..sized });
        trace.push(Kernel { call: None, ..kernel(1000, 1) });
    });
    let [linked, unlinked] = &page.tracks[0][..] else { panic!("two kernels") };
    assert_eq!(linked.name, "vectorized_elementwise_kernel<4, float>");
    let expected = [
        "Full name: void at::native::vectorized_elementwise_kernel<4, float>(int, float*)",
        "Grid: 1024 × 2 × 3 work-items",
        "Workgroup: 256 × 1 × 1 work-items",
        "Launched by: hipLaunchKernel on thread 10",
        "Since launch: 500",
        "Range: step › forward",
    ];
    assert_eq!(linked.fields, expected);
    assert_eq!(unlinked.fields, ["Launched by: no traced call (unlinked)"]);
}

#[test]
fn waits_and_failures_stand_out_and_not_ready_is_no_failure() {
    let page = page_of(&[], |trace| {
        trace.push(Call { result: Some(0), ..call(10, SYNCHRONIZE, 0, 1) });
        trace.push(Call { result: Some(2), ..call(10, LAUNCH, 1, 1) });
        trace.push(Call { result: Some(600), ..call(10, LAUNCH, 2, 1) });
    });
    let kinds: Vec<_> = page.shapes().map(|shape| &shape.kind).collect();
    assert_eq!(kinds, ["Call that waits", "Call that failed", "Call"]);
}

#[test]
fn a_window_keeps_whole_the_events_that_reach_into_it() {
    let page = page_of(&["--since", "100ns", "--until", "200ns"], |trace| {
        trace.range(PushPop, 10, &["run"], 0, 300);
        [(90, 10), (100, 10), (190, 20), (200, 10)]
            .into_iter()
            .for_each(|(at, ns)| trace.push(kernel(at, ns)));
    });
    let drawing = page.drawing();
    assert_eq!([&drawing[2], &drawing[4]], ["    run 0..300", "    scale 100..110, scale 190..210"]);
    assert_eq!([&page.outline["startNs"], &page.outline["endNs"]], [100, 200]);
}

#[test]
fn ranks_come_in_order_and_what_is_missing_is_said() {
    let folder = tempfile::tempdir().unwrap();
    let mut killed = Recording::new(folder.path(), 10);
    killed.property(key::RANK, "1");
    killed.property(key::SIMULATED, "true");
    killed.push(kernel(5, 1));
    killed.abandon();
    let mut blind = Recording::new(folder.path(), 20);
    blind.property(key::RANK, "0");
    blind.push(Source { domain: Some(Domain::Kernels), state: Some(SourceState::Unavailable), reason: None });
    blind.push(call(20, LAUNCH, 0, 1));
    blind.finish();

    let page = Page::of(folder.path(), &[]);
    let drawing = page.drawing();
    assert_eq!(
        [&drawing[0], &drawing[3], &drawing[5]],
        ["Rank 0 · train", "Rank 1 · train", "    scale 5..6"]
    );
    assert_eq!(page.outline["simulated"], true);
    assert!(page.stderr.contains("simulated"), "{}", page.stderr);
    let [untraced, unfinished] = page.warnings()[..] else { panic!("{:?}", page.warnings()) };
    assert!(unfinished.contains("rank 1") && unfinished.contains("unfinished"), "{unfinished}");
    assert!(untraced.contains("rank 0") && untraced.contains("kernels were not recorded"), "{untraced}");
}

#[test]
fn no_name_reaches_the_markup() {
    let name = "</script><b>bold</b>\n@TRACE@";
    let page = page_of(&[], |trace| trace.range(PushPop, 10, &[name], 0, 1));
    assert_eq!(page.tracks[0][0].name, name);
    assert!(!page.html.contains("<b>bold"));
}

#[test]
fn a_page_is_replaced_only_with_force() {
    let folder = tempfile::tempdir().unwrap();
    Recording::new(folder.path(), 10).finish();
    let path = folder.path().join("page.html");
    fs::write(&path, "mine").unwrap();
    assert_eq!(timeline(folder.path(), &path, &[]).status.code(), Some(2));
    assert_eq!(fs::read_to_string(&path).unwrap(), "mine");
    assert!(timeline(folder.path(), &path, &["--force"]).status.success());
    assert!(fs::read_to_string(&path).unwrap().starts_with("<!doctype html>"));
}
