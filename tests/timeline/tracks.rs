//! What a page holds beside its shapes: links, counters, losses and the overview.

use roctape_collector::format::tables::{
    Allocation, Call, Counter, Kernel, Loss, LossCause, MemoryAction, Transfer,
};
use serde_json::json;

use crate::page::{Page, page_of};
use crate::recording::*;

#[test]
fn work_is_linked_to_the_call_of_its_own_process() {
    let folder = tempfile::tempdir().unwrap();
    // Too large for a double to tell from the next.
    const GRAPH: Option<u64> = Some(1 << 60);
    const NEXT: Option<u64> = Some((1 << 60) + 1);
    for (pid, at) in [(10, 0), (20, 1000)] {
        let mut trace = Recording::new(folder.path(), pid);
        trace.pause(None, at + 500, 1);
        trace.push(Call { id: GRAPH, ..call(pid, LAUNCH, at, 5) });
        trace.push(Call { id: NEXT, ..call(pid, LAUNCH, at + 10, 5) });
        trace.push(Transfer { call: NEXT, ..copy(CPU, GPU_0, Some(0), at + 20, 5) });
        trace.push(Kernel { call: GRAPH, ..kernel(at + 30, 5) });
        trace.push(Kernel { call: Some(99), ..kernel(at + 40, 5) });
        trace.push(Kernel { call: None, ..kernel(at + 50, 5) });
        trace.push(Kernel { call: GRAPH, graph: true, ..kernel(at + 60, 5) });
        trace.finish();
    }
    let page = Page::of(folder.path(), &[]);
    let shapes = Vec::from_iter(page.shapes());
    let links = shapes.iter().filter_map(|work| Some((shapes[work.launch?].start, work.start)));
    assert_eq!(Vec::from_iter(links), [(10, 20), (0, 30), (0, 60), (1010, 1020), (1000, 1030), (1000, 1060)]);
}

#[test]
fn each_gpu_has_its_kernels_in_flight_memory_and_hardware_counters() {
    let page = page_of(&[], |trace| {
        trace.push(kernel(0, 30));
        trace.push(Kernel { stream: Some(0x100), ..kernel(10, 10) });
        for (time, action, bytes) in
            [(40, MemoryAction::Allocate, Some(4096)), (70, MemoryAction::Free, None)]
        {
            let (start_ns, action, device, address) =
                (BOOT_NS + time, Some(action), Some(GPU_1), Some(0x1000));
            trace.push(Allocation { start_ns, action, device, address, bytes, ..Allocation::default() });
        }
        let (name, kernel_start_ns, kernel_duration_ns) = (trace.text("L2CacheHit"), Some(BOOT_NS), Some(30));
        trace.push(Counter {
            name,
            device: Some(GPU_0),
            kernel_start_ns,
            kernel_duration_ns,
            value: 87.5,
            ..Counter::default()
        });
    });
    let expected = json!([
        {"id": 0, "name": "Kernels in flight", "detail": "GPU 0", "unit": "count", "min": 0.0, "max": 2.0},
        {"id": 2, "name": "L2CacheHit", "detail": "GPU 0", "unit": "number", "min": 0.0, "max": 87.5},
        {"id": 1, "name": "Allocated memory", "detail": "GPU 1", "unit": "bytes", "min": 0.0, "max": 4096.0},
    ]);
    assert_eq!(page.outline["groups"][0]["counters"], expected);
    let values = |id: usize| Vec::from_iter(page.counters[id].iter().map(|&(time, [.., last])| (time, last)));
    assert_eq!(values(0), [(0, 1.0), (10, 2.0), (20, 1.0), (30, 0.0)]);
    assert_eq!(values(1), [(40, 4096.0), (70, 0.0)]);
    assert_eq!(values(2), [(0, 87.5), (30, 0.0)]);
}

#[test]
fn the_overview_counts_overlapping_work_once_and_averages_the_gpus() {
    let page = page_of(&[], |trace| {
        trace.push(call(10, SYNCHRONIZE, 0, 10_240));
        trace.push(kernel(0, 15));
        trace.push(Kernel { stream: Some(0x100), ..kernel(0, 15) });
        trace.push(Kernel { device: Some(GPU_1), ..kernel(0, 10) });
    });
    let activity = page.outline["activity"].as_array().unwrap();
    assert_eq!((activity.len(), &activity[..2]), (1024, &[json!(1.0), json!(0.25)][..]));
    assert!(activity[2..].iter().all(|busy| busy == 0.0));

    let without_gpu =
        page_of(&[], |trace| [0, 3].into_iter().for_each(|at| trace.push(call(10, LAUNCH, at, 1))));
    assert_eq!(without_gpu.outline["activity"], json!([1.0, 0.0, 0.0, 1.0]));
}

#[test]
fn any_number_of_losses_takes_a_bounded_number_of_marks() {
    let page = page_of(&[], |trace| {
        trace.push(kernel(0, 51_200));
        for index in 0..6_000 {
            trace.push(Loss { time_ns: BOOT_NS + index * 10, cause: Some(LossCause::RingFull), count: 2 });
        }
    });
    let losses = page.outline["groups"][0]["losses"].as_array().unwrap();
    assert_eq!(
        losses[0],
        json!({"timeNs": 90, "events": 20, "cause": "the collector or the disk did not keep up"})
    );
    assert_eq!(losses.len(), 513);
    assert_eq!(losses.iter().map(|loss| loss["events"].as_u64().unwrap()).sum::<u64>(), 12_000);
}
