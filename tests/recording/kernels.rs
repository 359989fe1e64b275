//! Kernels: their times, their launches, their resources, and the code and devices behind them.

use std::fs;

use crate::intercept::on_both_paths;
use crate::rig::{Process, Rig, end_ns, number};

on_every_rig!(
    two_threads_agree_with_the_device_log,
    two_gpus_agree_with_the_device_log,
    graph_kernels_are_linked_to_their_launches,
    kernels_lead_to_their_code_and_device,
);
on_standin!(registers_lds_and_scratch_are_those_of_the_code);

/// Each of two threads launches 100 scale and 100 reduce on a stream of its own.
fn two_threads_on(rig: &Rig, gpus: usize) {
    let run = rig.record("launches", &["kernels", "200", "2"]);
    let trace = run.env("NULL_GPU_COUNT", gpus.to_string()).env("NULL_GPU_LOG", "device.log").trace();
    let kernels = trace.rows("kernels");
    assert_eq!(kernels.tally("thread stream device name").into_values().collect::<Vec<_>>(), [100; 4]);
    assert_eq!((kernels.tally("thread").len(), kernels.tally("stream").len()), (2, 2));
    assert_eq!(kernels.tally("call").len(), 400);
    for kernel in kernels.iter() {
        let call = trace.process().call_of(kernel);
        assert_eq!((&call["name"], &call["kernels"]), (&"hipLaunchKernel".into(), &1.into()));
        assert_eq!((&call["thread"], &call["stream"]), (&kernel["thread"], &kernel["stream"]));
        assert!((number(&call, "start_ns")..=end_ns(&call)).contains(&number(kernel, "launch_ns")));
    }
    if rig.is_emulated() {
        assert_eq!(kernels.tally("device").len(), gpus);
        assert_agrees_with_log(trace.process(), &fs::read_to_string(rig.path("device.log")).unwrap());
    }
}

fn two_threads_agree_with_the_device_log(rig: &Rig) {
    two_threads_on(rig, 1);
}

fn two_gpus_agree_with_the_device_log(rig: &Rig) {
    two_threads_on(rig, 2);
}

/// Compares each queue's kernels in order. The log has the driver's queue ids, and the trace the SDK's.
fn assert_agrees_with_log(process: &Process, log: &str) {
    let logged = log.lines().map(|line| {
        let fields: Vec<u64> = line.split(',').map(|field| field.parse().unwrap()).collect();
        let [pid, gpu, queue, start_ns, end_ns] = fields[..] else { panic!("a bad line: {line}") };
        assert_eq!(pid, process.pid());
        ((gpu, queue), (start_ns, end_ns))
    });
    let recorded = process.rows("kernels").iter().map(|kernel| {
        let gpu = number(&process.rows("devices").with("id", kernel["device"].clone()).one(), "index");
        ((gpu, number(kernel, "queue")), (number(kernel, "start_ns"), end_ns(kernel)))
    });
    assert_eq!(by_queue(recorded), by_queue(logged));
}

type Interval = (u64, u64);

fn by_queue(kernels: impl Iterator<Item = ((u64, u64), Interval)>) -> Vec<(u64, Vec<Interval>)> {
    let mut kernels: Vec<_> = kernels.collect();
    kernels.sort();
    let queues = kernels.chunk_by(|one, next| one.0 == next.0);
    let mut queues: Vec<_> =
        queues.map(|queue| (queue[0].0.0, queue.iter().map(|kernel| kernel.1).collect())).collect();
    queues.sort();
    queues
}

fn graph_kernels_are_linked_to_their_launches(rig: &Rig) {
    let trace = on_both_paths(|| rig.record("launches", &["graph", "10"]));
    let (kernels, calls) = (trace.rows("kernels"), trace.rows("calls"));
    kernels.assert_tally("name operation graph", &[("scale hipGraphLaunch true", 1000)]);
    let launches = calls.named("hipGraphLaunch");
    launches.assert_tally("kernels capturing", &[("100 false", 10)]);
    let expected = launches.lines("id thread stream").into_iter().map(|launch| (launch, 100)).collect();
    assert_eq!(kernels.tally("call thread stream"), expected);
    calls.named("hipLaunchKernel").assert_tally("kernels capturing", &[("0 true", 100)]);
}

fn kernels_lead_to_their_code_and_device(rig: &Rig) {
    let trace = rig.record("launches", &["kernels", "2"]).trace();
    let kernels = trace.rows("kernels");
    assert_eq!(
        kernels
            .lines("name grid_x grid_y grid_z workgroup_x workgroup_y workgroup_z lds_bytes scratch_bytes"),
        ["scale 256 1 1 64 1 1 0 0", "reduce 1024 1 1 256 1 1 0 0"]
    );
    for kernel in kernels.iter() {
        let symbol = trace.rows("symbols").with("id", kernel["symbol"].clone()).one();
        assert!(number(&symbol, "sgprs") > 0 && number(&symbol, "vgprs") > 0, "{symbol}");
        let code = trace.rows("code_objects").with("id", symbol["code_object"].clone()).one();
        assert_eq!(code["device"], kernel["device"]);
        assert!(number(&code, "load_address") > 0 && number(&code, "load_bytes") > 0, "{code}");
        assert!(code["uri"].as_str().unwrap().contains("://"), "{code}");
    }
    let gpu = trace.rows("devices").with("id", kernels[0]["device"].clone());
    assert_eq!(gpu.lines("kind"), ["gpu"]);
    if rig.is_emulated() {
        let columns =
            "index architecture compute_units simds_per_unit waves_per_simd wave_size lds_bytes clock_mhz";
        assert_eq!(gpu.lines(columns), ["0 gfx90a 104 4 8 64 65536 1700"]);
    }
}

/// The figures are those of `samples/training_kernels.h`.
fn registers_lds_and_scratch_are_those_of_the_code(rig: &Rig) {
    let trace = rig.record("training", &["1"]).trace();
    let resources = |part: &str| {
        let symbol = trace.rows("symbols").filter(|symbol| symbol["name"].as_str().unwrap().contains(part));
        let kernels = trace.rows("kernels").with("symbol", symbol.one()["id"].clone());
        let used: Vec<_> = kernels.tally("lds_bytes scratch_bytes").into_keys().collect();
        assert_eq!(used, symbol.lines("lds_bytes scratch_bytes"));
        symbol.lines("sgprs vgprs agprs lds_bytes scratch_bytes")
    };
    assert_eq!(resources("MT256x256x32"), ["88 128 256 55296 0"]);
    assert_eq!(resources("FusedAdam"), ["104 128 0 0 272"]);

    // The stand-in allocates for 32 waves of 64 on each of 104 compute units.
    let gpu = &trace.rows("kernels")[0]["device"];
    let allocated = format!("allocate {gpu} {}", 272 * 104 * 32 * 64);
    assert_eq!(trace.rows("scratch").lines("action device bytes"), [allocated]);
}
