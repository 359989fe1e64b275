//! Copies and allocations.

use crate::intercept::scenario;
use crate::rig::{MIB, Rig, number};

on_every_rig!(copies_have_their_direction_size_and_call, allocations_and_frees_pair_up_by_address);

fn copies_have_their_direction_size_and_call(rig: &Rig) {
    let trace = scenario(rig, "copies");
    let copies = trace.rows("copies");
    let line = |start: &str, mib: u64| format!("{start} {}", mib * MIB);
    let expected = [
        line("pageable in hipMemcpy host-to-device", 4),
        line("pinned in hipMemcpyAsync host-to-device", 8),
        line("on device hipMemcpyAsync device-to-device", 3),
        line("pinned out hipMemcpyAsync device-to-host", 2),
        line("pageable out hipMemcpyWithStream device-to-host", 5),
    ];
    assert_eq!(copies.tally("range operation direction bytes"), expected.map(|line| (line, 1)).into());
    for copy in copies.iter() {
        let call = trace.process().call_of(copy);
        assert!(
            ["thread", "stream", "range", "bytes"].iter().all(|column| call[column] == copy[column]),
            "{call} {copy}"
        );
    }

    let blit = trace.rows("kernels");
    assert_eq!(blit.lines("name range"), ["__amd_rocclr_copyBuffer on device"]);
    let by_kernel = copies.filter(|copy| !copy["kernel"].is_null());
    assert_eq!(by_kernel.lines("kernel start_ns duration_ns"), blit.lines("id start_ns duration_ns"));
    let gpu = &blit[0]["device"];
    assert_eq!(copies.with("range", "pinned in").one()["device"], *gpu);
    assert_eq!(copies.with("range", "pinned out").one()["source_device"], *gpu);

    let call_in = |range| trace.rows("calls").with("range", range);
    assert_eq!(call_in("on host").lines("direction bytes"), [line("host-to-host", 1)]);
    assert_eq!(call_in("pinned out").lines("direction"), ["-"]);
    let buffers = trace.rows("calls").named("hipMalloc").with("bytes", 8 * MIB).lines("address");
    assert_eq!(call_in("on device").lines("source_address address"), [buffers.join(" ")]);
}

fn allocations_and_frees_pair_up_by_address(rig: &Rig) {
    let trace = scenario(rig, "allocations");
    let calls = trace.rows("calls").with("range", "allocate");
    let sizes = [("hipMalloc", 4), ("hipMalloc", 8), ("hipMalloc", 16), ("hipHostMalloc", 6)];
    assert_eq!(calls.lines("name bytes"), sizes.map(|(name, mib)| format!("{name} {}", mib * MIB)));
    let freed = [1, 0, 3].map(|index| number(&calls[index], "address").to_string());
    assert_eq!(trace.rows("calls").with("range", "free").lines("address"), freed);

    let allocations = trace.rows("allocations");
    let made = allocations.with("range", "allocate").with("action", "allocate");
    assert_eq!(made.lines("call operation address bytes"), calls.lines("id name address bytes"));
    let kind_of = |row| trace.rows("devices").with("id", number(row, "device")).one()["kind"].clone();
    assert_eq!(made.iter().map(kind_of).collect::<Vec<_>>(), ["gpu", "gpu", "gpu", "cpu"]);
    assert_eq!(allocations.with("range", "free").with("action", "free").lines("address"), freed);
}
