//! API calls: results, nesting, awkward signatures, the other APIs, and argument text.

use crate::intercept::scenario;
use crate::rig::{MIB, Rig, assert_contains, end_ns, number};

on_every_rig!(
    failed_calls_keep_their_result,
    a_call_that_hip_makes_itself_is_nested,
    stack_arguments_and_structs_by_value_arrive,
    hsa_and_compiler_calls_are_traced_on_request,
    argument_text_shows_in_the_call_log,
    what_is_left_out_is_not_recorded,
);

fn failed_calls_keep_their_result(rig: &Rig) {
    let trace = scenario(rig, "failures");
    let failed = trace.rows("calls").filter(|call| call["result"] != 0);
    assert_eq!(
        failed.lines("name result"),
        ["hipSetDevice 101", "hipMalloc 2", "hipMemcpy 1", "hipLaunchKernel 1"]
    );
    assert_eq!(failed[0]["value"], 99);
    assert_eq!(failed.named("hipMalloc").lines("bytes address"), [format!("{} -", 1_u64 << 50)]);
    assert_eq!(trace.rows("kernels").lines("name"), ["scale"]);
    assert!(trace.rows("copies").is_empty());
    assert_eq!(trace.report("api").named("hipLaunchKernel").lines("calls errors"), ["2 1"]);
}

fn a_call_that_hip_makes_itself_is_nested(rig: &Rig) {
    let trace = scenario(rig, "nested-call");
    let calls = trace.rows("calls");
    let (outer, inner) = (calls.named("hipMemcpyFromSymbolAsync").one(), calls.with("depth", 1).one());
    assert_eq!(inner["name"], "hipMemcpyAsync");
    assert!(number(&outer, "start_ns") <= number(&inner, "start_ns") && end_ns(&inner) <= end_ns(&outer));
    let copy = format!("{} {} device-to-host {}", outer["id"], outer["stream"], 4 * MIB);
    assert_eq!(trace.rows("copies").lines("call stream direction bytes"), [copy]);
    assert_eq!(trace.rows("kernels").lines("name operation"), ["scale hipLaunchKernel"]);
}

/// The sample checks what comes back from each call.
fn stack_arguments_and_structs_by_value_arrive(rig: &Rig) {
    let trace = scenario(rig, "signatures");
    let (kernels, calls) = (trace.rows("kernels"), |name| trace.rows("calls").named(name));
    kernels.assert_tally("stream", &[(&calls("hipStreamCreate").lines("stream")[0], 3)]);
    let reduces = kernels.named("reduce");
    assert_eq!(
        reduces.lines("operation grid_x grid_y grid_z workgroup_x workgroup_y workgroup_z lds_bytes"),
        ["hipModuleLaunchKernel 16 12 10 8 4 2 512", "hipExtModuleLaunchKernel 32 12 6 16 4 2 1024"]
    );
    if rig.is_emulated() {
        assert_eq!(reduces.lines("duration_ns"), ["1920", "2304"]);
    }
    assert_eq!(
        kernels.with("operation", "hipMemset3DAsync").lines("name"),
        ["__amd_rocclr_fillBufferAligned"]
    );
    assert_eq!(
        number(&calls("hipExtModuleLaunchKernel").one(), "event"),
        number(&calls("hipEventCreate")[1], "event")
    );

    let data = number(&calls("hipMalloc").one(), "address");
    let fills = [format!("0 {data} {}", 256 * 16 * 4), format!("1 0 {}", 256 * 16 * 4)];
    assert_eq!(calls("hipMemset3DAsync").lines("result address bytes"), fills);
    assert_eq!(calls("hipIpcOpenMemHandle").lines("result"), ["1"]);
    assert_eq!(calls("hipCreateChannelDesc").lines("result"), ["-"]);
    assert_eq!(calls("hipGetErrorName").lines("result"), ["-"]);
}

fn hsa_and_compiler_calls_are_traced_on_request(rig: &Rig) {
    let trace = rig.record("launches", &["steps", "2"]).option("--trace=hsa,hip-compiler").trace();
    for domain in ["hip-compiler", "hsa-core", "hsa-amd", "hsa-image", "hsa-finalizer"] {
        assert_eq!(trace.rows("sources").with("domain", domain).lines("state"), ["traced"], "{domain}");
    }
    let api = trace.report("api");
    assert_eq!(api.named("__hipRegisterFunction").lines("domain calls"), ["hip-compiler 2"]);
    assert!(api.named("hsa_amd_async_function").is_empty(), "the recorder's own calls are in the trace");
    assert_eq!(api.named("hsa_executable_freeze").lines("domain errors"), ["hsa-core 0"]);
    assert_eq!(api.named("hsa_amd_memory_pool_allocate").lines("domain errors"), ["hsa-amd 0"]);

    let calls = trace.rows("calls");
    let free = calls.named("hipFree").one();
    let inside = calls.filter(|call| {
        number(call, "start_ns") >= number(&free, "start_ns") && end_ns(call) <= end_ns(&free)
    });
    assert_eq!(inside.named("hsa_amd_memory_pool_free").lines("depth result"), ["1 0"]);
    trace
        .rows("kernels")
        .assert_tally("name operation", &[("scale hipLaunchKernel", 6), ("reduce hipLaunchKernel", 2)]);
}

fn argument_text_shows_in_the_call_log(rig: &Rig) {
    let trace = rig.record("launches", &["steps", "1"]).option("--args").trace();
    let log = trace.report("calls");
    assert_eq!(log.named("hipMalloc").one()["args"]["size"], "4194304");
    // The handle is read after the call has made it.
    let created = log.named("hipStreamCreate").one();
    assert_eq!(created["args_changed"]["stream"], created["stream"].as_str().unwrap());
    let launch = &log.named("hipLaunchKernel")[3];
    assert_eq!(launch["args"]["dimBlocks"], "{z=1, y=1, x=256}");
    assert_eq!(launch["args"]["stream"], created["stream"]);
    trace.rows("kernels").assert_tally("name range", &[("scale step/forward", 3), ("reduce step/loss", 1)]);

    let printed = rig.roctape(&["report", "calls"]).arg(&trace.folder).succeeds().stdout;
    assert_contains(&printed, "size=4194304) = hipSuccess");
}

fn what_is_left_out_is_not_recorded(rig: &Rig) {
    let steps = |option| rig.record("launches", &["steps", "2"]).option(option).trace();
    let trace = steps("--no-trace=markers,copies,allocations,scratch");
    assert_eq!(trace.rows("sources").lines("domain"), ["hip", "kernels"]);
    assert!(["ranges", "copies", "allocations"].iter().all(|table| trace.rows(table).is_empty()));
    trace.rows("kernels").assert_tally("operation range", &[("hipLaunchKernel -", 8)]);

    let trace = steps("--no-trace=hip");
    assert!(trace.rows("calls").is_empty());
    trace.rows("kernels").assert_tally("call range", &[("- step/forward", 6), ("- step/loss", 2)]);
}
