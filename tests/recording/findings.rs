//! Each finding on `samples/faults.c`: with its fault planted, and on the mended twin.
//! The machine may be busy, so nothing here depends on how long anything took.

use serde_json::Value;

use crate::rig::{Rig, Rows, number};

on_every_rig!(
    blocking_copies,
    pageable_copies,
    needless_synchronisation,
    allocation_in_the_loop,
    tiny_kernels,
    small_grids,
    failed_calls,
    a_host_bound_loop,
);
// The null GPU has no scratch memory.
on_standin!(scratch_use);

const COPY_BYTES: u64 = 16 << 20;
const STEPS: u64 = 24;
/// Only a fault in the program can cause these. A busy machine can cause the others.
const STRUCTURAL: [&str; 7] = [
    "blocking-copy",
    "pageable-copy",
    "needless-sync",
    "allocation-in-loop",
    "scratch-use",
    "small-grid",
    "failed-call",
];

fn findings(rig: &Rig, arguments: &[&str]) -> Rows {
    rig.record("faults", arguments).output(&arguments.join("-")).trace().report("findings")
}

/// The finding of the faulty program, which its twin must not have.
fn planted(rig: &Rig, id: &str) -> Value {
    let (faulty, mended) = (findings(rig, &[id]), findings(rig, &[id, "mended"]));
    let structural =
        |rows: &Rows| rows.filter(|row| row["id"] != id && STRUCTURAL.iter().any(|id| row["id"] == *id));
    for wrong in [mended.with("id", id), structural(&mended), structural(&faulty)] {
        assert_eq!(wrong.lines("id evidence"), [""; 0]);
    }
    assert!(faulty.lines("id").contains(&id.into()), "{id} is not in {:#?}", faulty.lines("id evidence"));
    let finding = faulty.with("id", id).one();
    assert_eq!(finding["range"], "step", "{finding}");
    finding
}

fn assert_copies(finding: &Value, function: &str) {
    assert_eq!(finding["subject"], function);
    assert!(number(finding, "count") <= STEPS, "set-up's copies are not among them: {finding}");
    assert_eq!(number(finding, "bytes"), number(finding, "count") * COPY_BYTES);
}

fn blocking_copies(rig: &Rig) {
    assert_copies(&planted(rig, "blocking-copy"), "hipMemcpyWithStream");
}

fn pageable_copies(rig: &Rig) {
    assert_copies(&planted(rig, "pageable-copy"), "hipMemcpyAsync");
}

fn needless_synchronisation(rig: &Rig) {
    assert_eq!(planted(rig, "needless-sync")["subject"], "hipStreamSynchronize");
}

fn allocation_in_the_loop(rig: &Rig) {
    let finding = planted(rig, "allocation-in-loop");
    assert!(finding["subject"] == "hipFree" || finding["subject"] == "hipMalloc", "{finding}");
}

fn tiny_kernels(rig: &Rig) {
    assert_eq!(planted(rig, "tiny-kernels")["subject"], "void scale<float>(float*)");
}

fn scratch_use(rig: &Rig) {
    assert_eq!(planted(rig, "scratch-use")["subject"], "spill(float*, int)");
}

fn small_grids(rig: &Rig) {
    // Only an emulated device is sure to have 104 compute units, and to take long over this grid.
    if rig.is_emulated() {
        crate::rig::assert_contains(
            planted(rig, "small-grid")["evidence"].as_str().unwrap(),
            "40 workgroups on 104 CUs",
        );
    }
}

fn failed_calls(rig: &Rig) {
    let finding = planted(rig, "failed-call");
    assert_eq!((&finding["subject"], number(&finding, "count")), (&"hipMemsetAsync".into(), STEPS));
}

fn a_host_bound_loop(rig: &Rig) {
    assert_eq!(planted(rig, "host-bound")["subject"], "reduce(float*, int)");
}
