use roctape_collector::format::tables::{Counter, Kernel, Mark};

use super::Sample;
use crate::support::refusal;

pub const TRACE: &str = include_str!("rocprof.json");

/// The second launch begins in the microsecond in which the first ends, and its arrow begins there too.
#[test]
fn arrows_link_work_to_calls_and_times_are_nanoseconds() {
    let sample = Sample::new(TRACE);
    assert_eq!(
        sample.lines("report kernels", "name total_ns"),
        ["reduce(float*, int) 1024", "scale(float*) 256"]
    );
    let ranges = sample.lines("report ranges", "name total_ns kernel_ns");
    assert_eq!(ranges[..2], ["first 10050 256", "second 39840 1024"]);
    assert!(ranges[2].starts_with("whole 90000"), "{ranges:?}");
    assert_eq!(
        sample.lines("report api", "name calls total_ns"),
        ["hipLaunchKernel 2 6200", "hipMemcpy 1 10000"]
    );
    assert_eq!(sample.lines("report copies", "name total_ns bytes"), ["device-to-host 1500 512"]);
    assert_eq!(sample.rows(|mark: &Mark| mark.time_ns)[0].time_ns, 1_020_000);
    assert_eq!(sample.lines("info", "pid complete"), ["70 true"]);
}

#[test]
fn an_hsa_trace_has_dispatches_with_counters_and_copies_sized_by_their_calls() {
    let sample = Sample::new(
        r#"{ "traceEvents":[{}
,{"ph":"X","name":"k.kd","pid":6,"tid":9,"ts":"30","dur":"1","args":{"KernelName":"k.kd","pid":"9","tid":"9","grd":"640","wgr":"64","SQ_WAVES":"10","DispatchNs":"21500","BeginNs":"30100","EndNs":"30400"}}
,{"ph":"X","name":"hsa_amd_memory_async_copy","pid":3,"tid":9,"ts":"11","dur":"2","args":{"BeginNs":"11000","EndNs":"13000","pid":"9","tid":"9","args":"(0x1, {handle=1}, 0x2, {handle=2}, 4096, 0, 0, {handle=3}) = 0"}}
,{"ph":"X","name":"hsa_dispatch","pid":3,"tid":9,"ts":"21","dur":"1","args":{"BeginNs":"21500","EndNs":"21500","pid":"9","tid":"9","args":""}}
,{"ph":"X","name":"async-copy","pid":1,"tid":9,"ts":"14","dur":"1","args":{"BeginNs":"14000","EndNs":"15000","pid":"9","tid":"9"}}
,{"ph":"X","name":"hipMemcpy","pid":2,"tid":9,"ts":"10","dur":"6","args":{"BeginNs":"10000","EndNs":"16000","pid":"9","tid":"9","args":"( sizeBytes(4096) kind(1))"}}
,{"ph":"X","name":"hipLaunchKernel","pid":2,"tid":9,"ts":"20","dur":"3","args":{"BeginNs":"20000","EndNs":"23000","pid":"9","tid":"9","args":"( stream(0))"}}
,{"ts":21,"ph":"s","id":0,"pid":3,"tid":9},{"ts":30,"ph":"t","id":0,"pid":6,"tid":9}
,{"ts":12,"ph":"s","id":1,"pid":3,"tid":9},{"ts":14,"ph":"t","id":1,"pid":1,"tid":9}
]}"#,
    );
    assert_eq!(sample.lines("report copies", "name bytes"), ["host-to-device 4096"]);
    let kernel = sample.rows(|kernel: &Kernel| kernel.start_ns)[0];
    assert_eq!((kernel.duration_ns, kernel.launch_ns, kernel.grid_x), (300, Some(20_000), Some(640)));
    let counters = sample.rows(|counter: &Counter| counter.kernel);
    assert_eq!(counters.iter().map(|counter| counter.value).collect::<Vec<_>>(), [10.0]);
}

#[test]
fn the_stub_says_what_to_open_instead() {
    let stub =
        Sample::new(r#",{"args":{"name":"GPU0"},"ph":"M","pid":6,"name":"process_name","sort_index":0}"#);
    assert!(refusal("report", &stub.path).contains("open the CSV file beside it"));
}
