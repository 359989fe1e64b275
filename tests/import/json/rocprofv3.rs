use roctape_collector::format::tables::{
    Allocation, Call, Counter, Direction, Kernel, MemoryAction, PcSample, Scratch,
};
use serde_json::{Value, json};

use super::Sample;
use crate::support;

pub const TRACE: &str = include_str!("rocprofv3.json");

fn edited(edit: impl FnOnce(&mut Vec<Value>)) -> Sample {
    let mut trace: Value = serde_json::from_str(TRACE).unwrap();
    edit(trace["rocprofiler-sdk-tool"].as_array_mut().unwrap());
    Sample::new(trace.to_string())
}

#[test]
fn every_domain_is_reported() {
    let sample = Sample::new(TRACE);
    assert_eq!(
        sample.lines("report kernels", "name total_ns"),
        ["reduce(float*, int) 1024", "scale(float*) 256"]
    );
    assert_eq!(sample.json("report ranges").named("step \"1\" \\")["kernel_ns"], 256);
    assert_eq!(sample.json("report ranges").named("load")["total_ns"], 5100);
    assert_eq!(sample.lines("report copies", "name total_ns bytes"), ["host-to-device 300 512"]);
    assert_eq!(
        sample.lines("report api", "name total_ns errors"),
        ["hipLaunchKernel 250 0", "hipMalloc 100 1", "hipMemcpyAsync 100 0", "ncclAllReduce 40 null"]
    );
    let trace = sample.trace();
    assert_eq!(
        (trace.processes()[0].title(), trace.processes()[0].host()),
        ("app (pid 30)".into(), Some("node1"))
    );
    assert_eq!(trace.processes()[0].device_label(Some(2)), "GPU 1");
}

#[test]
fn arguments_memory_counters_and_samples_are_kept() {
    let sample = Sample::new(TRACE);
    let (calls, kernels) =
        (sample.rows(|call: &Call| call.start_ns), sample.rows(|kernel: &Kernel| kernel.id));
    assert_eq!((calls[2].bytes, calls[2].direction), (Some(512), Some(Direction::HostToDevice)));
    assert_eq!(calls[2].stream, kernels[0].stream);
    assert_eq!((calls[3].bytes, calls[3].address, calls[3].stream), (Some(64), None, None));
    let allocation = sample.rows(|row: &Allocation| row.start_ns)[0];
    assert_eq!((allocation.action, allocation.address), (Some(MemoryAction::Allocate), Some(4096)));
    assert_eq!(sample.rows(|row: &Scratch| row.start_ns)[0].bytes, Some(2048));
    let counter = sample.rows(|row: &Counter| row.kernel)[0];
    assert_eq!((counter.value, counter.symbol), (8.0, kernels[0].symbol));
    let pc = sample.rows(|row: &PcSample| row.time_ns)[0];
    assert_eq!((pc.symbol, pc.offset, pc.exec_mask), (Some(kernels[1].symbol), Some(24), u64::MAX));
}

#[test]
fn a_counter_run_without_a_kernel_trace_has_its_kernels() {
    let sample = edited(|processes| processes[0]["buffer_records"] = json!({}));
    assert_eq!(sample.lines("report kernels", "name calls total_ns"), ["scale(float*) 1 256"]);
}

#[test]
fn processes_stay_apart_even_with_the_same_pid() {
    let sample = edited(|processes| {
        processes.extend([processes[0].clone(), processes[0].clone()]);
        processes[1]["kernel_symbols"][0]["kernel_name"] = "other.kd".into();
        processes[2]["metadata"]["pid"] = 32.into();
    });
    assert_eq!(sample.lines("info", "pid"), ["30", "30", "32"]);
    assert_eq!(
        sample.lines("report kernels", "name calls"),
        ["other 1", "reduce(float*, int) 3", "scale(float*) 2"]
    );
}

#[test]
fn a_folder_counts_a_run_once_and_passes_over_its_settings() {
    let config = br#"{"rocprofiler-sdk-tool": [{"metadata": {"pid": 30, "config": {}}}]}"#;
    let folder = support::folder(&[
        ("30_results.json", TRACE.as_bytes()),
        ("30_results.json.gz", &support::gzip(TRACE.as_bytes())),
        ("30_config.json", config),
    ]);
    assert_eq!(support::json("info", folder.path()).rows.len(), 1);
    assert_eq!(support::json("report kernels", folder.path()).named("scale(float*)")["calls"], 1);
}
